import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.grading.decision import DecisionRule, decide_isup
from models.grading.features import ScoredCore, core_features
from models.grading.findings import CoreFindings, Findings, slide_findings
from models.grading.gleason import GleasonScore, measured_percentages, score_of
from models.grading.wording import doubts, grade_doubt
from models.networks.scores import Scores
from tests.models.grading.made_up_cores import graded, graded_patches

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


@given(st.integers(1, 5), areas)
def test_the_grade_stands_and_its_score_names_only_patterns_that_were_seen(isup, areas_mm2):
    found = graded(isup, areas_mm2)
    assert found.isup == isup
    if score := found.gleason_score:
        assert score.isup == isup
        assert (
            min(areas_mm2[score.primary - 3], areas_mm2[score.secondary - 3]) >= 0.05 * sum(areas_mm2) - 1e-8
        )
    lowest, highest = sorted((isup, found.score_by_area.isup))
    assert found.possible_isup == tuple(range(lowest, highest + 1))
    assert (
        (doubts(found) is None) == (found.score_by_area == score) == (found.pattern_percentages is not None)
    )


@pytest.mark.parametrize(
    ("isup", "areas_mm2", "shares", "score", "by_area"),
    [
        (4, (0.38, 0.51, 0.11), None, "4+4", "4+5"),
        (1, (0.75, 0.24, 0.01), None, "3+3", "3+4"),
        (3, (0.9, 0.1, 0), None, "4+3", "3+4"),
        (5, (0.2, 0.8, 0), None, "None", "4+3"),
        (3, (0.6, 1.4, 0.02), {3: 30, 4: 70, 5: 0}, "4+3", "4+3"),
        (1, (9.4, 0.4, 0.2), {3: 100, 4: 0, 5: 0}, "3+3", "3+3"),
    ],
)
def test_shares_are_not_bent_to_fit_the_grade_and_noise_is_no_pattern(
    isup, areas_mm2, shares, score, by_area
):
    found = graded(isup, areas_mm2)
    assert (found.pattern_percentages, str(found.gleason_score), str(found.score_by_area)) == (
        shares,
        score,
        by_area,
    )
    assert (f"areas suggest Gleason {by_area}" in (doubts(slide_findings([found], 1)) or "")) == (
        score != by_area
    )


@pytest.mark.parametrize(
    ("probability", "status"),
    [(0.1999, "benign"), (0.2, "suspicious"), (0.5, "suspicious"), (0.5001, "cancer")],
)
def test_the_two_limits_set_the_status(probability, status):
    assert graded(2, (1, 1, 0), probability, heat=0.1).status == status


def test_a_suspicious_core_and_its_slide_have_no_grade_and_no_length():
    found = slide_findings([graded(4, (0, 1, 0), 0.3), graded(1, (1, 0, 0), 0.01, heat=0)], 1)
    stored = found.model_dump(mode="json")
    assert Findings.model_validate(stored) == found
    for each in (stored, stored["cores"][0]):
        assert (each["status"], each["cancer_probability"], each["possible_isup"]) == (
            "suspicious",
            0.3,
            [0, 4],
        )
        none = "isup", "gleason_score", "score_by_area", "cancer_length_mm", "cancer_length_with_gaps_mm"
        assert {each[key] for key in none} == {None}
    assert doubts(found) is None


@pytest.mark.parametrize(
    ("length_mm", "is_hot", "status"),
    [
        (15, lambda mm: (mm > 4) & (mm < 4.3), "suspicious"),  # one spot of 0.2 mm²
        (15, lambda mm: (mm > 4) & (mm < 4.1), "benign"),
        (15, lambda mm: mm % 1 < 0.03, "benign"),  # specks that add up to 0.3 mm²
        (0.1, lambda mm: mm < 0.07, "suspicious"),  # most of a small fragment
        (0.1, lambda mm: mm < 0.03, "benign"),
    ],
)
def test_a_sizeable_area_of_confident_cancer_is_never_benign_whatever_the_trees_say(
    length_mm, is_hot, status
):
    along_mm = np.arange(0.005, length_mm, 0.01)
    scores = Scores(np.where(is_hot(along_mm), 0.95, 0.05)[:, None], np.full((len(along_mm), 1, 3), 1 / 3))
    patches = ScoredCore(scores, np.full(len(along_mm), 0.007), along_mm, length_mm)
    assert graded_patches(patches, probability=0.001).status == status


def test_a_sliver_of_cancer_at_a_cores_tip_is_no_whole_slice_of_it():
    along_mm, area_mm2 = np.arange(0.05, 1, 0.1), np.array([0.001] + [0.06] * 9)
    scores = Scores((along_mm < 0.1)[:, None] * 1.0, np.full((10, 1, 3), 1 / 3))
    features = core_features(ScoredCore(scores, area_mm2, along_mm, 0.9))
    assert features["extent_above_0.5_across_0.2"] == pytest.approx(0, abs=0.005)


def test_the_highest_score_is_the_worst_and_not_the_longest():
    long, short = graded(5, (0, 3, 1)), graded(5, (0, 0, 1)).model_copy(update={"cancer_length_mm": 1})
    assert str(slide_findings([long, short], 1).gleason_score) == "5+5"


@given(st.floats(0, 1), grade_probabilities, st.floats(0.01, 0.99))
def test_the_papers_decision_goes_by_its_threshold_alone(probability, grades, threshold):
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
    ("cancer_probability", "grades", "isup", "possible", "words"),
    [
        (0.03, (0, 0, 0, 0.5, 0.5), 0, (0,), None),
        (0.2, (0, 0, 0, 0.5, 0.5), None, (0, 4, 5), None),
        (0.25, (1, 0, 0, 0, 0), None, (0, 1), None),
        (0.25, (0.2,) * 5, None, range(6), None),
        (0.9, (0, 0.5, 0, 0.5, 0), 4, (2, 3, 4), "The grade group may be 2 to 4."),
        (0.9, (0, 0, 1, 0, 0), 3, (3,), None),
    ],
)
def test_a_released_rule_is_suspicious_where_it_was_uncertain_and_gives_one_range_of_grades(
    cancer_probability, grades, isup, possible, words
):
    found = RELEASED_RULE.decide(cancer_probability, np.array(grades))
    assert (found, grade_doubt(*found)) == ((isup, tuple(possible)), words)


@pytest.mark.parametrize(
    ("threshold", "highest_for_benign", "lowest_for_cancer", "limits"),
    [
        (0.085, 0.0956, 0.0285, (0.0425, 0.0956)),
        (0.28, 0.234, 0.332, (0.234, 0.332)),
        (0.3, 1, 0, (0.15, 0.5)),
    ],
)
def test_a_released_rule_takes_its_limits_from_its_threshold_and_conformal_limits(
    threshold, highest_for_benign, lowest_for_cancer, limits
):
    conformal = {"highest_for_benign": highest_for_benign, "lowest_for_cancer": lowest_for_cancer}
    rule = DecisionRule(cancer_threshold=threshold, conformal=conformal | {"lowest_for_grade": [0] * 5})
    assert (rule.limits.lower, rule.limits.upper) == limits
    assert "fitted_limits" not in rule.model_dump()


def test_stored_sets_read_as_a_range_or_as_a_doubt_of_the_status():
    assert grade_doubt(1, [1, 3]) == "The grade group may be 1 to 3."
    assert grade_doubt(0, [0, 5]) == "Uncertain whether this is cancer."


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
