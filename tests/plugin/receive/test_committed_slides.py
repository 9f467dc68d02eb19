"""A committed slide stays until a destination holds it, and its report outlasts a restart."""

import queue
from contextlib import ExitStack, contextmanager

import pytest
from pydicom import dcmread
from pynetdicom import AE, evt

from conformance.node_process import NodeProcess, free_ports
from conformance.pacs import Pacs, send_files
from dicom_io.services import STORAGE_COMMITMENT
from plugin.config.settings import Settings
from plugin.deliver.sender import Sender
from plugin.operate.housekeeping import Housekeeper
from plugin.receive.commitment import Committer
from plugin.receive.listener import Receiver
from plugin.receive.transfers import Transfers
from plugin.store.folder.consistency import disagreement
from plugin.store.schema import State
from tests.plugin.folders import started
from tests.plugin.receive.test_commitment import SLIDE, ask
from tests.released.stored import copy_of_v1
from tests.support import small_drawing, small_slide, wait_until

ON = {"answer_storage_commitment": True}


@contextmanager
def listening(data, **settings):
    """A node's listener on a data folder, whose other steps the test takes."""
    with started(data) as node:
        node.settings = Settings(dicom_port=free_ports(1)[0], **settings)
        node.committer = Committer(node.settings, node.folder, node.store.commitments)
        node.committer.resume()
        transfers = Transfers(node.folder.incoming, 0, lambda: True)
        with Receiver(node.settings, node.intake, node.store.outbox, transfers, node.committer).listen():
            yield node


def request(port, paths):
    """Asks and hangs up. Gives the status, or None if the node does not offer the service."""
    scanner = AE("SCANNER")
    scanner.add_requested_context(STORAGE_COMMITMENT)
    if not (association := scanner.associate("127.0.0.1", port)).is_established:
        return None
    status = ask(association, [(SLIDE, dcmread(path).SOPInstanceUID) for path in paths])
    association.release()
    return status


@contextmanager
def scanner_at(port):
    reports, scanner = queue.Queue(), AE("SCANNER")
    scanner.add_supported_context(STORAGE_COMMITMENT, scu_role=False, scp_role=True)
    handlers = [(evt.EVT_N_EVENT_REPORT, lambda event: (reports.put(event.event_information) or 0, None))]
    scanner.start_server(("127.0.0.1", port), False, evt_handlers=handlers)
    yield reports
    scanner.shutdown()


def skipped_slide(node, folder):
    """Provide a skipped slide, which has no result that its image could go with."""
    paths = small_slide(folder, pixels=small_drawing()[:256, :256])
    number, _ = (node.take(path.read_bytes()).slide for path in paths)
    node.store.jobs.move(node.store.jobs.slide(number), State.SKIPPED)
    return paths


def files_left(node):
    """After a round of forwarding and of retention."""
    for name in node.settings.destinations:
        node.store.inventory.forward_next(name)
        Sender(name, node.settings, node.folder, node.store.outbox, node.store.backfill).step()
    Housekeeper(node.folder, node.store.retention, -1e10, set).step()
    return len(list(node.folder.root.glob("spool/*")))


@pytest.mark.parametrize(("awaits_reports", "status"), [(False, None), (True, 0x0124)])
def test_by_default_nothing_is_promised(tmp_path, awaits_reports, status):
    pacs = {"address": "PACS@127.0.0.1:1", "storage_commitment": awaits_reports}
    with listening(tmp_path / "data", destinations={"pacs": pacs}) as node:
        assert request(node.settings.dicom_port, skipped_slide(node, tmp_path / "a")) == status
        assert files_left(node) == 0


def test_a_committed_slide_stays_until_a_pacs_has_committed_to_it_even_with_the_setting_off(tmp_path):
    with listening(tmp_path / "data", **ON) as node:
        paths, _ = skipped_slide(node, tmp_path / "a"), skipped_slide(node, tmp_path / "not asked for")
        assert request(node.settings.dicom_port, paths) == 0
        assert files_left(node) == 2
        assert "no destination takes image" in node.committer.problems()[-1]
    with ExitStack() as stack:
        pacs, asked = stack.enter_context(Pacs()), []
        pacs.commits = lambda sop_uid: asked.append(sop_uid)
        destinations = {"pacs": {"address": pacs.address, "storage_commitment": True}}
        node = stack.enter_context(listening(tmp_path / "data", destinations=destinations))
        while not asked:
            assert files_left(node) == 2
        assert files_left(node) == 2
        pacs.commits = lambda sop_uid: True
        wait_until(lambda: node.store.outbox.resume(["pacs"]) or files_left(node) == 0)
        assert {image.PixelData for image in pacs.objects()} == {dcmread(path).PixelData for path in paths}


