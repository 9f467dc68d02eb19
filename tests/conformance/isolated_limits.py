"""An Orthanc that limits its answers: by DIMSE it says so, and by DICOMweb it does not."""

import subprocess
from contextlib import ExitStack

import pytest
from pydicom import dcmread

from conformance import orthanc
from plugin.config.settings import Destination, Settings
from plugin.peers.connect import peer_for
from tests.plugin.receive.test_watch import TODAY, Site, same_case
from tests.support import gleason_node


class OrthancSite(Site):
    """The test's own archive only remembers the names."""

    def scan(self, name, days_ago=0, without=None, **attributes):
        identity = super().scan(name, days_ago, **attributes)
        paths = sorted((self.folder / name).iterdir())
        for path in paths if without else ():
            delattr(dataset := dcmread(path), without)
            dataset.save_as(path)
        stored = peer_for(Destination(address=orthanc.DICOMWEB), Settings()).store(paths)
        assert [problem for _, problem in stored] == [None, None]
        return identity

    def fetched(self, **watch):
        self.run(**{"look_back_days": 0} | watch)
        return sorted(self.slides())


@pytest.fixture(params=[orthanc.DIMSE, orthanc.DICOMWEB])
def site(request, tmp_path):
    subprocess.run(["ip", "link", "set", "lo", "up"], check=True)
    (folder := tmp_path / "orthanc").mkdir()
    node = {"node": ["GLEASON", "127.0.0.1", 11112]}
    with ExitStack() as stack:
        stack.enter_context(
            orthanc.running(folder, {}, LimitFindResults=3, LimitFindInstances=3, DicomModalities=node)
        )
        site = stack.enter_context(OrthancSite(tmp_path, "web"))
        site.source = request.param
        yield site


def test_a_study_with_more_slides_than_it_lists_stays_partial(site, tmp_path):
    first = site.scan("0", AccessionNumber="S25/1")
    for name in "12345":
        site.scan(name, **same_case(first))
    assert 3 <= len(site.fetched()) < 6
    assert site.store.worklist.case(1).awaited_series
    assert "limit" in site.watcher.problems()[0]
    run = gleason_node("pull", first.AccessionNumber, "--from", site.source, "--out", tmp_path / "out")
    assert (run.returncode, "limit" in run.stdout) == (1, True), run.stderr
    assert len(list(tmp_path.glob("out/*/"))) == len(site.slides())
    assert (tmp_path / f"out/{first.StudyInstanceUID}.incomplete.txt").exists()


@pytest.mark.parametrize("times", ["08{}000", "080000"], ids=["at six times", "at one time"])
def test_a_day_with_more_studies_than_it_lists_comes_whole(site, tmp_path, times):
    for name in "012345":
        site.scan(name, StudyTime=times.format(name), AccessionNumber=f"S25-{name}")
    assert site.fetched() == list("012345")
    assert site.watcher.problems() == []
    run = gleason_node("pull", "--since", str(TODAY), "--from", site.source, "--out", tmp_path / "out")
    assert (run.returncode, "of 6 slides" in run.stdout) == (0, True), run.stderr


def test_undated_studies_and_a_rescan_are_fetched(site):
    site.fetched()
    scans = [site.scan(name, AccessionNumber=f"S25-{name}") for name in "0123"]
    site.scan("empty", StudyDate="", AccessionNumber="S25-4")
    site.scan("absent", without="StudyDate", AccessionNumber="S25-5")
    assert site.fetched() == [*"0123", "absent", "empty"]
    query = {"Level": "Series", "Query": {"SeriesInstanceUID": scans[0].SeriesInstanceUID}}
    orthanc.call("DELETE", f"series/{orthanc.call('POST', 'tools/find', query)[0]}")
    site.scan("rescan", **same_case(scans[0]))
    assert "rescan" in site.fetched(looks_for_rescans=True)
