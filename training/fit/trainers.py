"""How the networks of each encoder are trained. Another encoder takes a line in `TRAINERS`."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from models.networks.interface import graph_files
from models.networks.recipe import ENCODER_FILE, ENSEMBLE_CLASSES, FROZEN_ENCODER, Recipe
from training.data.sample import Sample
from training.fit import stages
from training.fit.costs import Cost, Ensembles, backbone_cost, members_cost
from training.fit.encoder import stages as on_encoder
from training.fit.encoder.cache import prepare as prepare_encoder
from training.fit.encoder.cost import encoder_cost
from training.fit.networks.backbones import context_px, preset_backbone
from training.fit.networks.patches import PatchSet
from training.fit.networks.separate_training import first_weights
from training.fit.tasks import Task


def _export_tasks(recipe: Recipe, folder: Path) -> list[Task]:
    networks = (folder / name for name in recipe.network_files)
    return [
        partial(on_encoder.copy_graph, recipe, folder)
        if path.name == ENCODER_FILE
        else partial(stages.export, path)
        for path in networks
        if not graph_files(path)[0].exists()
    ]


class Trainer(NamedTuple):
    # Loads the first weights, so that a run without them stops at once, and completes the recipe.
    prepare: Callable[[Recipe], Recipe]
    # From patches, a recipe and a seed: the tasks that make the network files which a folder still lacks.
    tasks: Callable[[Sequence[PatchSet], Recipe, int, Path], list[Task]]
    # The time and disk for training and scoring all of a run's ensembles.
    cost: Callable[[Sequence[Ensembles], Sequence[Sample]], Cost]
    # From a sample, a recipe and its shard: what is still to be done before any network learns from it.
    encoding: Callable[[Sample, Recipe, Path], list[Task]] = lambda sample, recipe, shard: []
    # The tasks that make the OpenVINO graphs which a folder still lacks.
    exports: Callable[[Recipe, Path], list[Task]] = _export_tasks
    # These take what their namesakes in `stages` take.
    cut: Callable[..., None] = stages.cut
    reference: Callable[..., None] = stages.reference
    score: Callable[..., None] = stages.score


def _prepare_backbone(recipe: Recipe) -> Recipe:
    return recipe.model_copy(update={"context_px": context_px(preset_backbone(recipe.first_weights))})


def _backbone_tasks(sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path) -> list[Task]:
    return [] if folder.exists() else [partial(stages.shared_ensembles, sets, recipe, seed, folder)]


def _prepare_members(recipe: Recipe) -> Recipe:
    first_weights(recipe)
    return recipe


def _member_tasks(sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path) -> list[Task]:
    return [
        partial(stages.member, sets, recipe, seed, ensemble, folder / name)
        for ensemble in ENSEMBLE_CLASSES
        for name in recipe.member_files(ensemble)
        if not (folder / name).exists()
    ]


# By `Recipe.encoder_name`.
TRAINERS = {
    "shared_backbone": Trainer(_prepare_backbone, _backbone_tasks, backbone_cost),
    "separate_networks": Trainer(_prepare_members, _member_tasks, members_cost),
    FROZEN_ENCODER: Trainer(
        prepare_encoder,
        on_encoder.head_tasks,
        encoder_cost,
        on_encoder.encoding_tasks,
        cut=on_encoder.cut,
        reference=on_encoder.reference,
        score=on_encoder.score,
    ),
}
