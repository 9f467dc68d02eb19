"""This module ranks the model as one more rater in a panel of pathologists."""

import itertools
import warnings
from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel

from models.base.arrays import Floats, Ints
from training.data.predictions import Prediction, column
from training.data.statistics import Estimate, resamples

_UNRATED = -1


class Panel(BaseModel):
    """The mean linear kappa of the model, and of each rater, with the panel's other members."""

    cores: int
    model: Estimate
    raters: dict[str, Estimate]  # with each other; the model is not among their partners
    rank: int  # of the model; 1 is the best


def rank_in_panel(cores: Sequence[Prediction], group_of_grade: Ints) -> Panel | None:
    """Rank the model among the raters, or return None if there are too few to compare.

    Each pair is compared on the cores that both graded. `group_of_grade` may merge grade groups first.
    """
    rated = [core for core in cores if core.raters]
    names = list(dict.fromkeys(name for core in rated for name in core.raters))
    if len(names) < 2:
        return None
    given = np.array(
        [[*(core.raters.get(name, _UNRATED) for name in names), core.predicted_isup] for core in rated]
    ).T
    grades = np.where(given == _UNRATED, _UNRATED, group_of_grade[given])
    weights = np.array([np.ones(len(rated)), *resamples(column(rated, "patient"))])
    kappas = np.full((len(grades), len(grades), len(weights)), np.nan)
    with warnings.catch_warnings(action="ignore", category=RuntimeWarning):  # a pair may have no kappa
        for rater, partner in itertools.combinations(range(len(grades)), 2):
            kappas[rater, partner] = kappas[partner, rater] = _linear_kappas(
                grades[rater], grades[partner], weights
            )
        *raters, model = np.nanmean(kappas[:, :-1], axis=1)
    if np.isnan(model[0]):
        return None
    found = {
        name: Estimate.of(means[0], means[1:])
        for name, means in zip(names, raters, strict=True)
        if np.isfinite(means[0])
    }
    rank = 1 + sum(rater.value > model[0] for rater in found.values())
    return Panel(cores=len(rated), model=Estimate.of(model[0], model[1:]), raters=found, rank=rank)


def _linear_kappas(rater: Ints, partner: Ints, weights: Floats) -> Floats:
    """Return two raters' linear kappa under each row of weights.

    All resamples are done at once, since a panel has hundreds of pairs.
    """
    both = (rater != _UNRATED) & (partner != _UNRATED)
    rater, partner, weights = rater[both], partner[both], weights[:, both]
    scale = np.arange(6)
    first, second = (weights @ (grades[:, None] == scale) for grades in (rater, partner))
    by_chance = (first @ np.abs(scale[:, None] - scale) * second).sum(axis=1) / weights.sum(axis=1)
    return np.asarray(1 - weights @ np.abs(rater - partner) / by_chance)
