"""A case in the job store, from made-up results."""

import time
from contextlib import closing
from types import SimpleNamespace

import pytest

from dicom_io.read.instance import Instance
from models.base.reasons import WarningCode
from models.bundle import ModelIdentity
from models.case.identity.labelling import OrderLine
from plugin.config.settings import Settings
from plugin.store.documents import SlideResult
from plugin.store.schema import ResultRow, ReviewRow, State
from plugin.store.store import JobStore
from tests.models.case.cases import by_hand, core, slide
from tests.support import identity_with

BENIGN, DECLINED = slide("", "", core()).findings, slide("", "").findings


@pytest.fixture
def store(tmp_path):
    with closing(JobStore(tmp_path / "jobs", Settings(case_quiet_seconds=0))) as store:
        yield store


def arrive(store, name, findings=BENIGN, study="1.1", model="m", flavour="VOLUME", **attributes):
    attributes = {"StudyInstanceUID": study, "AccessionNumber": f"S-{study}"} | attributes
    header = identity_with(
        name, SOPInstanceUID="1.2", ImageType=["ORIGINAL", "PRIMARY", flavour], **attributes
    )
    row = store.jobs.slide(store.jobs.add_instance(Instance(None, header, False), name, "1", 0))
    if findings:
        identity = ModelIdentity(name="n", id=model, recipe="fast", calibration="none", cancer_threshold=0.5)
        document = SlideResult(**dict(findings), model=identity).model_dump_json()
        store.jobs.add_result(row, ResultRow(input_key="", folder=name, document=document, created_at=0))
    return store.jobs.slide(row.id)


def case_of(store, row):
    return store.worklist.case(store.jobs.slide(row.id).case_id)


def with_warning(findings):
    return findings.with_warnings([WarningCode.BLUR.saying("Blur")])


DOUBTS = {
    "warning": lambda store: arrive(store, "2", with_warning(BENIGN)),
    "uncertain": lambda store: arrive(store, "2", BENIGN.model_copy(update={"possible_isup": (0, 1)})),
    "under way": lambda store: arrive(store, "2", None),
    "skipped": lambda store: store.jobs.move(arrive(store, "2", None), State.SKIPPED),
    "not assessed": lambda store: arrive(store, "2", DECLINED),
    "cancer": lambda store: arrive(store, "2", slide("", "", core("3+3", 1)).findings),
    "another model": lambda store: arrive(store, "2", model="another"),
    "another patient": lambda store: arrive(store, "2", PatientID="2"),
    "read as cancer": lambda store: store.changes.review(arrive(store, "2"), "ada", ReviewRow(isup=1)),
    "excluded": lambda store: store.changes.correct(arrive(store, "2", DECLINED), by_hand(is_excluded=True)),
}


@pytest.mark.parametrize("doubt", DOUBTS)
def test_one_doubtful_slide_keeps_a_case_from_likely_benign(store, doubt):
    first = arrive(store, "1")
    assert case_of(store, first).benign_under == "m"
    DOUBTS[doubt](store)
    assert case_of(store, first).benign_under is None


def test_cases_sort_by_grade_and_the_unjudged_before_the_benign(store):
    kinds = [slide("", "", core(score, 1)).findings for score in ("3+4", "3+3")]
    kinds += [DECLINED, None, with_warning(BENIGN), BENIGN]
    rows = [arrive(store, "1", findings, f"1.{number}") for number, findings in enumerate(kinds)]
    suspicions = [case_of(store, row).suspicion for row in rows]
    assert suspicions == sorted(set(suspicions), reverse=True)


@pytest.mark.parametrize(("first", "second"), [(DECLINED, BENIGN), (BENIGN, DECLINED), (BENIGN, BENIGN)])
def test_the_worklist_and_the_report_agree_after_a_rescan(store, first, second):
    case = case_of(store, [arrive(store, "WHITE", findings) for findings in (first, second)][-1])
    assert case.status == store.cases.whole(case.id).report.case.status
    assert (case.status == "benign") == (first is second)


