import numpy as np
import pytest

from models.grading.decision import decide_isup
from models.grading.features import ScoredCore, core_features
from models.networks.scores import Scores
from training.fit.trees import boosting

THREE, FOUR, FIVE = (0.9, 0.05, 0.05), (0.05, 0.9, 0.05), (0.05, 0.05, 0.9)
RATHER_FOUR = (0.3, 0.6, 0.1)


def features_of(*runs, members=1):
    """Each run is so many patches of certain cancer, with these probabilities of the patterns."""
    patterns = np.array([[chances] * members for count, chances in runs for _ in range(count)])
    scores, count = Scores(np.ones(patterns.shape[:2]), patterns), len(patterns)
    return core_features(ScoredCore(scores, np.full(count, 0.01), np.arange(count) / 10, count / 10))


@pytest.mark.parametrize(("cancers", "threshold"), [(24, 0.4), (100, 0.07)])
def test_one_faint_cancer_sets_the_threshold_only_among_many(cancers, threshold):
    probabilities, benign = [0.0705] + [0.4005] * (cancers - 1), np.linspace(0, 0.1, 50).tolist()
    assert boosting.threshold_for(probabilities, benign) == pytest.approx(threshold)


@pytest.mark.parametrize(
    ("runs", "isup"),
    [
        ([(100, THREE)], 1),
        ([(97, THREE), (3, FIVE)], 1),
        ([(90, THREE), (10, FOUR)], 2),
        ([(20, THREE), (80, FOUR)], 3),
        ([(100, RATHER_FOUR)], 4),
        ([(90, FOUR), (10, FIVE)], 5),
    ],
)
def test_a_minor_pattern_counts_only_where_a_member_is_sure_of_it(runs, isup):
    assert boosting.voted_isup(features_of(*runs)).tolist() == [isup]


@pytest.mark.parametrize(("is_real", "isup"), [(False, 3), (True, 4)])
def test_only_a_pathologists_4_4_overrules_a_fifth_of_clear_pattern_3(is_real, isup):
    mixed = features_of((20, THREE), (80, FOUR), members=30)
    cancers = [boosting.Example(mixed, 0, is_real, True, 4, 1, 10)] * 30
    benign = boosting.Example(mixed, 0, is_real, False, 0, None, 10)
    found = boosting.fit_trees([*cancers, benign], 0).predict(mixed)
    assert decide_isup(1, found.grade_probabilities, 0.5) == isup
