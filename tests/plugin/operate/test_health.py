"""What /healthz, /metrics and the pages say while the machine fails, and that no slide is blamed for it."""

import json
import os
import ssl
import subprocess
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import pytest
from cryptography import x509

from conformance import fault_launcher
from conformance.fault_certificates import Authority
from conformance.node_process import NodeProcess
from conformance.pacs import Pacs, send_files
from conformance.report_text import report_groups
from dicom_io.read.instance import Instance
from plugin.cluster.connection import temporary_security
from plugin.config.settings import Settings
from plugin.operate.doctor import examine
from plugin.store.exchange.watching import Interest
from plugin.store.schema import State
from plugin.store.store import JobStore
from tests.support import gleason_node, identity_with, send, small_slide, wait_until


def health_of(node):
    code, text = node.get("/healthz")
    answer = json.loads(text)
    return code, answer.pop("status"), *answer.values()


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("health")
    with Pacs() as pacs, NodeProcess(folder / "data", "--pacs", pacs.address, "--quiet-seconds", "3") as node:
        admin = node.visitor()
        wait_until(lambda: "gleason_workers 1.0" in node.get("/metrics")[1])
        yield SimpleNamespace(node=node, pacs=pacs, admin=admin)


@pytest.mark.parametrize(
    ("lost", "cause"),
    [
        ("", "the data folder is gone"),
        ("jobs.sqlite", "jobs.sqlite was deleted"),
        ("jobs.sqlite-wal", "jobs.sqlite-wal was deleted"),
        ("incoming", "incoming/ is gone"),
    ],
)
def test_a_loss_shows_everywhere_and_no_slide_is_acknowledged_until_it_ends(site, tmp_path, lost, cause):
    node, slide = site.node, small_slide(tmp_path)
    assert health_of(node) == (200, "ok")
    away = (node.data / lost).rename(tmp_path / "away")
    try:
        code, status, said = health_of(node)
        assert (code, status, cause in said) == (503, "unavailable", True)
        metrics = node.get("/metrics")[1].splitlines()
        expected = "gleason_healthy 0.0", "gleason_accepting 0.0", 'gleason_problems{cause="data_folder"} 1.0'
        assert set(expected) <= set(metrics)
        page = site.admin.get("/node")
        assert (page.status_code, cause in page.text.lower()) == (503, True)
        assert [response.Status for response in send_files(slide[:1], node.dicom_port)] == [0xA700]
    finally:
        away.rename(node.data / lost)
    wait_until(lambda: health_of(node) == (200, "ok"))
    assert "All is well" in site.admin.get("/node").text


@pytest.mark.long
def test_a_pacs_that_is_down_shows_before_any_result_waits_for_it(site):
    with site.pacs.down():
        wait_until(lambda: health_of(site.node)[:2] == (200, "degraded"))
        assert "the destination pacs does not answer" in health_of(site.node)[2]
    wait_until(lambda: health_of(site.node) == (200, "ok"))


@pytest.mark.long
@pytest.mark.parametrize(
    ("kept_bytes", "cause"), [(None, "is missing"), (0, "has changed"), (9000, "has changed")]
)
def test_a_slide_whose_file_the_disk_spoils_waits_and_holds_up_no_other(site, tmp_path, kept_bytes, cause):
    node, spoilt, other = site.node, identity_with("spoilt"), identity_with("other")
    before, slide = set(node.data.glob("spool/*")), small_slide(tmp_path / "1", spoilt, downsamples=[1])
    send(node, slide)
    (stored,) = set(node.data.glob("spool/*")) - before
    stored.unlink() if kept_bytes is None else os.truncate(stored, kept_bytes)
    send(node, small_slide(tmp_path / "2", other))
    site.pacs.reports(other.StudyInstanceUID, 1, 200)
    wait_until(lambda: health_of(node)[1] == "degraded" and cause in health_of(node)[-1])
    assert cause in site.admin.get("/node").text
    send(node, slide)
    (report,) = site.pacs.reports(spoilt.StudyInstanceUID, 1, 200)
    assert dict(report_groups(report)["Slide"])["Finding"] == "Adenocarcinoma"
    wait_until(lambda: health_of(node) == (200, "ok"))


