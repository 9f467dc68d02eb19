"""The ensembles of the `fast` recipe: small heads on one backbone."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import DTypeLike

from models.base.arrays import Floats, Rgb
from models.base.threads import side_by_side
from models.networks.embeddings import Embedder
from models.networks.interface import Network, Runtime
from models.networks.patches import Patches, PatchFeatures, Progress, extract_patches
from models.networks.recipe import ENSEMBLE_CLASSES, Recipe
from models.networks.regions import RegionSize
from models.networks.scores import Scores
from models.slide.levels import Level
from models.slide.tissue import Segmentation

_HEAD_BATCH = 512  # four times as many take 90 MB more, and no less time
# In float32, each thread's activations then take 150 MB. Half as wide again, a core takes 5% less time.
BACKBONE_REGION_PX = 1024


@dataclass
class SharedBackbone:
    """The backbone takes RGB values from 0 to 255. The heads give patches x members x classes."""

    folder: Path
    recipe: Recipe
    runtime: Runtime
    region: RegionSize = field(default_factory=lambda: RegionSize(BACKBONE_REGION_PX))
    kept_as: DTypeLike = np.float32  # the features of all tissue, which are most of a large slide's memory
    _networks: dict[tuple[str, tuple[int, ...]], Network] = field(default_factory=dict)

    def backbone(self, region_px: int) -> Network:
        side_px = region_px + 2 * self.recipe.context_px
        return self._network("trunk", (1, side_px, side_px, 3), self.recipe.context_side)

    def heads(self, width: int) -> list[Network]:
        """For so many features."""
        return [self._network(name, (_HEAD_BATCH, width)) for name in ENSEMBLE_CLASSES]

    def warm_up(self, width: int) -> None:
        """Loads what the first slide would wait for."""
        self.backbone(self.region.side_px)
        self.heads(width)

    def features(
        self, level: Level, masks: Segmentation, progress: Progress
    ) -> tuple[Patches, PatchFeatures]:
        def extract(region_px: int) -> tuple[Patches, PatchFeatures]:
            backbone = self.backbone(region_px)

            def feature_map(pixels: Rgb) -> Floats:
                return np.asarray(backbone(pixels[None])[0][0])

            return extract_patches(
                level,
                masks,
                feature_map,
                self.recipe,
                progress,
                region_px,
                self.runtime.threads,
                self.kept_as,
            )

        return self.region.fitted(extract)

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Patches, Scores]:
        patches, features = self.features(level, masks, progress)
        self.backbone(self.region.side_px).rest()  # or its activations would lie under every later peak
        if not (count := len(patches.cells)):
            return patches, Scores.none()
        detection, pattern = self.heads(features.sums.shape[1])

        def judge(batch: tuple[slice, Floats]) -> tuple[slice, Floats, Floats]:
            return batch[0], detection(batch[1])[0][..., 1], pattern(batch[1])[0]

        cancer: Floats = np.empty(0)
        patterns: Floats = np.empty(0)
        for rows, *found in side_by_side(judge, features.batches(_HEAD_BATCH), self.runtime.threads):
            if not rows.start:
                cancer, patterns = (np.empty((count, *part.shape[1:]), np.float32) for part in found)
            cancer[rows], patterns[rows] = found
        detection.rest()
        pattern.rest()
        return patches, Scores(cancer, patterns)

    @cached_property
    def embedder(self) -> Embedder:
        return Embedder.load(self.folder / "trunk.keras", self.recipe, self.runtime)

    def _network(self, name: str, largest: tuple[int, ...], margin: int = 0) -> Network:
        if (name, largest) not in self._networks:
            path = self.folder / f"{name}.keras"
            self._networks[name, largest] = self.runtime.load(path, largest, margin=margin)
        return self._networks[name, largest]
