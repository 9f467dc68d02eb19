from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.grading.decision import ConformalLimits, DecisionRule, decide_isup
from models.grading.features import ScoredCore
from models.grading.findings import CoreFindings, doubts, grade_doubt, slide_findings
from models.grading.gleason import GleasonScore, measured_percentages, score_of
from models.grading.grade import grade_core
from models.networks.scores import Scores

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


@given(areas.filter(lambda areas_mm2: areas_mm2.sum() > 1e-6))
def test_shares_are_reported_as_measured(areas_mm2):
    shares = measured_percentages(areas_mm2)
    assert sum(shares) == 100
    assert np.abs(shares - 100 * areas_mm2 / areas_mm2.sum()).max() < 1


def graded(isup, areas_mm2):
    """Three patches of certain cancer, one of each pattern, and trees that are sure of a grade."""
    scores = Scores(np.ones((3, 1)), np.eye(3)[:, None, :])
    prediction = SimpleNamespace(
        cancer_probability=0.99, grade_probabilities=np.eye(5)[isup - 1], involved_share=0.5
    )
    limits = ConformalLimits(highest_for_benign=0.1, lowest_for_cancer=0.5, lowest_for_grade=(0.5,) * 5)
    return grade_core(
        ScoredCore(scores, np.array(areas_mm2) + 1e-9, np.arange(3.0), 10),
        SimpleNamespace(predict=lambda features: prediction),
        DecisionRule(cancer_threshold=0.5, conformal=limits),
    )


@given(st.integers(1, 5), areas)
def test_the_grade_stands_and_its_score_names_only_patterns_that_were_seen(isup, areas_mm2):
    found = graded(isup, areas_mm2)
    assert found.isup == isup
    if score := found.gleason_score:
        assert score.isup == isup
        assert min(found.pattern_percentages[score.primary], found.pattern_percentages[score.secondary]) > 0
    lowest, highest = sorted((isup, found.score_by_area.isup))
    assert found.possible_isup == tuple(range(lowest, highest + 1))
    assert (doubts(found) is None) == (found.score_by_area == score)


@pytest.mark.parametrize(
    ("isup", "areas_mm2", "shares", "score", "by_area"),
    [
        (4, (0.38, 0.51, 0.11), [38, 51, 11], "4+4", "4+5"),
        (1, (0.75, 0.24, 0.01), [75, 24, 1], "3+3", "3+4"),
        (3, (0.9, 0.1, 0), [90, 10, 0], "4+3", "3+4"),
        (5, (0.2, 0.8, 0), [20, 80, 0], "None", "4+3"),
        (3, (0.6, 1.4, 0.02), [30, 69, 1], "4+3", "4+3"),
    ],
)
def test_shares_are_not_bent_to_fit_the_grade(isup, areas_mm2, shares, score, by_area):
    found = graded(isup, areas_mm2)
    assert list(found.pattern_percentages.values()) == shares
    assert (str(found.gleason_score), str(found.score_by_area)) == (score, by_area)
    assert (f"areas give Gleason {by_area}" in (doubts(slide_findings([found], 1)) or "")) == (
        score != by_area
    )


def test_the_highest_score_is_the_worst_and_not_the_longest():
    long, short = graded(5, (0, 3, 1)), graded(5, (0, 0, 1)).model_copy(update={"cancer_length_mm": 1})
    assert str(slide_findings([long, short], 1).gleason_score) == "5+5"


@given(st.floats(0, 1), grade_probabilities, st.floats(0.01, 0.99))
def test_the_threshold_alone_sets_the_status(probability, grades, threshold):
    assert (decide_isup(probability, grades, threshold) > 0) == (probability >= threshold)


@given(grade_probabilities)
def test_the_grade_is_the_upper_tertile_because_under_grading_costs_double(grades):
    isup = decide_isup(1, grades, 0.5)
    assert grades[: isup - 1].sum() <= 2 / 3 + 1e-6
    assert grades[:isup].sum() >= 2 / 3 - 1e-6


RELEASED_RULE = DecisionRule(
    cancer_threshold=0.22,
    conformal={"highest_for_benign": 0.29, "lowest_for_cancer": 0.025, "lowest_for_grade": [0.2] * 5},
)


@pytest.mark.parametrize(
    ("cancer_probability", "grades", "possible", "words"),
    [
        (0.03, (0, 0, 0, 0.5, 0.5), (0,), None),
        (
            0.2,
            (0, 0, 0, 0.5, 0.5),
            (0, 4, 5),
            "Uncertain whether this is cancer. If it is, it may be ISUP 4 or 5.",
        ),
        (0.25, (1, 0, 0, 0, 0), (0, 1), "Uncertain whether this is cancer. If it is, it may be ISUP 1."),
        (0.25, (0.2,) * 5, range(6), "Uncertain whether this is cancer. If it is, it may be of any grade."),
        (0.9, (0, 0.5, 0, 0.5, 0), (2, 3, 4), "Grade uncertain: it may be ISUP 2, 3 or 4."),
        (0.9, (0, 0, 1, 0, 0), (3,), None),
    ],
)
def test_possible_grades_say_whether_it_is_cancer_and_give_one_range(
    cancer_probability, grades, possible, words
):
    _, found = RELEASED_RULE.decide(cancer_probability, np.array(grades))
    assert (found, grade_doubt(found)) == (tuple(possible), words)


def test_a_stored_set_with_a_gap_reads_as_a_range():
    assert grade_doubt([1, 3]) == "Grade uncertain: it may be ISUP 1, 2 or 3."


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
