"""Step 8 of the method fits a site's decision rule, and keeps only the changes that prove better there."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from scipy import optimize, special, stats

from models.base.arrays import Floats
from models.base.errors import DataError
from models.grading.decision import GRADES, DecisionRule, Limits, Status, decide_isup, rescaled
from training.data.predictions import Prediction, column
from training.data.statistics import Estimate, estimate
from training.evaluate.calibration.operating_points import (
    OperatingPoint,
    calls_cancer_better,
    finds_cancer_better,
    grades_better,
    operating_points,
)
from training.evaluate.evaluation import grade_kappa
from training.fit.conformal import STATUS_CONFIDENCE, fit_conformal, rank
from training.fit.limits import LEAST_BENIGN, MOST_BENIGN_PASSING, upper_limit

_FOLDS = 5
_LEAST_PATIENTS = 5  # with cancer

PROMISE_CONFIDENCE = 0.95
LEAST_THRESHOLD = 1e-4  # results give probabilities to four places


class CalibrationReport(BaseModel):
    """What a calibration found and changed, with its figures on held-out patients."""

    cores: int
    cancer_patients: int
    sensitivity_asked: float
    cancer_patients_needed: int
    is_promised: bool
    cautions: list[str]
    trade: list[OperatingPoint]  # on these cores, so no test
    old_limits: Limits
    limits: Limits
    fitted_threshold: float  # which becomes the lower limit too, if it is kept
    benign_patients: int
    upper_set_by: list[str] = Field(exclude=True)  # the benign cores that reach a raised upper limit
    is_threshold_better: bool  # on held-out patients
    is_upper_better: bool
    are_grades_better: bool
    is_recommended: bool
    before: dict[str, Estimate | None]
    fitted: dict[str, Estimate | None]  # with all that was fitted; each patient by a fit to the other folds
    after: dict[str, Estimate | None]  # the same, with only what the new rule keeps


def calibrate(
    cores: Sequence[Prediction], old: DecisionRule, sensitivity: float, chosen_threshold: float | None = None
) -> tuple[DecisionRule, CalibrationReport]:
    """Fit both limits and the grade scalars to a site's cores, and return the new rule with a report.

    `cores` are what the old rule's bundle said. A new threshold is the lower limit too. It and the scalars
    stay as they were unless they are better on held-out patients, but a `chosen_threshold` is always taken.
    The upper limit always follows the benign cores.
    """
    cancers = [core for core in cores if core.has_cancer]
    if (patients := len({core.patient for core in cancers})) < _LEAST_PATIENTS or len(cancers) == len(cores):
        raise DataError(
            f"a calibration needs benign cores, and cancer from {_LEAST_PATIENTS} patients or more"
        )
    fold_of, old_limits, benign = _deal(cores), old.limits, [core for core in cores if not core.has_cancer]
    benign_patients = len({core.patient for core in benign})
    least_upper = old_limits.upper if benign_patients < LEAST_BENIGN else 0
    others = [[core for core in cores if fold_of[core.patient] != fold] for fold in range(_FOLDS)]

    def fit(some: Sequence[Prediction], threshold: bool, scalars: bool) -> DecisionRule:
        """Fit the upper limit to these cores, and where asked the threshold and the scalars."""
        fitted = chosen_threshold or fit_threshold(some, old_limits.lower, sensitivity)
        return fit_rule(some, old, fitted if threshold else None, scalars, least_upper)

    def held_out(threshold: bool, scalars: bool) -> list[DecisionRule]:
        """Return for each core a rule that was fitted without its patient's fold."""
        rules = [fit(some, threshold, scalars) for some in others]
        return [rules[fold_of[core.patient]] for core in cores]

    unchanged, fitted = [old] * len(cores), held_out(True, True)
    before = _statuses(cores, old, unchanged)
    calls = before != Status.BENIGN, _statuses(cores, old, fitted) != Status.BENIGN
    if np.array_equal(*calls):  # a released bundle's threshold lies above its lower limit, and may still gain
        calls = column(cores, "cancer_probability") >= old.cancer_threshold, calls[1]
    is_threshold_better = finds_cancer_better(cores, *calls, sensitivity)
    are_grades_better = grades_better(
        [core for core in cancers if core.isup], _grades(cores, old, unchanged), _grades(cores, old, fitted)
    )
    kept = is_threshold_better or chosen_threshold is not None, are_grades_better
    rule, promising = fit(cores, *kept), fit_threshold(cores, old_limits.lower, sensitivity)
    after = held_out(*kept)
    is_upper_better = calls_cancer_better(
        cores, before == Status.CANCER, _statuses(cores, old, after) == Status.CANCER
    )
    fitted_threshold = chosen_threshold or promising
    needed = math.ceil(math.log(1 - PROMISE_CONFIDENCE) / math.log(sensitivity))
    is_any_floored = any(core.cancer_probability < LEAST_THRESHOLD for core in cancers)
    is_better = is_threshold_better if kept[0] else are_grades_better or is_upper_better
    return rule, CalibrationReport(
        cores=len(cores),
        cancer_patients=patients,
        sensitivity_asked=sensitivity,
        cancer_patients_needed=needed,
        is_promised=patients >= needed and not is_any_floored and rule.limits.lower <= promising,
        cautions=[*_cautions(cancers, sensitivity, needed), *_upper_cautions(cancers, benign, rule.limits)],
        trade=operating_points(cores, [old_limits.lower, fitted_threshold]),
        old_limits=old_limits,
        limits=rule.limits,
        fitted_threshold=fitted_threshold,
        benign_patients=benign_patients,
        upper_set_by=[
            core.slide
            for core in sorted(benign, key=lambda core: -core.cancer_probability)
            if old_limits.upper < rule.limits.upper <= round(core.cancer_probability, 4)
        ],
        is_threshold_better=is_threshold_better,
        is_upper_better=is_upper_better,
        are_grades_better=are_grades_better,
        is_recommended=is_better and not any(core.is_learned for core in cores),
        before=_figures(cores, old, unchanged),
        fitted=_figures(cores, old, fitted),
        after=_figures(cores, old, after),
    )


