import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from training.data.statistics import auc, estimate, estimate_kappa, kappa


@pytest.mark.parametrize("seed", range(5))
def test_the_measures_agree_with_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    truth, given = rng.choice([0, 1, 4, 5], 60), rng.choice([0, 1, 2, 5], 60)
    scores = (truth + rng.normal(0, 3, 60)).round()
    assert auc(truth, scores) == pytest.approx(roc_auc_score(truth > 0, scores))
    for power, weights in ((1, "linear"), (2, "quadratic")):
        expected = cohen_kappa_score(truth, given, labels=range(6), weights=weights)
        assert kappa(truth, given, power) == pytest.approx(expected)


def test_more_cores_of_the_same_patients_do_not_narrow_an_interval():
    values = np.random.default_rng(0).normal(size=30)
    once = estimate(np.mean, range(30), values)
    tenfold = estimate(np.mean, np.repeat(range(30), 10), np.repeat(values, 10))
    assert once.low < once.value < once.high
    assert tenfold.high - tenfold.low == pytest.approx(once.high - once.low)


def test_an_auc_without_benign_cases_is_not_reported():
    assert estimate(auc, "abc", [1, 1, 1], [0.2, 0.5, 0.9]) is None


@pytest.mark.parametrize("power", [1, 2])
def test_kappa_from_counts_is_that_of_the_rows(power):
    rng = np.random.default_rng(0)
    counts = [(f"p{rng.integers(9)}", *rng.integers(6, size=2), rng.integers(1, 4)) for _ in range(40)]
    rows = [row[:3] for row in counts for _ in range(row[3])]
    by_rows = estimate(lambda truth, given: kappa(truth, given, power), *zip(*rows, strict=True))
    assert estimate_kappa(counts, power).model_dump() == pytest.approx(by_rows.model_dump())
    assert estimate_kappa([], power) is None
