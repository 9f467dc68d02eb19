"""This module fits the grade scalars, the cancer threshold and the conformal limits to a site's cores."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy import optimize, special, stats

from models.base.arrays import Floats
from models.grading.decision import GRADES, DecisionRule, rescaled
from training.data.predictions import Prediction, column
from training.fit.conformal import STATUS_CONFIDENCE, fit_conformal, rank

PROMISE_CONFIDENCE = 0.95
LEAST_THRESHOLD = 1e-4  # results give probabilities to four places


def fit_rule(
    cores: Sequence[Prediction], old: DecisionRule, threshold: float, fits_scalars: bool
) -> DecisionRule:
    """Return a rule with this threshold, and conformal limits that are fitted to the cores.

    The grade scalars are fitted too if `fits_scalars` says so.
    """
    cancers = [core for core in cores if core.isup]
    change: Floats = np.ones(len(GRADES))
    if fits_scalars:
        change = _likeliest_scalars(column(cancers, "grade_probabilities"), column(cancers, "isup") - 1)
    scalars = change * old.grade_scalars
    conformal = fit_conformal([_rescaled(core, change) for core in cores])
    if not rank(min(len(cancers), len(cores) - len(cancers)), STATUS_CONFIDENCE):
        # Too few would mark every core as uncertain, which tells a reader nothing.
        conformal = old.conformal.model_copy(update={"lowest_for_grade": conformal.lowest_for_grade})
    return DecisionRule(
        cancer_threshold=threshold,
        grade_scalars=tuple((scalars / stats.gmean(scalars)).round(4).tolist()),
        conformal=conformal,
    )


def _likeliest_scalars(probabilities: Floats, truth: Floats) -> Floats:
    """Return the factors for the grades' probabilities under which the true grades are likeliest.

    A standard normal prior on their logarithms keeps a rare grade's scalar near 1.
    """
    logs = np.log(probabilities + 1e-6)

    def loss(log_scalars: Floats) -> float:
        """Return the negative log posterior of these scalars."""
        likelihood = special.log_softmax(logs + log_scalars, axis=1)[np.arange(len(logs)), truth.astype(int)]
        return float(log_scalars @ log_scalars / 2 - likelihood.sum())

    return np.asarray(np.exp(optimize.minimize(loss, np.zeros(len(GRADES))).x))


def fit_threshold(cores: Sequence[Prediction], old: float, sensitivity: float) -> float:
    """Return the highest threshold that gives this sensitivity with 95% confidence.

    That is Wilks's tolerance limit. With too few patients it is the lowest cancer's probability, and with
    very few it does not rise above `old`.
    """
    # One value for each patient, since his cores are not independent.
    falling = sorted((core for core in cores if core.isup), key=lambda core: -core.cancer_probability)
    ordered = np.sort(list({core.patient: core.cancer_probability for core in falling}.values()))
    chances = stats.binom.cdf(np.arange(len(ordered)), len(ordered), 1 - sensitivity)
    threshold = ordered[max(int((chances <= 1 - PROMISE_CONFIDENCE).sum()) - 1, 0)]
    highest = 1 - LEAST_THRESHOLD if rank(len(ordered), sensitivity) else old
    return float(np.clip(threshold, LEAST_THRESHOLD, highest))


def _rescaled(core: Prediction, change: Floats) -> Prediction:
    """Return the core with its grade probabilities rescaled by these factors."""
    return replace(
        core, grade_probabilities=tuple(rescaled(np.array(core.grade_probabilities), change).tolist())
    )
