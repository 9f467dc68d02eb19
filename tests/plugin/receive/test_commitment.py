"""The node commits to what it holds, and to nothing else."""

import queue
import threading
from contextlib import ExitStack, closing
from types import SimpleNamespace

import pytest
from pydicom import Dataset, dcmread, uid
from pynetdicom import AE, evt

from conformance.node_process import free_ports
from conformance.pacs import send_files
from dicom_io.read.instance import Instance
from dicom_io.services import STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE
from plugin.config.settings import Settings
from plugin.receive.commitment import Committer
from plugin.receive.intake import Intake
from plugin.receive.listener import Receiver
from plugin.receive.transfers import Transfers
from plugin.store.folder.data_folder import claim_data_folder
from plugin.store.store import JobStore
from tests.support import small_slide, wait_until

SLIDE = uid.VLWholeSlideMicroscopyImageStorage


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    root, (port, scanner_port), reports = tmp_path_factory.mktemp("site"), free_ports(2), queue.Queue()

    may_answer = threading.Event()
    may_answer.set()

    def note(event):
        reports.put(
            SimpleNamespace(
                is_same_association=event.assoc.is_requestor,
                event_type=event.event_type,
                content=event.event_information,
                answering=threading.current_thread(),
            )
        )
        if event.assoc.is_requestor:
            may_answer.wait(30)
        return 0, None

    settings = Settings(
        dicom_port=port,
        answer_storage_commitment=True,
        commitment_senders=[f"SCANNER@127.0.0.1:{scanner_port}"],
    )
    scanner, handlers = AE("SCANNER"), [(evt.EVT_N_EVENT_REPORT, note)]
    scanner.add_requested_context(STORAGE_COMMITMENT)
    scanner.add_requested_context(SLIDE, uid.JPEGBaseline8Bit)
    scanner.add_supported_context(STORAGE_COMMITMENT, scu_role=False, scp_role=True)
    with ExitStack() as stack:
        folder = stack.enter_context(claim_data_folder(root / "data"))
        store = stack.enter_context(closing(JobStore(folder.job_store)))
        intake, transfers = Intake(settings, folder, store.jobs), Transfers(folder.incoming, 0, lambda: True)
        committer = Committer(settings, folder, store.commitments)
        stack.enter_context(Receiver(settings, intake, store.outbox, transfers, committer).listen())
        scanner.start_server(("127.0.0.1", scanner_port), False, evt_handlers=handlers)
        stack.callback(scanner.shutdown)
        files = small_slide(root / "slide")
        send_files(files, port)
        held, gone = (dcmread(path).SOPInstanceUID for path in files)
        (folder.root / store.jobs.held_copy(Instance.read(files[1])).path).unlink()
        yield SimpleNamespace(
            associate=lambda: scanner.associate("127.0.0.1", port, evt_handlers=handlers),
            reports=reports,
            committer=committer,
            may_answer=may_answer,
            held_file=files[0],
            held=held,
            gone=gone,
        )


@pytest.fixture
def slow_site(site):
    """Its scanner answers no report on its own association until `may_answer` is set."""
    site.may_answer.clear()
    yield site
    site.may_answer.set()


def ask(association, instances, action=1, transaction_uid="2.25.7"):
    request = Dataset()
    request.TransactionUID, request.ReferencedSOPSequence = transaction_uid, []
    for sop_class, sop_uid in instances:
        request.ReferencedSOPSequence.append(item := Dataset())
        item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = sop_class, sop_uid
    answer, _ = association.send_n_action(request, action, STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE)
    return answer.get("Status")


def answered_report(site):
    """pynetdicom answers on a thread of its own, which disturbs a request or a release beside it."""
    wait_until(lambda: site.committer.step() or not site.reports.empty(), 30)
    report = site.reports.get()
    report.answering.join()
    return report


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
    report = answered_report(site)
    content = report.content
    assert (report.is_same_association, report.event_type, content.TransactionUID) == (True, 2, "2.25.7")
    assert [item.ReferencedSOPInstanceUID for item in content.ReferencedSOPSequence] == [site.held]
    assert [item.FailureReason for item in content.FailedSOPSequence] == [0x0112, 0x0112, 0x0119, 0x0122]
    assert (ask(association, [], 1), ask(association, asked, 2)) == (0x0115, 0x0123)
    association.release()


def test_a_sender_that_has_hung_up_is_called_back(site):
    association = site.associate()
    assert ask(association, [(SLIDE, site.held)]) == 0
    association.release()
    report = answered_report(site)
    assert (report.is_same_association, report.event_type) == (False, 1)
    assert "FailedSOPSequence" not in report.content


def test_requests_that_cross_a_report_are_served_and_reports_take_turns(slow_site):
    association, asked = slow_site.associate(), [(SLIDE, slow_site.held)]
    assert ask(association, asked, transaction_uid="2.25.1") == 0
    first = slow_site.reports.get(timeout=30)
    assert association.send_c_store(slow_site.held_file).get("Status") == 0
    assert ask(association, asked, transaction_uid="2.25.2") == 0
    with pytest.raises(queue.Empty):
        slow_site.reports.get(timeout=1)
    slow_site.may_answer.set()
    first.answering.join()
    found = [
        (report.is_same_association, report.content.TransactionUID)
        for report in (first, answered_report(slow_site))
    ]
    assert found == [(True, "2.25.1"), (True, "2.25.2")]
    association.release()
    assert association.is_released


def test_a_sender_that_leaves_a_report_unanswered_is_called_back_and_not_cut_off(slow_site):
    association = slow_site.associate()
    assert ask(association, [(SLIDE, slow_site.held)]) == 0
    first = slow_site.reports.get(timeout=30)
    assert (first.is_same_association, answered_report(slow_site).is_same_association) == (True, False)
    slow_site.may_answer.set()
    first.answering.join()
    assert association.send_c_store(slow_site.held_file).get("Status") == 0
    association.release()
