"""Fits the boosted trees and the cancer threshold to cores scored out of fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from models.base.arrays import Floats, Ints
from models.base.errors import DataError
from models.grading.features import Features
from models.grading.gleason import GleasonScore, score_of
from models.grading.trees import Trees, feature_rows
from models.networks.scores import PATTERNS

SENSITIVITY = 0.99
_LEAST_SPECIFICITY, _LEAST_SPECIFICITY_OF_FEW = 0.5, 0.9
THRESHOLD_RANGE = (0.01, 0.5)
_DENSITIES = "mean", "percentile_90"
_ROUNDS = 120
_LEAST_SURE_SHARE = 0.05
_FOUR_PLUS_THREE = GleasonScore(4, 3).isup
# A core gives one row for each member, so a leaf needs many rows to stand on more than a few cores.
_PARAMETERS = {"max_depth": 3, "eta": 0.06, "subsample": 0.5, "colsample_bynode": 0.4, "min_child_weight": 60}


@dataclass(frozen=True)
class Example:
    """A real or a composite core. What is not known of it is None."""

    features: Features
    fold: int
    is_real: bool
    has_cancer: bool
    isup: int | None
    involved_share: float | None
    length_mm: float
    has_confident_area: bool = False  # known of composite cores only
    lab: str = ""  # one of OTHER_LABS, if its tissue was altered


def fit_trees(examples: Sequence[Example], seed: int) -> Trees:
    """Fit the trees for cancer, for the grade group and for the share of a core that is involved."""
    graded = [core for core in examples if core.isup]
    measured = [core for core in examples if core.involved_share]
    if not graded or not measured:
        raise DataError("the folds hold too little graded cancer beside benign tissue to fit the trees")
    names = list(examples[0].features)
    shares = [core.involved_share or 0 for core in measured]
    return Trees.of(
        _fit_cancer(examples, seed),
        _fit_grade(graded, seed),
        _fit(measured, shares, names, objective="reg:absoluteerror", seed=seed),
    )


def fit_threshold(examples: Sequence[Example], seed: int) -> float:
    """Return the cancer threshold, from cores that are each scored by trees that did not see their fold.

    Real cores decide where there are any with cancer. Altered ones only teach.
    """
    are_real = any(core.is_real and core.has_cancer for core in examples)
    cores = [core for core in examples if core.is_real == are_real and not core.lab]
    scored: dict[bool, list[float]] = {True: [], False: []}
    for fold in sorted({core.fold for core in cores}):
        booster = _fit_cancer([core for core in examples if core.fold != fold], seed)
        for core in cores:
            if core.fold == fold:
                scored[core.has_cancer].append(_mean_prediction(booster, core))
    return threshold_for(scored[True], scored[False])


def threshold_for(cancers: Sequence[float], benign: Sequence[float]) -> float:
    """Return the highest threshold that keeps 99% of the cancers, given both kinds' probabilities.

    A cancer that looks less suspicious than most benign cores could only be found by calling them all cancer,
    so it stays a miss and does not set the threshold. Among fewer than a hundred cancers the lowest alone
    would set it, so that one must stand out further.
    """
    are_few = len(cancers) < round(1 / (1 - SENSITIVITY))
    hopeless = np.quantile(benign or 0, _LEAST_SPECIFICITY_OF_FEW if are_few else _LEAST_SPECIFICITY)
    findable = [probability for probability in cancers if probability > hopeless]
    threshold = np.quantile(findable or cancers, 1 - SENSITIVITY, method="lower")
    return float(np.clip(np.floor(threshold * 1000) / 1000, *THRESHOLD_RANGE))


def voted_isup(features: Features) -> Ints:
    """Return for each member the grade group that Gleason's rules give for its patterns.

    Doubt is spread over all patterns, so a minor one counts only where the member is sure of it.
    """
    shares, sure = (
        np.column_stack([features[f"pattern_{pattern}_{name}"] for pattern in PATTERNS])
        for name in ("share", "sure_share")
    )
    counts = (sure >= _LEAST_SURE_SHARE) | (shares == shares.max(axis=1, keepdims=True))
    return np.array([score_of(member).isup for member in np.where(counts, shares, 0).tolist()])


def _fit_cancer(examples: Sequence[Example], seed: int) -> xgboost.Booster:
    """Fit the trees for cancer, such that more evidence never makes a core less suspicious.

    A fragment has little evidence even if it is all cancer, so the trees also see how dense that is.
    """
    if len({core.has_cancer for core in examples}) < 2:
        raise DataError("each fold needs both benign and malignant tissue to fit the trees")
    names = [name for name in examples[0].features if name.startswith("evidence") or name in _DENSITIES]
    targets = [float(core.has_cancer) for core in examples]
    shape = {"monotone_constraints": (1,) * len(names), "max_depth": 2}
    return _fit(examples, targets, names, objective="binary:logistic", seed=seed, **shape)


def _fit_grade(examples: Sequence[Example], seed: int) -> xgboost.Booster:
    """Fit the trees for the grade group.

    A real core teaches its grade, and a composite one its make-up, unless it shows a clear 4+3. Tissue that
    is labelled pattern 4 often holds pattern 3 too. From the make-up alone, the trees would learn to give 4+4
    beside a fifth of clear pattern 3.
    """
    grades = []
    for core in examples:
        is_overruled = (voted_isup(core.features) == _FOUR_PLUS_THREE) & (not core.is_real)
        grades += (np.where(is_overruled, _FOUR_PLUS_THREE, core.isup or 0) - 1).tolist()
    names = [name for name in examples[0].features if name.startswith("pattern")]
    return _fit(examples, grades, names, objective="multi:softprob", num_class=5, seed=seed)


def _fit(
    examples: Sequence[Example], targets: Sequence[float], names: list[str], **parameters: Any
) -> xgboost.Booster:
    """Train XGBoost on the named features, with a target for each example or for each of its members."""
    rows = feature_rows([core.features for core in examples], names)
    labels: Floats = np.repeat(targets, len(rows) // len(targets))
    return xgboost.train(
        _PARAMETERS | parameters, xgboost.DMatrix(rows, labels, feature_names=names), _ROUNDS
    )


def _mean_prediction(booster: xgboost.Booster, example: Example) -> float:
    """Return the trees' prediction for a core, as the mean over its members."""
    rows = feature_rows([example.features], booster.feature_names or ())
    return float(booster.inplace_predict(rows, validate_features=False).mean())
