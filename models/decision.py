"""Step 6: the Bayesian decision rule."""

import numpy as np

from models.arrays import Floats

_UNDER_GRADING_COST = 2
_GRADES = np.arange(1, 6)
_TOO_HIGH_BY = _GRADES[:, None] - _GRADES  # the grade given x the true grade
_LOSS = np.where(_TOO_HIGH_BY < 0, -_UNDER_GRADING_COST * _TOO_HIGH_BY, _TOO_HIGH_BY)


def decide_isup(cancer_probability: float, grade_probabilities: Floats, cancer_threshold: float) -> int:
    """0 below the threshold; else the grade of least expected loss, and the higher one in a tie."""
    if cancer_probability < cancer_threshold:
        return 0
    expected_loss = (_LOSS @ grade_probabilities).round(9)
    return int(_GRADES[::-1][expected_loss[::-1].argmin()])
