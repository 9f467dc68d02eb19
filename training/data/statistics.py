"""These are measures of agreement, with 95% intervals from a bootstrap of patients."""

import math
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray
from pydantic import BaseModel
from scipy import stats

from models.base.arrays import Floats, Ints

_BOOTSTRAP_SAMPLES = 1000


class Estimate(BaseModel):
    """A measured value with its 95% confidence interval."""

    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: ArrayLike) -> "Estimate":
        """Return the value with the percentile interval of its bootstrap samples."""
        low, high = np.nanpercentile(np.asarray(resampled), [2.5, 97.5])
        return cls(value=value, low=low, high=high)

    def __format__(self, spec: str) -> str:
        return "{:{spec}} ({:{spec}} to {:{spec}})".format(
            self.value, self.low, self.high, spec=spec or ".2f"
        )

    def __str__(self) -> str:
        return format(self)


def auc(truth: Floats, scores: Floats) -> float:
    """Return the area under the ROC curve, or NaN unless both classes occur.

    This and `kappa` run 1,000 times for an interval, and scikit-learn's take 25 times as long.
    """
    positives = int(np.count_nonzero(truth))
    if not (pairs := positives * (len(truth) - positives)):
        return math.nan
    return float((stats.rankdata(scores)[truth != 0].sum() - positives * (positives + 1) / 2) / pairs)


def kappa(truth: Floats, given: Floats, power: Literal[1, 2], counts: Floats | None = None) -> float:
    """Return Cohen's kappa with linear (power 1) or quadratic (power 2) weights.

    The weights are the distances between the grades themselves, whichever of them occur. `counts` says how
    often each pair of grades occurs; by default each occurs once.
    """
    (first, first_at), (second, second_at) = (np.unique(x, return_inverse=True) for x in (truth, given))
    first_counts, second_counts = np.bincount(first_at, counts), np.bincount(second_at, counts)
    distances = np.abs(first[:, None] - second) ** power
    by_chance = first_counts @ distances @ second_counts / first_counts.sum() ** 2
    observed = np.average(np.abs(truth - given) ** power, weights=counts)
    return float(1 - observed / by_chance) if by_chance else math.nan


def correlation(truth: Floats, given: Floats) -> float:
    """Return Pearson's correlation, or NaN if either side is constant."""
    return float(np.corrcoef(truth, given)[0, 1]) if np.ptp(truth) and np.ptp(given) else math.nan


def mean_error(truth: Floats, given: Floats) -> float:
    """Return the mean absolute error."""
    return float(np.abs(truth - given).mean())


def resamples(patients: Sequence[object] | NDArray[Any]) -> Iterator[Ints]:
    """Yield, for each bootstrap sample of the patients, how often each row is in it."""
    names, patient_of = np.unique(np.asarray(patients, str), return_inverse=True)
    rng = np.random.default_rng(0)
    for _ in range(_BOOTSTRAP_SAMPLES):
        yield np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))[patient_of]


def estimate(
    statistic: Callable[..., Any], patients: Sequence[object] | NDArray[Any], *columns: ArrayLike
) -> Estimate | None:
    """Return a statistic of these columns, with its interval from a bootstrap of patients.

    It is None where the statistic is not defined, such as an AUC without benign cases.
    """
    arrays = [np.asarray(column, float) for column in columns]
    if not len(patients) or math.isnan(value := statistic(*arrays)):
        return None
    return Estimate.of(
        value, [statistic(*(array.repeat(times) for array in arrays)) for times in resamples(patients)]
    )


def estimate_kappa(counts: Sequence[tuple[str, int, int, int]], power: Literal[1, 2]) -> Estimate | None:
    """Return what `estimate` gives for kappa, from rows of a patient, two grades, and how often they occur.

    The bootstrap adds up each patient's table of grades, so its work does not grow with their slides.
    """
    if not counts:
        return None
    patients, patient_at = np.unique([row[0] for row in counts], return_inverse=True)
    cells, cell_at = np.unique([row[1:3] for row in counts], axis=0, return_inverse=True)
    tables = np.zeros((len(cells), len(patients)))
    np.add.at(tables, (cell_at, patient_at), [row[3] for row in counts])
    truth, given = cells.T.astype(float)
    if math.isnan(value := kappa(truth, given, power, tables.sum(axis=1))):
        return None
    return Estimate.of(value, [kappa(truth, given, power, tables @ times) for times in resamples(patients)])
