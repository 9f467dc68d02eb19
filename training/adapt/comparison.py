"""Compares the old and the new model on the same held-out slides, with paired intervals and a verdict."""

import math
from collections.abc import Callable, Sequence
from enum import StrEnum
from functools import partial

import numpy as np
from pydantic import BaseModel

from models.base.arrays import Floats
from models.grading.decision import Status
from training.data.predictions import Declined, Prediction, column
from training.data.statistics import Estimate, auc, estimate, kappa

Pair = tuple[Prediction | Declined, Prediction | Declined]  # what the old and the new model said of a slide
LEAST_PATIENTS = 5  # with cancer, and as many with a benign slide; a bootstrap of fewer says nothing


class Verdict(StrEnum):
    """How the new model compares with the old one."""

    BETTER = "better"
    WORSE = "worse"
    MIXED = "mixed"
    UNCLEAR = "no clear difference"
    UNKNOWN = "unknown"


class Measure(BaseModel):
    """One figure of both models, with the interval of their difference."""

    name: str
    old: float
    new: float
    difference: Estimate  # both models are assessed on each bootstrap sample
    # A gain in sensitivity or specificity alone can be had by moving the threshold.
    shows_gain: bool

    @property
    def is_better(self) -> bool:
        """Whether the whole interval shows a gain that counts."""
        return self.shows_gain and self.difference.low > 0

    @property
    def is_worse(self) -> bool:
        """Whether the whole interval shows a loss."""
        return self.difference.high < 0


class Comparison(BaseModel):
    """All that is known of how two models differ on the held-out slides."""

    verdict: Verdict
    slides: int
    patients: int
    cancer_patients: int
    measures: list[Measure]
    newly_missed: list[str]  # cancers that the new model calls benign, and the old one did not
    newly_found: list[str]


def compare(pairs: Sequence[Pair]) -> Comparison:
    """Compare what two models said of the same slides.

    A slide that either model does not assess counts only in the share that is assessed.
    """
    both = [(old, new) for old, new in pairs if isinstance(old, Prediction) and isinstance(new, Prediction)]
    olds, news = [old for old, _ in both], [new for _, new in both]

    def measure(name: str, statistic: Callable[..., float], output: str, shows_gain: bool) -> Measure | None:
        columns = column(olds, "isup"), column(olds, output), column(news, output)
        return _measure(name, statistic, [row.patient for row in olds], columns, shows_gain)

    assessed = np.array([(0, *(isinstance(row, Prediction) for row in pair)) for pair in pairs], float)
    found = [
        measure("AUC for cancer", auc, "cancer_probability", True),
        measure("Quadratic kappa for ISUP grade", partial(kappa, power=2), "predicted_isup", True),
        measure("Sensitivity", partial(_agreement, of_cancers=True), "is_flagged", False),
        measure("Specificity", partial(_agreement, of_cancers=False), "is_flagged", False),
    ]
    if len(both) < len(pairs):
        patients = [old.patient for old, _ in pairs]
        found.append(_measure("Assessed", lambda _, said: said.mean(), patients, assessed.T.tolist(), False))
    measures = [measure for measure in found if measure]
    fewest = min(len({row.patient for row in olds if bool(row.isup) == kind}) for kind in (True, False))
    cancers = [(old, new) for old, new in pairs if old.isup]
    return Comparison(
        verdict=_verdict(measures) if fewest >= LEAST_PATIENTS else Verdict.UNKNOWN,
        slides=len(pairs),
        patients=len({old.patient for old, _ in pairs}),
        cancer_patients=len({old.patient for old, _ in pairs if old.isup}),
        measures=measures,
        newly_missed=[old.slide for old, new in cancers if _status(new) == Status.BENIGN != _status(old)],
        newly_found=[
            old.slide for old, new in cancers if _status(old) == Status.BENIGN and _status(new).is_flagged
        ],
    )


def _measure(
    name: str,
    statistic: Callable[..., float],
    patients: Sequence[str],
    columns: Sequence[Floats],
    shows_gain: bool,
) -> Measure | None:
    """Work out a statistic for both models from the columns truth, old and new, if it is defined."""
    truth, old, new = (np.asarray(values, float) for values in columns)

    def gain(truth: Floats, old: Floats, new: Floats) -> float:
        return statistic(truth, new) - statistic(truth, old)

    if not (difference := estimate(gain, patients, truth, old, new)):
        return None
    before, after = statistic(truth, old), statistic(truth, new)
    return Measure(name=name, old=before, new=after, difference=difference, shows_gain=shows_gain)


def _agreement(truth: Floats, given: Floats, of_cancers: bool) -> float:
    """Return the sensitivity, or for the benign slides the specificity."""
    calls = given[(truth > 0) == of_cancers] > 0
    return float(np.mean(calls == of_cancers)) if len(calls) else math.nan


def _status(row: Prediction | Declined) -> Status:
    """Return what a model called a slide, also if it declined it."""
    return row.status if isinstance(row, Prediction) else Status.NOT_ASSESSED


def _verdict(measures: Sequence[Measure]) -> Verdict:
    """Weigh the measures' intervals against each other."""
    is_better = any(measure.is_better for measure in measures)
    if any(measure.is_worse for measure in measures):
        has_risen = any(measure.difference.low > 0 for measure in measures)
        return Verdict.MIXED if has_risen else Verdict.WORSE
    return Verdict.BETTER if is_better else Verdict.UNCLEAR
