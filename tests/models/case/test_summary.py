from hypothesis import given
from hypothesis import strategies as st

from models.base.reasons import Reason, ReasonCode
from models.case.summary import UNKNOWN_GROUPING, CaseSlide, case_findings
from models.grading.findings import CoreFindings, not_assessed, slide_findings

KINDS = {0: (None, None), 1: ("3+3", (100, 0, 0)), 2: ("3+4", (70, 30, 0)), 4: ("4+4", (0, 100, 0))}


def core(isup, cancer_mm=0, tissue_mm=10):
    score, shares = KINDS[isup]
    return CoreFindings(
        cancer_probability=0.5,
        grade_probabilities=(),
        isup=isup,
        possible_isup=[isup],
        gleason_score=score,
        pattern_percentages=shares and dict(zip((3, 4, 5), shares, strict=True)),
        cancer_length_mm=cancer_mm if isup else 0,
        tissue_length_mm=tissue_mm,
    )


def slide(glass, block, *cores, serial_sections=False):
    findings = (
        slide_findings(cores, 1, 0, serial_sections)
        if cores
        else not_assessed(Reason(ReasonCode.NO_TISSUE, "no tissue"))
    )
    return CaseSlide(glass or "?", findings, block and block[0], block, glass)


def test_levels_and_rescans_count_once_and_the_overall_grade_goes_by_area():
    case = case_findings(
        [
            slide("A1-1", "A1", core(1, 8), core(0)),
            slide("A1-2", "A1", core(1, 6), core(0)),
            slide("B1-1", "B1"),
            slide("B1-1", "B1", core(4, 1)),
            slide("B2-1", "B2", core(0), core(0), core(0), serial_sections=True),
        ]
    )
    assert (str(case.highest_gleason_score), str(case.overall_gleason_score), case.overall_isup) == (
        "4+4",
        "3+4",
        2,
    )
    assert (case.positive_cores, case.total_cores, case.cancer_length_mm, case.tissue_length_mm) == (
        2,
        4,
        9,
        40,
    )
    assert (case.greatest_involvement_percent, case.slides, case.not_assessed) == (80, 4, [])
    assert case.warnings == [
        "B1-1: 2 scans have this identifier, and count as one glass. One was not assessed (no tissue)."
    ]
    assert [(name, own.highest_isup, own.total_cores) for name, own in case.specimens.items()] == [
        ("A", 1, 2),
        ("B", 4, 2),
    ]


def test_where_the_grouping_is_unknown_slides_are_counted_and_it_says_so():
    case = case_findings([slide(None, None, core(1, 2)), slide(None, None, core(1, 2))])
    assert (case.positive_cores, case.cancer_length_mm, case.warnings) == (2, 4, [UNKNOWN_GROUPING])


cores = st.lists(st.builds(core, st.sampled_from(list(KINDS)), st.integers(1, 10)), max_size=3)
slides = st.builds(
    lambda glass, block, own: slide(glass, block, *own),
    st.sampled_from([None, "1", "2"]),
    st.sampled_from([None, "A1", "A2"]),
    cores,
)


@given(st.lists(slides, min_size=1, max_size=6))
def test_no_grouping_hides_a_cancer_or_a_glass_that_was_never_judged(case_slides):
    case = case_findings(case_slides)
    assert (case.highest_isup or 0) == max(one.findings.isup or 0 for one in case_slides)
    assert case.positive_cores <= case.total_cores
    assert case.cancer_length_mm <= case.tissue_length_mm
    judged = {(one.block, one.glass) for one in case_slides if one.glass and one.findings.cores}
    if any(not one.findings.cores and (one.block, one.glass) not in judged for one in case_slides):
        assert case.status != "benign"
        assert case.not_assessed
