"""These figures say what a model means for a lab's work.

Their intervals also hold where nothing was missed.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence

import numpy as np
from pydantic import BaseModel
from scipy import stats

from models.grading.decision import Status
from training.data.predictions import Declined, Prediction, Predictions, column
from training.data.statistics import Estimate, estimate, kappa

CONFIDENCE = 0.95
_ASSESSED = Status.BENIGN, Status.SUSPICIOUS, Status.CANCER
_Row = Prediction | Declined


class Share(Estimate):
    """A proportion with its 95% interval, and the counts behind it."""

    count: int
    total: int


class CohortSize(BaseModel):
    """The sensitivity that a cohort can assure, and the sizes that 95% and 99% would take."""

    cancer_patients: int
    patients_with_a_miss: int
    assured_sensitivity: float  # the least, with 95% confidence, of patients all of whose cancers are found
    patients_for_95: int  # with cancer, and no more misses than these
    patients_for_99: int


class LengthAgreement(BaseModel):
    """The Bland-Altman bias and limits of the model's length of cancer less the pathologist's."""

    cancers: int
    bias_mm: Estimate
    lower_limit_mm: float
    upper_limit_mm: float


class Subgroup(BaseModel):
    """The main figures for the rows of one source or one scanner."""

    judged: int
    not_assessed: int
    sensitivity: Share | None
    specificity: Share | None
    kappa_linear: Estimate | None


class Accuracy(BaseModel):
    """The four figures that a lab follows from month to month."""

    cancers_missed: Share | None
    benign_flagged: Share | None
    same_grade: Share | None  # of those that both call cancer
    within_one_grade: Share | None


class Practice(Accuracy):
    """The figures that bear on a lab's work. A share is None where there is nothing to take it of.

    What the model calls suspicious counts as flagged, like what it calls cancer.
    """

    status_by_truth: dict[Status, dict[Status, int]]  # the pathologist's finding, then the model's
    cancers_called_cancer: Share | None
    benign_called_cancer: Share | None
    set_aside: Share | None  # called benign, of all: also what is set apart or was not assessed
    cohort: CohortSize
    positive_predictive_value: Share | None
    negative_predictive_value: Share | None
    length_agreement: LengthAgreement | None
    not_assessed: Share | None
    sensitivity_if_not_assessed_are_missed: Share | None
    specificity_if_not_assessed_are_flagged: Share | None
    asap: dict[Status, int]  # by the model's call
    by_source: dict[str, Subgroup]
    by_scanner: dict[str, Subgroup]
    learned_from: int  # the model was trained or calibrated on so many


def practice(predictions: Predictions) -> Practice:
    """Compute what the model misses, flags and could set aside, overall and by source and scanner."""
    judged = predictions.judged
    rows: list[_Row] = [*judged, *predictions.declined]
    everything: list[_Row] = [*rows, *predictions.set_apart]
    cancers, benign = _having(judged, cancer=True), _having(judged, cancer=False)
    found, called = _called(cancers, flagged=True), [row for row in cancers if row.status == Status.CANCER]
    asap = _statuses(predictions.asap)
    return Practice(
        **dict(accuracy(judged)),
        status_by_truth={Status.BENIGN: _statuses(benign), Status.CANCER: _statuses(cancers)},
        cancers_called_cancer=_share(called, cancers),
        benign_called_cancer=_share([row for row in benign if row.status == Status.CANCER], benign),
        set_aside=_share(_called(everything, flagged=False), everything),
        cohort=_cohort_size(cancers),
        positive_predictive_value=_share(found, _called(judged, flagged=True)),
        negative_predictive_value=_share(_called(benign, flagged=False), _called(judged, flagged=False)),
        length_agreement=_length_agreement(measured_cancers(judged)),
        not_assessed=_share([row for row in everything if isinstance(row, Declined)], everything),
        sensitivity_if_not_assessed_are_missed=_share(found, [row for row in rows if row.has_cancer]),
        specificity_if_not_assessed_are_flagged=_share(
            _called(benign, flagged=False), [row for row in rows if not row.has_cancer]
        ),
        asap=asap | {Status.NOT_ASSESSED: len(predictions.asap) - sum(asap.values())},
        by_source=_subgroups(rows, lambda row: row.source),
        by_scanner=_subgroups(rows, lambda row: row.scanner),
        learned_from=sum(row.is_learned for row in everything),
    )


def accuracy(judged: Sequence[Prediction]) -> Accuracy:
    """Compute the cancers missed, the benign flagged and the agreement of grade among assessed rows."""
    cancers, benign = _having(judged, cancer=True), _having(judged, cancer=False)
    graded = [row for row in cancers if row.status == Status.CANCER and row.isup]
    return Accuracy(
        cancers_missed=_share(_called(cancers, flagged=False), cancers),
        benign_flagged=_share(_called(benign, flagged=True), benign),
        same_grade=_share([row for row in graded if row.isup == row.predicted_isup], graded),
        within_one_grade=_share(
            [row for row in graded if abs(row.isup - (row.predicted_isup or 0)) <= 1], graded
        ),
    )


def measured_cancers(rows: Sequence[Prediction]) -> list[Prediction]:
    """Return the true cancers whose length both the pathologist and the model give."""
    return [
        row for row in rows if row.has_cancer and None not in (row.cancer_length_mm, row.predicted_length_mm)
    ]


def _having(rows: Sequence[Prediction], cancer: bool) -> list[Prediction]:
    """Return the rows in which the pathologist found cancer, or those in which he found none."""
    return [row for row in rows if row.has_cancer == cancer]


def _statuses(rows: Sequence[_Row]) -> dict[Status, int]:
    """Count the rows that the model calls benign, suspicious and cancer."""
    counts = Counter(row.status for row in rows if isinstance(row, Prediction))
    return {status: counts[status] for status in _ASSESSED}


def _called(rows: Sequence[_Row], flagged: bool) -> list[Prediction]:
    """Return the rows that the model flagged as suspicious or cancer, or those that it called benign."""
    return [row for row in rows if isinstance(row, Prediction) and row.is_flagged == flagged]


def _share(some: Sequence[_Row], rows: Sequence[_Row]) -> Share | None:
    """Return the proportion of `rows` that `some` are, or None if there are no rows."""
    among = set(map(id, some))
    return share_of([row.patient for row in rows], [id(row) in among for row in rows])


def share_of(patients: Sequence[str], is_so: Sequence[bool]) -> Share | None:
    """Return the proportion of some patients' rows for which something is so, or None if there are none.

    Its interval spans both the bootstrap of patients and the exact one of Clopper and Pearson.
    """
    if not (found := estimate(np.mean, patients, is_so)):
        return None
    exact = stats.binomtest(sum(is_so), len(is_so)).proportion_ci(CONFIDENCE)
    low, high = min(found.low, exact.low), max(found.high, exact.high)
    return Share(value=found.value, low=low, high=high, count=sum(is_so), total=len(is_so))


def _cohort_size(cancers: Sequence[Prediction]) -> CohortSize:
    """Work out what sensitivity these cancers assure. Patients are counted, as a man's slides are alike."""
    patients = len({row.patient for row in cancers})
    misses = len({row.patient for row in _called(cancers, flagged=False)})
    assured = stats.beta.ppf(1 - CONFIDENCE, patients - misses, misses + 1) if patients > misses else 0

    def needed(sensitivity: float) -> int:
        """Return how many patients would assure this sensitivity, with no further miss."""
        return misses + 1 + int(stats.nbinom.ppf(CONFIDENCE, misses + 1, 1 - sensitivity))

    return CohortSize(
        cancer_patients=patients,
        patients_with_a_miss=misses,
        assured_sensitivity=assured,
        patients_for_95=needed(0.95),
        patients_for_99=needed(0.99),
    )


