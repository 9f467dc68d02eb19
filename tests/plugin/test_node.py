"""A real node and a test PACS on loopback."""

import shutil
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
from pydicom import dcmread, examples, uid
from pynetdicom import AE
from pynetdicom.sop_class import Verification

from conformance.node_process import NodeProcess, free_ports
from conformance.pacs import CASE_SUMMARY, Pacs, half_sent, send_files
from conformance.report_text import report_groups
from tests.support import (
    cut_from,
    gleason_node,
    identity_with,
    long_drawing,
    row_of,
    send,
    small_slide,
    wait_until,
    worker_processes,
)

SLIDE = uid.VLWholeSlideMicroscopyImageStorage
QUIET_S, INCOMPLETE_S = 1, 6
TIMES = (
    "--quiet-seconds",
    str(QUIET_S),
    "--incomplete-seconds",
    str(INCOMPLETE_S),
    "--case-quiet-seconds",
    "0",
)


@pytest.fixture(scope="module")
def pacs():
    with Pacs() as pacs:
        yield pacs


@pytest.fixture(scope="module")
def node(pacs, tmp_path_factory):
    with NodeProcess(tmp_path_factory.mktemp("node") / "data", "--pacs", pacs.address, *TIMES) as node:
        node.admin = node.visitor()
        yield node


def reports_of(pacs, identity, count=1):
    reports = pacs.reports(identity.StudyInstanceUID, count, timeout_s=200)
    assert len(reports) == count
    return reports


def says(report):
    return dict(report_groups(report)["Slide"])


def associate(node, *contexts, calling="SCANNER"):
    entity = AE(calling)
    for context in contexts:
        entity.add_requested_context(*context)
    return entity.associate("127.0.0.1", node.dicom_port, ae_title="GLEASON")


def test_it_answers_an_echo(node):
    association = associate(node, (Verification,))
    assert association.send_c_echo().Status == 0
    association.release()


def test_a_slide_comes_back_as_four_heat_maps_and_a_report(node, pacs, tmp_path):
    identity = identity_with("<b>Präp</b>", PatientName="Ström^Åke")
    send(node, small_slide(tmp_path, identity))
    (report,) = reports_of(pacs, identity)
    objects = pacs.objects(identity.StudyInstanceUID)
    assert [dataset.Modality for dataset in objects][:5] == ["SEG"] * 4 + ["SR"]
    assert {str(dataset.PatientName) for dataset in objects} == {"Ström^Åke"}
    assert says(report)["Finding"] == "Adenocarcinoma"
    assert (
        0.6 < float(says(report)["Length of tissue core"].removesuffix(" mm")) < 1.1
    )  # an L of 0.7 by 0.4 mm
    wait_until(lambda: "delivered" in row_of(node.admin, "<b>Präp</b>"))
    assert "stored an instance" in node.log
    assert "Ström" not in node.log

    def has_networks(process):
        return any("tensorflow" in part.path or "openvino" in part.path for part in process.memory_maps())

    assert any(map(has_networks, worker_processes(node.process)))
    assert not has_networks(psutil.Process(node.process.pid))


def test_every_port_is_on_loopback_and_only_the_page_speaks_http(node):
    listener = psutil.Process(node.process.pid)
    processes = listener, *listener.children(True)
    connections = [connection for process in processes for connection in process.net_connections()]
    addresses = {connection.laddr for connection in connections if connection.status == "LISTEN"}
    assert {address.ip for address in addresses} == {"127.0.0.1"}
    dask_ports = {address.port for address in addresses} - {node.dicom_port, node.web_port}
    assert dask_ports
    for port in dask_ports:
        with socket.create_connection(("127.0.0.1", port), timeout=20) as plain:
            plain.sendall(b"GET /health HTTP/1.0\r\n\r\n")
            try:
                answer = plain.recv(5)
            except ConnectionResetError:
                answer = b""
        assert answer[:1] in (b"", b"\x15")  # nothing, or a TLS alert
    assert node.get(Host="elsewhere.example")[0] == 400


def test_other_kinds_of_object_are_refused(node, tmp_path):
    association = associate(node, (uid.CTImageStorage,), (SLIDE, uid.ExplicitVRLittleEndian))
    assert [context.status for context in association.rejected_contexts] == ["Abstract Syntax Not Supported"]
    association.release()
    disguised, nameless = examples.ct, dcmread(small_slide(tmp_path)[1])
    disguised.file_meta.MediaStorageSOPClassUID = SLIDE
    disguised.save_as(tmp_path / "ct.dcm")
    del nameless.SeriesInstanceUID
    nameless.save_as(tmp_path / "nameless.dcm")
    responses = send_files([tmp_path / "ct.dcm", tmp_path / "nameless.dcm"], node.dicom_port)
    assert [response.Status for response in responses] == [0xA900, 0xC000]
    assert "CT Image Storage" in responses[0].ErrorComment


