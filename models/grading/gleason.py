"""Gleason scores and grade groups, which never contradict each other, and measured pattern shares."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import total_ordering
from itertools import product

import numpy as np
from pydantic_core import core_schema

from models.base.arrays import Floats
from models.networks.scores import PATTERNS

Percentages = tuple[int, int, int]  # of patterns 3, 4 and 5

_TRACE_PERCENT, _TRACE_MM2 = 5, 0.03  # a pattern under both was not seen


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


def measured_percentages(areas_mm2: Floats) -> Percentages:
    """Whole per cent that add up to 100: what rounding down leaves goes to the largest remainders."""
    exact = 100 * (areas_mm2 + 1e-15) / (areas_mm2 + 1e-15).sum()
    whole = np.floor(exact).astype(int)
    whole[np.argsort(whole - exact, kind="stable")[: 100 - whole.sum()]] += 1
    three, four, five = whole.tolist()
    return three, four, five


def seen_percentages(areas_mm2: Floats) -> list[int]:
    """The measured shares, with 0 for a trace: one noisy patch must not turn 3+3 into 3+5."""
    return [
        percent if percent >= _TRACE_PERCENT or area_mm2 >= _TRACE_MM2 else 0
        for percent, area_mm2 in zip(measured_percentages(areas_mm2), areas_mm2, strict=True)
    ]


def score_within(isup: int, shares: Sequence[float]) -> GleasonScore | None:
    """The score of this grade group that the shares bear out best. None if each names an unseen pattern."""
    if (by_area := score_of(shares)).isup == isup:
        return by_area
    share_of = dict(zip(PATTERNS, shares, strict=True))
    fitting = [
        score
        for score in ALL_SCORES
        if score.isup == isup and share_of[score.primary] and share_of[score.secondary]
    ]
    return max(fitting, key=lambda score: (share_of[score.primary], share_of[score.secondary]), default=None)
