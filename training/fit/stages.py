"""The tasks of a run, for any worker to do. Each has its own seed, so their order does not matter."""

import random
from collections.abc import Sequence
from pathlib import Path

import keras
import numpy as np

from models.base.files import new_file, new_folder
from models.bundle import REFERENCE_FILE
from models.networks.embeddings import Embeddings
from models.networks.ensembles import load_ensembles
from models.networks.interface import Precision
from models.networks.keras_runtime import KerasRuntime, gpu_name
from models.networks.patches import Progress
from models.networks.recipe import Recipe
from models.quality.out_of_distribution import Reference
from training.data.sample import Sample
from training.fit.held_out import save_held_out
from training.fit.networks.backbones import preset_backbone
from training.fit.networks.export import export_graph
from training.fit.networks.patches import PatchSet, cut_patches
from training.fit.networks.sampler import Sampler
from training.fit.networks.separate_training import train_member
from training.fit.networks.shared_training import fine_tune, fit_members

_BACKBONE_SHARE = 0.85  # of the time for a backbone and its heads
_LEAST_REFERENCE_TISSUE = 0.3


def cut(sample: Sample, recipe: Recipe, seed: list[int], folder: Path, progress: Progress) -> None:
    with new_folder(folder) as draft:
        cut_patches(sample, recipe, draft, np.random.default_rng(seed))
    progress(1)


def shared_ensembles(
    sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path, progress: Progress
) -> None:
    rng, sampler = _seeded(seed, folder.name), Sampler(sets)
    keras.utils.set_random_seed(int(rng.integers(2**31)))
    backbone = preset_backbone(recipe.first_weights)
    fine_tune(backbone, sampler, recipe, rng, lambda done: progress(_BACKBONE_SHARE * done))
    heads = fit_members(
        backbone, sampler, recipe, rng, lambda done: progress(1 - (1 - _BACKBONE_SHARE) * (1 - done))
    )
    with new_folder(folder) as draft:
        for name, network in zip(recipe.network_files, (backbone, *heads), strict=True):
            network.save(draft / name)


def member(
    sets: Sequence[PatchSet], recipe: Recipe, seed: int, ensemble: str, path: Path, progress: Progress
) -> None:
    rng = _seeded(seed, f"{path.parent.name}/{path.name}")
    # For random first weights. Keras's own call for this would drop the compiled graph.
    random.seed(int(rng.integers(2**31)))
    with new_file(path) as draft:
        train_member(
            ensemble, Sampler(sets, patterns_only=ensemble == "pattern"), recipe, rng, draft, progress
        )


def export(path: Path, progress: Progress) -> None:
    export_graph(path)
    progress(1)


def reference(sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path, progress: Progress) -> None:
    """The crops are restained and rescanned as in training, so that another lab alone raises no warning."""
    rng = _seeded(seed, f"{folder.name}/{REFERENCE_FILE}")
    ensembles = load_ensembles(folder, recipe, _runtime())
    parts, labels = [], []
    count = -(-min(recipe.reference_windows, recipe.steps * recipe.batch_size * 8) // recipe.batch_size)
    for done, batch in enumerate(Sampler(sets).batches(count, recipe.batch_size, recipe.window_px, rng), 1):
        shares = batch.tissue.mean(axis=(1, 2))
        kept = shares >= min(_LEAST_REFERENCE_TISSUE, shares.max())
        parts.append(ensembles.embedder(list(batch.pixels[kept]), list(batch.tissue[kept])))
        labels.append(batch.labels[kept])
        progress(done / count)
    with new_file(folder / REFERENCE_FILE) as draft:
        patches = Embeddings(
            np.vstack([part.fine for part in parts]), np.vstack([part.deep for part in parts])
        )
        Reference(patches, np.concatenate(labels)).save(draft)


def score(
    samples: Sequence[tuple[Sample, tuple[str, int] | None, Path]],
    recipe: Recipe,
    folder: Path,
    progress: Progress,
) -> None:
    ensembles, known = load_ensembles(folder, recipe, _runtime()), Reference.load(folder / REFERENCE_FILE)
    for done, (sample, alteration, path) in enumerate(samples, 1):
        with new_file(path) as draft:
            save_held_out(sample, alteration, ensembles, known, recipe, draft)
        progress(done / len(samples))


def _runtime() -> KerasRuntime:
    """In float32, so that the trees do not learn one device's rounding."""
    return KerasRuntime.on_gpu(name, Precision.FLOAT32) if (name := gpu_name()) else KerasRuntime()


def _seeded(seed: int, task: str) -> np.random.Generator:
    return np.random.default_rng([seed, *task.encode()])
