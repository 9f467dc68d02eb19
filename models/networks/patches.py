"""Step 3: overlapping patches on all tissue.

The slide is a grid of cells, one stride wide, and each cell with tissue has a patch centred on it.
A shared backbone sees each pixel once, in large regions; a patch is the mean of its features over tissue.
"""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.threads import side_by_side
from models.networks.recipe import FEATURE_STRIDE_PX, Recipe
from models.networks.regions import REGION_PX, Region, plan_regions
from models.slide.levels import GLASS, Box, Level
from models.slide.morphology import cut
from models.slide.reading import read_scaled
from models.slide.tissue import FAINT_TINT, Segmentation, tint

Backbone = Callable[[Rgb], Floats]
Progress = Callable[[float], None]  # the share of the work that is done

_LEAST_STAINED_SHARE = 0.01
_STAIN_ROW_STEP = 4  # enough to tell a missing tile


@dataclass(frozen=True)
class Patches:
    """Where the patches lie."""

    cells: Ints  # each patch's row and column in the grid
    judged: Mask  # the tissue that the patches stand for, in the segmentation's pixels
    cell_side: int  # in the segmentation's pixels

    @classmethod
    def on_all(cls, tissue: Mask, recipe: Recipe) -> "Patches":
        return cls(np.argwhere(cell_sums(tissue, recipe.cell_side) > 0), tissue, recipe.cell_side)

    def only(self, kept: Mask) -> "Patches":
        side, (height, width) = self.cell_side, self.judged.shape
        grid = np.zeros((height // side + 1, width // side + 1), bool)
        grid[tuple(self.cells[kept].T)] = True
        return Patches(
            self.cells[kept], self.judged & grid.repeat(side, 0).repeat(side, 1)[:height, :width], side
        )

    def total(self, values: Floats | Mask) -> Floats:
        """For each patch, the sum of a map over the judged tissue in its central cell."""
        offsets = np.arange(self.cell_side)
        rows = (self.cells[:, 0, None] * self.cell_side + offsets)[:, :, None]
        columns = (self.cells[:, 1, None] * self.cell_side + offsets)[:, None, :]
        height, width = self.judged.shape
        places = np.minimum(rows, height - 1), np.minimum(columns, width - 1)
        counted = self.judged[places] & (rows < height) & (columns < width)
        return np.asarray((values[places] * counted).sum(axis=(1, 2), dtype=np.float32), np.float64)


def cell_sums(values: Floats | Mask, side: int) -> Floats:
    """Add up squares of a map's first two axes; the far edges are filled with zeros."""
    padding = [(0, -size % side) for size in values.shape[:2]] + [(0, 0)] * (values.ndim - 2)
    padded = np.pad(values, padding) if np.any(padding) else values
    squares = padded.reshape(padded.shape[0] // side, side, padded.shape[1] // side, side, *padded.shape[2:])
    return np.asarray(squares.sum(axis=(1, 3), dtype=np.float32))


def read_region(level: Level, box: Box, masks: Segmentation) -> Rgb:
    """The pixels under a box of the segmentation, with pen marks turned into glass."""
    pixels = read_scaled(level, box.scaled(FEATURE_STRIDE_PX), masks.um_per_px / FEATURE_STRIDE_PX)
    pen = cut(masks.pen, box)
    if pen.any():
        pixels[pen.repeat(FEATURE_STRIDE_PX, 0).repeat(FEATURE_STRIDE_PX, 1)] = GLASS
    return pixels


def read_patches(level: Level, cells: Box, masks: Segmentation, recipe: Recipe) -> Rgb:
    """The pixels that the patches of these cells cover together."""
    overlap_px, margin = recipe.window_px - recipe.stride_px, _patch_margin(recipe)
    pixels = read_region(level, cells.scaled(recipe.cell_side).grown(margin), masks)
    trim, inner = margin * FEATURE_STRIDE_PX - overlap_px // 2, cells.scaled(recipe.stride_px)
    return pixels[Box(trim, trim, inner.width + overlap_px, inner.height + overlap_px).slices]


def shows_tissue(patch: Rgb, cell: Ints, masks: Segmentation, recipe: Recipe) -> bool:
    """Where the overview shows tissue and the graded level shows none, tiles are missing."""
    expected_px = np.count_nonzero(cut(masks.tissue, patch_box(cell, recipe))) * FEATURE_STRIDE_PX**2
    return bool(np.count_nonzero(_is_stained(patch, masks)) >= _LEAST_STAINED_SHARE * expected_px)


def patch_box(cell: Ints, recipe: Recipe) -> Box:
    return Box(int(cell[1]), int(cell[0]), 1, 1).scaled(recipe.cell_side).grown(_patch_margin(recipe))


def _patch_margin(recipe: Recipe) -> int:
    return -(-(recipe.window_px - recipe.stride_px) // (2 * FEATURE_STRIDE_PX))


def _is_stained(pixels: Rgb, masks: Segmentation) -> Mask:
    return tint(pixels) - masks.glass_tint > FAINT_TINT


def extract_patches(
    level: Level,
    masks: Segmentation,
    backbone: Backbone,
    recipe: Recipe,
    progress: Progress = lambda done: None,
    region_px: int = REGION_PX,
    threads: int = 1,
) -> tuple[Patches, Floats]:
    """The patches, and a row of the backbone's features for each."""
    side = recipe.cell_side
    tissue_px = cell_sums(masks.tissue, side)
    index = np.full(tissue_px.shape, -1)
    index[tissue_px > 0] = np.arange(np.count_nonzero(tissue_px))
    # The last row stays empty, for the cells without tissue to point at.
    weights = np.append(tissue_px[tissue_px > 0], np.float32(0))
    sums = np.zeros((len(weights), 0), np.float32)
    stained = np.zeros(len(weights), np.float32)

    def sum_up(region: Region) -> tuple[Ints, Floats, Floats]:
        features, stained_share = _run_backbone(level, region.box.scaled(side), masks, backbone, recipe)
        tissue, cells = cut(masks.tissue, region.box.scaled(side)), region.cells
        totals = (
            cell_sums(values, side)[cells]
            for values in (features * tissue[..., None], stained_share * tissue)
        )
        return index[region.box.slices][cells], next(totals), next(totals)

    done = 0
    regions = plan_regions(tissue_px > 0, region_px // recipe.stride_px, recipe.context_px / recipe.stride_px)
    for rows, region_sums, region_stained in side_by_side(sum_up, regions, threads):
        if not sums.size:
            sums = np.zeros((len(weights), region_sums.shape[-1]), np.float32)
        sums[rows], stained[rows] = region_sums, region_stained
        done += len(rows)
        progress(done / (len(weights) - 1))

    every = Patches.on_all(masks.tissue, recipe)
    neighbours = _neighbours(index, every.cells, recipe.window_px // recipe.stride_px)
    patch_weights = weights[neighbours].sum(axis=0)
    seen = stained[neighbours].sum(axis=0) >= _LEAST_STAINED_SHARE * patch_weights  # as in shows_tissue
    pooled = np.zeros((np.count_nonzero(seen), sums.shape[1]), np.float32)
    for neighbour in neighbours[:, seen]:
        pooled += sums[neighbour]
    pooled /= patch_weights[seen, None]
    return every.only(seen), pooled


def _run_backbone(
    level: Level, box: Box, masks: Segmentation, backbone: Backbone, recipe: Recipe
) -> tuple[Floats, Floats]:
    """For each pixel of a box of the segmentation: its features, and how much of it is stained."""
    context = recipe.context_px // FEATURE_STRIDE_PX
    pixels = read_region(level, box.grown(context), masks)
    inner = Box(context, context, box.width, box.height)
    # The backbone centres feature n on pixel 16 n. This moves it to the middle of its square.
    half = FEATURE_STRIDE_PX // 2
    features = backbone(pixels[half:, half:])[inner.slices]
    sample = pixels[inner.scaled(FEATURE_STRIDE_PX).slices][::_STAIN_ROW_STEP]
    stained = _is_stained(sample, masks)
    share = cv2.resize(stained.astype(np.float32), (box.width, box.height), interpolation=cv2.INTER_AREA)
    return features, np.asarray(share, np.float32)


def _neighbours(index: Ints, cells: Ints, span: int) -> Ints:
    """For each place in a patch (first axis) and each patch, the row of the cell that lies there."""
    padded = np.pad(index, span // 2, constant_values=-1)
    return np.stack(
        [padded[cells[:, 0] + down, cells[:, 1] + right] for down, right in np.ndindex(span, span)]
    )
