"""Measures of agreement, with 95% intervals from a bootstrap of patients."""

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
    value: float
    low: float
    high: float

    @classmethod
    def of(cls, value: float, resampled: ArrayLike) -> "Estimate":
        low, high = np.nanpercentile(np.asarray(resampled), [2.5, 97.5])
        return cls(value=value, low=low, high=high)

    def __format__(self, spec: str) -> str:
        return "{:{spec}} ({:{spec}} to {:{spec}})".format(
            self.value, self.low, self.high, spec=spec or ".2f"
        )

    def __str__(self) -> str:
        return format(self)


def auc(truth: Floats, scores: Floats) -> float:
    """Ours, like `kappa`: each runs 1,000 times for an interval, and scikit-learn's take 25 times as long."""
    positives = int(np.count_nonzero(truth))
    if not (pairs := positives * (len(truth) - positives)):
        return math.nan
    return float((stats.rankdata(scores)[truth != 0].sum() - positives * (positives + 1) / 2) / pairs)


def kappa(truth: Floats, given: Floats, power: Literal[1, 2]) -> float:
    """Cohen's, weighted by the distance between the grades themselves, whichever of them occur."""
    (first, first_counts), (second, second_counts) = (
        np.unique(x, return_counts=True) for x in (truth, given)
    )
    by_chance = first_counts @ np.abs(first[:, None] - second) ** power @ second_counts / len(truth) ** 2
    return float(1 - np.mean(np.abs(truth - given) ** power) / by_chance) if by_chance else math.nan


def correlation(truth: Floats, given: Floats) -> float:
    return float(np.corrcoef(truth, given)[0, 1]) if np.ptp(truth) and np.ptp(given) else math.nan


def mean_error(truth: Floats, given: Floats) -> float:
    return float(np.abs(truth - given).mean())


def resamples(patients: Sequence[object] | NDArray[Any]) -> Iterator[Ints]:
    """For each bootstrap sample of the patients, how often each row is in it."""
    names, patient_of = np.unique(np.asarray(patients, str), return_inverse=True)
    rng = np.random.default_rng(0)
    for _ in range(_BOOTSTRAP_SAMPLES):
        yield np.bincount(rng.integers(len(names), size=len(names)), minlength=len(names))[patient_of]


def estimate(
    statistic: Callable[..., Any], patients: Sequence[object] | NDArray[Any], *columns: ArrayLike
) -> Estimate | None:
    """None where the statistic is not defined, such as an AUC without benign cases."""
    arrays = [np.asarray(column, float) for column in columns]
    if not len(patients) or math.isnan(value := statistic(*arrays)):
        return None
    return Estimate.of(
        value, [statistic(*(array.repeat(times) for array in arrays)) for times in resamples(patients)]
    )
