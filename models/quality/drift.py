"""The drift alarm asks whether recent cases still look like those that a model was calibrated on."""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median

LEAST_CASES, RECENT_CASES = 10, 30
_FALSE_ALARM_RATE = 0.001


@dataclass(frozen=True)
class Drift:
    """A two-sample Kolmogorov-Smirnov test of recent out-of-distribution scores against the reference.

    It is not SciPy's, since importing scipy.stats would add 61 MB to the listener.
    """

    reference: Sequence[float]
    recent: Sequence[float]

    @property
    def gap(self) -> float:
        """Return the test's statistic: the largest distance between the two cumulative distributions."""
        reference, recent = sorted(self.reference), sorted(self.recent)
        return max(
            abs(bisect_right(reference, score) / len(reference) - bisect_right(recent, score) / len(recent))
            for score in reference + recent
        )

    @property
    def limit(self) -> float:
        """Return the gap that chance alone passes once in a thousand times."""
        return math.sqrt(
            -math.log(_FALSE_ALARM_RATE / 2) / 2 * (1 / len(self.reference) + 1 / len(self.recent))
        )

    @property
    def can_tell(self) -> bool:
        """Tell whether both samples have enough cases for the test."""
        return min(len(self.reference), len(self.recent)) >= LEAST_CASES

    @property
    def is_alarm(self) -> bool:
        """Tell whether the recent cases differ from the reference by more than chance explains."""
        return self.can_tell and self.gap > self.limit


def median_by_group(values: Iterable[tuple[Hashable, float | None]]) -> list[float]:
    """Return the median of each case or patient, in the order given, ignoring None.

    Their slides are not independent, so each counts once.
    """
    groups = defaultdict(list)
    for key, value in values:
        if value is not None:
            groups[key].append(value)
    return [median(group) for group in groups.values()]
