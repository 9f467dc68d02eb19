"""Gleason scores, grade groups and pattern shares that never contradict each other."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import total_ordering
from itertools import product

import numpy as np
from pydantic_core import core_schema

from models.base.arrays import Floats
from models.networks.scores import PATTERNS

Percentages = tuple[int, int, int]  # of patterns 3, 4 and 5

_STEP_PERCENT = 5
_LEAST_HIGHER_PATTERN_MM2 = 0.03
_ALL_PERCENTAGES = [
    (100 - four - five, four, five)
    for five in range(0, 101, _STEP_PERCENT)
    for four in range(0, 101 - five, _STEP_PERCENT)
]


@total_ordering
@dataclass(frozen=True)
class GleasonScore:
    """The worse score is the greater. JSON holds it as "3+4"."""

    primary: int
    secondary: int

    @classmethod
    def parse(cls, text: object) -> "GleasonScore":
        for score in ALL_SCORES:
            if str(score) == str(text):
                return score
        raise ValueError(f"{text!r} is no Gleason score such as 3+4")

    @property
    def total(self) -> int:
        return self.primary + self.secondary

    @property
    def isup(self) -> int:
        """The grade group."""
        return {6: 1, 7: self.primary - 1, 8: 4}.get(self.total, 5)

    def __lt__(self, other: "GleasonScore") -> bool:
        return (self.total, self.primary) < (other.total, other.primary)

    def __str__(self) -> str:
        return f"{self.primary}+{self.secondary}"

    @classmethod
    def __get_pydantic_core_schema__(cls, *_: object) -> core_schema.CoreSchema:
        as_text = core_schema.to_string_ser_schema(when_used="unless-none")
        return core_schema.no_info_plain_validator_function(cls.parse, serialization=as_text)


ALL_SCORES = tuple(sorted(GleasonScore(*patterns) for patterns in product(PATTERNS, PATTERNS)))


def score_of(shares: Sequence[float]) -> GleasonScore:
    """A biopsy's score: the most common pattern plus the highest other. A lower one under 5% is ignored."""
    primary = max(PATTERNS, key=lambda pattern: (shares[pattern - 3], pattern))
    others = [
        pattern
        for pattern, share in zip(PATTERNS, shares, strict=True)
        if (pattern > primary and share > 0) or (pattern < primary and share * 20 >= sum(shares))
    ]
    return GleasonScore(primary, max(others, default=primary))


def percentages_for(isup: int, areas_mm2: Floats) -> Percentages:
    """The pattern shares, in steps of 5%, that give this grade group and lie nearest the measured areas."""
    is_noise = (np.arange(3) > areas_mm2.argmax()) & (areas_mm2 < _LEAST_HIGHER_PATTERN_MM2)
    counted = np.where(is_noise, 0, areas_mm2) + 1e-12
    measured = 100 * counted / counted.sum()
    fitting = [shares for shares in _ALL_PERCENTAGES if score_of(shares).isup == isup]
    return min(fitting, key=lambda shares: float(np.square(measured - shares).sum()))
