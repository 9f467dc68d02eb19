"""A real scheduler and two workers on loopback."""

import os
import shutil
import subprocess
import sys
import time
from contextlib import ExitStack, contextmanager, suppress

import numpy as np
import psutil
import pytest
from distributed import get_task_stream

from conformance import fault_launcher
from conformance.node_process import NodeProcess, free_ports
from conformance.pacs import Pacs
from conformance.report_text import report_groups
from models.bundle import STARTER_BUNDLE, Bundle
from plugin.cluster.connection import local_cluster, outside_cluster
from plugin.cluster.pool import PROGRESS_TOPIC, report_progress
from plugin.config.settings_file import load_settings
from tests.support import (
    BRIEF,
    ROOT,
    analysed,
    gleason_node,
    identity_with,
    long_drawing,
    results_in,
    row_of,
    send,
    small_slide,
    wait_until,
    worker_processes,
)


class Cluster(ExitStack):
    def __init__(self, folder):
        super().__init__()
        self.folder, self.config = folder, folder / "settings.toml"
        self.config.write_text(f'scheduler = "127.0.0.1:{free_ports(1)[0]}"\ncluster_key = "cluster.pem"\n')

    @contextmanager
    def running(self, *arguments, module="plugin", **options):
        command = [sys.executable, "-m", module, *arguments, "--config", self.config]
        with subprocess.Popen(command, **options) as process:
            try:
                yield process
            finally:
                with suppress(psutil.NoSuchProcess):
                    for member in (parent := psutil.Process(process.pid), *parent.children(True)):
                        member.kill()

    @contextmanager
    def counting_tasks(self):
        """Yields a list that is filled afterwards with the tasks that the workers have run."""
        with outside_cluster(load_settings(self.config)) as (client, _), get_task_stream(client) as stream:
            yield stream.data

    def start(self, *arguments):
        return self.enter_context(self.running(*arguments))


@contextmanager
def cluster_with_a_node(folder):
    with Cluster(folder) as cluster, Pacs() as pacs:
        cluster.scheduler = cluster.start("scheduler")
        wait_until((folder / "cluster.pem").exists)
        options = "--config", cluster.config, "--pacs", pacs.address, "--quiet-seconds", "1"
        with NodeProcess(folder / "data", *options) as cluster.node:
            cluster.node.pacs, cluster.node.admin = pacs, cluster.node.visitor()
            yield cluster


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    with cluster_with_a_node(tmp_path_factory.mktemp("cluster")) as cluster:
        yield cluster


@pytest.fixture
def without_workers(tmp_path_factory):
    with cluster_with_a_node(tmp_path_factory.mktemp("empty")) as cluster:
        yield cluster


@pytest.fixture(scope="module")
def node(cluster):
    return cluster.node


@pytest.fixture(scope="module")
def workers(cluster, node):
    workers = [cluster.start("worker") for _ in range(2)]
    wait_until(lambda: "gleason_workers 2.0" in node.get("/metrics")[1])
    return workers


@pytest.fixture(scope="module")
def undisturbed(node, workers, tmp_path_factory):
    identity = identity_with("undisturbed")
    analysed(node, small_slide(tmp_path_factory.mktemp("slide"), identity, long_drawing()))
    assert dict(findings(node, identity)["Slide"])["Finding"] != "Not assessed"
    return findings(node, identity)


def findings(node, identity):
    (report,) = node.pacs.reports(identity.StudyInstanceUID, 1, 300)
    return report_groups(report)


def test_workers_get_one_arena_and_not_the_settings_with_which_dask_slows_the_networks():
    names = "MALLOC_TRIM_THRESHOLD_", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"
    with local_cluster(1) as connection:
        found = connection.client.gather(connection.client.map(os.getenv, ["MALLOC_ARENA_MAX", *names]))
    assert found == ["1", None, None, None]


def test_progress_may_be_one_of_numpys_numbers_as_an_encoders_is():
    with local_cluster(1) as (client, _):
        client.submit(lambda: report_progress(np.int64(1) / 4)).result()
        ((_, event),) = wait_until(lambda: client.get_events(PROGRESS_TOPIC))
    assert event["done"] == 0.25


def test_a_worker_with_another_bundle_or_version_is_refused(without_workers, tmp_path):
    cluster, node = without_workers, without_workers.node
    other = shutil.copytree(STARTER_BUNDLE, tmp_path / "other")
    Bundle.open(other).manifest.model_copy(update={"familiar_distance": 9.0}).save(other)
    shutil.copytree(ROOT / "plugin", tmp_path / "plugin")
    (tmp_path / "plugin/later.py").write_text("# of a later release")
    environment = os.environ | {"PYTHONPATH": str(tmp_path)}
    with (
        cluster.running("worker", "--model", other),
        cluster.running("worker", cwd=tmp_path, env=environment),
    ):
        send(node, small_slide(tmp_path / "slide", identity_with("routine")))
        wait_until(lambda: node.log.count("is refused") >= 2)
        page = node.admin.get("/node").text
    assert "another version" in page
    assert "does not hold the model" in page
    assert "analysing on" not in node.log


