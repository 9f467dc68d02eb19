"""The ensembles of the `paper` recipe: an Inception V3 for each member, run window by window.

One network is in memory. Windows are read once, in lots, and each member's weights take their turn on a lot.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import keras
import numpy as np
from keras import layers

from models.arrays import Floats, Rgb
from models.recipe import ENSEMBLE_CLASSES, Recipe
from models.scores import Scores
from models.slide import Level
from models.tissue import Segmentation
from models.windows import Progress, Windows, read_window, shows_tissue

_LOT_WINDOWS = 256
_BATCH_WINDOWS = 4


@dataclass(frozen=True)
class Inception:
    """Views of one network. All but `head` take RGB values from 0 to 255."""

    trunk: keras.Model
    head: keras.Model
    whole: keras.Model
    describer: keras.Model

    @classmethod
    def build(cls, classes: int, window_px: int, weights: str | None = None) -> "Inception":
        pixels = keras.Input((window_px, window_px, 3))
        scaled = layers.Rescaling(1 / 127.5, -1)(pixels)
        trunk = keras.applications.InceptionV3(include_top=False, weights=weights, input_tensor=scaled)
        pooled = keras.Input(trunk.output.shape[-1:])
        head = keras.Model(pooled, layers.Dense(classes, "softmax")(pooled))
        whole = keras.Model(pixels, head(layers.GlobalAveragePooling2D()(trunk.output)))
        fine = next(layer for layer in trunk.layers if isinstance(layer, layers.MaxPooling2D))
        return cls(trunk, head, whole, keras.Model(pixels, [fine.output, trunk.output]))

    def probabilities(self, windows: list[Rgb]) -> Floats:
        batches = (
            windows[start : start + _BATCH_WINDOWS] for start in range(0, len(windows), _BATCH_WINDOWS)
        )
        return np.concatenate([self.whole.predict_on_batch(np.array(batch, np.float32)) for batch in batches])


_reused_inception = cache(Inception.build)


@dataclass(frozen=True)
class SeparateNetworks:
    folder: Path
    recipe: Recipe

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Windows, Scores]:
        every, members = Windows.on_all(masks.tissue, self.recipe), self.recipe.members
        seen = np.zeros(len(every.cells), bool)
        said = {
            name: np.zeros((len(seen), members, classes), np.float32)
            for name, classes in ENSEMBLE_CLASSES.items()
        }
        done = 0.0
        for start in range(0, len(seen), _LOT_WINDOWS):
            lot, numbers = {}, range(start, min(start + _LOT_WINDOWS, len(seen)))
            for number in numbers:
                pixels = read_window(level, every.cells[number], masks, self.recipe)
                if shows_tissue(pixels, every.cells[number], masks, self.recipe):
                    seen[number], lot[number] = True, pixels
            for ensemble in ENSEMBLE_CLASSES if lot else ():
                for member, network in enumerate(self._members(ensemble)):
                    said[ensemble][list(lot), member] = network.probabilities(list(lot.values()))
                    progress(done := done + len(numbers) / len(seen) / members / len(said))
        return every.only(seen), Scores(said["detection"][seen, :, 1], said["pattern"][seen])

    def describer(self) -> keras.Model:
        """The first member that looks for cancer stands for all."""
        return next(self._members("detection")).describer

    def detectors(self) -> Iterator[tuple[keras.Model, keras.Model]]:
        return ((network.trunk, network.head) for network in self._members("detection"))

    def _members(self, ensemble: str) -> Iterator[Inception]:
        network = _reused_inception(ENSEMBLE_CLASSES[ensemble], self.recipe.window_px)
        for name in self.recipe.member_files(ensemble):
            network.whole.load_weights(self.folder / name)
            yield network