def _cautions(cancers: Sequence[Prediction], sensitivity: float, needed: int) -> list[str]:
    """Return sentences on what these cancers are too few, or score too low, to show."""
    cautions = []
    if (patients := len({core.patient for core in cancers})) < needed:
        reachable_percent = math.floor(100 * (1 - PROMISE_CONFIDENCE) ** (1 / patients))
        cautions.append(
            f"Too few to promise {sensitivity * 100:g}% sensitivity: that takes {needed} patients "
            f"with cancer, and there are {patients}. They can promise {reachable_percent}% at best."
        )
    if not rank(patients, sensitivity):
        cautions.append(
            "With so few, the lower limit may fall but not rise. A lower --sensitivity lets it rise."
        )
    if (floored := sum(core.cancer_probability < LEAST_THRESHOLD for core in cancers)) > 0:
        cautions.append(f"{floored} cancers have a probability of 0, and no threshold finds them.")
    if scarce := [str(grade) for grade in GRADES if sum(core.isup == grade for core in cancers) < 10]:
        cautions.append(f"Under 10 cancers of grade group {', '.join(scarce)}: their scalars are rough.")
    return cautions


def _upper_cautions(cancers: Sequence[Prediction], benign: Sequence[Prediction], limits: Limits) -> list[str]:
    """Return sentences on what the upper limit cannot promise, and on what it costs."""
    cautions = []
    if (patients := len({core.patient for core in benign})) < LEAST_BENIGN:
        cautions.append(
            f"Too few to promise that at most {MOST_BENIGN_PASSING:.0%} of benign cores are called cancer: "
            f"that takes {LEAST_BENIGN} patients with one, and there are {patients}. "
            "The upper limit may rise but not fall."
        )
    if 2 * (passing := sum(core.cancer_probability > limits.upper for core in cancers)) < len(cancers):
        cautions.append(
            f"Only {passing} of the {len(cancers)} cancers pass the upper limit. The others get no grade."
        )
    return cautions


def _deal(cores: Sequence[Prediction]) -> dict[str, int]:
    """Return each patient's fold. They are dealt out by highest grade, so that each fold gets its share."""
    highest = {core.patient: core.isup for core in sorted(cores, key=lambda core: core.isup)}
    shuffled = np.random.default_rng(0).permutation(sorted(highest)).tolist()
    return {patient: turn % _FOLDS for turn, patient in enumerate(sorted(shuffled, key=highest.__getitem__))}


