import numpy as np

from models.quality.drift import RECENT_CASES, Drift


def alarms(shift, cases=RECENT_CASES):
    rng = np.random.default_rng(0)
    samples = ((rng.normal(size=50), rng.normal(shift, size=cases)) for _ in range(200))
    return sum(Drift(list(reference), list(recent)).is_alarm for reference, recent in samples)


def test_the_alarm_sounds_for_a_shift_and_seldom_without():
    assert alarms(0) <= 1
    assert alarms(2) >= 195
    assert alarms(9, cases=9) == 0
