"""Rejection notes, to a PACS on loopback."""

import pytest
from pydicom.uid import KeyObjectSelectionDocumentStorage, VLWholeSlideMicroscopyImageStorage

from conformance.pacs import CASE_SUMMARY, Pacs
from plugin.store.schema import DeliveryRow
from tests.models.case.cases import by_hand
from tests.plugin.lab import BENIGN, started_lab


@pytest.fixture
def pacs():
    with Pacs() as pacs:
        yield pacs


@pytest.fixture
def start(tmp_path, pacs):
    def start(**options):
        destination = {"address": pacs.address, "reject_outdated": True} | options
        return started_lab(tmp_path, destinations={"pacs": destination})

    return start


def is_note(dataset):
    return dataset.SOPClassUID == KeyObjectSelectionDocumentStorage


def shown(pacs):
    """What a viewer is left with. A note may name only what is there, and nothing may follow its note."""
    held, rejected = {}, set()
    for dataset in pacs.objects():
        assert dataset.SOPInstanceUID not in rejected
        if not is_note(dataset):
            held[dataset.SOPInstanceUID] = dataset
            continue
        (study,) = dataset.CurrentRequestedProcedureEvidenceSequence
        for series in study.ReferencedSeriesSequence:
            for reference in series.ReferencedSOPSequence:
                gone = held.pop(reference.ReferencedSOPInstanceUID)
                rejected.add(gone.SOPInstanceUID)
                assert gone.SeriesInstanceUID == series.SeriesInstanceUID
                for keyword in ("StudyInstanceUID", "PatientID", "PatientName", "AccessionNumber"):
                    assert gone[keyword] == dataset[keyword]
    return set(held)


def current(lab, row):
    case = lab.store.worklist.case(row.case_id)
    return {sent.sop_uid for result in (*case.slide_results, case.current) for sent in result.deliveries}


@pytest.mark.parametrize("storage_commitment", [False, True])
def test_a_new_analysis_leaves_only_what_is_current(start, pacs, monkeypatch, storage_commitment):
    monkeypatch.setattr("plugin.peers.dimse.storage.COMMITMENT_REPORT_WAIT_S", 0.4)
    pacs.commits = lambda sop_uid: False  # so the outdated ones still wait
    with start(
        objects="heat_maps,report,case_summary,case_report", storage_commitment=storage_commitment
    ) as lab:
        row = lab.slide("S-1-A1", PatientName="Müller^Jörg", SpecificCharacterSet="ISO_IR 100")
        lab.slide("S-1-B1")
        lab.deliver()
        before = shown(pacs)
        lab.analyse(row.id, row.header, BENIGN)
        lab.deliver()
        assert shown(pacs) == current(lab, row)
        assert (len(before), len(before & shown(pacs))) == (6, 2)


def test_what_still_waits_of_a_replaced_result_is_neither_sent_nor_rejected(start, pacs):
    with start() as lab:
        pacs.answer = lambda dataset: 0xA700 * ("Segmentation" in dataset.SOPClassUID.name)
        row = lab.slide("S-1-A1")
        lab.deliver()
        pacs.answer = lambda dataset: 0
        lab.analyse(row.id, row.header, BENIGN)
        lab.store.outbox.resend(row.current.id, [])
        lab.deliver()
        assert shown(pacs) == current(lab, row)
        assert not lab.store.outbox.backlogs()


def test_a_deleted_slides_note_outlasts_its_files_a_refusal_and_a_restart(start, pacs):
    refused = []
    with start() as lab:
        row = lab.slide("S-1-A1")
        lab.deliver()
        pacs.answer = lambda dataset: 0x0122 if is_note(dataset) and not refused.append(dataset) else 0
        lab.delete(row)
        lab.deliver()
        lab.summarise()
        assert "rejection note" in lab.store.outbox.backlogs()[0].error
        assert not lab.folder.names()
    pacs.answer = lambda dataset: 0
    for _ in range(2):
        with start() as lab:
            lab.deliver()
            assert not lab.store.outbox.backlogs()
    assert shown(pacs) == {pacs.reports(title=CASE_SUMMARY)[1].SOPInstanceUID}
    notes = filter(is_note, pacs.objects())
    assert sorted(note.SOPInstanceUID for note in notes) == sorted({note.SOPInstanceUID for note in refused})


def test_a_slide_that_is_deleted_on_its_way_is_rejected(start, pacs):
    def delete_it(dataset):
        pacs.answer = lambda dataset: 0
        lab.delete(row)
        return 0

    with start() as lab:
        row, pacs.answer = lab.slide("S-1-A1"), delete_it
        lab.deliver()
        lab.deliver()
    assert shown(pacs) == {pacs.reports(title=CASE_SUMMARY)[1].SOPInstanceUID}


def test_notes_go_only_when_asked_for_and_then_cover_earlier_results(start, pacs):
    with start(reject_outdated=False) as lab:
        row = lab.slide("S-1-A1")
        lab.deliver()
        lab.analyse(row.id, row.header, BENIGN)
        lab.deliver()
        assert len(shown(pacs)) == 6
    with start() as lab:
        lab.deliver()
        assert shown(pacs) == current(lab, row)


def test_an_exclusion_can_be_withdrawn_so_it_rejects_only_the_summary(start, pacs):
    with start() as lab:
        row = lab.slide("S-1-A1")
        lab.slide("S-1-B1")
        lab.deliver()
        before = shown(pacs)
        lab.store.changes.correct(row, by_hand(is_excluded=True))
        lab.deliver()
    assert before - shown(pacs) == {pacs.reports(title=CASE_SUMMARY)[0].SOPInstanceUID}


@pytest.mark.parametrize("is_sent_first", [True, False])
def test_an_uploaded_image_is_neither_rejected_nor_dropped(start, pacs, is_sent_first):
    with start() as lab:
        row = lab.slide("S-1-A1")
        row.header.SOPClassUID, row.header.SOPInstanceUID = VLWholeSlideMicroscopyImageStorage, "1.2"
        row.header.save_as(lab.folder.root / "spool/image.dcm", enforce_file_format=True)
        lab.store.outbox.resend(
            row.current.id, [DeliveryRow(destination="pacs", path="spool/image.dcm", sop_uid="1.2")]
        )
        if is_sent_first:
            lab.deliver()
        lab.analyse(row.id, row.header, BENIGN)
        lab.deliver()
        assert shown(pacs) == current(lab, row) | {"1.2"}
