"""The ensembles of the `fast` recipe are small heads on one backbone."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from models.base.arrays import Floats
from models.base.threads import side_by_side
from models.networks.edges import with_patterns_from_within
from models.networks.embeddings import Embedder
from models.networks.interface import Members, Network, Runtime
from models.networks.patches import Patches, Progress, extract_patches
from models.networks.recipe import HEAD_FILES, Recipe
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
    region_px: int = BACKBONE_REGION_PX
    _heads: list[Network] = field(default_factory=list)

    @cached_property
    def backbone(self) -> Members:
        """Return the backbone, loading it at its first use for regions and their context."""
        side_px = self.region_px + 2 * self.recipe.context_px
        return self.runtime.load_members([[self.folder / "trunk.keras"]], side_px)

    def heads(self, width: int) -> list[Network]:
        """Return the detection and pattern heads for a backbone of `width` features."""
        if not self._heads:
            self._heads = [self.runtime.load(self.folder / name, (_HEAD_BATCH, width)) for name in HEAD_FILES]
        return self._heads

    def warm_up(self, width: int) -> None:
        """Load the backbone and the heads, which the first slide would otherwise wait for."""
        _ = self.backbone, self.heads(width)

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Patches, Scores]:
        """Return the patches on a slide's tissue, and what each member says of them."""
        patches, features = extract_patches(
            level, masks, self.backbone, self.recipe, progress, self.region_px, self.runtime.threads
        )
        if not (count := len(patches.cells)):
            return patches, Scores.none()
        detection, pattern = self.heads(features.sums.shape[1])

        def run_heads(batch: tuple[slice, Floats]) -> tuple[slice, Floats, Floats]:
            """Return a batch's rows with their probabilities of cancer and of each pattern."""
            return batch[0], detection(batch[1])[0][..., 1], pattern(batch[1])[0]

        cancer: Floats = np.empty(0)
        patterns: Floats = np.empty(0)
        for rows, *found in side_by_side(run_heads, features.batches(_HEAD_BATCH), self.runtime.threads):
            if not rows.start:
                cancer, patterns = (np.empty((count, *part.shape[1:]), np.float32) for part in found)
            cancer[rows], patterns[rows] = found
        detection.free_activations()
        pattern.free_activations()
        scores = Scores(cancer, patterns)
        return patches, with_patterns_from_within(patches, scores) if self.recipe.inner_patterns else scores

    @cached_property
    def embedder(self) -> Embedder:
        """Return the backbone as the source of features for the out-of-distribution score."""
        return Embedder.load(self.folder / "trunk.keras", self.recipe, self.runtime)
