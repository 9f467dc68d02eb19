"""A sample of a slide's windows, for the checks that need not see them all."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from models.base.arrays import Floats, Ints, Rgb
from models.networks.patches import Windows, read_windows, window_box
from models.networks.recipe import Recipe
from models.slide.levels import Box, Level
from models.slide.morphology import cut
from models.slide.tissue import Segmentation

_FULL_SHARE = 0.8


@dataclass(frozen=True)
class Spots:
    numbers: Ints  # among the slide's windows
    pixels: list[Rgb]
    tissue: list[Floats]

    @classmethod
    def read(
        cls, level: Level, masks: Segmentation, windows: Windows, recipe: Recipe, most: int = 40
    ) -> "Spots":
        """Evenly over the slide, and away from the tissue's edges as far as the tissue allows."""
        filled = np.zeros(windows.cells.max(axis=0) + 1)
        filled[tuple(windows.cells.T)] = windows.total(windows.judged)
        filled = ndimage.uniform_filter(filled, 3, mode="constant")[tuple(windows.cells.T)]
        inner = np.flatnonzero(filled >= _FULL_SHARE * filled.max())
        numbers = inner[np.linspace(0, len(inner) - 1, min(most, len(inner))).astype(int)]
        cells = windows.cells[numbers]
        return cls(
            numbers,
            [read_windows(level, Box(column, row, 1, 1), masks, recipe) for row, column in cells.tolist()],
            [cut(windows.judged, window_box(cell, recipe)).astype(np.float32) for cell in cells],
        )