def test_the_sender_is_never_asked_to_compress_or_decompress(node):
    for offer in (
        [uid.ExplicitVRLittleEndian, uid.JPEGBaseline8Bit],
        [uid.JPEG2000, uid.ImplicitVRLittleEndian],
    ):
        association = associate(node, (SLIDE, offer))
        assert association.accepted_contexts[0].transfer_syntax == offer[:1]
        association.release()


def test_a_slide_waits_for_a_level_that_can_be_graded(node, pacs, tmp_path):
    identity = identity_with("waits")
    fine, coarse = small_slide(tmp_path, identity)
    send(node, [coarse])
    wait_until(lambda: "incomplete" in row_of(node.admin, "waits"))
    send(node, [fine])
    assert says(*reports_of(pacs, identity))["Finding"] == "Adenocarcinoma"


def test_a_level_that_comes_too_late_makes_a_report_that_names_the_first(node, pacs, tmp_path):
    identity = identity_with("late")
    fine, coarse = small_slide(tmp_path, identity)
    send(node, [coarse])
    (first,) = reports_of(pacs, identity)
    assert says(first)["Reason not assessed"].startswith("too coarse")
    send(node, [fine])
    _, second = reports_of(pacs, identity, 2)
    earlier = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert earlier.ReferencedSOPInstanceUID == first.SOPInstanceUID


def test_a_resend_and_a_late_coarse_level_make_no_second_result(node, pacs, tmp_path):
    identity = identity_with("resent")
    fine, coarse = small_slide(tmp_path, identity)
    send(node, [fine])
    reports_of(pacs, identity)
    send(node, [fine, coarse])
    wait_until(lambda: "delivered" in row_of(node.admin, "resent"))
    assert len(pacs.reports(identity.StudyInstanceUID)) == 1


def test_a_case_gets_one_summary_and_a_late_slide_another_that_names_it(node, pacs, tmp_path):
    study = uid.generate_uid()
    slides = [
        small_slide(tmp_path / name, cut_from("A", name[:2], name, StudyInstanceUID=study))
        for name in ("A1-1", "A1-2", "A2-1")
    ]
    send(node, slides[0] + slides[1])
    (first,) = pacs.reports(study, 1, 200, CASE_SUMMARY)
    send(node, slides[2])
    _, second = pacs.reports(study, 2, 200, CASE_SUMMARY)
    found = [dict(report_groups(summary)["Case"]) for summary in (first, second)]
    assert [(case["Slides"], case["Cores judged"]) for case in found] == [("2 1", "1 1"), ("3 1", "2 1")]
    earlier = second.PredecessorDocumentsSequence[0].ReferencedSeriesSequence[0].ReferencedSOPSequence[0]
    assert earlier.ReferencedSOPInstanceUID == first.SOPInstanceUID


def test_a_slide_without_a_frame_of_reference_comes_back_with_a_picture_instead(node, pacs, tmp_path):
    identity = identity_with("unplaced", FrameOfReferenceUID="")
    send(node, small_slide(tmp_path, identity))
    pacs.reports(identity.StudyInstanceUID, 1, 200, CASE_SUMMARY)
    assert [dataset.Modality for dataset in pacs.objects(identity.StudyInstanceUID)] == ["SR", "OT", "SR"]


def test_a_corrected_patient_gets_a_new_result(node, pacs, tmp_path):
    identity = identity_with("corrected")
    (path,) = small_slide(tmp_path, identity, downsamples=[1])
    send(node, [path])
    reports_of(pacs, identity)
    corrected = dcmread(path)
    corrected.PatientID = "RIGHT"
    corrected.save_as(path)
    send(node, [path])
    assert [report.PatientID for report in reports_of(pacs, identity, 2)] == ["TEST", "RIGHT"]


def test_a_copy_that_is_cut_short_gives_way_to_a_whole_one_and_never_replaces_it(node, pacs, tmp_path):
    identity = identity_with("cut")
    (whole,) = small_slide(tmp_path, identity, downsamples=[1])
    (cut := tmp_path / "cut.dcm").write_bytes(whole.read_bytes()[:40_000])
    send(node, [cut])
    assert says(*reports_of(pacs, identity))["Reason not assessed"].startswith("unreadable")
    send(node, [whole])
    assert says(reports_of(pacs, identity, 2)[1])["Finding"] == "Adenocarcinoma"
    wait_until(lambda: "delivered cancer" in " ".join(row_of(node.admin, "cut").split()))
    assert send_files([cut], node.dicom_port)[0].Status == 0xC000
    assert "delivered cancer" in " ".join(row_of(node.admin, "cut").split())


