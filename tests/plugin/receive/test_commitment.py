"""The node commits to what it holds, and to nothing else."""

import queue
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from pydicom import Dataset, dcmread, uid
from pynetdicom import AE, evt

from conformance.node_process import free_ports
from conformance.pacs import send_files
from dicom_io.services import STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE
from plugin.config.settings import Settings
from plugin.receive.commitment import Committer
from plugin.receive.intake import Intake
from plugin.receive.listener import Receiver
from plugin.receive.transfers import Transfers
from plugin.store.folder.data_folder import claim_data_folder
from plugin.store.store import JobStore
from tests.support import small_slide

SLIDE = uid.VLWholeSlideMicroscopyImageStorage


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root, (port, scanner_port), reports = tmp_path_factory.mktemp("site"), free_ports(2), queue.Queue()

    def note(event):
        reports.put((event.assoc.is_requestor, event.event_type, event.event_information))
        return 0, None

    settings = Settings(dicom_port=port, commitment_senders=[f"SCANNER@127.0.0.1:{scanner_port}"])
    scanner, handlers = AE("SCANNER"), [(evt.EVT_N_EVENT_REPORT, note)]
    scanner.add_requested_context(STORAGE_COMMITMENT)
    scanner.add_supported_context(STORAGE_COMMITMENT, scu_role=False, scp_role=True)
    with ExitStack() as stack:
        folder = stack.enter_context(claim_data_folder(root / "data"))
        store = stack.enter_context(closing(JobStore(folder.job_store)))
        intake, transfers = Intake(settings, folder, store.jobs), Transfers(folder.incoming, 0, lambda: True)
        committer = Committer(settings, folder, store.holdings)
        stack.enter_context(Receiver(settings, intake, store.outbox, transfers, committer).listen())
        scanner.start_server(("127.0.0.1", scanner_port), False, evt_handlers=handlers)
        stack.callback(scanner.shutdown)
        files = small_slide(root / "slide")
        send_files(files, port)
        held, gone = (dcmread(path).SOPInstanceUID for path in files)
        (folder.root / store.holdings.paths([gone])[gone]).unlink()
        yield SimpleNamespace(
            associate=lambda: scanner.associate("127.0.0.1", port, evt_handlers=handlers),
            reports=reports,
            held=held,
            gone=gone,
        )


def ask(association, instances, action=1):
    request = Dataset()
    request.TransactionUID, request.ReferencedSOPSequence = "2.25.7", []
    for sop_class, sop_uid in instances:
        request.ReferencedSOPSequence.append(item := Dataset())
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = sop_class, sop_uid
    return association.send_n_action(request, action, STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE)[
        0
    ].Status


def test_the_report_comes_on_the_same_association_and_names_each_failure(site):
    association = site.associate()
    asked = [
        (SLIDE, site.held),
        (SLIDE, site.gone),
        (SLIDE, "1.2.3"),
        (uid.CTImageStorage, site.held),
        (uid.CTImageStorage, "1.2.4"),
    ]
    assert ask(association, asked) == 0
    is_same_association, event_type, report = site.reports.get(timeout=30)
    assert (is_same_association, event_type, report.TransactionUID) == (True, 2, "2.25.7")
    assert [item.ReferencedSOPInstanceUID for item in report.ReferencedSOPSequence] == [site.held]
    assert [item.FailureReason for item in report.FailedSOPSequence] == [0x0112, 0x0112, 0x0119, 0x0122]
    assert (ask(association, [], 1), ask(association, asked, 2)) == (0x0115, 0x0123)
    association.release()


def test_a_sender_that_has_hung_up_is_called_back(site):
    association = site.associate()
    assert ask(association, [(SLIDE, site.held)]) == 0
    association.release()
    is_same_association, event_type, report = site.reports.get(timeout=30)
    assert (is_same_association, event_type, "FailedSOPSequence" in report) == (False, 1, False)
