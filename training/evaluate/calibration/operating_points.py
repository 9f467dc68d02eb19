"""This module shows what each threshold would find and flag, and tests whether a change is better."""

from collections.abc import Sequence

import numpy as np
from pydantic import BaseModel, Field
from scipy import stats

from models.base.arrays import Floats, Mask
from training.data.predictions import Prediction, column
from training.data.statistics import kappa, resamples
from training.fit.limits import MOST_BENIGN_PASSING

_LOWEST_SHOWN = 5
_SENSITIVITIES_SHOWN = 0.99, 0.98, 0.95, 0.9
_SENSITIVITY_WEIGHT = 3  # one point of it is worth so many of specificity
_SURENESS = 0.9  # the share of bootstrap samples in which a change must win


class OperatingPoint(BaseModel):
    """An operating point of the calibration: what one cancer threshold finds and clears."""

    threshold: float
    cancers_found: int
    cancers: int
    benign_cleared: int
    benign: int
    # A bundle may be shared, so the names stay out of its manifest.
    set_by: list[str] = Field(exclude=True)  # the cancers that lie exactly there


def operating_points(rows: Sequence[Prediction], also: Sequence[float]) -> list[OperatingPoint]:
    """Return operating points at the lowest cancers, at some usual sensitivities, and at `also`.

    They are measured on these very rows, so they are no test.
    """
    cancers = [row for row in rows if row.has_cancer]
    rising = np.sort(column(cancers, "cancer_probability"))
    benign = column([row for row in rows if not row.has_cancer], "cancer_probability")
    usual = [rising[int(round(len(rising) * (1 - wanted), 9))] for wanted in _SENSITIVITIES_SHOWN]
    return [
        OperatingPoint(
            threshold=threshold,
            cancers_found=int((rising >= threshold).sum()),
            cancers=len(rising),
            benign_cleared=int((benign < threshold).sum()),
            benign=len(benign),
            set_by=[row.slide for row in cancers if row.cancer_probability == threshold],
        )
        for threshold in sorted({*np.unique(rising)[:_LOWEST_SHOWN], *usual, *also})
    ]


def finds_cancer_better(rows: Sequence[Prediction], before: Mask, after: Mask, sensitivity: float) -> bool:
    """Tell whether the rows that are flagged `after` a change are reliably better than those `before`.

    They must keep the sensitivity asked for (or the earlier one, if lower), and half of the specificity.
    """
    cancer = column(rows, "has_cancer")
    if after[cancer].mean() < min(before[cancer].mean(), sensitivity):
        return False
    if (~after[~cancer]).mean() < (~before[~cancer]).mean() / 2:  # most of the model's use would be gone
        return False
    change = after.astype(float) - before
    gains = [
        _SENSITIVITY_WEIGHT * np.average(change[cancer], weights=times[cancer])
        - np.average(change[~cancer], weights=times[~cancer])
        for times in resamples(column(rows, "patient"))
        if times[cancer].any() and times[~cancer].any()
    ]
    return _wins(gains)


def calls_cancer_better(rows: Sequence[Prediction], before: Mask, after: Mask) -> bool:
    """Tell whether the rows that are called cancer `after` a change are reliably better than those `before`.

    They are if clearly over 2% of the benign rows were called so and now fewer are, or if more cancers are.
    """
    cancer, change = column(rows, "has_cancer"), after.astype(float) - before
    passed = stats.binomtest(int(before[~cancer].sum()), int((~cancer).sum()), MOST_BENIGN_PASSING, "greater")
    gain = -change * ~cancer if passed.pvalue < 1 - _SURENESS else change * cancer
    return _wins([gain @ times for times in resamples(column(rows, "patient"))])


def grades_better(cancers: Sequence[Prediction], before: Floats, after: Floats) -> bool:
    """Tell whether the grades `after` a change reliably have a higher linear kappa than those `before`."""
    if not cancers:
        return False
    truth = column(cancers, "isup")
    gains = [
        kappa(truth.repeat(times), after.repeat(times), 1)
        - kappa(truth.repeat(times), before.repeat(times), 1)
        for times in resamples(column(cancers, "patient"))
    ]
    return _wins(gains)


def _wins(gains: Sequence[float]) -> bool:
    """Tell whether a change gains in at least 90% of the bootstrap samples."""
    return bool(np.mean(np.array(gains) > 1e-9) >= _SURENESS)
