"""Draws the ensembles' mean probabilities as pictures over the slide."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from models.base.arrays import Floats, Ints
from models.networks.patches import Patches
from models.networks.scores import HEAT_MAP_NAMES, Scores
from models.slide.levels import Spacing

CERTAIN = 255
_ROWS_AT_ONCE = 256  # a pixel on tissue takes 70 bytes meanwhile


@dataclass(frozen=True)
class HeatMaps:
    """Each patch's probability of cancer, and of cancer of each pattern. The three add up to the first."""

    patches: Patches
    probabilities: Floats  # patches x HEAT_MAP_NAMES
    mask_um_per_px: float

    @classmethod
    def of(cls, patches: Patches, scores: Scores, mask_um_per_px: float) -> "HeatMaps":
        """Average the members' scores."""
        cancer = scores.cancer.mean(axis=1, keepdims=True)
        return cls(patches, np.hstack([cancer, cancer * scores.patterns.mean(axis=1)]), mask_um_per_px)

    def render(self, name: str, spacing: Spacing, width_px: int, height_px: int) -> Ints:
        """Draw one map at this spacing. It is 0 where nothing was assessed, and else from 1 to CERTAIN."""
        judged, side = self.patches.judged, self.patches.cell_side
        rows = (np.arange(height_px) + 0.5) * spacing.y_um / self.mask_um_per_px
        columns = (np.arange(width_px) + 0.5) * spacing.x_um / self.mask_um_per_px
        rows, columns = rows[rows < judged.shape[0]], columns[columns < judged.shape[1]]
        grids = np.zeros((2, *self.patches.cells.max(axis=0) + 2))
        grids[0][tuple(self.patches.cells.T)] = self.probabilities[:, HEAT_MAP_NAMES.index(name)]
        grids[1][tuple(self.patches.cells.T)] = 1
        picture = np.zeros((height_px, width_px), np.uint8)
        for top in range(0, len(rows), _ROWS_AT_ONCE):
            band = rows[top : top + _ROWS_AT_ONCE]
            down, across = np.nonzero(judged.take(band.astype(int), 0).take(columns.astype(int), 1))
            in_cells = [band[down] / side - 0.5, columns[across] / side - 0.5]
            total, weight = (
                ndimage.map_coordinates(grid, in_cells, order=1, mode="nearest") for grid in grids
            )
            # The division keeps cells without tissue from dimming the edge of a core.
            picture[top + down, across] = np.clip(np.rint(total / weight * CERTAIN), 1, CERTAIN)
        return picture
