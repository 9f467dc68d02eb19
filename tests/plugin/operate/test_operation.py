"""Stopping, backing up and restoring, and the limits on time and disk."""

import shutil
from contextlib import closing, suppress
from http.client import HTTPConnection
from pathlib import Path

import pytest

from conformance.node_process import NodeProcess
from conformance.pacs import CASE_SUMMARY, Pacs, send_files
from conformance.report_text import report_groups
from tests.support import gleason_node, identity_with, long_drawing, small_slide, wait_until


def node_with(folder, settings, *options):
    (folder / "node.toml").write_text(
        f"quiet_seconds = 0.3\nincomplete_seconds = 0.3\ncase_quiet_seconds = 0\n{settings}"
    )
    return NodeProcess(folder / "data", "--config", folder / "node.toml", *options)


@pytest.mark.long
def test_a_backup_of_a_running_node_restores_and_sigterm_drains(tmp_path):
    """The first slide's report waits for a PACS. The second is not yet analysed when the backup is made."""
    first, second = identity_with("first"), identity_with("second")
    with node_with(tmp_path, "") as node:
        send_files(small_slide(tmp_path / "1", first, downsamples=[4]), node.dicom_port)
        wait_until(lambda: "gleason_slides_not_assessed 1.0" in node.get("/metrics")[1])
        send_files(small_slide(tmp_path / "2", second, long_drawing()), node.dicom_port)
        assert gleason_node("backup", "--data", node.data, "--out", tmp_path / "backup").returncode == 0
        node.process.kill()
    node.process.wait()
    node.data.with_suffix(".log").unlink()  # the killed node's worker may yet complain into it
    shutil.rmtree(node.data)
    (tmp_path / "backup").rename(node.data)
    (orphan := node.data / "spool/orphan.dcm").touch()

    with Pacs() as pacs, node_with(tmp_path, "drain_seconds = 300", "--pacs", pacs.address) as node:
        assert not orphan.exists()
        wait_until(lambda: 'slides{state="analysing"} 1.0' in node.get("/metrics")[1])
        node.process.terminate()
        wait_until(lambda: node.get("/healthz")[0] == 503)
        assert node.process.wait(300) == 0
        for identity, finding in ((first, "Not assessed"), (second, "Adenocarcinoma")):
            (report,) = pacs.reports(identity.StudyInstanceUID)
            assert dict(report_groups(report)["Slide"])["Finding"] == finding
            assert len(pacs.reports(identity.StudyInstanceUID, title=CASE_SUMMARY)) == 1
    assert "Traceback" not in node.log
    assert len(list(node.data.glob("spool/*"))) == 3


@pytest.mark.long
def test_a_slide_that_runs_past_its_time_is_set_aside(tmp_path):
    with Pacs() as pacs, node_with(tmp_path, "analysis_minutes = 0.002", "--pacs", pacs.address) as node:
        send_files(small_slide(tmp_path, pixels=long_drawing()), node.dicom_port)
        (report,) = pacs.reports(at_least=1, timeout_s=200)
        assert "gleason_slides_not_assessed 1.0" in node.get("/metrics")[1]
    assert "failed 3 times: it took over" in dict(report_groups(report)["Slide"])["Reason not assessed"]


@pytest.fixture(scope="module")
def cramped(tmp_path_factory):
    settings = 'min_free_gb = 1e9\nweb_proxy = true\nweb_names = ["gleason.example.org"]'
    with node_with(tmp_path_factory.mktemp("cramped"), settings) as node:
        yield node


def test_behind_a_proxy_the_page_has_the_proxys_name_and_path(cramped):
    forwarded = {
        "X-Forwarded-Host": "gleason.example.org",
        "X-Forwarded-Prefix": "/node",
        "X-Forwarded-For": "192.0.2.7",
    }
    assert 'href="/node/static/style.css"' in cramped.get("/login", **forwarded)[1]
    assert cramped.get(**forwarded | {"X-Forwarded-Host": "other.example.org"})[0] == 400


def test_a_refused_upload_is_not_held_in_memory(cramped):
    def peak_kb():
        return int(Path(f"/proc/{cramped.process.pid}/status").read_text().split("VmHWM:")[1].split()[0])

    before = peak_kb()
    with closing(HTTPConnection("127.0.0.1", cramped.web_port)) as connection:
        with suppress(ConnectionError):  # the node answers, and hangs up on the rest
            connection.request("POST", "/dicom-web/studies", bytes(200_000_000))
        assert connection.getresponse().status == 404
    assert peak_kb() - before < 50_000


def test_with_little_disk_new_slides_are_out_of_resources(cramped, tmp_path):
    assert [response.Status for response in send_files(small_slide(tmp_path), cramped.dicom_port)] == [
        0xA700
    ] * 2
    assert "errno 28 (ENOSPC)" in cramped.log
    assert cramped.get("/healthz")[0] == 503
    assert "gleason_accepting 0.0" in cramped.get("/metrics")[1]
    assert "new slides are refused" in cramped.visitor().get().text.lower()
    assert not list(cramped.data.glob("*/*"))
