"""What an encoder has made of each slide, kept between runs, whatever their seed, table or folders.

    CACHE/encoders/ENCODER/graph/encoder.xml
    CACHE/encoders/ENCODER/SLIDE/GEOMETRY-VIEW.npz

Each file appears whole or not at all, so runs may share the cache, and any part of it may be deleted.
"""

import hashlib
import logging
import os
import shutil
import sys
import zipfile
from collections.abc import Callable
from dataclasses import astuple, dataclass, fields
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from filelock import FileLock

from models.base.errors import DataError
from models.base.files import new_file, new_folder
from models.networks.encoder.frozen_encoder import load_encoder
from models.networks.encoder.tiles import Encode, TileFeatures
from models.networks.interface import Precision, graph_files
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.recipe import ENCODER_FILE, Recipe
from models.networks.runtime import visible_cards
from models.slide.levels import Level
from models.slide.tissue import Segmentation
from training.fit.encoder.source import Source

if TYPE_CHECKING:
    from training.fit.encoder.pytorch import Encoder

_logger = logging.getLogger(__name__)

CACHE_VARIABLE = "GLEASON_CACHE"
_FORMAT_VERSION = 1  # also of how tiles are read, pooled and restained


def cache_folder() -> Path:
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "gleason-node")
    return Path(os.environ.get(CACHE_VARIABLE) or usual).expanduser().absolute()


def geometry_key(level: Level, masks: Segmentation, recipe: Recipe) -> str:
    """Changes with the scale, the tiles and the tissue found, and if a slide is turned or restained."""
    sizes = recipe.um_per_px, recipe.window_px, level.width_px, level.height_px, *astuple(level.spacing)
    digest = hashlib.sha256(repr((_FORMAT_VERSION, *map(float, sizes))).encode())
    for picture in (masks.picture, masks.tissue, masks.pen):
        digest.update(np.ascontiguousarray(picture).data)
    return digest.hexdigest()[:24]


def keep_triton_out() -> None:
    """PyTorch's compiler, which is not needed, crashes a process that has loaded TensorFlow 2.20 or 2.21.

    See https://github.com/tensorflow/tensorflow/issues/124205. This must come before PyTorch is imported.
    """
    sys.modules.setdefault("triton", None)  # type: ignore[arg-type]


def load_pytorch_encoder(name: str) -> "Encoder":
    keep_triton_out()
    try:
        from training.fit.encoder.pytorch import Encoder  # noqa: PLC0415 - of the encoder extra

        return Encoder(Source.named(name))
    except ImportError as error:
        raise DataError(
            f"{name} needs more libraries ({error}): install gleason-node with its [encoder] extra"
        ) from error


def prepare(recipe: Recipe) -> Recipe:
    """Reads the encoder, sizes the patches to it, and exports its graph. A bundle's recipe stays as it is."""
    if recipe.pretrained:
        Cache(recipe).graph()
        return recipe
    encoder = load_pytorch_encoder(recipe.first_weights)
    sizes = {"window_px": encoder.tile_px, "stride_px": encoder.tile_px // 2, "crop_px": encoder.tile_px}
    recipe = recipe.model_copy(
        update={"first_weights": encoder.source.name, "pretrained": encoder.description(), **sizes}
    )
    Cache(recipe).graph(encoder)
    return recipe


@dataclass(frozen=True)
class Cache:
    recipe: Recipe

    @property
    def folder(self) -> Path:
        assert self.recipe.pretrained
        return cache_folder() / "encoders" / self.recipe.pretrained.sha256[:24]

    def graph(self, loaded: "Encoder | None" = None) -> Path:
        """The encoder's OpenVINO graph, which is exported if it is not there."""
        return self._graph(lambda draft: (loaded or self._same_encoder()).export(draft / ENCODER_FILE))

    def adopt(self, bundle: Path) -> None:
        """Takes the graph from a bundle of this recipe, so that neither PyTorch nor the hub is needed."""
        self._graph(lambda draft: [shutil.copy(path, draft) for path in graph_files(bundle / ENCODER_FILE)])

    def encoder(self) -> Encode:
        """PyTorch on a GPU, or OpenVINO on the processor. Both in float32, as a bundle is served."""
        return _encoder(self, self.folder)

    def has(self, fingerprint: str) -> bool:
        return any(self._slide(fingerprint).glob("*.npz"))

    def features(self, fingerprint: str, key: str, compute: Callable[[], TileFeatures]) -> TileFeatures:
        """Always as stored, in 16 bits, so that a first run and a later one give the same model."""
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

    def _graph(self, write: Callable[[Path], object]) -> Path:
        path = self.folder / "graph" / ENCODER_FILE
        if all(file.exists() for file in graph_files(path)):
            return path
        try:
            self.folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self.folder / "graph.lock"):
                if not all(file.exists() for file in graph_files(path)):
                    with new_folder(path.parent) as draft:
                        write(draft)
        except OSError as error:
            raise DataError(
                f"cannot write to the cache {cache_folder()}: {error}; name another with {CACHE_VARIABLE}"
            ) from error
        return path

    def _same_encoder(self) -> "Encoder":
        encoder, expected = load_pytorch_encoder(self.recipe.first_weights), self.recipe.pretrained
        if not expected or encoder.description().sha256 != expected.sha256:
            raise DataError(f"{self.recipe.first_weights} is no longer the encoder that this run began with")
        return encoder


@lru_cache(maxsize=1)
def _encoder(cache: Cache, _folder: Path) -> Encode:
    """A worker loads it once."""
    if visible_cards():
        try:
            return cache._same_encoder().on_gpu().encode
        except DataError as error:
            _logger.warning("There is a GPU, but the encoder runs on the processor: %s", error)
    return load_encoder(cache.graph(), cache.recipe, OpenVinoRuntime(Precision.FLOAT32))


def _stored(values: np.ndarray) -> np.ndarray:
    if values.dtype.kind != "f":
        return np.packbits(values) if values.dtype == bool else values
    if not (np.abs(values) <= np.finfo(np.float16).max).all():
        raise DataError("the encoder gives features that are no numbers, or too large to be stored")
    return values.astype(np.float16)


def _load(path: Path) -> TileFeatures:
    with np.load(path) as saved:
        arrays, shape = {field.name: saved[field.name] for field in fields(TileFeatures)}, saved["shape"]
    arrays["judged"] = np.unpackbits(arrays["judged"], count=shape.prod()).reshape(shape).astype(bool)
    return TileFeatures(**arrays)
