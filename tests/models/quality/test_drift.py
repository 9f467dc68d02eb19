import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from models.quality.drift import RECENT_CASES, Drift


def alarms(shift, cases=RECENT_CASES):
    rng = np.random.default_rng(0)
    samples = ((rng.normal(size=50), rng.normal(shift, size=cases)) for _ in range(200))
    return sum(Drift(list(reference), list(recent)).is_alarm for reference, recent in samples)


scores = st.lists(st.integers(0, 20), min_size=2, max_size=40)  # with ties


@given(scores, scores)
def test_the_gap_and_its_limit_are_those_of_scipy(reference, recent):
    drift = Drift(reference, recent)
    assert drift.gap == pytest.approx(stats.ks_2samp(reference, recent, method="asymp").statistic)
    size = len(reference) * len(recent) / (len(reference) + len(recent))
    assert drift.limit == pytest.approx(stats.kstwobign.isf(0.001) / size**0.5)


def test_the_alarm_sounds_for_a_shift_and_seldom_without():
    assert alarms(0) <= 1
    assert alarms(2) >= 195
    assert alarms(9, cases=9) == 0