def test_one_accession_and_patient_in_two_studies_is_one_case(store):
    rows = [
        arrive(store, patient + study, study=study, AccessionNumber="S-1", PatientID=patient)
        for study, patient in (("1.1", "P"), ("1.2", "P"), ("1.3", "Q"))
    ]
    assert [row.case_id for row in rows] == [1, 1, 2]


def test_a_misfiled_slide_keeps_both_cases_from_benign_and_relabels_neither(tmp_path):
    settings = Settings(case_quiet_seconds=0, containers={"pattern": r"(?P<accession>S-\d)-(?P<specimen>\w)"})
    with closing(JobStore(tmp_path / "jobs", settings)) as store:
        homes = [arrive(store, f"S-{n}-A", study=f"1.{n}", AccessionNumber=f"S-{n}") for n in (1, 2)]
        stray = arrive(store, "S-2-B", AccessionNumber="S-1")
        cases = [case_of(store, home) for home in homes]
        assert [(case.accession, case.status) for case in cases] == [
            ("S-1", "not_assessed"),
            ("S-2", "not_assessed"),
        ]
        store.changes.correct(stray, by_hand(is_excluded=True))
        arrive(store, "S-2-B", study="1.2", AccessionNumber="S-2")
        assert [case_of(store, home).status for home in homes] == ["benign", "benign"]


def test_a_slide_of_a_rack_whose_barcode_was_not_read_holds_up_every_case_of_it(tmp_path):
    settings = Settings(case_quiet_seconds=0, containers={"pattern": r"(?P<accession>S-\d)-(?P<specimen>\w)"})
    with closing(JobStore(tmp_path / "jobs", settings)) as store:
        bare = {"AccessionNumber": "", "PatientID": "", "PatientName": ""}
        *homes, unread = (arrive(store, name, **bare) for name in ("S-1-A", "S-2-A", "NOREAD"))
        assert [case_of(store, home).status for home in homes] == ["not_assessed"] * 2
        store.changes.correct(unread, by_hand(is_excluded=True))
        assert [case_of(store, home).status for home in homes] == ["benign"] * 2


def test_an_order_that_comes_late_gathers_its_slides(store):
    rows = [arrive(store, name, study=f"1.{ord(name)}", AccessionNumber="") for name in "XY"]
    assert rows[0].case_id != rows[1].case_id
    store.orders.replace(OrderLine(container=name, accession="S-9", specimen=name) for name in "XYZ")
    case = case_of(store, rows[0])
    assert (case.accession, len(case.slides), case.status) == ("S-9", 2, "not_assessed")
    store.orders.replace([OrderLine(container="W", accession="S-8")])
    assert store.cases.whole(case.id).report.case.not_assessed[0].startswith("Z: ")


def test_a_benign_case_stays_under_way_until_it_has_been_quiet(tmp_path, monkeypatch):
    with closing(JobStore(tmp_path / "jobs", Settings(quiet_seconds=10))) as store:
        row = arrive(store, "1")
        for seconds, status in ((590, "under_way"), (601, "benign")):
            later = row.received_at + seconds
            monkeypatch.setattr("plugin.store.case.cases.time", SimpleNamespace(time=lambda at=later: at))
            store.cases.close_quiet_ones()
            assert case_of(store, row).status == status


def test_each_slide_takes_one_label_from_a_series_of_its_own(store):
    row = arrive(store, "S-1.1")
    labels = [arrive(store, "S-1.1", None, flavour="LABEL") for _ in range(2)]
    assert store.jobs.file_as_label(labels[0])
    assert not store.jobs.file_as_label(labels[1])
    store.changes.delete_slide(labels[1], lambda *names: None)
    assert [member.id for member in case_of(store, row).slides] == [row.id]


def test_a_new_analysis_says_that_a_cores_correction_no_longer_applies(store):
    row = arrive(store, "1")
    store.changes.correct(row, by_hand(core=1, grade="3+3"))
    assert case_of(store, row).status == "cancer"
    store.jobs.add_result(
        row, ResultRow(input_key="", folder="2", document=row.current.document, created_at=time.time())
    )
    assert "no longer applies: core 1 graded 3+3" in store.cases.whole(row.case_id).report.case.warnings[-1]