def test_a_corrected_copy_is_forwarded_too_and_a_deleted_slide_is_not(tmp_path):
    with Pacs() as pacs, listening(tmp_path / "data", pacs=pacs.address, **ON) as node:
        path, _ = skipped_slide(node, tmp_path / "a")
        for patient_id in ("WRONG", "RIGHT"):
            (copy := dcmread(path)).PatientID = patient_id
            copy.save_as(path)
            node.take(path.read_bytes())
            assert request(node.settings.dicom_port, [path]) == 0
            files_left(node)
        assert [image.PatientID for image in pacs.objects()] == ["WRONG", "RIGHT"]

        assert request(node.settings.dicom_port, skipped_slide(node, tmp_path / "b")) == 0
        node.store.inventory.forward_next("pacs")
        for name in node.store.changes.delete_slide(node.store.jobs.slide(2), node.folder.notes.add_unfiled):
            node.folder.remove(name)
        assert (node.store.outbox.backlogs(), disagreement(node.folder)) == ([], None)


@pytest.mark.parametrize(
    ("settings", "is_asked", "is_kept"),
    [
        ({}, False, False),
        (ON, False, True),
        ({"commitment_senders": ["S@127.0.0.1:1"]}, False, True),
        ({}, True, True),
    ],
)
def test_slides_from_a_release_that_kept_no_record_stay_where_senders_ask(
    tmp_path, settings, is_asked, is_kept
):
    with listening(copy_of_v1(tmp_path) / "data", **settings) as node:
        if is_asked:
            assert request(node.settings.dicom_port, []) is None
        files_left(node)
        assert node.store.jobs.slide(1).has_pixels == is_kept


def test_a_report_waits_for_its_senders_address_and_is_delivered_once(tmp_path):
    with listening(tmp_path / "data", pacs="PACS@127.0.0.1:1", **ON) as node:
        assert request(node.settings.dicom_port, skipped_slide(node, tmp_path / "a")) == 0
        wait_until(lambda: node.committer.step() or node.committer.problems())
        assert "commitment_senders" in node.committer.problems()[0]
    (port,) = free_ports(1)
    senders = [f"SCANNER@127.0.0.1:{port}"]
    with scanner_at(port) as reports, listening(tmp_path / "data", commitment_senders=senders, **ON) as node:
        for _ in range(2):
            node.committer.step()
            node.committer.resume()
    assert [len(report.ReferencedSOPSequence) for report in reports.queue] == [2]


@pytest.mark.long
def test_a_killed_node_reports_forwards_and_only_then_deletes(tmp_path):
    (port,), paths = free_ports(1), small_slide(tmp_path / "slide")
    with Pacs(answer=lambda dataset: 0xA700 if dataset.Modality == "SM" else 0) as pacs:
        (tmp_path / "node.toml").write_text(
            f'quiet_seconds = 1\nkeep_days = 0\npacs = "{pacs.address}"\n'
            f'answer_storage_commitment = true\ncommitment_senders = ["SCANNER@127.0.0.1:{port}"]'
        )
        options = tmp_path / "data", "--config", tmp_path / "node.toml"
        with NodeProcess(*options) as node:
            send_files(paths, node.dicom_port)
            assert request(node.dicom_port, paths) == 0
            node.process.kill()
        with scanner_at(port) as reports, NodeProcess(*options) as node:
            assert len(reports.get(timeout=60).ReferencedSOPSequence) == 2
            assert pacs.reports(at_least=1, timeout_s=300)
            assert len(list(node.data.glob("spool/*"))) == 2
            pacs.answer = lambda dataset: 0
            wait_until(lambda: not list(node.data.glob("spool/*")), 400)
        images = [dataset.PixelData for dataset in pacs.objects() if dataset.Modality == "SM"]
        assert sorted(images) == sorted(dcmread(path).PixelData for path in paths)
