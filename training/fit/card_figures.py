"""Works out the rows of a model card's table of figures."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import BaseModel

from models.base.arrays import Floats
from models.grading.decision import Status
from models.networks.scores import PATTERNS
from training.data.labels import Label
from training.data.predictions import Prediction, column
from training.data.sample import Sample
from training.data.statistics import Estimate, auc, correlation, estimate, kappa, mean_error

if TYPE_CHECKING:  # it loads TensorFlow, which preview and calibrate do not need
    from training.fit.held_out import HeldOut

_SENSITIVITY, _LEAST_CANCERS = 0.95, 100
AT_SHIPPED_LIMITS = " at the shipped limits"
_BAND_EDGES = (0, 0.1, 0.3, 0.7, 0.9, 1)
# For each band of the probability of cancer, the measure of how often such a core is cancer.
CALIBRATION = {
    f"{low} to {high}": f"Cancer at a probability of {low} to {high}" for low, high in pairwise(_BAND_EDGES)
}


class Figure(BaseModel):
    """One row of that table."""

    tissue: str
    measure: str
    count: int
    estimate: Estimate


class FieldRow(NamedTuple):
    """The true label of a field, beside what the ensembles said of it."""

    source: str
    fold: int
    patient: str
    label: int
    cancer: float
    pattern: int


class CoreRow(NamedTuple):
    """A held-out core, as the paper's one threshold and as the two limits decide it."""

    source: str
    at_threshold: Prediction
    at_limits: Prediction
    possible_isup: tuple[int, ...]  # that the limits cannot rule out, with 0 for benign
    at_shipped_limits: Prediction  # these were fitted to all folds, and the others without this core's


def title_of(sample: Sample) -> str:
    """Name the kind and source of a sample's tissue, as the table does."""
    return f"{'Other organ' if sample.organ else 'Cores' if sample.is_core else 'Fields'}, {sample.source}"


def field_rows(field: "HeldOut") -> Iterator[FieldRow]:
    """Yield the ensembles' mean over a field, or over each labelled part of one with a mask."""
    for label in np.unique(field.labels[field.labels > 0]):
        scores = field.scores[field.labels == label]
        pattern = PATTERNS[(scores.cancer[..., None] * scores.patterns).sum(axis=(0, 1)).argmax()]
        patient = field.sample.patient or field.sample.name
        yield FieldRow(
            field.sample.source, field.fold, patient, int(label), float(scores.cancer.mean()), pattern
        )


def of_fields(rows: Sequence[FieldRow]) -> Iterator[Figure]:
    """Yield the figures of the fields, source by source."""
    left_out = []
    for source in sorted({row.source for row in rows}):
        of_source = [row for row in rows if row.source == source]
        _, folds, patients, labels, cancer, patterns = map(np.array, zip(*of_source, strict=True))
        title = f"Fields, {source}" + (" (all in one fold)" if len(set(folds)) == 1 else "")
        yield from figure_of(title, "AUC for cancer", auc, patients, labels != Label.BENIGN, cancer)
        if len(set(folds)) == 1 and not np.isnan(auc(labels != Label.BENIGN, cancer)):
            left_out.append(of_source)
        graded = np.isin(labels, PATTERNS)
        columns = patients[graded], labels[graded], patterns[graded]
        yield from figure_of(title, "Quadratic kappa for pattern", partial(kappa, power=2), *columns)
    fives = [row for row in rows if row.label == Label.PATTERN_5]
    seen = [row.patient for row in fives], [row.cancer > 0.5 for row in fives]
    yield from figure_of("Pattern 5", "Fields that the networks alone take for cancer", np.mean, *seen)
    if len(left_out) > 1:
        table = [
            (f"{row.source}/{row.patient}", number, row.label != Label.BENIGN, row.cancer)
            for number, of_source in enumerate(left_out)
            for row in of_source
        ]
        yield from figure_of(
            "Fields, sources that are all in one fold",
            "Mean AUC for cancer",
            _mean_auc,
            *zip(*table, strict=True),
        )


def _mean_auc(sources: Floats, truth: Floats, scores: Floats) -> float:
    """Return the mean of the sources' own AUCs."""
    return float(
        np.mean([auc(truth[sources == source], scores[sources == source]) for source in np.unique(sources)])
    )


