"""The ensembles of the `fast` recipe are small heads on one backbone."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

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
    """These ensembles run one backbone over the tissue, and every member's head on its features.

    The backbone takes RGB values from 0 to 255. The heads give patches x members x classes.
    """

    folder: Path
    recipe: Recipe
    runtime: Runtime
    region: RegionSize = field(default_factory=lambda: RegionSize(BACKBONE_REGION_PX))
    _networks: dict[tuple[str, tuple[int, ...]], Network] = field(default_factory=dict)

    def backbone(self, region_px: int) -> Network:
        """Return the backbone, loaded for regions of this side and their context."""
        side_px = region_px + 2 * self.recipe.context_px
        return self._network("trunk", (1, side_px, side_px, 3))

    def heads(self, width: int) -> list[Network]:
        """Return the detection and pattern heads for a backbone of `width` features."""
        return [self._network(name, (_HEAD_BATCH, width)) for name in ENSEMBLE_CLASSES]

    def warm_up(self, width: int) -> None:
        """Load the backbone and the heads, which the first slide would otherwise wait for."""
        self.backbone(self.region.side_px)
        self.heads(width)

    def features(
        self, level: Level, masks: Segmentation, progress: Progress
    ) -> tuple[Patches, PatchFeatures]:
        """Return the patches on a slide's tissue, and the backbone's features of each."""

        def extract(region_px: int) -> tuple[Patches, PatchFeatures]:
            backbone = self.backbone(region_px)

            def feature_map(pixels: Rgb) -> Floats:
                return np.asarray(backbone(pixels[None])[0][0])

            return extract_patches(
                level, masks, feature_map, self.recipe, progress, region_px, self.runtime.threads
            )

        return self.region.fitted(extract)

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Patches, Scores]:
        """Return the patches on a slide's tissue, and what each member says of them."""
        patches, features = self.features(level, masks, progress)
        self.backbone(self.region.side_px).free_activations()  # or they would lie under every later peak
        if not (count := len(patches.cells)):
            return patches, Scores.none()
        detection, pattern = self.heads(features.sums.shape[1])

        def run_heads(batch: tuple[slice, Floats]) -> tuple[slice, Floats, Floats]:
            return batch[0], detection(batch[1])[0][..., 1], pattern(batch[1])[0]

        cancer: Floats = np.empty(0)
        patterns: Floats = np.empty(0)
        for rows, *found in side_by_side(run_heads, features.batches(_HEAD_BATCH), self.runtime.threads):
            if not rows.start:
                cancer, patterns = (np.empty((count, *part.shape[1:]), np.float32) for part in found)
            cancer[rows], patterns[rows] = found
        detection.free_activations()
        pattern.free_activations()
        return patches, Scores(cancer, patterns)

    @cached_property
    def embedder(self) -> Embedder:
        """Return the backbone as the source of features for the out-of-distribution score."""
        return Embedder.load(self.folder / "trunk.keras", self.recipe, self.runtime)

    def _network(self, name: str, largest: tuple[int, ...]) -> Network:
        """Return one of the folder's networks, loading it at its first use with this shape."""
        if (name, largest) not in self._networks:
            path = self.folder / f"{name}.keras"
            self._networks[name, largest] = self.runtime.load(path, largest)
        return self._networks[name, largest]
