"""Step 3: overlapping windows on all tissue.

The slide is a grid of cells, one stride wide, and each cell with tissue has a window centred on it.
A shared trunk sees each pixel once, in large regions; a window is the mean of its features over tissue.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np
from scipy import ndimage

from models.arrays import Floats, Ints, Mask, Rgb
from models.morphology import cut
from models.recipe import FEATURE_STRIDE_PX, Recipe
from models.slide import GLASS, Box, Level, read_scaled, tiles
from models.tissue import FAINT_TINT, Segmentation, tint

Trunk = Callable[[Rgb], Floats]
Progress = Callable[[float], None]  # the share of the work that is done

_REGION_PX = 1536
_LEAST_STAINED_SHARE = 0.01


@dataclass(frozen=True)
class Windows:
    """Where the windows lie."""

    cells: Ints  # each window's row and column in the grid
    judged: Mask  # the tissue that the windows stand for, in the segmentation's pixels
    cell_side: int  # in the segmentation's pixels

    @classmethod
    def on_all(cls, tissue: Mask, recipe: Recipe) -> "Windows":
        return cls(np.argwhere(cell_sums(tissue, recipe.cell_side) > 0), tissue, recipe.cell_side)

    def only(self, kept: Mask) -> "Windows":
        side, (height, width) = self.cell_side, self.judged.shape
        grid = np.zeros((height // side + 1, width // side + 1), bool)
        grid[tuple(self.cells[kept].T)] = True
        return Windows(
            self.cells[kept], self.judged & grid.repeat(side, 0).repeat(side, 1)[:height, :width], side
        )

    def total(self, values: Floats | Mask) -> Floats:
        """For each window, the sum of a map over the judged tissue in its central cell."""
        return np.asarray(cell_sums(values * self.judged, self.cell_side)[tuple(self.cells.T)], np.float64)


def cell_sums(values: Floats | Mask, side: int) -> Floats:
    """Add up squares of a map's first two axes; the far edges are filled with zeros."""
    padding = [(0, -size % side) for size in values.shape[:2]] + [(0, 0)] * (values.ndim - 2)
    padded = np.pad(values, padding)
    squares = padded.reshape(padded.shape[0] // side, side, padded.shape[1] // side, side, *padded.shape[2:])
    return np.asarray(squares.sum(axis=(1, 3), dtype=np.float32))


def read_region(level: Level, box: Box, masks: Segmentation) -> Rgb:
    """The pixels under a box of the segmentation, with pen marks turned into glass."""
    pixels = read_scaled(level, box.scaled(FEATURE_STRIDE_PX), masks.um_per_px / FEATURE_STRIDE_PX)
    pen = cut(masks.pen, box)
    if pen.any():
        pixels[pen.repeat(FEATURE_STRIDE_PX, 0).repeat(FEATURE_STRIDE_PX, 1)] = GLASS
    return pixels


def read_window(level: Level, cell: Ints, masks: Segmentation, recipe: Recipe) -> Rgb:
    box = window_box(cell, recipe)
    trim = (box.width * FEATURE_STRIDE_PX - recipe.window_px) // 2
    return read_region(level, box, masks)[Box(trim, trim, recipe.window_px, recipe.window_px).slices]


def shows_tissue(window: Rgb, cell: Ints, masks: Segmentation, recipe: Recipe) -> bool:
    """Where the overview shows tissue and the graded level shows none, tiles are missing."""
    expected_px = np.count_nonzero(cut(masks.tissue, window_box(cell, recipe))) * FEATURE_STRIDE_PX**2
    return bool(np.count_nonzero(_is_stained(window, masks)) >= _LEAST_STAINED_SHARE * expected_px)


def window_box(cell: Ints, recipe: Recipe) -> Box:
    margin = -(-(recipe.window_px - recipe.stride_px) // (2 * FEATURE_STRIDE_PX))
    return Box(int(cell[1]), int(cell[0]), 1, 1).scaled(recipe.cell_side).grown(margin)


def _is_stained(pixels: Rgb, masks: Segmentation) -> Mask:
    return tint(pixels) - masks.glass_tint > FAINT_TINT


def extract_windows(
    level: Level,
    masks: Segmentation,
    trunk: Trunk,
    recipe: Recipe,
    progress: Progress = lambda done: None,
    region_px: int = _REGION_PX,
) -> tuple[Windows, Floats]:
    """The windows, and a row of the trunk's features for each."""
    side = recipe.cell_side
    tissue_px = cell_sums(masks.tissue, side)
    index = np.full(tissue_px.shape, -1)
    index[tissue_px > 0] = np.arange(np.count_nonzero(tissue_px))
    # The last row stays empty, for the cells without tissue to point at.
    weights = np.append(tissue_px[tissue_px > 0], np.float32(0))
    sums = np.zeros((len(weights), 0), np.float32)
    stained = np.zeros(len(weights), np.float32)
    done = 0
    for box, own in _regions(tissue_px > 0, region_px // recipe.stride_px):
        features, stained_share = _run_trunk(level, box.scaled(side), masks, trunk, recipe)
        if not sums.size:
            sums = np.zeros((len(weights), features.shape[-1]), np.float32)
        tissue = cut(masks.tissue, box.scaled(side))
        rows = index[box.slices][own]
        sums[rows] = cell_sums(features * tissue[..., None], side)[own]
        stained[rows] = cell_sums(stained_share * tissue, side)[own]
        done += len(rows)
        progress(done / (len(weights) - 1))

    every = Windows.on_all(masks.tissue, recipe)
    neighbours = _neighbours(index, every.cells, recipe.window_px // recipe.stride_px)
    window_weights = weights[neighbours].sum(axis=0)
    seen = stained[neighbours].sum(axis=0) >= _LEAST_STAINED_SHARE * window_weights  # as in shows_tissue
    pooled = np.zeros((np.count_nonzero(seen), sums.shape[1]), np.float32)
    for neighbour in neighbours[:, seen]:
        pooled += sums[neighbour]
    pooled /= window_weights[seen, None]
    return every.only(seen), pooled


def _regions(has_tissue: Mask, side_cells: int) -> Iterator[tuple[Box, Mask]]:
    """Tight boxes around the tissue, and the cells in each that no other box answers for."""
    for tile in tiles(has_tissue.shape[1], has_tissue.shape[0], side_cells):
        pieces, _ = ndimage.label(has_tissue[tile.slices], np.ones((3, 3)))
        pending = pieces > 0
        boxes = ndimage.find_objects(pieces)
        for rows, columns in sorted(boxes, key=lambda box: -pieces[box].size):
            own = pending[rows, columns].copy()
            pending[rows, columns] = False
            if own.any():
                yield Box(tile.left + columns.start, tile.top + rows.start, *own.shape[::-1]), own


def _run_trunk(
    level: Level, box: Box, masks: Segmentation, trunk: Trunk, recipe: Recipe
) -> tuple[Floats, Floats]:
    """For each pixel of a box of the segmentation: its features, and how much of it is stained."""
    context = recipe.context_px // FEATURE_STRIDE_PX
    pixels = read_region(level, box.grown(context), masks)
    inner = Box(context, context, box.width, box.height)
    # The trunk centres feature n on pixel 16 n. This moves it to the middle of its square.
    half = FEATURE_STRIDE_PX // 2
    features = trunk(pixels[half:, half:])[inner.slices]
    stained = _is_stained(pixels[inner.scaled(FEATURE_STRIDE_PX).slices], masks)
    share = cv2.resize(stained.astype(np.float32), (box.width, box.height), interpolation=cv2.INTER_AREA)
    return features, np.asarray(share, np.float32)


def _neighbours(index: Ints, cells: Ints, span: int) -> Ints:
    """For each place in a window (first axis) and each window, the row of the cell that lies there."""
    padded = np.pad(index, span // 2, constant_values=-1)
    return np.stack(
        [padded[cells[:, 0] + down, cells[:, 1] + right] for down, right in np.ndindex(span, span)]
    )
