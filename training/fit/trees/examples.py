"""The cores that the trees learn from: the cohort's real ones, and composite ones from each fold."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from models.grading.features import ScoredCore, core_features, has_confident_area, split_into_cores
from models.networks.recipe import Recipe
from models.slide.cores import CoreLayout, find_cores
from training.fit.alterations import OTHER_LABS
from training.fit.held_out import HeldOut
from training.fit.run import Run
from training.fit.trees.boosting import Example
from training.fit.trees.composites import composite_cores


def examples_of(run: Run) -> list[Example]:
    """Return a run's real and composite cores, as they are and as each other lab would have made them.

    The other labs together get as many composite cores as the tissue as it is.
    """
    recipe, examples = run.recipe, []
    for number, lab in enumerate(("", *OTHER_LABS)):
        count = recipe.composite_cores // recipe.folds // (len(OTHER_LABS) if lab else 1)
        for fold in range(recipe.folds):
            rng = np.random.default_rng([run.seed, fold, number])
            made = real_examples(run.held_out(fold, lab), recipe)
            made += _composite_examples(run.held_out(fold, lab), fold, count, recipe, rng)
            examples += [replace(example, lab=lab) for example in made]
    return examples


def scored_sections(held_out: HeldOut, recipe: Recipe) -> tuple[list[ScoredCore], CoreLayout]:
    """Split a held-out slide's scores into its sections, and say which of those are one core."""
    layout = find_cores(held_out.patches.judged, recipe.mask_um_per_px, held_out.overview)
    return list(split_into_cores(held_out.patches, held_out.scores, layout, recipe.mask_um_per_px)), layout


def real_examples(tissue: Iterable[HeldOut], recipe: Recipe) -> list[Example]:
    """Make an example of each graded slide, from its most suspicious section.

    Its length of cancer counts only if the slide has one core.
    """
    examples = []
    for held_out in tissue:
        if grade := held_out.sample.grade:
            sections, layout = scored_sections(held_out, recipe)
            features, length_mm = max(
                ((core_features(section), section.length_mm) for section in sections),
                key=lambda pair: pair[0]["evidence_rank_4"].mean() + pair[0]["evidence_mm2_above_0.5"].mean(),
            )
            cancer_mm = held_out.sample.cancer_length_mm if layout.cores == 1 else None
            share = min(cancer_mm / length_mm, 1) if cancer_mm and length_mm else None
            examples.append(
                Example(features, held_out.fold, True, grade.isup > 0, grade.isup, share, length_mm)
            )
    return examples


def _composite_examples(
    tissue: Iterable[HeldOut], fold: int, count: int, recipe: Recipe, rng: np.random.Generator
) -> list[Example]:
    """Make so many composite cores from one fold's patches alone."""
    return [
        Example(
            core_features(composite.core),
            fold,
            False,
            composite.has_cancer,
            composite.isup,
            composite.involved_share,
            composite.core.length_mm,
            has_confident_area(composite.core),
        )
        for composite in composite_cores(tissue, count, recipe, rng)
    ]
