import numpy as np
import pytest

from training.data.predictions import Prediction
from training.fit.limits import training_limits, upper_limit


def cores(benign=(), cancers=()):
    rows = [(0, probability) for probability in benign] + [(1, probability) for probability in cancers]
    return [Prediction("", "", isup, probability, 0) for isup, probability in rows]


@pytest.mark.parametrize(("count", "passing"), [(1, 0), (49, 0), (98, 0), (99, 1), (500, 9)])
def test_at_most_two_per_cent_of_the_benign_cores_pass_the_upper_limit(count, passing):
    benign = np.linspace(0.01, 0.9, count).round(4).tolist()
    assert sum(probability > upper_limit(benign) for probability in benign) == passing


def test_many_composite_cores_do_not_outvote_the_real_ones():
    limits = training_limits(0.05, cores([0.01] * 57 + [0.3] * 3), cores([0.1] * 1000))
    assert (limits.lower, limits.upper) == (0.05, 0.3)


def test_the_upper_limit_is_not_below_the_lower_and_with_few_cores_not_below_even_odds():
    assert training_limits(0.2, [], cores([0.01] * 100)).upper == 0.2
    assert training_limits(0.2, cores([0.01] * 10), cores([0.01] * 10)).upper == 0.5
    assert training_limits(0.2, cores([0.7]), []).upper == 0.7


@pytest.mark.parametrize(
    ("real_cancers", "faintest", "lower"), [(24, 0.1, 0.1), (24, 0.3, 0.2), (24, 0.001, 0.01), (99, 0.1, 0.2)]
)
def test_composite_cancers_lower_the_lower_limit_where_real_ones_are_few(real_cancers, faintest, lower):
    composite = cores(cancers=[0.0001] * 3 + [faintest] + [0.9] * 196)
    assert training_limits(0.2, cores(cancers=[0.9] * real_cancers), composite).lower == lower
