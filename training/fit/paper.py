"""Trains the `paper` recipe, in which each member of both ensembles is an Inception V3 of its own."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

import numpy as np

from models.networks.patches import Progress
from models.networks.recipe import ENSEMBLE_CLASSES, Recipe
from training.fit.networks.export import export_graph
from training.fit.networks.sampler import Sampler
from training.fit.networks.separate_training import first_weights, train_member
from training.fit.run import Run, Split
from training.fit.tasks import Task
from training.fit.trainer import TRAINING_STAGE, Disk, Trainer, copy_network, ensembles_to_train

_MEMBER_BYTES = 2 * 88e6  # its Keras file and its graph


class PaperTrainer(Trainer):
    """Trains each member by itself, from the first weights or from the old model's member of that name."""

    def accepts(self, recipe: Recipe) -> bool:
        """Take any recipe whose members share no backbone."""
        return not recipe.shared_trunk

    def prepare(self, recipe: Recipe) -> Recipe:
        """Check that the first weights can be loaded."""
        first_weights(recipe)
        return recipe

    def disk(self, run: Run, patches: float) -> Disk:
        """Count the members of the bundle and of the folds."""
        recipe, pair_bytes = run.recipe, len(ENSEMBLE_CLASSES) * _MEMBER_BYTES
        in_folds = recipe.folds * recipe.fold_members
        return Disk((recipe.members + in_folds) * pair_bytes, recipe.members * pair_bytes)

    def train_networks(self, run: Run, splits: Sequence[Split]) -> list[str]:
        """Train each member as a task of its own, or copy it if its ensemble stays."""
        trained = ensembles_to_train(splits)
        tasks: dict[Path, Task] = {
            split.folder / name: partial(copy_network, split.old.folder / name)
            if split.old and ensemble not in trained
            else partial(_save_member, split, ensemble)
            for split in splits
            for ensemble in ENSEMBLE_CLASSES
            for name in split.recipe.member_files(ensemble)
        }
        run.run_stage(TRAINING_STAGE, tasks)
        return trained


def _save_member(
    split: Split, ensemble: str, path: Path, rng: np.random.Generator, progress: Progress
) -> None:
    """Train one member, and write it with its graph."""
    sampler = Sampler(split.sets, patterns_only=ensemble == "pattern")
    start = split.old.folder / path.name if split.old else None
    train_member(ensemble, sampler, split.recipe, rng, path, progress, start)
    export_graph(path)
