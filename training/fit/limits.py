"""Fits the upper of a rule's two limits, and puts both into words. The lower is the cancer threshold."""

import math
from collections.abc import Sequence

from models.grading.decision import Limits
from training.fit.conformal import rank

MOST_BENIGN_PASSING = 0.02
LEAST_BENIGN = round(1 / MOST_BENIGN_PASSING) - 1  # with fewer, a new core tops the highest more often
_EVEN_ODDS = 0.5
_PLACES = 10_000  # results give probabilities to four places


def upper_limit(benign: Sequence[float]) -> float:
    """Return the probability that at most 2% of these benign cores pass, and of new ones like them.

    Of fewer than LEAST_BENIGN it is the highest, which promises less for new ones.
    """
    place = max(rank(len(benign), 1 - MOST_BENIGN_PASSING), 1)
    return math.ceil(round(sorted(benign)[-place] * _PLACES, 6)) / _PLACES if benign else 0


def training_limits(threshold: float, real: Sequence[float], composite: Sequence[float]) -> Limits:
    """Return a new model's limits, from held-out benign cores: real ones, and composite ones of full length.

    The upper holds for both together, and for each kind of which there are enough. With too few in all, it
    is at least even odds.
    """
    groups = [group for group in (real, composite, [*real, *composite]) if len(group) >= LEAST_BENIGN]
    uppers = map(upper_limit, groups or [[*real, *composite, _EVEN_ODDS]])
    return Limits(lower=threshold, upper=max(threshold, *uppers))


def limits_wording(limits: Limits) -> str:
    """Say what the limits decide, as in "benign under 0.04, cancer over 0.3, suspicious between"."""
    return f"benign under {limits.lower:g}, cancer over {limits.upper:g}, suspicious between"
