from dataclasses import replace

import pytest

from models.case.corrections import Correction, CorrectionError
from models.case.identity.origin import Scan
from models.case.refusals import check_correction
from models.case.summary import Case, case_report
from models.grading.findings import slide_findings
from tests.models.case.cases import by_hand, core, counts, findings_of, slide

A1 = slide("A1-1", "A1", core("4+4", 4, 12), core(tissue_mm=8), scan=Scan(specimen_uid="1.2"))
B1 = slide("B1-1", "B1", core())


def corrected(target, *changes):
    for change in changes:
        check_correction(correction := by_hand(**change), target, [target])
        stored = Correction.model_validate_json(correction.model_dump_json())
        target = replace(target, corrections=(*target.corrections, stored))
    return target


@pytest.mark.parametrize(
    ("changes", "numbers", "score"),
    [
        ([{"is_excluded": True}], (0, 1, 0), None),
        ([{"core": 1, "is_excluded": True}], (0, 2, 0), None),
        ([{"core": 1, "grade": "benign"}], (0, 3, 0), None),
        ([{"core": 1, "grade": "3+4", "cancer_length_mm": 2}], (1, 3, 2), "3+4"),
        ([{"core": 2, "grade": "3+3", "cancer_length_mm": 1}], (2, 3, 5), "4+4"),
        ([{"core": 2, "grade": "3+3"}], (2, 3, None), "4+4"),
        ([{"grade": "benign"}], (0, 3, 0), None),
        ([{"grade": "4+3"}, {"cancer_length_mm": 6}], (1, 3, 6), "4+3"),
        ([{"total_cores": 1}], (1, 2, 4), "4+4"),
        ([{"positive_cores": 2, "cancer_length_mm": 5}], (2, 3, 5), "4+4"),
        ([{"cancer_length_mm": 6}, {"grade": "benign"}], (0, 3, 0), None),
    ],
)
def test_a_correction_changes_the_case_and_the_models_finding_stays(changes, numbers, score):
    case = findings_of(corrected(A1, *changes), B1)
    assert (counts(case), case.highest_gleason_score and str(case.highest_gleason_score)) == (numbers, score)
    is_emptied = changes == [{"is_excluded": True}]
    assert case.status == ("cancer" if score else "not_assessed" if is_emptied else "benign")
    assert (counts(case.uncorrected), case.uncorrected.highest_isup) == ((1, 3, 4), 4)
    assert (case.specimens["A"].is_corrected, case.specimens["B"].is_corrected) == (True, False)
    assert all(line.endswith("(ada: seen by eye)") for line in case.corrections)


def test_measured_shares_do_not_stand_beside_another_grade():
    assert findings_of(corrected(A1, {"core": 1, "grade": "3+3"})).pattern_4_percent is None
    assert findings_of(corrected(A1, {"grade": "4+4", "cancer_length_mm": 5})).pattern_4_percent == 100


def test_a_moved_slide_counts_in_its_new_specimen_with_its_rescan():
    case = findings_of(corrected(A1, {"specimen": "C"}), A1, B1)
    assert {name: counts(found) for name, found in case.specimens.items()} == {"B": (0, 1, 0), "C": (1, 2, 4)}


def test_a_correction_holds_for_every_scan_of_its_glass_but_not_for_another_level():
    benign = corrected(A1, {"grade": "benign"})
    assert findings_of(benign, A1).status == "benign"
    assert findings_of(benign, replace(A1, scan=Scan(specimen_uid="1.3"))).status == "cancer"
    assert counts(findings_of(benign, slide("A1-2", "A1", *A1.findings.cores))) == (1, 2, 4)


def test_a_pathologist_can_judge_or_exclude_what_the_model_could_not():
    declined = slide("C1-1", "C1")
    judged = corrected(declined, {"grade": "3+3", "total_cores": 2, "cancer_length_mm": 1.5})
    case = findings_of(judged, B1)
    assert (counts(case), case.tissue_length_mm, case.not_assessed) == ((1, 3, 1.5), None, [])
    excluded = corrected(declined, {"is_excluded": True})
    assert findings_of(excluded, B1).status == "not_assessed"  # nobody has assessed specimen C
    assert findings_of(excluded, slide("C1-2", "C1", core()), B1).status == "benign"


