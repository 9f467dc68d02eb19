"""A new model's figures. Whatever is judged here, neither networks, trees nor threshold learned its label."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from models.decision import decide_isup
from models.findings import slide_findings
from models.gleason import isup_of
from models.grading import grade_core
from models.recipe import Recipe
from models.scores import PATTERNS
from models.trees import Trees
from training.boosting import Example, fit_threshold, fit_trees
from training.examples import scored_cores
from training.held_out import HeldOut
from training.labels import Label
from training.statistics import Estimate, auc, correlation, estimate, kappa


class Figure(BaseModel):
    tissue: str
    measure: str
    count: int
    estimate: Estimate


@dataclass(frozen=True)
class FoldModel:
    trees: Trees
    cancer_threshold: float

    @classmethod
    def without(cls, fold: int, examples: Sequence[Example], seed: int) -> "FoldModel":
        others = [one for one in examples if one.fold != fold]
        return cls(fit_trees(others, seed), fit_threshold(others, seed))


def core_figures(tissue: Sequence[HeldOut], models: Sequence[FoldModel], recipe: Recipe) -> Iterator[Figure]:
    rows = []
    for one in tissue:
        if score := one.sample.score:
            model = models[one.fold]
            cores = [
                grade_core(core, model.trees, model.cancer_threshold) for core in scored_cores(one, recipe)
            ]
            found = slide_findings(cores, judged_share=1)
            truth = isup_of(score) if any(score) else 0
            rows.append((one.sample.source, one.sample.patient, truth, found.cancer_probability, found.isup))
    sources = sorted({row[0] for row in rows})
    for source in [None, *sources] if len(sources) > 1 else sources:
        _, *columns = zip(*(row for row in rows if source in (None, row[0])), strict=True)
        yield from _grading_figures(f"Real cores, {source or 'all sources'}", *map(np.array, columns))


def field_figures(tissue: Sequence[HeldOut]) -> Iterator[Figure]:
    """The ensembles alone: their mean over a field, or over each labelled part of one with a mask."""
    for source in sorted({one.sample.source for one in tissue if not one.sample.is_core}):
        own = [one for one in tissue if one.sample.source == source]
        rows = []
        for one in (one for one in own if not one.sample.is_core):
            for label in np.unique(one.labels[one.labels > 0]):
                scores = one.scores[one.labels == label]
                pattern = PATTERNS[(scores.cancer[..., None] * scores.patterns).sum(axis=(0, 1)).argmax()]
                rows.append(
                    (one.sample.patient or str(one.sample.image), label, scores.cancer.mean(), pattern)
                )
        if rows:
            patients, labels, cancer, patterns = map(np.array, zip(*rows, strict=True))
            title = f"Fields, {source}" + (
                " (source left out)" if len({one.fold for one in own}) == 1 else ""
            )
            yield from _figure(title, "AUC for cancer", auc, patients, labels != Label.BENIGN, cancer)
            graded = np.isin(labels, PATTERNS)
            columns = patients[graded], labels[graded], patterns[graded]
            yield from _figure(title, "Quadratic kappa for pattern", partial(kappa, power=2), *columns)


def composite_figures(
    composites: Sequence[tuple[Example, float]], models: Sequence[FoldModel]
) -> Iterator[Figure]:
    rows = []
    for number, (one, length_mm) in enumerate(composites):
        if one.isup is not None:
            model = models[one.fold]
            found = model.trees.predict(one.features)
            isup = decide_isup(found.cancer_probability, found.grade_probabilities, model.cancer_threshold)
            lengths_mm = (one.involved_share or 0) * length_mm, (isup > 0) * found.involved_share * length_mm
            rows.append((number, one.isup, found.cancer_probability, isup, *lengths_mm))
    if rows:
        numbers, truth, probability, predicted, true_mm, found_mm = map(np.array, zip(*rows, strict=True))
        title = "Composite cores"
        yield from _grading_figures(title, numbers, truth, probability, predicted)
        columns = numbers[truth > 0], true_mm[truth > 0], found_mm[truth > 0]
        yield from _figure(title, "Correlation of length, cancers only", correlation, *columns)
        yield from _figure(title, "Mean error of length in mm, cancers only", _mean_error, *columns)


def _grading_figures(
    title: str, patients: Any, truth: Any, probability: Any, predicted: Any
) -> Iterator[Figure]:
    cancer = truth > 0
    yield from _figure(title, "AUC for cancer", auc, patients, truth, probability)
    yield from _figure(title, "Sensitivity", np.mean, patients[cancer], predicted[cancer] > 0)
    yield from _figure(title, "Specificity", np.mean, patients[~cancer], predicted[~cancer] == 0)
    columns = patients[cancer], truth[cancer], predicted[cancer]
    yield from _figure(title, "Linear kappa for ISUP grade, cancers only", partial(kappa, power=1), *columns)


def _mean_error(one: Any, other: Any) -> float:
    return float(np.abs(one - other).mean())


def _figure(
    tissue: str, measure: str, statistic: Callable[..., Any], patients: Any, *columns: ArrayLike
) -> Iterator[Figure]:
    if found := estimate(statistic, patients, *columns):
        yield Figure(tissue=tissue, measure=measure, count=len(patients), estimate=found)