def _length_agreement(cancers: Sequence[Prediction]) -> LengthAgreement | None:
    """Return the Bland-Altman agreement of the lengths, or None for fewer than two cancers."""
    if len(cancers) < 2:
        return None
    differences = column(cancers, "predicted_length_mm") - column(cancers, "cancer_length_mm")
    bias, reach = estimate(np.mean, column(cancers, "patient"), differences), 1.96 * differences.std(ddof=1)
    assert bias
    return LengthAgreement(
        cancers=len(cancers),
        bias_mm=bias,
        lower_limit_mm=bias.value - reach,
        upper_limit_mm=bias.value + reach,
    )


def _subgroups(rows: Sequence[_Row], name_of: Callable[[_Row], str]) -> dict[str, Subgroup]:
    """Return the figures of each group that `name_of` names, or nothing if no row has a name."""
    groups = defaultdict(list)
    for row in rows:
        groups[name_of(row)].append(row)
    if not any(groups):
        return {}
    return {name or "not known": _subgroup(groups[name]) for name in sorted(groups)}


def _subgroup(rows: Sequence[_Row]) -> Subgroup:
    """Return the counts, sensitivity, specificity and kappa of these rows."""
    judged = [row for row in rows if isinstance(row, Prediction)]
    cancers, benign = _having(judged, cancer=True), _having(judged, cancer=False)
    graded = [row for row in judged if row.predicted_isup is not None and not row.ungraded]
    grades = (column(graded, name) for name in ("patient", "isup", "predicted_isup"))
    return Subgroup(
        judged=len(judged),
        not_assessed=len(rows) - len(judged),
        sensitivity=_share(_called(cancers, flagged=True), cancers),
        specificity=_share(_called(benign, flagged=False), benign),
        kappa_linear=estimate(lambda truth, given: kappa(truth, given, 1), *grades),
    )