@pytest.mark.parametrize(
    ("target", "change", "field"),
    [
        (A1, {}, "grade"),
        (A1, {"core": 3, "grade": "3+3"}, "core"),
        (A1, {"core": 1, "specimen": "B"}, "core"),
        (A1, {"core": 1, "cancer_length_mm": 25}, "cancer_length_mm"),
        (A1, {"core": 2, "cancer_length_mm": 1}, "cancer_length_mm"),
        (A1, {"grade": "benign", "positive_cores": 1}, "positive_cores"),
        (A1, {"positive_cores": 3}, "positive_cores"),
        (A1, {"positive_cores": 0}, "positive_cores"),
        (A1, {"total_cores": 0}, "total_cores"),
        (slide("C", "C1"), {"grade": "3+3"}, "total_cores"),
    ],
)
def test_a_correction_that_cannot_be_right_names_its_field(target, change, field):
    with pytest.raises(CorrectionError) as refusal:
        corrected(target, change)
    assert refusal.value.field == field


def test_a_half_judged_slide_is_benign_only_by_a_grade_for_the_whole_of_it():
    half = replace(A1, findings=slide_findings(A1.findings.cores, 0.5))
    assert findings_of(corrected(half, {"core": 1, "is_excluded": True})).status == "not_assessed"
    assert findings_of(corrected(half, {"grade": "benign"})).status == "benign"


def test_every_correction_needs_a_reason():
    with pytest.raises(CorrectionError, match="reason"):
        check_correction(Correction(user="ada", reason=" ", is_excluded=True), A1, [A1])


def test_the_text_says_whose_each_finding_is():
    text = case_report(Case([corrected(A1, {"core": 1, "grade": "3+4"}), B1])).as_text()
    assert "A *: adenocarcinoma, grade group 2 (Gleason 3+4=7); 1 of 2 cores positive" in text
    assert "\nB: benign; 1 core\n" in text
    assert "The model alone found 1 of 3 cores positive, grade group 4 (Gleason 4+4=8)." in text


@pytest.mark.parametrize(
    ("rescanned", "expected"),
    [
        ((core(None, 0, 12), core("3+3", 1, 2)), ("benign", 0, 1)),
        ((core("4+5", 6, 12), core("3+3", 1, 2)), ("cancer", 2, 2)),
        ((core("3+3", 1, 12), core(None, 0, 2)), ("cancer", 1, 2)),
        ((core("3+3", 1, 12),), ("cancer", 1, 1)),
        ((core(None, 0, 12), core("4+4", 1, 2)), ("cancer", 1, 2)),
        ((core(None, 0, 12), core("3+3", 1, 2), core("3+3", 1, 7)), ("cancer", 2, 3)),
    ],
)
def test_excluding_a_floater_hides_nothing_else_that_a_rescan_shows(rescanned, expected):
    first = slide("A1-1", "A1", core(None, 0, 12), core("3+3", 1, 2), scan=Scan(specimen_uid="1.2"))
    rescan = slide("A1-1", "A1", *rescanned, scan=first.scan)
    case = findings_of(corrected(first, {"core": 2, "is_excluded": True}), rescan)
    assert (case.status, case.positive_cores, case.total_cores) == expected


@pytest.mark.parametrize(("cancer_mm", "status"), [(0.8, "benign"), (8, "cancer")])
def test_a_cleared_focus_does_not_answer_for_much_more_cancer_on_a_rescan(cancer_mm, status):
    first, rescan = (
        slide("A1-1", "A1", core("3+3", mm), scan=Scan(specimen_uid="1.2")) for mm in (0.3, cancer_mm)
    )
    assert findings_of(corrected(first, {"grade": "benign"}), rescan).status == status
