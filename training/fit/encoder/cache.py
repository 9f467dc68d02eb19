"""What an encoder has made of each slide, kept between runs, whatever their seed, table or folders.

    CACHE/encoders/ENCODER/graph/encoder.xml
    CACHE/encoders/ENCODER/SLIDE/GEOMETRY-VIEW.npz

Each file appears whole or not at all, so runs may share the cache, and any part of it may be deleted.
"""

import hashlib
import os
import zipfile
from collections.abc import Callable
from dataclasses import astuple, dataclass, fields
from pathlib import Path

import numpy as np
from filelock import FileLock

from models.base.errors import DataError
from models.base.files import new_file, new_folder
from models.networks.encoder.tiles import TileFeatures
from models.networks.interface import graph_files
from models.networks.recipe import ENCODER_FILE, Recipe
from models.slide.levels import Level
from models.slide.tissue import Segmentation

CACHE_VARIABLE = "GLEASON_CACHE"
_FORMAT_VERSION = 2  # also of how tiles are read, pooled and restained


def cache_folder() -> Path:
    """Return the folder that GLEASON_CACHE names, or else the user's usual one."""
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "gleason-node")
    return Path(os.environ.get(CACHE_VARIABLE) or usual).expanduser().absolute()


def geometry_key(level: Level, masks: Segmentation, recipe: Recipe) -> str:
    """Return a key for how one scan is cut into tiles.

    It changes with the scale, the tiles and the tissue found, and if a slide is rescanned, turned or
    restained.
    """
    sizes = recipe.um_per_px, recipe.window_px, level.width_px, level.height_px, *astuple(level.spacing)
    digest = hashlib.sha256(repr((_FORMAT_VERSION, *map(float, sizes))).encode())
    for picture in (masks.picture, masks.tissue, masks.pen):
        digest.update(np.ascontiguousarray(picture).data)
    return digest.hexdigest()[:24]


@dataclass(frozen=True)
class Cache:
    """The part of the cache that belongs to a recipe's encoder."""

    recipe: Recipe

    @property
    def folder(self) -> Path:
        """The encoder's folder, which is named by the checksum of its weights."""
        assert self.recipe.pretrained
        return cache_folder() / "encoders" / self.recipe.pretrained.sha256[:24]

    @property
    def graph(self) -> Path:
        """The path of the encoder's OpenVINO graph."""
        return self.folder / "graph" / ENCODER_FILE

    def create(self) -> None:
        """Make the encoder's folder, or raise DataError if that cannot be done."""
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise DataError(
                f"cannot write to the cache {cache_folder()}: {error}; name another with {CACHE_VARIABLE}"
            ) from error

    def add_graph(self, export: Callable[[Path], object]) -> None:
        """Have `export` write the graph, unless it is there."""
        self.create()
        with FileLock(self.folder / "graph.lock"):
            if not all(file.exists() for file in graph_files(self.graph)):
                with new_folder(self.graph.parent) as draft:
                    export(draft / ENCODER_FILE)

    def has(self, fingerprint: str) -> bool:
        """Tell whether the cache holds any features of a slide."""
        return any(self._slide(fingerprint).glob("*.npz"))

    def features(self, fingerprint: str, key: str, compute: Callable[[], TileFeatures]) -> TileFeatures:
        """Return a slide's features from the cache, computing them if they are missing or damaged.

        They always come as stored, in 16 bits, so that a first run and a later one give the same model.
        """
        path = self._slide(fingerprint) / f"{key}.npz"
        try:
            return _load(path)
        except (FileNotFoundError, EOFError, zipfile.BadZipFile):
            computed = compute()
        arrays = {name: _stored(getattr(computed, name)) for name in vars(computed)}
        with new_file(path) as draft:
            np.savez(draft, allow_pickle=False, shape=computed.judged.shape, **arrays)
        return _load(path)

    def _slide(self, fingerprint: str) -> Path:
        return self.folder / fingerprint[:24]


def _stored(values: np.ndarray) -> np.ndarray:
    """Pack an array for the disk: masks as bits, and numbers in 16 bits."""
    if values.dtype.kind != "f":
        return np.packbits(values) if values.dtype == bool else values
    if not (np.abs(values) <= np.finfo(np.float16).max).all():
        raise DataError("the encoder gives features that are no numbers, or too large to be stored")
    return values.astype(np.float16)


def _load(path: Path) -> TileFeatures:
    """Read one file of features."""
    with np.load(path) as saved:
        arrays, shape = {field.name: saved[field.name] for field in fields(TileFeatures)}, saved["shape"]
    arrays["judged"] = np.unpackbits(arrays["judged"], count=shape.prod()).reshape(shape).astype(bool)
    return TileFeatures(**arrays)
