"""Fits the boosted trees and the cancer threshold to cores scored out of fold."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import xgboost

from models.base.arrays import Floats
from models.base.errors import DataError
from models.grading.features import Features
from models.grading.gleason import GleasonScore
from models.grading.trees import Trees, feature_rows
from training.fit.trees.votes import voted_isup

SENSITIVITY = 0.99
_LEAST_SPECIFICITY, _LEAST_SPECIFICITY_OF_FEW = 0.5, 0.9
_THRESHOLD_RANGE = (0.01, 0.5)
_ROUNDS = 120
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


def fit_trees(examples: Sequence[Example], seed: int) -> Trees:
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
    """The highest that keeps 99% of the cancers, each scored by trees that did not see its fold.

    Real cores decide where there are any with cancer. A cancer that looks less suspicious than most benign
    cores could only be found by calling them all cancer, so it stays a miss and does not set the threshold.
    Among fewer than a hundred cancers the lowest alone would set it, so that one must stand out further.
    """
    are_real = any(core.is_real and core.has_cancer for core in examples)
    cores = [core for core in examples if core.is_real == are_real]
    scored: dict[bool, list[float]] = {True: [], False: []}
    for fold in sorted({core.fold for core in cores}):
        booster = _fit_cancer([core for core in examples if core.fold != fold], seed)
        for core in cores:
            if core.fold == fold:
                scored[core.has_cancer].append(_mean_prediction(booster, core))
    are_few = len(scored[True]) < round(1 / (1 - SENSITIVITY))
    hopeless = np.quantile(scored[False] or 0, _LEAST_SPECIFICITY_OF_FEW if are_few else _LEAST_SPECIFICITY)
    findable = [probability for probability in scored[True] if probability > hopeless]
    threshold = np.quantile(findable or scored[True], 1 - SENSITIVITY, method="lower")
    return float(np.clip(np.floor(threshold * 1000) / 1000, *_THRESHOLD_RANGE))


def _fit_cancer(examples: Sequence[Example], seed: int) -> xgboost.Booster:
    """More benign tissue beside a cancer must never make a core less suspicious."""
    if len({core.has_cancer for core in examples}) < 2:
        raise DataError("each fold needs both benign and malignant tissue to fit the trees")
    names = [name for name in examples[0].features if name.startswith("evidence")]
    targets = [float(core.has_cancer) for core in examples]
    rising = (1,) * len(names)
    return _fit(examples, targets, names, objective="binary:logistic", monotone_constraints=rising, seed=seed)


def _fit_grade(examples: Sequence[Example], seed: int) -> xgboost.Booster:
    """A real core teaches its grade, and a composite one its make-up, unless it shows a clear 4+3.

    Tissue that is labelled pattern 4 often holds pattern 3 too. From the make-up alone, the trees would learn
    to give 4+4 beside a fifth of clear pattern 3.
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
    """There is a target for each example, or for each of its members."""
    rows = feature_rows([core.features for core in examples], names)
    labels: Floats = np.repeat(targets, len(rows) // len(targets))
    return xgboost.train(
        _PARAMETERS | parameters, xgboost.DMatrix(rows, labels, feature_names=names), _ROUNDS
    )


def _mean_prediction(booster: xgboost.Booster, example: Example) -> float:
    rows = feature_rows([example.features], booster.feature_names or ())
    return float(booster.inplace_predict(rows, validate_features=False).mean())