@pytest.mark.long
def test_a_job_store_that_was_deleted_under_the_node_is_recovered_with_its_slides(tmp_path):
    with NodeProcess(tmp_path / "data", "--quiet-seconds", "600") as node:
        send(node, small_slide(tmp_path))
        for path in node.data.glob("jobs.sqlite*"):
            path.unlink()
        assert "gleason-node recover" in health_of(node)[2]
    assert (node.process.returncode, list(node.data.glob("jobs.sqlite*"))) == (0, [])
    assert "Still to analyse: 1" in gleason_node("recover", "--data", node.data).stdout


def test_a_port_keeps_its_expired_certificate_until_the_node_starts_again(tmp_path):
    authority = Authority(tmp_path / "authority.pem")
    authority.issue(tmp_path / "node.pem", -1)
    (tmp_path / "node.toml").write_text(
        'dicom_tls = true\n[tls]\ncertificate = "node.pem"\nauthority = "authority.pem"'
    )
    with NodeProcess(tmp_path / "data", "--config", tmp_path / "node.toml") as node:
        authority.issue(tmp_path / "node.pem")
        code, _, cause = health_of(node)
        assert (code, "tls.certificate expired on" in cause, "restart" in cause) == (503, True, True)
        assert (
            'gleason_certificate_remaining_seconds{setting="tls.certificate"} -8' in node.get("/metrics")[1]
        )


@pytest.mark.parametrize(("days_left", "is_fit"), [(-1, False), (13, False), (15, True), (2001, False)])
def test_doctor_checks_the_dates_of_the_certificate(tmp_path, days_left, is_fit):
    certificate = Authority(tmp_path / "authority.pem").issue(tmp_path / "node.pem", days_left)
    checks = examine(Settings(data=tmp_path / "data", tls={"certificate": certificate}))
    assert next(passed for subject, passed, _ in checks if subject == "certificate") == is_fit


def test_the_key_of_the_nodes_own_workers_outlasts_any_run_and_any_clock():
    security = temporary_security()
    (certificate,) = x509.load_pem_x509_certificates(security.tls_worker_cert.encode())
    assert (certificate.not_valid_before_utc.year, certificate.not_valid_after_utc.year) == (1970, 9999)
    assert security.get_connection_args("worker")["ssl_context"].verify_mode == ssl.CERT_REQUIRED


def test_an_old_sqlite_is_refused_before_anything_is_written(tmp_path):
    command = [sys.executable, "-m", fault_launcher.__name__, "serve", "--data", tmp_path / "data"]
    environment = os.environ | {fault_launcher.SQLITE_VARIABLE: "3.34.1"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=120)
    assert (run.returncode, "needs 3.35" in run.stderr, list(tmp_path.iterdir())) == (2, True, [])


@pytest.mark.parametrize("state", [State.RECEIVING, State.INCOMPLETE, State.QUEUED])
def test_after_the_clock_is_set_back_each_wait_lasts_only_its_own_time(tmp_path, monkeypatch, state):
    settings, now = Settings(quiet_seconds=10, incomplete_seconds=20, case_quiet_seconds=30), time.time()
    instance = Instance.read(small_slide(tmp_path)[0])

    def set_clock(ahead_s):
        monkeypatch.setattr(time, "time", lambda: now + ahead_s)

    with closing(JobStore(tmp_path / "jobs.sqlite", settings)) as store:
        set_clock(365 * 86400)
        number = store.jobs.add_instance(instance, "spool/a.dcm", "", settings.quiet_seconds)
        store.jobs.move(store.jobs.slide(number), state, due_at=time.time() + 20)
        store.watching.note("pacs", "1.2", 1, Interest.ROUTINE, [])
        set_clock(0)
        store.jobs.shorten_waits(settings)
        slide = store.jobs.slide(number)
        wait_s = {State.RECEIVING: 10, State.INCOMPLETE: 20, State.QUEUED: 0}[state]
        assert (slide.received_at, slide.due_at) == (now, now + wait_s)
        assert store.worklist.case(slide.case_id).closes_at == now + 30
        assert store.watching.next_due("pacs", Interest.ROUTINE)
