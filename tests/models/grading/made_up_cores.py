"""Cores that are graded by the real rules, from made-up patch scores and made-up trees."""

from types import SimpleNamespace

import numpy as np

from models.grading.decision import ConformalLimits, DecisionRule, Limits
from models.grading.features import ScoredCore
from models.grading.grade import grade_core
from models.networks.scores import Scores

RULE = DecisionRule(
    cancer_threshold=0.2,
    conformal=ConformalLimits(highest_for_benign=0.1, lowest_for_cancer=0.5, lowest_for_grade=(0.5,) * 5),
    fitted_limits=Limits(lower=0.2, upper=0.5),
)


def graded_patches(core, isup=1, probability=0.99):
    """Grade a core's patches with trees that are sure of one grade group."""
    prediction = SimpleNamespace(
        cancer_probability=probability, grade_probabilities=np.eye(5)[isup - 1], involved_share=0.5
    )
    return grade_core(core, SimpleNamespace(predict=lambda features: prediction), RULE)


def graded(isup, areas_mm2, probability=0.99, heat=1, length_mm=10):
    """Three patches, one of each pattern."""
    scores = Scores(np.full((3, 1), float(heat)), np.eye(3)[:, None, :])
    core = ScoredCore(scores, np.array(areas_mm2) + 1e-9, np.arange(3.0), length_mm)
    return graded_patches(core, isup, probability)
