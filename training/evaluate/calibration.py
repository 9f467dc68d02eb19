"""Step 8: fits the five scalars, the cancer threshold and the conformal limits to a site's cores."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from pydantic import BaseModel
from scipy import optimize, special, stats

from models.base.arrays import Floats
from models.grading.decision import GRADES, DecisionRule, rescaled
from training.data.labels import TrainingError
from training.data.predictions import Prediction, column
from training.data.statistics import Estimate, estimate
from training.evaluate.evaluation import grade_kappa, operating_point
from training.fit.conformal import STATUS_CONFIDENCE, fit_conformal, rank

_FOLDS = 5
_LEAST_PATIENTS = 5  # with cancer
_PROMISE_CONFIDENCE = 0.95
_LEAST_THRESHOLD = 1e-4  # results give probabilities to four places


class CalibrationReport(BaseModel):
    cores: int
    cancer_patients: int
    sensitivity_asked: float
    cancer_patients_needed: int
    is_promised: bool
    cautions: list[str]
    before: dict[str, Estimate | None]
    after: dict[str, Estimate | None]  # each patient by a fit to the other folds


def calibrate(
    cores: Sequence[Prediction], old: DecisionRule, sensitivity: float
) -> tuple[DecisionRule, CalibrationReport]:
    """`cores` are what the old rule's bundle said."""
    cancers = [core for core in cores if core.isup]
    if (patients := len({core.patient for core in cancers})) < _LEAST_PATIENTS or len(cancers) == len(cores):
        raise TrainingError(
            f"a calibration needs benign cores, and cancer from {_LEAST_PATIENTS} patients or more"
        )
    needed = math.ceil(math.log(1 - _PROMISE_CONFIDENCE) / math.log(sensitivity))
    cautions = []
    if patients < needed:
        reachable_percent = math.floor(100 * (1 - _PROMISE_CONFIDENCE) ** (1 / patients))
        cautions.append(
            f"Too few to promise {sensitivity * 100:g}% sensitivity: that takes {needed} patients "
            f"with cancer, and there are {patients}. They can promise {reachable_percent}%."
        )
    if not rank(patients, sensitivity):
        cautions.append(
            "With so few, the threshold may fall but not rise. A lower --sensitivity lets it rise."
        )
    if (floored := sum(core.cancer_probability < _LEAST_THRESHOLD for core in cancers)) > 0:
        cautions.append(f"{floored} cancers have a probability of 0, and no threshold finds them.")
    if scarce := [str(grade) for grade in GRADES if sum(core.isup == grade for core in cores) < 10]:
        cautions.append(f"Under 10 cores of ISUP {', '.join(scarce)}: their scalars are rough.")

    fold_of = _deal(cores)
    rules = [
        _fit([core for core in cores if fold_of[core.patient] != fold], old, sensitivity)
        for fold in range(_FOLDS)
    ]
    report = CalibrationReport(
        cores=len(cores),
        cancer_patients=patients,
        sensitivity_asked=sensitivity,
        cancer_patients_needed=needed,
        is_promised=patients >= needed and not floored,
        cautions=cautions,
        before=_figures(cores, old, [old] * len(cores)),
        after=_figures(cores, old, [rules[fold_of[core.patient]] for core in cores]),
    )
    return _fit(cores, old, sensitivity), report


def _deal(cores: Sequence[Prediction]) -> dict[str, int]:
    """Patients in the order of their highest grades, so that each fold gets its share of each."""
    highest = {core.patient: core.isup for core in sorted(cores, key=lambda core: core.isup)}
    shuffled = np.random.default_rng(0).permutation(sorted(highest)).tolist()
    return {patient: turn % _FOLDS for turn, patient in enumerate(sorted(shuffled, key=highest.__getitem__))}


def _fit(cores: Sequence[Prediction], old: DecisionRule, sensitivity: float) -> DecisionRule:
    cancers = [core for core in cores if core.isup]
    change = _likeliest_scalars(column(cancers, "grade_probabilities"), column(cancers, "isup") - 1)
    scalars = change * old.grade_scalars
    conformal = fit_conformal([_rescaled(core, change) for core in cores])
    if not rank(min(len(cancers), len(cores) - len(cancers)), STATUS_CONFIDENCE):
        # Too few would mark every core as uncertain, which tells a reader nothing.
        conformal = old.conformal.model_copy(update={"lowest_for_grade": conformal.lowest_for_grade})
    return DecisionRule(
        cancer_threshold=_threshold(cancers, old.cancer_threshold, sensitivity),
        grade_scalars=tuple((scalars / stats.gmean(scalars)).round(4).tolist()),
        conformal=conformal,
    )


def _likeliest_scalars(probabilities: Floats, truth: Floats) -> Floats:
    """A standard normal prior on their logarithms keeps a rare grade's scalar near 1."""
    logs = np.log(probabilities + 1e-6)

    def loss(log_scalars: Floats) -> float:
        likelihood = special.log_softmax(logs + log_scalars, axis=1)[np.arange(len(logs)), truth.astype(int)]
        return float(log_scalars @ log_scalars / 2 - likelihood.sum())

    return np.asarray(np.exp(optimize.minimize(loss, np.zeros(len(GRADES))).x))


def _threshold(cancers: Sequence[Prediction], old: float, sensitivity: float) -> float:
    """As high as 95% confidence allows (Wilks's tolerance limit); failing that, the lowest cancer's."""
    # One value for each patient, since his cores are not independent.
    falling = sorted(cancers, key=lambda core: -core.cancer_probability)
    ordered = np.sort(list({core.patient: core.cancer_probability for core in falling}.values()))
    chances = stats.binom.cdf(np.arange(len(ordered)), len(ordered), 1 - sensitivity)
    threshold = ordered[max(int((chances <= 1 - _PROMISE_CONFIDENCE).sum()) - 1, 0)]
    highest = 1 - _LEAST_THRESHOLD if rank(len(ordered), sensitivity) else old
    return float(np.clip(threshold, _LEAST_THRESHOLD, highest))


def _rescaled(core: Prediction, change: Floats) -> Prediction:
    return replace(
        core, grade_probabilities=tuple(rescaled(np.array(core.grade_probabilities), change).tolist())
    )


def _figures(
    cores: Sequence[Prediction], old: DecisionRule, rules: Sequence[DecisionRule]
) -> dict[str, Estimate | None]:
    decided, sets = [], []
    for core, rule in zip(cores, rules, strict=True):
        grades = rescaled(
            np.array(core.grade_probabilities), np.divide(rule.grade_scalars, old.grade_scalars)
        )
        isup, possible = rule.decide(core.cancer_probability, grades)
        decided.append(replace(core, predicted_isup=isup))
        sets.append((core.isup in possible, len(possible) > 1))
    point, patients = operating_point(decided, None), column(cores, "patient")
    covered, uncertain = np.transpose(sets)
    return {
        "sensitivity": point.sensitivity,
        "specificity": point.specificity,
        "kappa_linear": grade_kappa(decided, 1),
        "kappa_linear_positive": grade_kappa([core for core in decided if core.isup], 1),
        "true_grade_among_possible": estimate(np.mean, patients, covered),
        "marked_uncertain": estimate(np.mean, patients, uncertain),
    }
