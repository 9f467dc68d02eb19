"""Judges each fold by networks, trees and limits that never learned its labels."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.spatial import KDTree

from models.base.arrays import Mask
from models.grading.core_grade import grade_core
from models.grading.decision import ConformalLimits, DecisionRule
from models.grading.findings import Findings, slide_findings
from models.grading.trees import Trees
from models.networks.recipe import Recipe
from training.data.labels import Label
from training.data.predictions import Prediction, prediction_of
from training.fit import card_figures
from training.fit.card_figures import Figure
from training.fit.conformal import fit_conformal
from training.fit.held_out import HeldOut
from training.fit.run import Run
from training.fit.trees.boosting import Example, fit_threshold, fit_trees
from training.fit.trees.examples import scored_cores

# The limit lies this far beyond nine tenths of the held-out samples, so that another lab alone passes.
_FAMILIAR_MARGIN = 1.15
_LEAST_TYPICAL_MM2 = 0.25  # a smaller field shows one kind of tissue, and strays further than a slide


@dataclass(frozen=True)
class Validation:
    cores: Sequence[Prediction]
    conformal: ConformalLimits
    familiar_distance: float
    fold_thresholds: Sequence[float]
    figures: Sequence[Figure]


class _Distance(NamedTuple):
    fold: int
    title: str
    patient: str
    is_large: bool
    value: float


def cross_validate(run: Run, examples: Sequence[Example], shipped_threshold: float) -> Validation:
    folds = range(run.recipe.folds)
    models = [_fit_without(fold, examples, run.seed) for fold in folds]

    def judge(one: HeldOut) -> Findings:
        return slide_findings(
            [grade_core(core, *models[one.fold]) for core in scored_cores(one, run.recipe)], judged_share=1
        )

    alarms: list[tuple[str, str, bool]] = []
    cores: list[tuple[int, str, Prediction]] = []
    fields: list[card_figures.FieldRow] = []
    distances: list[_Distance] = []
    for one in run.held_out():
        if one.sample.is_core:
            sample = one.sample
            assert sample.grade
            row = prediction_of(
                sample.name, sample.patient, sample.grade.isup, sample.cancer_length_mm, judge(one)
            )
            assert isinstance(row, Prediction)
            cores.append((one.fold, one.sample.source, row))
        else:
            fields += card_figures.field_rows(one)
        is_large = one.patches.judged.sum() * (run.recipe.mask_um_per_px / 1000) ** 2 >= _LEAST_TYPICAL_MM2
        title = f"{'Cores' if one.sample.is_core else 'Fields'}, {one.sample.source}"
        patient = one.sample.patient or one.sample.name
        distances.append(_Distance(one.fold, title, patient, is_large, one.distance))
        if (benign := _clear_of_cancer(one, run.recipe)).any():
            probability = judge(
                replace(one, patches=one.patches.only(benign), scores=one.scores[benign])
            ).cancer_probability
            alarms.append((title, patient, (probability or 0) >= shipped_threshold))
    composites = [
        (one.fold, "", _judge_composite(str(number), one, *models[one.fold]))
        for number, one in enumerate(examples)
        if not one.is_real and one.isup is not None
    ]

    def limits_without(fold: int | None) -> ConformalLimits:
        return fit_conformal(*([row for own, _, row in rows if own != fold] for rows in (cores, composites)))

    def distance_without(fold: int | None) -> float:
        others = [one for one in distances if one.fold != fold]
        typical = [one for one in others if one.is_large] or others
        return _FAMILIAR_MARGIN * float(np.quantile([one.value for one in typical], 0.9)) + 1e-6

    limits, farthest = [limits_without(fold) for fold in folds], [distance_without(fold) for fold in folds]
    warned = [(one.title, one.patient, one.value > farthest[one.fold]) for one in distances]
    steady = [
        (f"Real cores, {name}", one.sample.patient, other is not None and _agree(judge(one), judge(other)))
        for name, one, other in run.altered()
    ]
    figures = [
        *card_figures.of_cores("Real cores", [(source, row, limits[fold]) for fold, source, row in cores]),
        *card_figures.of_fields(fields),
        *card_figures.of_cores("Composite cores", [("", row, limits[fold]) for fold, _, row in composites]),
        *card_figures.of_shares("Benign called cancer at the shipped threshold", alarms),
        *card_figures.of_shares("Warned of as unfamiliar", warned),
        *card_figures.of_shares("Same status, within one grade", steady),
    ]
    thresholds = [rule.cancer_threshold for _, rule in models]
    return Validation(
        [row for *_, row in cores], limits_without(None), distance_without(None), thresholds, figures
    )


def _clear_of_cancer(one: HeldOut, recipe: Recipe) -> Mask:
    """The benign patches of a benign sample, or those of a field that reach no tissue with another label."""
    benign: Mask = one.labels == Label.BENIGN
    if benign.all() or not benign.any() or one.sample.is_core:
        return benign & (one.sample.label == Label.BENIGN or benign.all())
    distances, _ = KDTree(one.patches.cells[~benign]).query(one.patches.cells, p=np.inf)
    return np.asarray(distances > recipe.window_px / recipe.stride_px / 2)


def _agree(one: Findings, other: Findings) -> bool:
    return one.status == other.status and abs((one.isup or 0) - (other.isup or 0)) <= 1


def _fit_without(fold: int, examples: Sequence[Example], seed: int) -> tuple[Trees, DecisionRule]:
    others = [one for one in examples if one.fold != fold]
    rule = DecisionRule(cancer_threshold=fit_threshold(others, seed), conformal=fit_conformal([]))
    return fit_trees(others, seed), rule


def _judge_composite(name: str, one: Example, trees: Trees, rule: DecisionRule) -> Prediction:
    found = trees.predict(one.features)
    isup, _ = rule.decide(found.cancer_probability, found.grade_probabilities)
    lengths_mm = (one.involved_share or 0) * one.length_mm, (isup > 0) * found.involved_share * one.length_mm
    grades = tuple(found.grade_probabilities.tolist())
    return Prediction(name, name, one.isup or 0, found.cancer_probability, isup, *lengths_mm, grades)