def _decided(
    cores: Sequence[Prediction], old: DecisionRule, rules: Sequence[DecisionRule]
) -> list[tuple[Prediction, tuple[int, ...]]]:
    """Return each core as its own rule decides it, with the grade groups that cannot be ruled out."""
    return [core.decided_anew(old, rule) for core, rule in zip(cores, rules, strict=True)]


def _statuses(
    cores: Sequence[Prediction], old: DecisionRule, rules: Sequence[DecisionRule]
) -> NDArray[np.str_]:
    """Return the status that its own rule gives each core."""
    return column([core for core, _ in _decided(cores, old, rules)], "status")


def _grades(cores: Sequence[Prediction], old: DecisionRule, rules: Sequence[DecisionRule]) -> Floats:
    """Return the grade group that its own rule gives each true cancer, whatever the threshold."""
    cancers = (core for core, _ in _decided(cores, old, rules) if core.isup)
    return np.array([decide_isup(1, np.array(core.grade_probabilities), 0) for core in cancers])


def _figures(
    cores: Sequence[Prediction], old: DecisionRule, rules: Sequence[DecisionRule]
) -> dict[str, Estimate | None]:
    """Measure the calls at both limits, kappa and uncertainty when each core is decided by its own rule."""
    pairs = _decided(cores, old, rules)
    decided = [core for core, _ in pairs]
    patients, statuses, cancer = (
        column(cores, "patient"),
        column(decided, "status"),
        column(cores, "has_cancer"),
    )
    covered, uncertain = np.transpose(
        [(core.isup in possible, len(possible) > 1) for core, possible in pairs]
    )
    has_grade = [not core.ungraded for core in cores]
    return {
        "sensitivity": estimate(np.mean, patients[cancer], statuses[cancer] != Status.BENIGN),
        "specificity": estimate(np.mean, patients[~cancer], statuses[~cancer] == Status.BENIGN),
        "cancers_called_cancer": estimate(np.mean, patients[cancer], statuses[cancer] == Status.CANCER),
        "benign_called_cancer": estimate(np.mean, patients[~cancer], statuses[~cancer] == Status.CANCER),
        "kappa_linear": grade_kappa(decided, 1),
        "kappa_linear_positive": grade_kappa([core for core in decided if core.isup], 1),
        "true_grade_among_possible": estimate(np.mean, patients[has_grade], covered[has_grade]),
        "marked_uncertain": estimate(np.mean, patients, uncertain),
    }


def fit_rule(
    cores: Sequence[Prediction],
    old: DecisionRule,
    threshold: float | None,
    fits_scalars: bool,
    least_upper: float,
) -> DecisionRule:
    """Return the old rule with an upper limit that is fitted to the cores, and is at least `least_upper`.

    A `threshold` becomes its lower limit too, and the grade scalars are fitted if `fits_scalars` says so.
    With either, so are the conformal limits.
    """
    cancers, benign = [core for core in cores if core.isup], [core for core in cores if not core.has_cancer]
    lower, upper = threshold or old.limits.lower, upper_limit([core.cancer_probability for core in benign])
    # The paper's threshold stays between the limits, so that no cancer is benign in the paper's figures.
    limits = Limits(lower=lower, upper=max(upper, least_upper, threshold or old.cancer_threshold))
    if not threshold and not fits_scalars:
        return old if limits == old.limits else old.model_copy(update={"fitted_limits": limits})
    change: Floats = np.ones(len(GRADES))
    if fits_scalars and cancers:
        change = _likeliest_scalars(column(cancers, "grade_probabilities"), column(cancers, "isup") - 1)
    scalars = change * old.grade_scalars
    conformal = fit_conformal([_rescaled(core, change) for core in (*cancers, *benign)])
    if not rank(min(len(cancers), len(benign)), STATUS_CONFIDENCE):
        # Too few would mark every core as uncertain, which tells a reader nothing.
        conformal = old.conformal.model_copy(update={"lowest_for_grade": conformal.lowest_for_grade})
    return DecisionRule(
        cancer_threshold=threshold or old.cancer_threshold,
        fitted_limits=limits,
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
    falling = sorted((core for core in cores if core.has_cancer), key=lambda core: -core.cancer_probability)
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
