"""The tasks of a run on a frozen encoder. Only `encode` and `score` may have to run it."""

import shutil
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import keras
import numpy as np

from models.base.files import new_file, new_folder
from models.bundle import REFERENCE_FILE
from models.networks.embeddings import Embeddings
from models.networks.encoder.frozen_encoder import FrozenEncoder
from models.networks.encoder.tiles import TileFeatures, encode_tiles
from models.networks.interface import Precision, graph_files
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.patches import Progress
from models.networks.recipe import HEAD_FILES, Recipe
from models.quality.out_of_distribution import Reference
from models.slide.levels import Level
from models.slide.tissue import Segmentation
from training.data.sample import Sample
from training.fit.encoder import rows
from training.fit.encoder.cache import Cache, geometry_key
from training.fit.held_out import save_held_out
from training.fit.networks.heads import fit_heads
from training.fit.networks.patches import PatchSet
from training.fit.networks.sampler import Sampler
from training.fit.tasks import Task, seeded


def cut(sample: Sample, recipe: Recipe, shard: Path, progress: Progress) -> None:
    with new_file(shard) as draft:
        rows.label_cells(sample, recipe, draft)
    progress(1)


def encoding_tasks(sample: Sample, recipe: Recipe, shard: Path) -> list[Task]:
    return [] if rows.rows_folder(shard).exists() else [partial(encode, sample, recipe, shard)]


def encode(sample: Sample, recipe: Recipe, shard: Path, progress: Progress) -> None:
    with new_folder(rows.rows_folder(shard)) as draft:
        rows.write_rows(sample, recipe, shard, draft, progress)
    progress(1)


def head_tasks(sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path) -> list[Task]:
    return [] if folder.exists() else [partial(heads, sets, recipe, seed, folder)]


def heads(sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path, progress: Progress) -> None:
    rng = seeded(seed, folder.name)
    keras.utils.set_random_seed(int(rng.integers(2**31)))
    networks = fit_heads(rows.with_rows(sets), rows.read_rows, recipe, rng, progress)
    with new_folder(folder) as draft:
        for name, network in zip(HEAD_FILES, networks, strict=True):
            network.save(draft / name)


def reference(sets: Sequence[PatchSet], recipe: Recipe, seed: int, folder: Path, progress: Progress) -> None:
    """Tiles are drawn as the heads' patches are, and none is taken twice."""
    rng = seeded(seed, f"{folder.name}/{REFERENCE_FILE}")
    sets = [patch_set for patch_set in rows.with_rows(sets) if not patch_set.sample.organ]
    parts, labels = [], []
    counts = rng.multinomial(recipe.reference_windows, Sampler(sets).chances)
    for patch_set, count in zip(sets, counts, strict=True):
        if count:
            tiles = rows.read_embeddings(patch_set)
            parts.append(tiles[rng.permutation(len(tiles.deep))[:count]])
            labels += [patch_set.label] * len(parts[-1].deep)
    drawn = Embeddings(np.vstack([part.fine for part in parts]), np.vstack([part.deep for part in parts]))
    with new_file(folder / REFERENCE_FILE) as draft:
        Reference(drawn, np.array(labels)).save(draft)
    progress(1)


def copy_graph(recipe: Recipe, folder: Path, progress: Progress) -> None:
    """The structure appears last, and so says that both files are whole."""
    for source in reversed(graph_files(Cache(recipe).graph())):
        with new_file(folder / source.name) as draft:
            shutil.copyfile(source, draft)
    progress(1)


@dataclass
class FromCache(FrozenEncoder):
    """Heads from a folder, on features from the cache."""

    fingerprint: str = ""  # of the slide that is being scored

    def features(self, level: Level, masks: Segmentation, progress: Progress) -> TileFeatures:
        cache, threads = Cache(self.recipe), self.runtime.threads
        return cache.features(
            self.fingerprint,
            geometry_key(level, masks, self.recipe),
            lambda: encode_tiles(level, masks, cache.encoder(), self.recipe, progress, threads),
        )


def score(
    samples: Sequence[tuple[Sample, tuple[str, int] | None, Path]],
    recipe: Recipe,
    folder: Path,
    progress: Progress,
) -> None:
    ensembles, known = _loaded(folder, recipe, (folder / REFERENCE_FILE).stat().st_mtime_ns)
    for done, (sample, alteration, path) in enumerate(samples, 1):
        ensembles.fingerprint = sample.fingerprint()
        with new_file(path) as draft:
            save_held_out(sample, alteration, ensembles, known, recipe, draft)
        progress(done / len(samples))


@lru_cache(maxsize=1)
def _loaded(folder: Path, recipe: Recipe, written_ns: int) -> tuple[FromCache, Reference]:
    """A worker keeps a fold's heads for its next task. The time tells a new run in the same folder."""
    ensembles = FromCache(folder, recipe, OpenVinoRuntime(Precision.FLOAT32))
    return ensembles, Reference.load(folder / REFERENCE_FILE)
