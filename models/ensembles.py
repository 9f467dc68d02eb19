"""Step 4: the detection ensemble and the pattern ensemble, as heads on a shared trunk."""

from dataclasses import dataclass
from pathlib import Path

import keras
import numpy as np

from models.arrays import Floats, Rgb
from models.scores import Scores

_NETWORKS = ("trunk", "detection", "pattern")
_HEAD_BATCH = 4096


@dataclass(frozen=True)
class Ensembles:
    """`trunk` takes RGB values from 0 to 255. The heads give windows x members x classes."""

    trunk: keras.Model
    detection: keras.Model
    pattern: keras.Model

    @classmethod
    def load(cls, folder: Path) -> "Ensembles":
        paths = (folder / f"{name}.keras" for name in _NETWORKS)
        return cls(*(keras.saving.load_model(path, compile=False, safe_mode=True) for path in paths))

    def save(self, folder: Path) -> None:
        for name in _NETWORKS:
            getattr(self, name).save(folder / f"{name}.keras")

    def feature_map(self, pixels: Rgb) -> Floats:
        return np.asarray(self.trunk.predict_on_batch(pixels[None].astype(np.float32))[0])

    def score(self, features: Floats) -> Scores:
        batches = np.array_split(features, len(features) // _HEAD_BATCH + 1)
        cancer = np.concatenate([_call(self.detection, batch)[..., 1] for batch in batches])
        return Scores(cancer, np.concatenate([_call(self.pattern, batch) for batch in batches]))


def _call(head: keras.Model, features: Floats) -> Floats:
    return np.asarray(keras.ops.convert_to_numpy(head(features, training=False)))
