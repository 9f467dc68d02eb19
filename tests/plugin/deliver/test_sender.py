"""What reaches a PACS, and in which order, through outages, a changed clock and dcm4chee's own statuses."""

import json
import time
from contextlib import contextmanager

import pytest
from pydicom import dcmread
from pydicom.uid import KeyObjectSelectionDocumentStorage
from werkzeug import Response

from conformance.archive import Archive
from conformance.pacs import CASE_SUMMARY, Pacs
from tests.models.case.cases import slide
from tests.plugin.lab import BENIGN, started_lab


@pytest.fixture
def pacs():
    with Pacs() as pacs:
        yield pacs


def referred_to(studies):
    series = (series for study in studies for series in study.ReferencedSeriesSequence)
    return {item.ReferencedSOPInstanceUID for one in series for item in one.ReferencedSOPSequence}


def predecessors(summary):
    return referred_to(summary.get("PredecessorDocumentsSequence", ()))


def uids(result):
    return {delivery.sop_uid for delivery in result.deliveries}


def set_clock(monkeypatch, days):
    now = time.time()
    monkeypatch.setattr(time, "time", lambda: now + days * 86400)


def test_after_an_outage_a_replaced_result_is_not_sent(tmp_path, pacs, monkeypatch):
    with started_lab(tmp_path, pacs=pacs.address) as lab:
        with pacs.down():
            row = lab.slide("S-1-A1")
            lab.deliver()
        later = lab.analyse(row.id, row.header, BENIGN)
        lab.summarise()
        lab.senders[0].step()
        set_clock(monkeypatch, 1)
        lab.senders[0].step()
        summary = lab.store.worklist.case(row.case_id).current
        assert {dataset.SOPInstanceUID for dataset in pacs.objects()} == uids(later.current) | uids(summary)
        assert not lab.store.outbox.backlogs()


def test_a_replaced_result_is_not_sent_again_for_a_failed_commitment(tmp_path, pacs, monkeypatch):
    monkeypatch.setattr("plugin.peers.dimse.storage.COMMITMENT_REPORT_WAIT_S", 0.4)
    with started_lab(
        tmp_path, destinations={"pacs": {"address": pacs.address, "storage_commitment": True}}
    ) as lab:
        row = lab.slide("S-1-A1")
        lab.senders[0].step()
        lab.store.outbox.asked("1.2.3", row.current.deliveries)
        lab.analyse(row.id, row.header, BENIGN)
        lab.store.outbox.answered("1.2.3", [], list(uids(row.current)))
        lab.deliver()
    arrived = [dataset.SOPInstanceUID in uids(row.current) for dataset in pacs.objects()]
    assert arrived[:3] == [True, True, False]
    assert sum(arrived) == 2


def test_objects_and_notes_do_not_wait_for_a_clock_that_was_set_back(tmp_path, pacs, monkeypatch):
    with started_lab(
        tmp_path, destinations={"pacs": {"address": pacs.address, "reject_outdated": True}}
    ) as lab:
        row = lab.slide("S-1-A1")
        lab.senders[0].step()
        set_clock(monkeypatch, 0)
        with pacs.down():
            later = lab.analyse(row.id, row.header, BENIGN)
            lab.senders[0].step()
        lab.senders[0].step()
        assert len(pacs.objects()) == 2  # their wait is not over
        set_clock(monkeypatch, -365)
        lab.senders[0].step()
        assert not lab.store.outbox.backlogs()
    *objects, note = pacs.objects()[2:]
    assert [dataset.SOPInstanceUID for dataset in objects] == [
        sent.sop_uid for sent in later.current.deliveries
    ]
    assert referred_to(note.CurrentRequestedProcedureEvidenceSequence) == uids(row.current)


@pytest.mark.parametrize("is_taken_back_first", [True, False])
def test_a_case_that_is_emptied_and_sent_again_names_its_predecessor(tmp_path, pacs, is_taken_back_first):
    with started_lab(tmp_path, pacs=pacs.address) as lab:
        row = lab.slide("S-1-A1")
        lab.deliver()
        lab.delete(row)
        if is_taken_back_first:
            lab.deliver()
        lab.summarise()
    with started_lab(tmp_path, pacs=pacs.address) as lab:
        with pacs.down():
            lab.slide("S-1-A1", BENIGN)
            lab.deliver()
        lab.slide("S-1-B1", slide("", "").findings)
        lab.deliver()
        assert not lab.store.outbox.backlogs()
    *earlier, last = pacs.reports(title=CASE_SUMMARY)
    assert len(earlier) == 1 + is_taken_back_first
    assert earlier[-1].SOPInstanceUID in predecessors(last)


