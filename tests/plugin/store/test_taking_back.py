"""An upload that is taken back leaves its case, and a PACS, as they were."""

import time

import pytest
from pydicom.uid import KeyObjectSelectionDocumentStorage

from conformance.pacs import Pacs
from dicom_io.read.instance import Instance
from dicom_io.write.kinds import UPLOAD_MARK
from plugin.store.schema import DeliveryRow
from tests.plugin.lab import BENIGN, CANCER, started_lab
from tests.support import identity_with, small_drawing, small_slide


def take_back(lab, row):
    for name in lab.store.jobs.take_back(row.id, {}, [], lab.folder.notes.add_unfiled):
        lab.folder.remove(name)


@pytest.mark.parametrize("findings", [None, BENIGN, CANCER])
@pytest.mark.parametrize("attributes", [{}, {"PatientID": "OTHER"}, {"AccessionNumber": "S-2"}])
def test_a_closed_case_is_closed_and_benign_again(tmp_path, monkeypatch, findings, attributes):
    with started_lab(tmp_path, case_quiet_seconds=1800) as lab:
        number, later = lab.slide("S-1-A1", BENIGN).case_id, time.time() + 1801
        monkeypatch.setattr(time, "time", lambda: later)
        lab.store.cases.close_quiet_ones()
        before = lab.store.cases.whole(number)
        wrong = lab.slide("S-1-B1", findings, **attributes)
        assert lab.store.cases.whole(number).report.case.status != "benign"
        take_back(lab, wrong)
        after = lab.store.cases.whole(number)
        assert (after.report.case.status, after.report, after.key) == ("benign", before.report, before.key)


def test_a_case_that_was_open_goes_on_waiting(tmp_path):
    with started_lab(tmp_path, case_quiet_seconds=1800) as lab:
        number = lab.slide("S-1-A1", BENIGN).case_id
        take_back(lab, lab.slide("S-1-B1"))
        assert lab.store.cases.whole(number).report.case.is_partial


@pytest.mark.parametrize(("derivation", "is_rejected"), [(UPLOAD_MARK, True), ("", False)])
def test_an_image_on_its_way_is_rejected_only_if_the_node_made_it(tmp_path, derivation, is_rejected):
    with Pacs() as pacs:
        destination = {"address": pacs.address, "reject_outdated": True, "objects": "image"}
        with started_lab(tmp_path / "data", destinations={"pacs": destination}) as lab:
            row = lab.slide("S-1-A1")
            uids = {"StudyInstanceUID": row.study_uid, "SeriesInstanceUID": row.series_uid}
            identity = identity_with(DerivationDescription=derivation, **uids)
            (path,) = small_slide(tmp_path / "slide", identity, small_drawing()[:64, :64], (1,))
            image = Instance.read(path.rename(lab.folder.root / "spool/image.dcm"))
            delivery = DeliveryRow(destination="pacs", path="spool/image.dcm", sop_uid=image.sop_uid)
            lab.store.outbox.resend(row.current.id, [delivery])
            pacs.answer = lambda dataset: (dataset.Modality == "SM" and take_back(lab, row)) or 0
            lab.deliver()
    notes = [it for it in pacs.objects() if it.SOPClassUID == KeyObjectSelectionDocumentStorage]
    rejected = {
        it.value for note in notes for it in note.iterall() if it.keyword == "ReferencedSOPInstanceUID"
    }
    assert pacs.objects()[0].SOPInstanceUID == image.sop_uid
    assert rejected == ({image.sop_uid} if is_rejected else set())
