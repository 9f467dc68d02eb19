"""Finds the sections whose findings might hang on the rounding of int8."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from models.base.arrays import Mask
from models.base.threads import side_by_side
from models.grading.core_grade import grade_core
from models.grading.decision import DecisionRule, decide_isup
from models.grading.features import ScoredCore, split_into_cores
from models.grading.findings import CoreFindings
from models.grading.trees import Trees
from models.networks.patches import Patches
from models.networks.scores import PATTERNS, Scores
from models.slide.cores import CoreLayout

MARGIN = 0.03  # the most that int8 may move a probability
_MOST_TRIAL_CHANGE = 0.02  # the true change can be a third more than the trials find
LEAST_PATCHES = 50  # among fewer, one patch's error can decide, and four trials may not hit on it
_PATCH_NOISE = 1.5  # in logit errors. A patch on a slide's edge has less tissue than one that was measured
_LEAST_PROBABILITY = 1e-9


def find_close_calls(
    patches: Patches,
    scores: Scores,
    layout: CoreLayout,
    um_per_px: float,
    trees: Trees,
    rule: DecisionRule,
    logit_error: float,
    threads: int = 1,
) -> Mask:
    """The tissue of those sections."""
    sections = split_into_cores(patches, scores, layout, um_per_px)
    verdicts = side_by_side(
        lambda section: is_close_call(section, trees, rule, logit_error), sections, threads
    )
    return np.asarray(np.array([False, *verdicts])[layout.section_of])


def is_close_call(section: ScoredCore, trees: Trees, rule: DecisionRule, logit_error: float) -> bool:
    """It is tiny, lies near the threshold or a grade's edge, or the trees make much of a small change."""
    if len(section.area_mm2) < LEAST_PATCHES:
        return True
    found = grade_core(section, trees, rule)
    if is_near_an_edge(found, rule):
        return True
    trials = (replace(section, scores=scores) for scores in _disturbed(section.scores, logit_error))
    return any(_differ(found, grade_core(trial, trees, rule)) for trial in trials)


def is_near_an_edge(found: CoreFindings, rule: DecisionRule) -> bool:
    if abs(found.cancer_probability - rule.cancer_threshold) <= MARGIN:
        return True
    # The decision rule weighs what lies above a grade against the rest, so these two moves are the worst.
    up = np.zeros(len(found.grade_probabilities))
    up[0], up[-1] = -MARGIN, MARGIN
    return any(
        decide_isup(found.cancer_probability, found.grade_probabilities + move, rule.cancer_threshold)
        != found.isup
        for move in (up, -up)
    )


def _differ(found: CoreFindings, other: CoreFindings) -> bool:
    changes = np.subtract(
        (found.cancer_probability, *found.grade_probabilities),
        (other.cancer_probability, *other.grade_probabilities),
    )
    is_other_grade = (found.isup, found.gleason_score) != (other.isup, other.gleason_score)
    return is_other_grade or bool(np.abs(changes).max() > _MOST_TRIAL_CHANGE)


def _disturbed(scores: Scores, logit_error: float) -> Iterator[Scores]:
    """As int8 might have given them: all patches err one way, and each also in a way of its own."""
    random, count = np.random.default_rng(0), len(scores.cancer)
    cancer, patterns = scores.cancer, scores.patterns + _LEAST_PROBABILITY
    for higher in (1, -1):
        cancer_errors = 1 + _PATCH_NOISE * random.standard_normal((count, 1), np.float32)
        tilt = higher * np.arange(len(PATTERNS), dtype=np.float32)  # one error from each pattern to the next
        pattern_errors = tilt + random.standard_normal((count, 1, len(PATTERNS)), np.float32)
        for size in (logit_error, -logit_error):
            # To add to a logit is to multiply the odds.
            raised, tilted = cancer * np.exp(size * cancer_errors), patterns * np.exp(size * pattern_errors)
            yield Scores(raised / (raised + (1 - cancer)), tilted / np.einsum("pmc->pm", tilted)[..., None])