def test_another_patients_case_of_that_accession_names_no_predecessor(tmp_path, pacs):
    with started_lab(tmp_path, pacs=pacs.address) as lab:
        row = lab.slide("S-1-A1")
        lab.deliver()
        lab.delete(row)
        lab.deliver()
        lab.slide("S-1-A1", PatientID="OTHER", StudyInstanceUID="1.9")
        lab.deliver()
    assert [len(predecessors(summary)) for summary in pacs.reports(title=CASE_SUMMARY)] == [0, 1, 0]


@pytest.mark.parametrize(("second", "total"), [(BENIGN, 2), (slide("", "").findings, None)])
def test_the_summarys_codes_say_no_more_than_is_known(tmp_path, pacs, second, total):
    with started_lab(tmp_path, pacs=pacs.address) as lab:
        lab.slide("S-1-A1", BENIGN)
        lab.slide("S-1-B1", second)
        lab.deliver()
    (summary,) = pacs.reports(title=CASE_SUMMARY)
    case = summary.ContentSequence[-1].ContentSequence[0].ContentSequence
    numbers = {
        item.ConceptNameCodeSequence[0].CodeValue: item.MeasuredValueSequence[0].NumericValue
        for item in case
        if item.ValueType == "NUM"
    }
    assert (numbers.get("44652-6"), numbers["TOTAL-CORES"]) == (total, total or 1)
    used = {element.value for element in summary.iterall() if element.keyword == "CodeValue"}
    assert used & {"110396000", "NO-ADENOCA"} == {"NO-ADENOCA"}


@contextmanager
def answering(protocol, status_for, tmp_path):
    """Yield the address of a PACS that gives each object the status that `status_for` returns."""

    def stow(request):
        body = request.get_data().partition(b"\r\n\r\n")[2].rpartition(b"\r\n--")[0]
        (path := tmp_path / "posted.dcm").write_bytes(body)
        status = status_for(dcmread(path))
        failed = {"00081198": {"vr": "SQ", "Value": [{"00081197": {"vr": "US", "Value": [status]}}]}}
        return Response(json.dumps(failed if status else {}), 409 if status else 200)

    with Pacs() as pacs, Archive() as archive:
        pacs.answer, archive.intercept = status_for, stow
        yield pacs.address if protocol == "dimse" else archive.url


@pytest.mark.parametrize("protocol", ["dimse", "dicomweb"])
@pytest.mark.parametrize("status", [0xA770, 0xA772, 0xA774, 0xA700])
def test_dcm4chees_answers_to_a_rejection_that_is_done(tmp_path, protocol, status):
    """The PACS refuses a whole note for one object that it names, as dcm4chee does."""
    rejected, refused = set(), []

    def status_for(dataset):
        if dataset.SOPClassUID != KeyObjectSelectionDocumentStorage:
            return 0
        named = referred_to(dataset.CurrentRequestedProcedureEvidenceSequence)
        if heat_map in named:
            refused.append(dataset)
            return status
        rejected.update(named)
        return 0

    with answering(protocol, status_for, tmp_path) as address:
        destination = {"address": address, "reject_outdated": True, "objects": "heat_maps,report"}
        with started_lab(tmp_path / "data", destinations={"pacs": destination}) as lab:
            row = lab.slide("S-1-A1")
            heat_map, report = (sent.sop_uid for sent in row.current.deliveries)
            lab.deliver()
            lab.analyse(row.id, row.header, BENIGN)
            lab.deliver()
            errors = [backlog.error for backlog in lab.store.outbox.backlogs()]
    assert refused
    assert ["see to its disk" in error for error in errors] == [True] * (status == 0xA700)
    assert rejected == ({report} if status in (0xA772, 0xA774) else set())


@pytest.mark.parametrize("protocol", ["dimse", "dicomweb"])
@pytest.mark.parametrize(("status", "parked"), [(0xA770, 0), (0xA774, 0), (0xA771, 2)])
def test_those_answers_do_not_mean_that_a_result_is_stored(tmp_path, protocol, status, parked):
    with (
        answering(protocol, lambda _: status, tmp_path) as address,
        started_lab(tmp_path / "data", pacs=address) as lab,
    ):
        lab.slide("S-1-A1")
        lab.senders[0].step()
        (backlog,) = lab.store.outbox.backlogs()
    assert (backlog.objects, backlog.parked) == (2, parked)
