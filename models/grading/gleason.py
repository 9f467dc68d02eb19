"""Gleason scores, grade groups and pattern shares that never contradict each other."""

from collections.abc import Sequence

import numpy as np

from models.base.arrays import Floats
from models.networks.scores import PATTERNS

Score = tuple[int, int]
Percentages = tuple[int, int, int]  # of patterns 3, 4 and 5

_STEP_PERCENT = 5
_LEAST_HIGHER_PATTERN_MM2 = 0.03
_ALL_PERCENTAGES = [
    (100 - four - five, four, five)
    for five in range(0, 101, _STEP_PERCENT)
    for four in range(0, 101 - five, _STEP_PERCENT)
]


def isup_of(score: Score) -> int:
    total = sum(score)
    return {6: 1, 7: score[0] - 1, 8: 4}.get(total, 5)


def score_of(shares: Sequence[float]) -> Score:
    """A biopsy's score: the most common pattern plus the highest other. A lower one under 5% is ignored."""
    primary = max(PATTERNS, key=lambda pattern: (shares[pattern - 3], pattern))
    others = [
        pattern
        for pattern, share in zip(PATTERNS, shares, strict=True)
        if (pattern > primary and share > 0) or (pattern < primary and share * 20 >= sum(shares))
    ]
    return primary, max(others, default=primary)


def percentages_for(isup: int, areas_mm2: Floats) -> Percentages:
    """The pattern shares, in steps of 5%, that give this grade group and lie nearest the measured areas."""
    is_noise = (np.arange(3) > areas_mm2.argmax()) & (areas_mm2 < _LEAST_HIGHER_PATTERN_MM2)
    counted = np.where(is_noise, 0, areas_mm2) + 1e-12
    measured = 100 * counted / counted.sum()
    fitting = [shares for shares in _ALL_PERCENTAGES if isup_of(score_of(shares)) == isup]
    return min(fitting, key=lambda shares: float(np.square(measured - shares).sum()))
