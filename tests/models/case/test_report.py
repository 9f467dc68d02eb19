"""What a case says of doubts, of blurred scans, of tissue that nobody assessed, and of its models."""

import re
from dataclasses import replace

import pytest

from models.base.reasons import ReasonCode, WarningCode
from models.case.identity.labelling import Labelling
from models.case.sites import sector_of
from models.case.summary import Case, case_report
from models.grading.decision import ModelIdentity
from models.grading.findings import Focus
from tests.models.case.cases import by_hand, core, findings_of, slide
from tests.models.grading.made_up_cores import graded

ONE_SLIDE_EACH = Labelling(re.compile(r"(?P<block>\w+)-(?P<level>\d)"))


def suspicious(name, probability=0.3):
    found = slide(name, name[:2], graded(4, (0, 1, 0), probability))
    focus = Focus(status="suspicious", core=1, x_mm=1.2, y_mm=3.4, probability=0.6, area_mm2=0.1)
    return replace(found, findings=found.findings.model_copy(update={"foci": (focus,)}))


def blurred(found):
    return replace(found, findings=found.findings.with_warnings([WarningCode.BLUR.saying("Blur")]))


def test_suspicious_cores_keep_a_case_from_being_benign_and_are_ranked_with_their_spots():
    slides = [
        suspicious("A1-1", 0.25),
        slide("B1-1", "B1", core()),
        suspicious("C1-1", 0.4),
        slide("D1-1", "D1"),
    ]
    report = case_report(Case(slides))
    case, text = report.case, report.as_text()
    assert (case.status, case.suspicious_cores, case.positive_cores, case.total_cores) == (
        "suspicious",
        2,
        0,
        3,
    )
    assert [found.status for found in case.specimens.values()] == [
        "suspicious",
        "benign",
        "suspicious",
        "not_assessed",
    ]
    assert (case.highest_isup, case.overall_isup, case.cancer_length_mm) == (None, None, None)
    assert [(found.slide, found.rank) for found in case.flagged_cores] == [("C1-1", 1), ("A1-1", 2)]
    assert "- A1-1, core 1: suspicious, rank 2 of 2. Look at x 1.2 mm, y 3.4 mm." in text
    assert not re.search("denocarcinoma|grade group|Gleason", text)


def test_a_core_that_is_cancer_on_one_level_and_suspicious_on_another_counts_once_as_cancer():
    case = findings_of(suspicious("A1-1"), slide("A1-2", "A1", core("3+3", 2)), suspicious("B1-1"))
    assert (case.status, case.positive_cores, case.suspicious_cores, case.total_cores) == ("cancer", 1, 1, 2)
    assert (case.highest_isup, case.possible_isup) == (1, (1,))


@pytest.mark.parametrize(("grade", "status"), [("benign", "benign"), ("3+3", "cancer")])
@pytest.mark.parametrize("number", [None, 1])
def test_a_pathologists_grade_settles_a_suspicious_core(grade, status, number):
    case = findings_of(replace(suspicious("A1-1"), corrections=(by_hand(grade=grade, core=number),)))
    assert (case.status, case.suspicious_cores, case.uncorrected.status) == (status, 0, "suspicious")


def test_cores_of_4_4_and_3_3_make_no_overall_3_5():
    noisy = core("4+4", 2, shares=(0, 93, 7)), core("3+3", 8, shares=(86, 14, 0))  # as a release stored them
    case = findings_of(slide("1", "A1", *noisy))
    assert (str(case.overall_gleason_score), case.pattern_4_percent, case.pattern_5_percent) == (
        "3+4",
        None,
        None,
    )


def test_discontinuous_cancer_has_both_lengths():
    two_ends = core("3+3", 2.8, 7.9).model_copy(update={"cancer_length_with_gaps_mm": 7.9})
    report = case_report(Case([slide("1", "A1", two_ends, core(tissue_mm=12.1))]))
    for found in (report.case, report.case.specimens["A"]):
        assert (found.is_discontinuous, found.cancer_length_mm, found.cancer_length_with_gaps_mm) == (
            True,
            2.8,
            7.9,
        )
        assert (found.greatest_involvement_percent, found.greatest_involvement_with_gaps_percent) == (35, 100)
    assert "2.8 of 7.9 mm (35%), discontinuous, 7.9 mm (100%) with benign gaps" in report.as_text()
    assert "attern 4" not in report.as_text()


@pytest.mark.parametrize("order", [1, -1])
def test_a_sharp_scan_replaces_a_blurred_one_of_the_same_slide(order):
    sharp = slide("A1-1", "A1", core("4+4", 3))
    for other in (
        blurred(slide("A1-1", "A1", core("4+5", 5))),
        slide("A1-1", "A1", code=ReasonCode.OUT_OF_FOCUS),
    ):
        case = findings_of(*[other, sharp][::order], labelling=ONE_SLIDE_EACH)
        assert (str(case.highest_gleason_score), case.cancer_length_mm, case.not_assessed) == ("4+4", 3, [])
        assert [listed.part for listed in case.slide_list][::order] == ["replaced", "counted"]


