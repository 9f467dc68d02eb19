"""How far a slide's tissue lies from the training tissue, in the trunk's features."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np

from models.arrays import Floats, Ints, Rgb
from models.recipe import Recipe
from models.runtime import Network, Runtime, output_layer

FINE_LAYER = "fine_features"
_BATCH_PX = 400_000
_RIDGE = 0.01


@dataclass(frozen=True)
class Description:
    """Features of some windows. The fine ones tell of colour and texture, the deep ones of glands."""

    fine: Floats
    deep: Floats


@dataclass(frozen=True)
class Describer:
    network: Network
    batch_size: int

    @classmethod
    def load(cls, path: Path, recipe: Recipe, runtime: Runtime, deep_layer: str | None = None) -> "Describer":
        """The deep features are the network's output, unless a layer is named."""
        size = max(_BATCH_PX // recipe.window_px**2, 1)
        largest = size, recipe.window_px, recipe.window_px, 3
        return cls(runtime.load(path, largest, (FINE_LAYER, deep_layer or output_layer(path))), size)

    def __call__(self, pixels: Sequence[Rgb], tissue: Sequence[Floats]) -> Description:
        """`tissue` weighs the parts of each window, at any resolution."""
        rows = []
        for start in range(0, len(pixels), self.batch_size):
            batch = slice(start, start + self.batch_size)
            for fine, deep, weights in zip(
                *self.network(np.array(pixels[batch])), tissue[batch], strict=True
            ):
                rows.append((_mean(fine, weights), _mean(deep, weights)))
        return Description(*map(np.array, zip(*rows, strict=True)))


@dataclass(frozen=True)
class Reference:
    """Training windows, with their labels."""

    windows: Description
    labels: Ints

    @classmethod
    def load(cls, path: Path) -> "Reference":
        with np.load(path) as saved:
            return cls(Description(saved["fine"], saved["deep"]), saved["labels"])

    def save(self, path: Path) -> None:
        fine, deep = (own.astype(np.float16) for own in (self.windows.fine, self.windows.deep))
        np.savez_compressed(path, fine=fine, deep=deep, labels=self.labels.astype(np.uint8))

    def distance(self, windows: Description) -> float:
        """The median window's Mahalanobis distance, as the geometric mean of both kinds of feature."""
        fine, deep = (
            np.median(np.linalg.norm((_evened(own) - centre) @ whitening, axis=1))
            for own, (centre, whitening) in zip((windows.fine, windows.deep), self._spreads, strict=True)
        )
        return float(np.sqrt(fine * deep))

    @cached_property
    def _spreads(self) -> list[tuple[Floats, Floats]]:
        spreads = []
        for features in map(_evened, (self.windows.fine, self.windows.deep)):
            variances, axes = np.linalg.eigh(np.cov(features.T, ddof=0))
            spreads.append(
                (features.mean(axis=0), axes / np.sqrt(variances + _RIDGE * variances.mean() + 1e-12))
            )
        return spreads


def _mean(feature_map: Floats, tissue: Floats) -> Floats:
    weights = (
        cv2.resize(tissue.astype(np.float32), feature_map.shape[1::-1], interpolation=cv2.INTER_AREA) + 1e-6
    )
    return np.asarray(np.tensordot(weights / weights.sum(), feature_map, 2))


def _evened(features: Floats) -> Floats:
    """Their square roots are nearer to a normal distribution."""
    return np.asarray(np.sign(features) * np.sqrt(np.abs(features), dtype=np.float64))