@pytest.mark.long
def test_health_says_that_there_is_no_worker_and_that_the_scheduler_has_stopped(without_workers):
    def is_unavailable(cause):
        code, answer = without_workers.node.get("/healthz")
        return code == 503 and cause in answer

    wait_until(lambda: is_unavailable("no worker has joined"))
    psutil.Process(without_workers.scheduler.pid).suspend()
    # It is slow to answer, or does not answer if the node was still connecting.
    wait_until(lambda: is_unavailable("the scheduler at"))
    without_workers.scheduler.kill()
    wait_until(lambda: is_unavailable("does not answer"))


@pytest.mark.long
def test_urgent_slides_go_first(without_workers, tmp_path):
    cluster, node = without_workers, without_workers.node
    for name, attributes in {"routine": {}, "urgent": {"RequestedProcedurePriority": "STAT"}}.items():
        send(node, small_slide(tmp_path / name, identity_with(name, **attributes)))
    wait_until(lambda: {row["state"] for row in node.admin.worklist()} == {"queued"})
    (urgent,) = node.admin.worklist(q="urgent")
    with cluster.running("worker"):
        wait_until(lambda: {row["state"] for row in node.admin.worklist()} == {"delivered"})
    assert node.log.partition(": analysing on")[0].endswith(f"Slide {urgent['number']}")


@pytest.mark.long
def test_a_cluster_starts_anew_when_its_clock_is_set_back(tmp_path):
    def scheduler_with_a_worker():
        with suppress(OSError), outside_cluster(load_settings(cluster.config)) as (client, _):
            found = client.scheduler_info()
            return found["workers"] and found["id"]

    with Cluster(tmp_path) as cluster:
        scheduler = cluster.enter_context(cluster.running("scheduler", module=fault_launcher.__name__))
        wait_until((tmp_path / "cluster.pem").exists)
        worker = cluster.start("worker")
        first = wait_until(scheduler_with_a_worker)
        scheduler.send_signal(fault_launcher.AHEAD)
        time.sleep(3)  # for its timers to be set by that clock
        scheduler.send_signal(fault_launcher.BACK)
        wait_until(lambda: (scheduler_with_a_worker() or first) != first)
        for process in (worker, scheduler):
            process.terminate()
            assert process.wait(120) == 0


@pytest.mark.long
def test_a_worker_killed_mid_slide_changes_nothing(node, workers, undisturbed, tmp_path):
    identity = identity_with("killed")
    send(node, small_slide(tmp_path, identity, long_drawing()))
    wait_until(lambda: "analysing" in row_of(node.admin, "killed"))
    for worker in workers:
        for process in worker_processes(worker):
            process.kill()
    assert findings(node, identity) == undisturbed
    assert "the analysis failed: the worker died" in node.log


@pytest.mark.long
def test_a_scheduler_restarted_mid_slide_changes_nothing(cluster, node, undisturbed, tmp_path):
    identity = identity_with("orphaned")
    send(node, small_slide(tmp_path, identity, long_drawing()))
    wait_until(lambda: "analysing" in row_of(node.admin, "orphaned"))
    cluster.scheduler.kill()
    wait_until(lambda: "does not answer" in node.admin.get("/node").text)
    cluster.scheduler = cluster.start("scheduler")
    assert findings(node, identity) == undisturbed
    wait_until(lambda: "gleason_workers 2.0" in node.get("/metrics")[1])


@pytest.mark.long
def test_analyze_gives_on_the_cluster_what_it_gives_here(cluster, workers, tmp_path):
    for name in "ab":
        small_slide(tmp_path / "slides" / name, identity_with(name))
    with cluster.counting_tasks() as tasks:
        run = gleason_node("analyze", "slides", "--out", "far", "--config", cluster.config, cwd=tmp_path)
    assert len(tasks) - run.stderr.count("is ready") >= 2  # besides the examinations
    assert (run.returncode, "is ready" in run.stderr) == (0, True), run.stderr
    gleason_node("analyze", "slides", "--out", "near", cwd=tmp_path, check=True)
    far, near = ([*results_in(tmp_path / name).values()] for name in ("far", "near"))
    assert [result["status"] != "not_assessed" for result in far] == [True, True]
    assert far == near


@pytest.mark.long
def test_train_uses_the_cluster(cluster, workers, drawn_cohort, tiny_preset, tmp_path):
    options = "--trunk", tiny_preset, "--members", "2", "--steps", "3", "--batch-size", "12"
    with cluster.counting_tasks() as tasks:
        command = *BRIEF, "train", drawn_cohort, "--out", "m", *options, "--config", cluster.config
        run = subprocess.run(command, capture_output=True, text=True, cwd=tmp_path)
    assert len(tasks) > len(workers), run.stderr  # more than their examinations
    assert (run.returncode, "is ready" in run.stderr) == (0, True), run.stderr
    assert Bundle.open(tmp_path / "m").manifest.recipe.members == 2
