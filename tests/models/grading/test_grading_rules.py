import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.grading.decision import decide_isup
from models.grading.findings import CoreFindings, slide_findings
from models.grading.gleason import GleasonScore, percentages_for, score_of

areas = st.tuples(*[st.floats(0, 20)] * 3).map(np.array)
grade_probabilities = st.tuples(*[st.floats(0.001, 1)] * 5).map(lambda raw: np.array(raw) / sum(raw))


@pytest.mark.parametrize(
    ("shares", "score", "isup"),
    [
        ((100, 0, 0), (3, 3), 1),
        ((99, 1, 0), (3, 4), 2),
        ((30, 70, 0), (4, 3), 3),
        ((4, 96, 0), (4, 4), 4),
        ((60, 35, 5), (3, 5), 4),
        ((30, 0, 70), (5, 3), 4),
        ((30, 65, 5), (4, 5), 5),
        ((0, 30, 70), (5, 4), 5),
        ((0, 0, 100), (5, 5), 5),
    ],
)
def test_a_biopsys_score_and_grade_group(shares, score, isup):
    assert (score_of(shares), score_of(shares).isup) == (GleasonScore(*score), isup)


@given(st.integers(1, 5), areas)
def test_reported_shares_never_contradict_the_grade(isup, areas_mm2):
    shares = percentages_for(isup, areas_mm2)
    assert sum(shares) == 100
    assert score_of(shares).isup == isup


def test_shares_that_fit_the_grade_are_reported_as_measured():
    assert percentages_for(3, np.array([0.6, 1.4, 0.001])) == (30, 70, 0)


@given(st.floats(0, 1), grade_probabilities, st.floats(0.01, 0.99))
def test_the_threshold_alone_sets_the_status(probability, grades, threshold):
    assert (decide_isup(probability, grades, threshold) > 0) == (probability >= threshold)


@given(grade_probabilities)
def test_the_grade_is_the_upper_tertile_because_under_grading_costs_double(grades):
    isup = decide_isup(1, grades, 0.5)
    assert grades[: isup - 1].sum() <= 2 / 3 + 1e-6
    assert grades[:isup].sum() >= 2 / 3 - 1e-6


def core(isup, cancer_mm, tissue_mm, others=()):
    return CoreFindings(
        cancer_probability=0.9 if isup else 0.01,
        grade_probabilities=(0.2,) * 5,
        isup=isup,
        possible_isup=sorted({isup, *others}),
        gleason_score={0: None, 1: "3+3", 4: "4+4"}[isup],
        pattern_percentages=None,
        cancer_length_mm=cancer_mm,
        tissue_length_mm=tissue_mm,
    )


def test_a_slide_has_its_highest_grade_and_the_sum_of_its_lengths():
    found = slide_findings([core(1, 8, 10), core(0, 0, 12), core(4, 1, 9)], 1)
    assert (found.isup, found.gleason_score, found.cancer_length_mm, found.tissue_length_mm) == (
        4,
        GleasonScore(4, 4),
        9,
        31,
    )


def test_a_slide_may_have_any_grade_that_could_be_its_highest():
    assert slide_findings([core(0, 0, 9, [1, 5]), core(4, 1, 9, [3])], 1).possible_isup == (3, 4, 5)


@given(st.floats(0, 0.9499))
def test_a_slide_judged_in_part_is_never_benign(share):
    found = slide_findings([core(0, 0, 10)], share)
    assert (found.status, found.isup, found.cancer_probability) == ("not_assessed", None, None)
    assert slide_findings([core(1, 2, 10)], share).warning_codes == ("partly_judged",)
