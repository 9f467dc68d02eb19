"""Works with Gleason scores, their grade groups and the shares of the patterns."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import total_ordering
from itertools import product

import numpy as np
from pydantic_core import core_schema

from models.base.arrays import Floats
from models.networks.scores import PATTERNS

Percentages = tuple[int, int, int]  # of patterns 3, 4 and 5

_TRACE_PERCENT = 5  # so much of a pattern also appears on cores that have none


@total_ordering
@dataclass(frozen=True)
class GleasonScore:
    """A primary and a secondary pattern. The worse score is the greater, and JSON holds it as "3+4"."""

    primary: int
    secondary: int

    @classmethod
    def parse(cls, text: object) -> "GleasonScore":
        """Read a score such as "3+4". Raises ValueError for anything else."""
        for score in ALL_SCORES:
            if str(score) == str(text):
                return score
        raise ValueError(f"{text!r} is no Gleason score such as 3+4")

    @property
    def total(self) -> int:
        """The sum of both patterns."""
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
    """Return a biopsy's score: the most common pattern plus the highest other.

    A lower pattern under 5% is ignored.
    """
    primary = max(PATTERNS, key=lambda pattern: (shares[pattern - 3], pattern))
    others = [
        pattern
        for pattern, share in zip(PATTERNS, shares, strict=True)
        if (pattern > primary and share > 0) or (pattern < primary and share * 20 >= sum(shares))
    ]
    return GleasonScore(primary, max(others, default=primary))


def measured_percentages(areas_mm2: Floats) -> Percentages:
    """Turn the patterns' areas into whole per cent that add up to 100, by the largest remainders."""
    exact = 100 * (areas_mm2 + 1e-15) / (areas_mm2 + 1e-15).sum()
    whole = np.floor(exact).astype(int)
    whole[np.argsort(whole - exact, kind="stable")[: 100 - whole.sum()]] += 1
    three, four, five = whole.tolist()
    return three, four, five


def seen_percentages(areas_mm2: Floats) -> Percentages:
    """Return the patterns' shares without any under 5%, so that noise does not turn 3+3 into 3+5."""
    return measured_percentages(areas_mm2 * (100 * areas_mm2 >= _TRACE_PERCENT * areas_mm2.sum()))


def score_within(isup: int, shares: Sequence[float]) -> GleasonScore | None:
    """Return the score of this grade group that the shares bear out best.

    There is none if each of the group's scores names a pattern that was not seen.
    """
    if (by_area := score_of(shares)).isup == isup:
        return by_area
    share_of = dict(zip(PATTERNS, shares, strict=True))
    fitting = [
        score
        for score in ALL_SCORES
        if score.isup == isup and share_of[score.primary] and share_of[score.secondary]
    ]
    return max(fitting, key=lambda score: (share_of[score.primary], share_of[score.secondary]), default=None)
