"""This module gathers what the checks of quality look at, such as a sample of a slide's patches."""

from dataclasses import dataclass
from typing import Protocol

import numpy as np

from models.base.arrays import Floats, Ints, Rgb
from models.networks.embeddings import Embedder, Embeddings
from models.networks.patches import Patches, patch_box, read_patches
from models.networks.recipe import Recipe
from models.networks.scores import Scores
from models.slide.levels import Box, Level
from models.slide.morphology import cut
from models.slide.tissue import Segmentation

_FULL_SHARE = 0.8


class _Ensembles(Protocol):
    """The part of a model's ensembles that makes features of patches.

    Importing the real class would bring the runtimes to everything that looks at a stain.
    """

    @property
    def embedder(self) -> Embedder:
        """Return the backbone that turns patches into features."""


@dataclass(frozen=True)
class PatchSample:
    """The pixels and tissue masks of some of a slide's patches, for checks that need not see all."""

    numbers: Ints  # among the slide's patches
    pixels: list[Rgb]
    tissue: list[Floats]

    @classmethod
    def read(
        cls, level: Level, masks: Segmentation, patches: Patches, recipe: Recipe, most: int = 40
    ) -> "PatchSample":
        """Read up to `most` patches, evenly over the slide and away from the tissue's edges if possible."""
        filled = patches.tissue_shares()
        inner = np.flatnonzero(filled >= _FULL_SHARE * filled.max())
        numbers = inner[np.linspace(0, len(inner) - 1, min(most, len(inner))).astype(int)]
        return cls.of(numbers, level, masks, patches, recipe)

    @classmethod
    def of(
        cls, numbers: Ints, level: Level, masks: Segmentation, patches: Patches, recipe: Recipe
    ) -> "PatchSample":
        """Read the patches that have these numbers."""
        cells = patches.cells[numbers]
        return cls(
            numbers,
            [read_patches(level, Box(column, row, 1, 1), masks, recipe) for row, column in cells.tolist()],
            [cut(patches.judged, patch_box(cell, recipe)).astype(np.float32) for cell in cells],
        )

    def embedded(self, ensembles: _Ensembles, scores: Scores) -> Embeddings:
        """Return the patches' features, from the scores if they hold them and else from the backbone."""
        if scores.embeddings:
            return scores.embeddings[self.numbers]
        return ensembles.embedder(self.pixels, self.tissue)


@dataclass(frozen=True)
class Evidence:
    """Everything about one slide that a check of quality may look at, once the networks have run."""

    overview: Rgb  # in the masks' pixels
    masks: Segmentation
    sample: PatchSample
    out_of_distribution: float  # a score; over 1, the tissue is unlike the training tissue
