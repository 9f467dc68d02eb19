"""Fits class-conditional conformal limits to cores that the model did not learn from."""

import math
from collections.abc import Sequence

import numpy as np

from models.grading.decision import GRADES, ConformalLimits
from training.data.predictions import Prediction

STATUS_CONFIDENCE = 0.95
GRADE_CONFIDENCE = 0.8


def fit_conformal(rows: Sequence[Prediction], stand_ins: Sequence[Prediction] = ()) -> ConformalLimits:
    """Fit the limits beyond which benign, cancer and each grade group are ruled out.

    A class with too few rows takes the stand-ins too. With too few even so, it is never ruled out.
    """

    def of(grades: Sequence[int], confidence: float) -> list[Prediction]:
        real = [row for row in rows if row.isup in grades]
        return (
            real if rank(len(real), confidence) else real + [row for row in stand_ins if row.isup in grades]
        )

    benign, cancers = of([0], STATUS_CONFIDENCE), of(GRADES.tolist(), STATUS_CONFIDENCE)
    grades = (
        [
            row.grade_probabilities[grade - 1]
            for row in of([grade], GRADE_CONFIDENCE)
            if row.grade_probabilities
        ]
        for grade in GRADES.tolist()
    )
    return ConformalLimits(
        highest_for_benign=-_lowest([-row.cancer_probability for row in benign], STATUS_CONFIDENCE, -1),
        lowest_for_cancer=_lowest([row.cancer_probability for row in cancers], STATUS_CONFIDENCE, 0),
        lowest_for_grade=tuple(_lowest(probabilities, GRADE_CONFIDENCE, 0) for probabilities in grades),
    )


def rank(count: int, confidence: float) -> int:
    """Return n such that a new value reaches the nth lowest of `count` with that confidence.

    It is 0 if they are too few.
    """
    return math.floor(round((count + 1) * (1 - confidence), 9))


def _lowest(values: Sequence[float], confidence: float, otherwise: float) -> float:
    """Return the value that a new one reaches with that confidence, or `otherwise` if there are too few."""
    return float(np.sort(values)[place - 1]) if (place := rank(len(values), confidence)) else otherwise
