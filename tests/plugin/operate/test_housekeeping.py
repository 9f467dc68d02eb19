"""What a kill leaves at each step stops no restart, and costs no whole file."""

import shutil
import subprocess
import sys
import time

import pytest
from pydicom import dcmread

from models.base.errors import GleasonError
from plugin.store.schema import State
from tests.plugin.folders import contents, started
from tests.released.stored import copy_of_v1
from tests.support import ROOT, small_slide

# Runs a step, and dies without any cleaning up when a method is called.
KILLED = """
import os, sys
from pathlib import Path
from plugin.store.folder import data_folder
from plugin.store import jobs
from plugin.store.folder import notes
from tests.plugin.folders import started
data, sent = map(Path, sys.argv[1:3])
with started(data) as node:
    {} = lambda *_: os._exit(9)
    node.take(sent.read_bytes())
"""


@pytest.fixture(scope="module")
def copies(tmp_path_factory):
    """An instance, and the same with its patient corrected."""
    (first,) = small_slide(folder := tmp_path_factory.mktemp("slide"), downsamples=[4])
    corrected = dcmread(first)
    corrected.PatientID = "RIGHT"
    corrected.save_as(folder / "corrected.dcm")
    return first, folder / "corrected.dcm"


def everything(data):
    return sorted(contents(data, ("spool", "results", "set-aside")).values())


@pytest.mark.parametrize(("step", "stands"), [("jobs.Jobs.add_instance", 0), ("notes.Notes.drop_unfiled", 1)])
def test_a_kill_while_an_instance_is_replaced(copies, tmp_path, step, stands):
    with started(tmp_path) as node:
        node.take(copies[0].read_bytes())
    command = sys.executable, "-c", KILLED.format(step), tmp_path, copies[1]
    assert subprocess.run(command, cwd=ROOT).returncode == 9
    before = everything(tmp_path)
    for _ in range(2):
        with started(tmp_path) as node:
            node.keeper.step()
            assert node.held(copies[0]) == copies[stands].read_bytes()
    assert everything(tmp_path) == before
    assert (len(before), len(list(tmp_path.glob("set-aside/spool/*")))) == (2, 1 - stands)


def test_a_replaced_copy_goes_with_its_slides_pixels(copies, tmp_path):
    with started(tmp_path, keep_s=0) as node:
        number, _ = (node.take(path.read_bytes()).slide for path in copies)
        node.keeper.step()
        assert len(everything(tmp_path)) == 2
        node.store.jobs.move(node.store.jobs.slide(number), State.SKIPPED)
    with started(tmp_path, keep_s=0) as node:
        node.keeper.step()
    assert everything(tmp_path) == list(tmp_path.glob("replaced/*")) == []


def test_a_clock_that_leaps_ahead_deletes_no_slide_early(copies, tmp_path, monkeypatch):
    def wait(days, clock):
        now_s = getattr(time, clock)
        monkeypatch.setattr(time, clock, lambda: now_s() + days * 86400)

    with started(tmp_path, keep_s=7 * 86400) as node:
        number = node.take(copies[0].read_bytes()).slide
        node.store.jobs.move(node.store.jobs.slide(number), State.SKIPPED)
        wait(365, "time")
        for days, is_kept in ((0, True), (6, True), (2, False)):
            wait(days, "time")
            wait(days, "monotonic")
            node.keeper.step()
            assert node.store.jobs.slide(number).has_pixels == is_kept


def test_a_copy_that_the_first_release_replaced_stops_no_start(copies, tmp_path):
    with started(tmp_path) as node:
        for path in copies:
            node.take(path.read_bytes())
    shutil.rmtree(tmp_path / "replaced")
    with started(tmp_path) as node:
        assert node.held(copies[0]) == copies[1].read_bytes()
    assert [path.read_bytes() for path in tmp_path.glob("set-aside/spool/*")] == [copies[0].read_bytes()]


def test_an_unfiled_result_is_set_aside_and_only_scraps_are_deleted(tmp_path):
    data = copy_of_v1(tmp_path) / "data"
    with started(data) as node:
        unfiled = shutil.copytree(min(data.glob("results/*")), data / node.folder.new_result_folder())
        node.keeper.step()
    (data / "spool/half.dcm").write_bytes(min(data.glob("spool/*")).read_bytes()[:9000])
    before = everything(data)
    (data / "spool/empty.dcm").touch()
    shutil.copytree(unfiled, data / "results/.draft-1/new")
    with started(data):
        assert everything(data) == before
    assert {path.name for path in data.glob("set-aside/*/*")} == {unfiled.name, "half.dcm"}


def test_retention_that_was_broken_off_is_ended_after_the_restart(tmp_path):
    data = copy_of_v1(tmp_path) / "data"

    def killed(slide):
        node.folder.remove(slide.instances[0].path)
        raise KeyboardInterrupt

    with started(data) as node, pytest.raises(KeyboardInterrupt):
        node.store.retention.release(2e10, killed)
    assert len(list(data.glob("spool/*"))) == 7
    with started(data, keep_s=-1e10) as node:
        node.keeper.step()
        assert [node.store.jobs.slide(number).has_pixels for number in (1, 2)] == [False, False]
    assert not (data / "set-aside").exists()


def test_a_running_node_leaves_a_file_that_its_store_has_lost_where_it_is(copies, tmp_path, caplog):
    with started(tmp_path) as node:
        stray = shutil.copy(copies[0], tmp_path / "spool/stray.dcm")
        node.keeper.sweep(grace_s=0)
    assert stray.exists()
    assert "gleason-node recover" in caplog.text
    with pytest.raises(GleasonError, match=r"spool/stray\.dcm"), started(tmp_path):
        pass