def of_cores(title: str, rows: Sequence[CoreRow]) -> Iterator[Figure]:
    """Yield the figures of some cores, for all together and for each source."""
    sources = sorted({row.source for row in rows})
    groups = {title: rows} if rows else {}
    if len(sources) > 1:
        groups |= {f"{title}, {source}": [row for row in rows if row.source == source] for source in sources}
    for name, some in groups.items():
        yield from _grading(name, [row.at_threshold for row in some])
        yield from _at_limits(name, [row.at_limits for row in some])
        yield from _at_limits(name, [row.at_shipped_limits for row in some], AT_SHIPPED_LIMITS)
        yield from _calibration(name, [row.at_threshold for row in some])
        if some is rows:
            patients = [row.at_limits.patient for row in rows]
            covered = [row.at_limits.isup in row.possible_isup for row in rows]
            uncertain = [len(row.possible_isup) > 1 for row in rows]
            yield from figure_of(title, "True grade among the possible ones", np.mean, patients, covered)
            yield from figure_of(title, "Marked as uncertain", np.mean, patients, uncertain)


def of_shares(measure: str, rows: Sequence[tuple[str, str, bool]]) -> Iterator[Figure]:
    """Yield for each title the share of its rows that count.

    A row is a title, a patient, and whether it counts.
    """
    for title in sorted({title for title, *_ in rows}):
        _, patients, counts = zip(*(row for row in rows if row[0] == title), strict=True)
        yield from figure_of(title, measure, np.mean, patients, counts)


def _at_limits(title: str, rows: Sequence[Prediction], which: str = "") -> Iterator[Figure]:
    """Yield the shares of the cancers and of the benign cores that get each status but the right one."""
    for truth in (Status.CANCER, Status.BENIGN):
        some = [row for row in rows if bool(row.isup) == (truth == Status.CANCER)]
        for status in (Status.BENIGN, Status.SUSPICIOUS, Status.CANCER):
            if status != truth:
                columns = [row.patient for row in some], [row.status == status for row in some]
                yield from figure_of(title, f"{truth.capitalize()} called {status}{which}", np.mean, *columns)


def _calibration(title: str, rows: Sequence[Prediction]) -> Iterator[Figure]:
    """Yield, for each band of the probability of cancer, the share of its cores that are cancer."""
    patients, truth, probability = (column(rows, name) for name in ("patient", "isup", "cancer_probability"))
    bands = np.digitize(probability, _BAND_EDGES[1:-1])
    for band, measure in enumerate(CALIBRATION.values()):
        yield from figure_of(title, measure, np.mean, patients[bands == band], truth[bands == band] > 0)


def _grading(title: str, rows: Sequence[Prediction]) -> Iterator[Figure]:
    """Yield the paper's figures for detection, grade and length."""
    names = (
        "patient",
        "isup",
        "cancer_probability",
        "predicted_isup",
        "cancer_length_mm",
        "predicted_length_mm",
    )
    patients, truth, probability, predicted, true_mm, found_mm = (column(rows, name) for name in names)
    cancer = truth > 0
    yield from figure_of(title, "AUC for cancer", auc, patients, truth, probability)
    yield from figure_of(title, "Sensitivity", np.mean, patients[cancer], predicted[cancer] > 0)
    yield from figure_of(title, "Specificity", np.mean, patients[~cancer], predicted[~cancer] == 0)
    if cancer.sum() >= _LEAST_CANCERS:
        measure = f"Specificity at a sensitivity of {_SENSITIVITY}"
        yield from figure_of(title, measure, _specificity_at_sensitivity, patients, truth, probability)
    columns = patients[cancer], truth[cancer], predicted[cancer]
    yield from figure_of(
        title, "Linear kappa for ISUP grade, cancers only", partial(kappa, power=1), *columns
    )
    measured = cancer & ~np.isnan(true_mm + found_mm)
    columns = patients[measured], true_mm[measured], found_mm[measured]
    yield from figure_of(title, "Correlation of length, cancers only", correlation, *columns)
    yield from figure_of(title, "Mean error of length in mm, cancers only", mean_error, *columns)


def _specificity_at_sensitivity(truth: Floats, scores: Floats) -> float:
    """Return the specificity at the threshold that finds 95% of the cancers."""
    if truth.all() or not truth.any():
        return math.nan
    threshold = np.quantile(scores[truth > 0], 1 - _SENSITIVITY, method="lower")
    return float(np.mean(scores[truth == 0] < threshold))


def figure_of(
    tissue: str, measure: str, statistic: Callable[..., Any], patients: Any, *columns: ArrayLike
) -> Iterator[Figure]:
    """Yield a statistic with its interval over patients, or nothing if it is not defined."""
    if found := estimate(statistic, patients, *columns):
        yield Figure(tissue=tissue, measure=measure, count=len(patients), estimate=found)
