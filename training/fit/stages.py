"""The tasks of a run, for any worker to do. Each has its own seed, so their order does not matter."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import keras

from models.base.files import new_file, new_folder
from models.bundle import REFERENCE_FILE
from models.networks.ensembles import Ensembles, load_ensembles
from models.networks.patches import Progress
from models.networks.recipe import Recipe
from models.networks.runtime import Precision, Runtime, choose_runtime
from models.quality.out_of_distribution import Reference
from training.data.sample import Sample
from training.fit.familiarity.reference import describe
from training.fit.held_out import save_held_out
from training.fit.networks.backbones import preset_backbone
from training.fit.networks.export import export_graph
from training.fit.networks.patches import PatchSet, cut_patches
from training.fit.networks.sampler import Sampler
from training.fit.networks.separate_training import train_member
from training.fit.networks.shared_training import fine_tune, fit_members
from training.fit.tasks import seeded

_BACKBONE_SHARE = 0.7  # of the time for a backbone and its heads


def cut(sample: Sample, recipe: Recipe, shard: Path, progress: Progress) -> None:
    with new_file(shard) as draft:
        cut_patches(sample, recipe, draft)
    progress(1)


def shared_ensembles(
    sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path, progress: Progress
) -> None:
    rng, sampler = seeded(seed, folder.name), Sampler(sets)
    keras.utils.set_random_seed(int(rng.integers(2**31)))
    backbone = preset_backbone(recipe.first_weights)
    fine_tune(backbone, sampler, recipe, rng, lambda done: progress(_BACKBONE_SHARE * done))
    with new_folder(folder) as draft:
        heads = fit_members(
            backbone,
            sampler,
            recipe,
            rng,
            draft,
            lambda done: progress(1 - (1 - _BACKBONE_SHARE) * (1 - done)),
        )
        for name, network in zip(recipe.network_files, (backbone, *heads), strict=True):
            network.save(draft / name)


def member(
    sets: Sequence[PatchSet], recipe: Recipe, seed: int, ensemble: str, path: Path, progress: Progress
) -> None:
    rng = seeded(seed, f"{path.parent.name}/{path.name}")
    with new_file(path) as draft:
        train_member(
            ensemble, Sampler(sets, patterns_only=ensemble == "pattern"), recipe, rng, draft, progress
        )


def export(path: Path, progress: Progress) -> None:
    export_graph(path)
    progress(1)


def reference(sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path, progress: Progress) -> None:
    rng = seeded(seed, f"{folder.name}/{REFERENCE_FILE}")
    described = describe(sets, load_ensembles(folder, recipe, _runtime()).embedder, recipe, rng, progress)
    with new_file(folder / REFERENCE_FILE) as draft:
        described.save(draft)


def score(
    samples: Sequence[tuple[Sample, tuple[str, int] | None, Path]],
    recipe: Recipe,
    folder: Path,
    progress: Progress,
) -> None:
    ensembles, known = _loaded(folder, recipe, (folder / REFERENCE_FILE).stat().st_mtime_ns)
    for done, (sample, alteration, path) in enumerate(samples, 1):
        with new_file(path) as draft:
            save_held_out(sample, alteration, ensembles, known, recipe, draft)
        progress(done / len(samples))


@lru_cache(maxsize=1)
def _loaded(folder: Path, recipe: Recipe, written_ns: int) -> tuple[Ensembles, Reference]:
    """A worker keeps a fold's networks for its next task. The time tells a new run in the same folder."""
    return load_ensembles(folder, recipe, _runtime()), Reference.load(folder / REFERENCE_FILE)


def _runtime() -> Runtime:
    """In float32, so that the trees do not learn one device's rounding."""
    return choose_runtime(Precision.FLOAT32)