def test_a_blurred_scan_stands_beside_another_level_and_beside_a_rescan_of_a_part():
    def with_area(found, area_mm2):
        return found.model_copy(update={"tissue_area_mm2": area_mm2})

    first = blurred(slide("A1-1", "A1", with_area(core("4+5", 5), 8)))
    for other in (slide("A1-2", "A1", with_area(core(), 8)), slide("A1-1", "A1", with_area(core(), 4))):
        assert findings_of(first, other, labelling=ONE_SLIDE_EACH).status == "cancer"


@pytest.mark.parametrize(
    "second",
    [
        slide("B1-1", "B1", code=ReasonCode.OTHER_STAIN, origin={"stain": "p63", "is_other_stain": True}),
        slide("B1-1", "B1", core(), corrections=(by_hand(is_excluded=True),)),
        slide("B1-1", "B1", core("3+3", 1), corrections=(by_hand(core=1, is_excluded=True),)),
        replace(slide("B1-1", "B1"), findings=None, is_skipped=True),
    ],
)
def test_a_specimen_that_nobody_assessed_keeps_the_case_from_being_benign(second):
    report = case_report(Case([slide("A1-1", "A1", core()), second]))
    assert (report.case.status, report.case.specimens["B"].status) == ("not_assessed", "not_assessed")
    assert "No adenocarcinoma" not in report.as_text()


def test_each_finding_names_its_own_model():
    old, new = (
        ModelIdentity(name=name, id=name * 2, recipe="fast", calibration="none", cancer_threshold=threshold)
        for name, threshold in (("old", 0.1), ("new", 0.3))
    )
    slides = [slide("A1-1", "A1", core("3+3", 1), model=old), slide("B1-1", "B1", core(), model=new)]
    report = case_report(Case(slides))
    assert [found.models for found in report.case.specimens.values()] == [[old], [new]]
    assert report.case.flagged_cores[0].model == "old oldold"
    assert "old oldold for A1-1; new newnew for B1-1" in report.as_text()


@pytest.mark.parametrize(
    ("site", "sector"),
    [
        ("Right anterior", ("right", "anterior", False)),
        ("Left posterior medial", ("left", "posterior", False)),
        ("L posterolateral", ("left", "posterior", True)),
        ("RPL", ("right", "posterior", True)),
        ("Rechts Basis lateral", ("right", "base", True)),
        ("Höger apex", ("right", "apex", False)),
        ("Left anterior apex", ("left", "apex", False)),
        ("Left lateral", ("left", "middle", True)),
        ("ROI 1 PI-RADS 5", None),
        ("Target, left apex", None),
        ("Left seminal vesicle", None),
        ("Anterior", None),
    ],
)
def test_transperineal_and_lateral_sites_are_placed_and_targets_are_not(site, sector):
    assert sector_of(site) == sector


@pytest.mark.parametrize("change", [{"core": 2, "is_excluded": True}, {"grade": "benign"}])
@pytest.mark.parametrize("first", [(core(), core(tissue_mm=2)), (core(), core("3+3", 1, 2))])
def test_a_correction_of_a_blurred_scan_hides_no_cancer_that_only_its_rescan_shows(change, first):
    corrected = replace(blurred(slide("A1-1", "A1", *first)), corrections=(by_hand(**change),))
    case = findings_of(corrected, slide("A1-1", "A1", core("4+5", 4)), labelling=ONE_SLIDE_EACH)
    assert case.status == "cancer"


def test_a_blurred_scan_that_was_graded_whole_answers_the_same_alarm_on_its_rescan():
    scan = slide("A1-1", "A1", core(), core("3+3", 1, 2))
    corrected = replace(blurred(scan), corrections=(by_hand(grade="benign"),))
    assert findings_of(corrected, scan, labelling=ONE_SLIDE_EACH).status == "benign"


def test_a_rescan_that_lacks_a_core_replaces_nothing():
    cores = [core(tissue_mm=4 + 2 * n).model_copy(update={"tissue_area_mm2": 5}) for n in range(7)]
    first = blurred(slide("A1-1", "A1", *cores, core("4+5", 3, 20)))
    assert findings_of(first, slide("A1-1", "A1", *cores), labelling=ONE_SLIDE_EACH).status == "cancer"


def test_the_head_of_a_report_of_cancer_names_the_specimens_that_were_not_assessed():
    report = case_report(Case([slide("A1-1", "A1", core("3+4", 2)), slide("D1-1", "D1")]))
    assert ("Not assessed in full", "D") in report.overall
