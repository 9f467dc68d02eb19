"""These are the paper's analyses of a table of predictions. Intervals come from a bootstrap of patients."""

import math
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import partial
from typing import Literal

import numpy as np
from pydantic import BaseModel

from models.case.diagnoses import Ungraded
from models.grading.decision import GRADES, Limits
from training.data.predictions import Prediction, Predictions, Unit, column
from training.data.statistics import Estimate, auc, correlation, estimate, kappa
from training.evaluate.panel import Panel, rank_in_panel
from training.evaluate.practice import Practice, practice

_SENSITIVITIES = (1.0, 0.995, 0.99, 0.98, 0.95)
_GROUP_OF_GRADE = np.array([0, 1, 2, 2, 3, 3])


class OperatingPoint(BaseModel):
    """The sensitivity, specificity and missed cancers at one threshold."""

    threshold: float | None  # None for the model's own, as in the paper
    sensitivity: Estimate | None
    specificity: Estimate | None
    missed_cores: dict[int, int]  # by true grade
    missed_patients: int  # with cancer, and no core called so


class Metrics(Practice):
    """All the figures of an evaluation, as metrics.json holds them.

    A measure that the table does not define, such as an AUC without benign cores, is None.
    """

    format_version: Literal[1] = 1
    model_id: str | None
    cancer_threshold: float | None
    limits: Limits | None
    truth_for: Unit  # what the keys that say "core" count
    cores: int
    patients: int
    cores_by_isup: dict[int, int]
    not_assessed_by_isup: dict[int, int]
    ungraded: dict[Ungraded, int]  # by the diagnosis; assessed or not, these are in no count by grade
    core_auc: Estimate | None
    patient_auc: Estimate | None
    core_auc_without_isup_3_to_5: Estimate | None
    patient_auc_without_isup_3_to_5: Estimate | None
    operating_points: list[OperatingPoint]
    cores_with_length: int
    core_length_correlation: Estimate | None
    patient_length_correlation: Estimate | None
    positive_core_length_correlation: Estimate | None
    positive_patient_length_correlation: Estimate | None
    kappa_linear: Estimate | None
    kappa_linear_positive: Estimate | None
    kappa_quadratic: Estimate | None
    confusion: list[list[int]]  # true grade x predicted grade
    panel: Panel | None
    panel_grouped: Panel | None


def evaluate(predictions: Predictions) -> Metrics:
    """Compute all the figures that compare the model with the pathologist."""
    cores = predictions.judged
    patients = by_patient(cores)
    measured, measured_patients = with_length(cores), with_length(patients)
    graded, confusion = with_grade(cores), np.zeros((6, 6), int)
    for core in graded:
        confusion[core.isup, core.predicted_isup] += 1
    return Metrics(
        **dict(practice(predictions)),
        model_id=predictions.model_id,
        cancer_threshold=predictions.cancer_threshold,
        limits=predictions.limits,
        truth_for=predictions.unit,
        cores=len(cores),
        patients=len(patients),
        cores_by_isup=dict(
            enumerate(np.bincount([core.isup for core in cores if not core.ungraded], minlength=6).tolist())
        ),
        not_assessed_by_isup=dict(
            sorted(Counter(row.isup for row in predictions.declined if not row.ungraded).items())
        ),
        ungraded=Counter(
            row.ungraded for row in (*cores, *predictions.declined, *predictions.set_apart) if row.ungraded
        ),
        core_auc=_auc(cores),
        patient_auc=_auc(patients),
        core_auc_without_isup_3_to_5=_auc([row for row in cores if row.isup < 3 and not row.ungraded]),
        patient_auc_without_isup_3_to_5=_auc([row for row in patients if row.isup < 3 and not row.ungraded]),
        operating_points=[operating_point(cores, threshold) for threshold in (None, *_thresholds(cores))],
        cores_with_length=len(measured),
        core_length_correlation=_length_correlation(measured),
        patient_length_correlation=_length_correlation(measured_patients),
        positive_core_length_correlation=_length_correlation(_positive(measured)),
        positive_patient_length_correlation=_length_correlation(_positive(measured_patients)),
        kappa_linear=grade_kappa(cores, 1),
        kappa_linear_positive=grade_kappa(_positive(cores), 1),
        kappa_quadratic=grade_kappa(cores, 2),
        confusion=confusion.tolist(),
        panel=rank_in_panel(graded, np.arange(6)),
        panel_grouped=rank_in_panel(graded, _GROUP_OF_GRADE),
    )


