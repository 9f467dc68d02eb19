"""The ensembles of the `fast` recipe: small heads on one trunk."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import keras
import numpy as np
from keras import ops

from models.arrays import Floats, Rgb
from models.recipe import SHARED_NETWORKS, Recipe
from models.scores import Scores
from models.slide import Level
from models.tissue import Segmentation
from models.windows import Progress, Windows, extract_windows

FINE_LAYER = "fine_features"
_HEAD_BATCH = 4096


@dataclass(frozen=True)
class SharedTrunk:
    """`trunk` takes RGB values from 0 to 255. The heads give windows x members x classes."""

    recipe: Recipe
    trunk: keras.Model
    detection: keras.Model
    pattern: keras.Model

    @classmethod
    def load(cls, folder: Path, recipe: Recipe) -> "SharedTrunk":
        paths = (folder / f"{name}.keras" for name in SHARED_NETWORKS)
        return cls(recipe, *(keras.saving.load_model(path, compile=False, safe_mode=True) for path in paths))

    def save(self, folder: Path) -> None:
        for name in SHARED_NETWORKS:
            getattr(self, name).save(folder / f"{name}.keras")

    def feature_map(self, pixels: Rgb) -> Floats:
        return np.asarray(self.trunk.predict_on_batch(pixels[None].astype(np.float32))[0])

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Windows, Scores]:
        windows, features = extract_windows(level, masks, self.feature_map, self.recipe, progress)
        if not len(features):
            return windows, Scores.none()
        batches = np.array_split(features, len(features) // _HEAD_BATCH + 1)
        cancer = np.concatenate([_call(self.detection, batch)[..., 1] for batch in batches])
        patterns = np.concatenate([_call(self.pattern, batch) for batch in batches])
        return windows, Scores(cancer, patterns)

    def describer(self) -> keras.Model:
        return self._describer

    @cached_property
    def _describer(self) -> keras.Model:
        return keras.Model(self.trunk.input, [self.trunk.get_layer(FINE_LAYER).output, self.trunk.output])

    def detectors(self) -> Iterator[tuple[keras.Model, keras.Model]]:
        yield self.trunk, self.detection


def _call(head: keras.Model, features: Floats) -> Floats:
    return np.asarray(ops.convert_to_numpy(head(features, training=False)))
