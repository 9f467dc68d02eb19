"""The ensembles of the `encoder` recipe are small heads on a frozen pretrained encoder."""

import logging
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from models.base.arrays import Floats, Rgb
from models.networks.embeddings import FINE_LAYER, Embedder
from models.networks.encoder.tiles import Encode, Encoded, TileFeatures, encode_tiles
from models.networks.interface import LAST_LAYER, Network, Precision, Runtime
from models.networks.patches import Patches, Progress
from models.networks.recipe import ENCODER_FILE, HEAD_FILES, Recipe
from models.networks.scores import Scores
from models.slide.levels import Level
from models.slide.tissue import Segmentation

_logger = logging.getLogger(__name__)

ENCODER_OUTPUTS = (FINE_LAYER, LAST_LAYER, "pooled")  # the graph's names for the fields of `Encoded`
_HEAD_BATCH = 2048


def load_encoder(graph: Path, recipe: Recipe, runtime: Runtime) -> Encode:
    """Return a function that encodes tiles with this graph.

    The graph takes one tile at a time, as RGB values from 0 to 255.
    """
    network = runtime.load(graph, (1, recipe.window_px, recipe.window_px, 3), ENCODER_OUTPUTS)

    def encode(tiles: Rgb) -> Encoded:
        """Return the encoder's outputs for some tiles."""
        return Encoded(*map(np.concatenate, zip(*(network(tile[None]) for tile in tiles), strict=True)))

    return encode


@dataclass
class FrozenEncoder:
    """These ensembles encode each tile of the tissue once, and run every member's head on the features."""

    folder: Path
    recipe: Recipe
    runtime: Runtime

    @classmethod
    def on_processor(cls, folder: Path, recipe: Recipe, runtime: Runtime) -> "FrozenEncoder":
        """Return the ensembles on the processor in float32, whatever runtime is offered.

        A bundle holds its encoder as an OpenVINO graph alone, which Keras cannot put on a GPU. And bfloat16
        moved the features of two vision transformers by 5 to 13%.
        """
        from models.networks.openvino_runtime import OpenVinoRuntime  # noqa: PLC0415 - not for the listener

        if not isinstance(runtime, OpenVinoRuntime):
            _logger.warning("A model of the encoder recipe runs on the processor, not on %s", runtime.device)
        return cls(folder, recipe, OpenVinoRuntime(Precision.FLOAT32))

    @cached_property
    def encode(self) -> Encode:
        """Return the function that encodes tiles, loading the encoder at its first use."""
        return load_encoder(self.folder / ENCODER_FILE, self.recipe, self.runtime)

    def features(self, level: Level, masks: Segmentation, progress: Progress) -> TileFeatures:
        """Return the encoder's features of all tiles that have tissue."""
        return encode_tiles(level, masks, self.encode, self.recipe, progress, self.runtime.threads)

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Patches, Scores]:
        """Return the patches on a slide's tissue, and what each member says of them."""
        if not masks.tissue.any():
            return Patches.on_all(masks.tissue, self.recipe), Scores.none()
        tiles = self.features(level, masks, progress)
        patches = Patches.on_all(tiles.judged, self.recipe)
        if not len(patches.cells):
            return patches, Scores.none()
        detection, patterns = self.probabilities(tiles.of_patches(patches))
        return patches, Scores(detection[..., 1], patterns, tiles.embeddings(patches))

    def probabilities(self, features: Floats) -> list[Floats]:
        """Return each ensemble's probabilities for rows of features, as rows x members x classes."""
        batches = np.array_split(features, len(features) // _HEAD_BATCH + 1)
        return [np.concatenate([head(batch)[0] for batch in batches]) for head in self._heads]

    @cached_property
    def embedder(self) -> Embedder:
        """Return the encoder as an embedder for patches that were not scored. Scores bring their own."""
        largest = 1, self.recipe.window_px, self.recipe.window_px, 3
        return Embedder(self.runtime.load(self.folder / ENCODER_FILE, largest, (FINE_LAYER, LAST_LAYER)), 1)

    @cached_property
    def _heads(self) -> list[Network]:
        """Return the detection and pattern heads, loading them at their first use."""
        assert self.recipe.pretrained
        largest = _HEAD_BATCH, self.recipe.pretrained.width
        return [self.runtime.load(self.folder / name, largest) for name in HEAD_FILES]