def by_patient(cores: Sequence[Prediction]) -> list[Prediction]:
    """Return one row for each patient, with his cores' highest grades and probability and summed lengths."""
    groups = defaultdict(list)
    for core in cores:
        groups[core.patient].append(core)
    patients = []
    for patient, biopsies in groups.items():
        isup, probability = (column(biopsies, name).max().item() for name in ("isup", "cancer_probability"))
        sums = (column(biopsies, name).sum().item() for name in ("cancer_length_mm", "predicted_length_mm"))
        lengths_mm = [None if math.isnan(total) else total for total in sums]
        predicted = max(core.predicted_isup or 0 for core in biopsies)
        ungraded = None if isup else next((core.ungraded for core in biopsies if core.ungraded), None)
        patients.append(
            Prediction(
                patient,
                patient,
                isup,
                probability,
                predicted,
                lengths_mm[0],
                lengths_mm[1],
                ungraded=ungraded,
            )
        )
    return patients


def with_grade(cores: Sequence[Prediction]) -> list[Prediction]:
    """Return the rows that have a grade group or 0, both by the pathologist and at the paper's threshold.

    A table of one's own may give none for a suspicious row.
    """
    return [core for core in cores if core.predicted_isup is not None and not core.ungraded]


def with_length(cores: Sequence[Prediction]) -> list[Prediction]:
    """Return the rows that have both lengths of cancer, or none if no cancer was measured.

    Benign cores have a length of 0 in any table, so alone they show nothing.
    """
    if not any(core.cancer_length_mm and core.predicted_length_mm is not None for core in cores):
        return []
    return [core for core in cores if None not in (core.cancer_length_mm, core.predicted_length_mm)]


def operating_point(cores: Sequence[Prediction], threshold: float | None) -> OperatingPoint:
    """Measure the detection of cancer at a threshold, or for None at the model's own."""
    patients, truth = column(cores, "patient"), column(cores, "isup")
    called = (
        column(cores, "predicted_isup") != 0  # a suspicious row without a grade is flagged
        if threshold is None
        else column(cores, "cancer_probability") >= threshold
    )
    cancer = column(cores, "has_cancer")
    return OperatingPoint(
        threshold=threshold,
        sensitivity=estimate(np.mean, patients[cancer], called[cancer]),
        specificity=estimate(np.mean, patients[~cancer], ~called[~cancer]),
        missed_cores={int(grade): int(np.count_nonzero(~called & (truth == grade))) for grade in GRADES},
        missed_patients=len(set(patients[cancer]) - set(patients[called])),
    )


def grade_kappa(cores: Sequence[Prediction], power: Literal[1, 2]) -> Estimate | None:
    """Return the weighted kappa between the pathologist's and the model's grade groups."""
    return estimate(
        partial(kappa, power=power),
        *(column(with_grade(cores), name) for name in ("patient", "isup", "predicted_isup")),
    )


def _thresholds(cores: Sequence[Prediction]) -> list[float]:
    """Return the highest thresholds that reach each of the usual sensitivities on these very cores."""
    cancers = np.sort(column(_positive(cores), "cancer_probability"))
    allowed_misses = (int(round(len(cancers) * (1 - wanted), 9)) for wanted in _SENSITIVITIES)
    return sorted({float(cancers[misses]) for misses in allowed_misses}) if len(cancers) else []


def _positive(rows: Sequence[Prediction]) -> list[Prediction]:
    """Return the rows in which the pathologist found cancer."""
    return [row for row in rows if row.has_cancer]


def _auc(rows: Sequence[Prediction]) -> Estimate | None:
    """Return the area under the ROC curve for detecting cancer."""
    return estimate(auc, *(column(rows, name) for name in ("patient", "has_cancer", "cancer_probability")))


def _length_correlation(rows: Sequence[Prediction]) -> Estimate | None:
    """Return the correlation of the pathologist's and the model's lengths of cancer."""
    return estimate(
        correlation, *(column(rows, name) for name in ("patient", "cancer_length_mm", "predicted_length_mm"))
    )
