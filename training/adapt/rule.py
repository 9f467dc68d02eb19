"""The adapted model's decision rule, from cores judged out of fold."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from models.base.errors import DataError
from models.grading.decision import DecisionRule, decide_isup, rescaled
from training.data.predictions import Declined, Prediction
from training.evaluate.calibration.choice import calibrate
from training.fit.trees.boosting import SENSITIVITY


def refitted_rule(cores: Sequence[Prediction | Declined], old: DecisionRule) -> DecisionRule | None:
    """As `calibrate` would fit it. None where the cores are too few for that."""
    try:
        return calibrate([core for core in cores if isinstance(core, Prediction)], old, SENSITIVITY)[0]
    except DataError:
        return None


def under_rule(core: Prediction | Declined, old: DecisionRule, new: DecisionRule) -> Prediction | Declined:
    """What was said under the old rule, as the new one would decide it."""
    if isinstance(core, Declined) or new == old:
        return core
    grades = rescaled(np.array(core.grade_probabilities), np.divide(new.grade_scalars, old.grade_scalars))
    isup = decide_isup(core.cancer_probability, grades, new.cancer_threshold)
    return replace(core, predicted_isup=isup, grade_probabilities=tuple(grades.tolist()))
