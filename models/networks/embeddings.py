"""Embeddings are a network's inner features of some patches, by which unfamiliar tissue is recognised."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.threads import side_by_side
from models.networks.interface import LAST_LAYER, Network, Runtime
from models.networks.recipe import Recipe

FINE_LAYER = "fine_features"

_BATCH_PX = 100_000


@dataclass(frozen=True)
class Embeddings:
    """These are the features of some patches. Fine ones tell of colour and texture, deep ones of glands."""

    fine: Floats
    deep: Floats

    def __getitem__(self, patches: Ints | Mask) -> "Embeddings":
        """Return the features of some of the patches."""
        return Embeddings(self.fine[patches], self.deep[patches])


@dataclass(frozen=True)
class Embedder:
    """An embedder turns patches into embeddings, by averaging two layers of a network over their tissue."""

    network: Network
    batch_size: int
    threads: int = 1

    @classmethod
    def load(cls, path: Path, recipe: Recipe, runtime: Runtime, deep_layer: str = LAST_LAYER) -> "Embedder":
        """Load a network's fine and deep layer, for patches of the recipe's size."""
        size = max(_BATCH_PX // recipe.window_px**2, 1)
        largest = size, recipe.window_px, recipe.window_px, 3
        return cls(runtime.load(path, largest, (FINE_LAYER, deep_layer)), size, runtime.threads)

    def __call__(self, pixels: Sequence[Rgb], tissue: Sequence[Floats]) -> Embeddings:
        """Return the patches' embeddings. `tissue` weighs the parts of each patch, at any resolution."""

        def embed(start: int) -> list[tuple[Floats, Floats]]:
            """Return the fine and deep features of each patch in the batch that begins at `start`."""
            batch = slice(start, start + self.batch_size)
            maps = zip(*self.network(np.array(pixels[batch])), tissue[batch], strict=True)
            return [(_mean(fine, weights), _mean(deep, weights)) for fine, deep, weights in maps]

        batches = side_by_side(embed, range(0, len(pixels), self.batch_size), self.threads)
        rows = [row for batch in batches for row in batch]
        self.network.free_activations()
        return Embeddings(*map(np.array, zip(*rows, strict=True)))


def _mean(feature_map: Floats, tissue: Floats) -> Floats:
    """Return the mean of a feature map, weighted by tissue."""
    weights = (
        cv2.resize(tissue.astype(np.float32), feature_map.shape[1::-1], interpolation=cv2.INTER_AREA) + 1e-6
    )
    return np.asarray(np.tensordot(weights / weights.sum(), feature_map, 2))
