"""The cores that the trees learn from: the cohort's real ones, and composite ones from each fold."""

from collections.abc import Sequence

import numpy as np

from models.cores import find_cores
from models.features import ScoredCore, core_features, split_into_cores
from models.gleason import isup_of
from models.recipe import Recipe
from training.boosting import Example
from training.composites import composite_cores
from training.held_out import HeldOut


def scored_cores(held_out: HeldOut, recipe: Recipe) -> list[ScoredCore]:
    layout = find_cores(held_out.windows.judged, recipe.mask_um_per_px)
    return split_into_cores(held_out.windows, held_out.scores, layout, recipe.mask_um_per_px)


def real_examples(tissue: Sequence[HeldOut], recipe: Recipe) -> list[Example]:
    """A slide's grade is taken to be that of its most suspicious core."""
    examples = []
    for one in tissue:
        if score := one.sample.score:
            features = max(
                map(core_features, scored_cores(one, recipe)), key=lambda own: own["sum_mm2"].mean()
            )
            isup = isup_of(score) if any(score) else 0
            examples.append(Example(features, one.fold, True, isup > 0, isup, None))
    return examples


def composite_examples(tissue: Sequence[HeldOut], recipe: Recipe, seed: int) -> list[tuple[Example, float]]:
    """Each with its length in mm. A composite core takes all its windows from one fold."""
    examples = []
    for fold in range(recipe.folds):
        donors = [one for one in tissue if one.fold == fold]
        rng = np.random.default_rng([seed, fold])
        for one in composite_cores(donors, recipe.composite_cores // recipe.folds, recipe, rng):
            example = Example(
                core_features(one.core), fold, False, one.has_cancer, one.isup, one.involved_share
            )
            examples.append((example, one.core.length_mm))
    return examples
