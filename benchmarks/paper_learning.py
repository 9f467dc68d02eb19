"""`python -m benchmarks.paper_learning DATA` shows whether a member of each paper's ensemble learns.

Both start from the recipe's weights, and are trained by the code of `train`, on crops small enough for a
processor. Half of the patients with cores are held out, and one source of fields.
"""

import time
from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from benchmarks.measuring import say
from models.base.arrays import Floats
from models.base.files import new_file
from models.networks.recipe import ENSEMBLE_CLASSES, PAPER, Recipe
from models.networks.runtime import Precision, start_runtime
from models.networks.scores import PATTERNS
from models.networks.separate_networks import SeparateNetworks
from models.slide.levels import grading_level
from models.slide.reading import read_overview
from models.slide.tissue import segment
from plugin.cli.terminal import progress_bars
from plugin.cluster.device import training_device
from plugin.config.process import set_up_process
from training.data.cohort import read_cohort
from training.data.folds import assign_folds
from training.data.labels import Label
from training.data.sample import Sample
from training.data.statistics import auc, estimate, kappa


def main(
    data: Annotated[Path, typer.Argument(exists=True, help="The starter model's data.")],
    held_out_source: str = "tolkach",
    steps: int = 200,
    crop_px: int = 160,
    work: Annotated[Path, typer.Option(help="A run resumes from it.")] = Path("build/paper_learning"),
) -> None:
    """Train one member of each ensemble, and compare it on held-out tissue before and after."""
    set_up_process()
    say("Training on", training_device())
    sizes = {"window_px": crop_px, "stride_px": crop_px, "crop_px": crop_px}
    recipe = PAPER.model_copy(update={"members": 1, "steps": steps, **sizes})
    samples = read_cohort([data])
    cores = [sample for sample in samples if sample.is_core]
    patients = {core.patient for core, fold in zip(cores, assign_folds(cores, 2, 0), strict=True) if fold}
    held_out = [
        sample for sample in samples if sample.patient in patients or sample.source == held_out_source
    ]
    folders = _train([sample for sample in samples if sample not in held_out], recipe, work)
    before, after = (_scores(held_out, recipe, folder) for folder in folders)
    groups = {
        "Cores": [sample.is_core for sample in held_out],
        **{
            f"Cores, {source}": [sample.is_core and sample.source == source for sample in held_out]
            for source in sorted({core.source for core in cores})
        },
        f"Fields, {held_out_source}": [sample.source == held_out_source for sample in held_out],
    }
    for title, is_in in groups.items():
        kept = np.flatnonzero(is_in & ~np.isnan(before[:, 0]))
        _report(title, [held_out[number] for number in kept], before[kept], after[kept])


def _train(samples: Sequence[Sample], recipe: Recipe, work: Path) -> tuple[Path, Path]:
    """Train the two members, and return the folders that hold them as they start and as they end."""
    from training.fit.networks.optimisation import random_weights
    from training.fit.networks.sampler import Sampler
    from training.fit.networks.separate_training import first_weights, train_member
    from training.fit.run import Run

    start, end = work / "start", work / "end"
    with progress_bars() as progress, (run := Run(samples, recipe, 0, work, progress)).claimed():
        run.cut_patches()
        for ensemble, classes in ENSEMBLE_CLASSES.items():
            (name,), rng = recipe.member_files(ensemble), np.random.default_rng(classes)
            if (end / name).exists():
                continue
            untrained = first_weights(recipe, classes)
            kernel, bias = untrained.head.get_weights()
            untrained.head.set_weights([random_weights(len(kernel), rng)(kernel.shape), bias])
            with new_file(start / name) as draft:
                untrained.save(draft)
            sampler, began = Sampler(run.patch_sets(None), ensemble == "pattern"), time.process_time()
            with new_file(end / name) as draft:
                train_member(ensemble, sampler, recipe, rng, draft, partial(progress, name), start / name)
            say(f"Processor time for {name}", time.process_time() - began, "s")
    return start, end


def _scores(samples: Sequence[Sample], recipe: Recipe, folder: Path) -> Floats:
    """Return, for each sample, the mean over its patches of the probability of cancer and of each pattern."""
    # Each patch alone: in crops this small, every feature has learned to see the edges.
    networks = SeparateNetworks(folder, recipe, start_runtime(Precision.AUTO), recipe.stride_px)
    rows = np.full((len(samples), 1 + len(PATTERNS)), np.nan)
    for row, sample in zip(rows, samples, strict=True):
        with sample.open() as slide:
            masks = segment(read_overview(slide.levels, recipe.mask_um_per_px), recipe.mask_um_per_px)
            if masks.tissue.any():
                patches, scores = networks.score(grading_level(slide.levels), masks, lambda done: None)
                said = np.hstack([scores.cancer, scores.patterns[:, 0]])
                row[:] = np.average(said, axis=0, weights=patches.total(patches.judged))
    return rows


def _report(title: str, samples: Sequence[Sample], before: Floats, after: Floats) -> None:
    """Print the AUCs and kappa of a group of samples, untrained and trained."""
    labels = np.array([sample.label for sample in samples])
    patients = np.array([sample.patient or sample.name for sample in samples])
    has_pattern, every = np.isin(labels, PATTERNS), np.ones(len(labels), bool)
    cancer = [scores[:, 0] for scores in (before, after)]
    higher = [1 - scores[:, 1] for scores in (before, after)]
    pattern = [np.take(PATTERNS, scores[:, 1:].argmax(axis=1)) for scores in (before, after)]
    for name, statistic, kept, truth, said in (
        ("AUC for cancer", auc, every, labels != Label.BENIGN, cancer),
        ("AUC for a pattern above 3", auc, has_pattern, labels > Label.PATTERN_3, higher),
        ("quadratic kappa for pattern", partial(kappa, power=2), has_pattern, labels, pattern),
    ):
        start, end = (estimate(statistic, patients[kept], truth[kept], values[kept]) for values in said)
        if start and end:
            say(f"{title}: {name} (n = {kept.sum()})", f"untrained {start}, trained {end}")


if __name__ == "__main__":
    typer.run(main)