def test_the_quiet_period_does_not_run_during_a_transfer(node, pacs, tmp_path):
    identity = identity_with("slow")
    fine, coarse = small_slide(tmp_path, identity)
    with half_sent(fine, node.dicom_port) as (association, rest):
        wait_until(lambda: list((node.data / "incoming").iterdir()))
        send(node, [coarse])
        time.sleep(3 * QUIET_S)
        assert "receiving" in row_of(node.admin, "slow")
        for pdu in rest:
            association.dul.send_pdu(pdu)
        assert says(*reports_of(pacs, identity))["Finding"] == "Adenocarcinoma"


def test_a_dropped_transfer_leaves_nothing(node, tmp_path):
    with half_sent(small_slide(tmp_path, identity_with("dropped"))[0], node.dicom_port):
        wait_until(lambda: list((node.data / "incoming").iterdir()))
    wait_until(lambda: not list((node.data / "incoming").iterdir()))
    assert not row_of(node.admin, "dropped")


def test_what_cannot_be_stored_is_not_acknowledged(node, tmp_path):
    spool = node.data / "spool"
    away = spool.rename(node.data / "away")
    try:
        (response,) = send_files(small_slide(tmp_path, identity_with("unstored"))[:1], node.dicom_port)
    finally:
        away.rename(spool)
    assert response.Status == 0xA700
    assert not row_of(node.admin, "unstored")
    assert "could not be stored: FileNotFoundError, errno 2 (ENOENT)" in node.log


def test_an_object_that_the_pacs_refuses_is_sent_again_and_holds_back_no_other(
    node, pacs, tmp_path, monkeypatch
):
    identity, refused = identity_with("refused"), set()

    def no_heat_maps(dataset):
        refused.update([dataset.SOPInstanceUID] * (dataset.Modality == "SEG"))
        return 0xA700 if dataset.Modality == "SEG" else 0

    with monkeypatch.context() as patch:
        patch.setattr(pacs, "answer", no_heat_maps)
        send(node, small_slide(tmp_path, identity))
        reports_of(pacs, identity)
        wait_until(lambda: "0xA700" in row_of(node.admin, "refused"))
    wait_until(lambda: "delivered" in row_of(node.admin, "refused"))
    objects = pacs.objects(identity.StudyInstanceUID)
    arrived = [dataset.SOPInstanceUID for dataset in objects if dataset.Modality == "SEG"]
    assert len(refused) == 4
    assert sorted(arrived) == sorted(refused)


def kill_worker(node, only_when_busy):
    if not only_when_busy or "analysing" in row_of(node.admin, "deadly"):
        with suppress(psutil.NoSuchProcess):
            for process in worker_processes(node.process):
                # Not its successor, which is still loading.
                if not only_when_busy or any("xgboost" in part.path for part in process.memory_maps()):
                    process.kill()


def test_a_slide_that_kills_its_worker_is_given_up(node, pacs, tmp_path):
    identity = identity_with("deadly")
    send(node, small_slide(tmp_path, identity, long_drawing()))
    wait_until(lambda: "analysing" in row_of(node.admin, "deadly"))
    wait_until(
        lambda: kill_worker(node, only_when_busy=True) or "not_assessed" in row_of(node.admin, "deadly")
    )
    assert "failed 3 times: the worker died" in says(*reports_of(pacs, identity))["Reason not assessed"]


@pytest.mark.long
def test_the_node_goes_on_after_dask_has_given_up_on_its_worker(node, pacs, tmp_path):
    """Dask gives up when a worker's successor fails to start, as it does without its scratch folder."""
    held = (Path(file.path) for file in psutil.Process(node.process.pid).open_files())
    scratch = next(path.parent for path in held if path.parent.name == "dask-scratch-space")
    shutil.rmtree(scratch)
    scratch.touch()
    kill_worker(node, only_when_busy=False)
    wait_until(lambda: "the workers are gone" in node.log)
    identity = identity_with("harmless")
    send(node, small_slide(tmp_path, identity))
    assert says(*reports_of(pacs, identity))["Finding"] == "Adenocarcinoma"


def test_a_second_node_on_the_same_folder_is_refused(node):
    dicom_port, web_port = map(str, free_ports(2))
    run = gleason_node("serve", "--data", node.data, "--dicom-port", dicom_port, "--web-port", web_port)
    assert (run.returncode, "another node" in run.stderr) == (2, True)


@pytest.mark.long
def test_eight_scanners_send_at_once_while_a_slide_is_analysed(node, pacs, tmp_path):
    identities = [identity_with(f"crowd-{number}") for number in range(8)]
    slides = [small_slide(tmp_path / identity.ContainerIdentifier, identity) for identity in identities]
    send(node, small_slide(tmp_path, identity_with("busy"), long_drawing()))
    wait_until(lambda: "analysing" in row_of(node.admin, "busy"))
    with ThreadPoolExecutor(len(slides)) as scanners:
        list(scanners.map(partial(send, node), slides))
    for identity in identities:
        assert says(*reports_of(pacs, identity))["Finding"] == "Adenocarcinoma"
