"""Fits a rule's two limits to held-out cores, and puts them into words."""

import math
from collections.abc import Sequence

from models.grading.decision import Limits
from training.data.predictions import Prediction
from training.fit.conformal import rank
from training.fit.trees.boosting import SENSITIVITY, THRESHOLD_RANGE

MOST_BENIGN_PASSING = MOST_CANCERS_MISSED = 0.02
LEAST_BENIGN = round(1 / MOST_BENIGN_PASSING) - 1  # with fewer, a new core tops the highest more often
_EVEN_ODDS = 0.5
_PLACES = 10_000  # results give probabilities to four places


def upper_limit(benign: Sequence[float]) -> float:
    """Return the probability that at most 2% of these benign cores pass, and of new ones like them.

    Of fewer than LEAST_BENIGN it is the highest, which promises less for new ones.
    """
    place = max(rank(len(benign), 1 - MOST_BENIGN_PASSING), 1)
    return math.ceil(round(sorted(benign)[-place] * _PLACES, 6)) / _PLACES if benign else 0


def training_limits(threshold: float, real: Sequence[Prediction], composite: Sequence[Prediction]) -> Limits:
    """Return a new model's limits, from held-out cores: real ones, and composite ones of full length.

    The lower is the threshold, which the real cancers have set. If they are too few for that, at most 2% of
    the composite ones lie under it too. The upper holds for both kinds of benign cores together, and for each
    kind of which there are enough. With too few in all, it is at least even odds.
    """
    cancers = sorted(row.cancer_probability for row in composite if row.isup)
    place, lower = rank(len(cancers), 1 - MOST_CANCERS_MISSED), threshold
    if place and not rank(sum(row.isup > 0 for row in real), SENSITIVITY):
        lower = min(threshold, max(math.floor(cancers[place - 1] * _PLACES) / _PLACES, THRESHOLD_RANGE[0]))
    kinds = [[row.cancer_probability for row in rows if not row.isup] for rows in (real, composite)]
    benign = [*kinds[0], *kinds[1]]
    groups = [group for group in (*kinds, benign) if len(group) >= LEAST_BENIGN]
    return Limits(lower=lower, upper=max(threshold, *map(upper_limit, groups or [[*benign, _EVEN_ODDS]])))


def limits_wording(limits: Limits) -> str:
    """Say what the limits decide, as in "benign under 0.04, cancer over 0.3, suspicious between"."""
    return f"benign under {limits.lower:g}, cancer over {limits.upper:g}, suspicious between"
