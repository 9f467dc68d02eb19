"""Step 3 lays overlapping patches on all tissue.

The slide is a grid of cells, one stride wide, and each cell with tissue has a patch centred on it. A shared
backbone sees each pixel once, in large regions; a patch is the mean of its features over tissue.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.threads import side_by_side
from models.networks.recipe import FEATURE_STRIDE_PX, Recipe
from models.networks.regions import REGION_PX, Region, plan_regions, read_region, seen_tissue
from models.slide.levels import Box, Level
from models.slide.morphology import cut
from models.slide.tissue import Segmentation

Backbone = Callable[[Rgb], Floats]
Progress = Callable[[float], None]  # the share of the work that is done


@dataclass(frozen=True)
class Patches:
    """These are the places of a slide's patches, and the tissue that they stand for."""

    cells: Ints  # each patch's row and column in the grid
    judged: Mask  # the tissue that the patches stand for, in the segmentation's pixels
    cell_side: int  # in the segmentation's pixels

    @classmethod
    def on_all(cls, tissue: Mask, recipe: Recipe) -> "Patches":
        """Return a patch for every cell that has any of this tissue."""
        return cls(np.argwhere(cell_sums(tissue, recipe.cell_side) > 0), tissue, recipe.cell_side)

    def only(self, kept: Mask | Ints) -> "Patches":
        """Return some of the patches, with only the tissue in their central cells."""
        side, (height, width) = self.cell_side, self.judged.shape
        grid = np.zeros((height // side + 1, width // side + 1), bool)
        grid[tuple(self.cells[kept].T)] = True
        return Patches(
            self.cells[kept], self.judged & grid.repeat(side, 0).repeat(side, 1)[:height, :width], side
        )

    def total(self, values: Floats | Mask) -> Floats:
        """Return, for each patch, the sum of a map over the judged tissue in its central cell."""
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
    rows = padded.reshape(len(padded) // side, side, *padded.shape[1:]).sum(axis=1, dtype=np.float32)
    return np.asarray(sum(rows[:, start::side] for start in range(side)))  # NumPy is slow along a short axis


def read_patches(level: Level, cells: Box, masks: Segmentation, recipe: Recipe) -> Rgb:
    """Return the pixels that the patches of these cells cover together."""
    return _trimmed(read_region(level, _around_cells(cells, recipe), masks), cells, recipe)


def read_seen_patches(level: Level, cells: Box, masks: Segmentation, recipe: Recipe) -> tuple[Rgb, Mask]:
    """Return the pixels of these cells' patches, and the tissue that they show within the cells."""
    box, margin = _around_cells(cells, recipe), _patch_margin(recipe)
    pixels = read_region(level, box, masks)
    inner = Box(margin, margin, cells.width * recipe.cell_side, cells.height * recipe.cell_side)
    return _trimmed(pixels, cells, recipe), seen_tissue(pixels, box, masks)[inner.slices]


def _around_cells(cells: Box, recipe: Recipe) -> Box:
    """Return the box of the segmentation that the patches of these cells reach into."""
    return cells.scaled(recipe.cell_side).grown(_patch_margin(recipe))


def _trimmed(pixels: Rgb, cells: Box, recipe: Recipe) -> Rgb:
    """Cut pixels that were read in whole squares of the segmentation down to the patches themselves."""
    overlap_px, inner = recipe.window_px - recipe.stride_px, cells.scaled(recipe.stride_px)
    trim = _patch_margin(recipe) * FEATURE_STRIDE_PX - overlap_px // 2
    return pixels[Box(trim, trim, inner.width + overlap_px, inner.height + overlap_px).slices]


def mark_seen(judged: Mask, region: Region, seen: Mask, side: int) -> None:
    """Add to `judged` the tissue that was seen in a region's own cells."""
    box = region.box.scaled(side).clipped(judged.shape[1], judged.shape[0])
    judged[box.slices] |= (seen & region.cells.repeat(side, 0).repeat(side, 1))[: box.height, : box.width]


def patch_box(cell: Ints, recipe: Recipe) -> Box:
    """Return the box of the segmentation that holds a cell's patch."""
    return _around_cells(Box(int(cell[1]), int(cell[0]), 1, 1), recipe)


def _patch_margin(recipe: Recipe) -> int:
    """Return how far a patch reaches beyond its central cell, in the segmentation's pixels, rounded up."""
    return -(-(recipe.window_px - recipe.stride_px) // (2 * FEATURE_STRIDE_PX))


@dataclass(frozen=True)
class PatchFeatures:
    """These are a shared backbone's features, from which each patch's mean is worked out on demand.

    They are kept for each cell, since a copy for each patch would double what a large slide takes.
    """

    sums: Floats  # of the features on a cell's tissue
    weights: Floats  # that tissue, in the segmentation's pixels
    neighbours: Ints  # for each place in a patch, and each patch, the row of its cell

    def batches(self, most: int) -> Iterator[tuple[slice, Floats]]:
        """Yield up to `most` patches at a time: which they are, and a row of features for each."""
        for start in range(0, self.neighbours.shape[1], most):
            cells = self.neighbours[:, (rows := slice(start, start + most))]
            sums = sum(self.sums[place] for place in cells)
            yield rows, sums / self.weights[cells].sum(axis=0)[:, None]


def extract_patches(
    level: Level,
    masks: Segmentation,
    backbone: Backbone,
    recipe: Recipe,
    progress: Progress = lambda done: None,
    region_px: int = REGION_PX,
    threads: int = 1,
) -> tuple[Patches, PatchFeatures]:
    """Run a backbone over the tissue, and return the patches with its features of each."""
    side = recipe.cell_side
    tissue_px = cell_sums(masks.tissue, side)
    index = np.full(tissue_px.shape, -1)
    index[tissue_px > 0] = np.arange(np.count_nonzero(tissue_px))
    # The last row stays empty, for the cells without tissue to point at.
    weights = np.zeros(np.count_nonzero(tissue_px) + 1, np.float32)
    sums = np.zeros((len(weights), 0), np.float32)
    judged = np.zeros_like(masks.tissue)

    def sum_up(region: Region) -> tuple[Region, Mask, Floats]:
        """Run the backbone on a region, and return it with the tissue seen and each cell's sums."""
        box = region.box.scaled(side)
        own = cut(masks.tissue, box) & region.cells.repeat(side, 0).repeat(side, 1)
        part = Box(*cv2.boundingRect(own.view(np.uint8)))  # the outer cells are partly glass
        features, seen_part = _run_backbone(level, part.moved(box.left, box.top), masks, backbone, recipe)
        seen, on_tissue = np.zeros_like(own), np.zeros((*own.shape, features.shape[-1]), np.float32)
        seen[part.slices] = seen_part
        np.multiply(features, seen_part[..., None], out=on_tissue[part.slices])
        return region, seen, cell_sums(on_tissue, side)[region.cells]

    done = 0
    regions = plan_regions(tissue_px > 0, region_px // recipe.stride_px, recipe.context_px / recipe.stride_px)
    for region, seen, region_sums in side_by_side(sum_up, regions, threads):
        if not sums.size:
            sums = np.zeros((len(weights), region_sums.shape[-1]), np.float32)
        rows = index[region.box.slices][region.cells]
        sums[rows], weights[rows] = region_sums, cell_sums(seen, side)[region.cells]
        mark_seen(judged, region, seen, side)
        done += len(rows)
        progress(done / (len(weights) - 1))

    patches = Patches.on_all(judged, recipe)
    neighbours = _neighbours(index, patches.cells, recipe.window_px // recipe.stride_px)
    return patches, PatchFeatures(sums, weights, neighbours)


def _run_backbone(
    level: Level, box: Box, masks: Segmentation, backbone: Backbone, recipe: Recipe
) -> tuple[Floats, Mask]:
    """Return, for each pixel of a box of the segmentation, its features and whether tissue was seen there."""
    context = recipe.context_side
    pixels = read_region(level, box.grown(context), masks)
    inner = Box(context, context, box.width, box.height)
    # The backbone centres feature n on pixel 16 n. This moves it to the middle of its square.
    half = FEATURE_STRIDE_PX // 2
    features = backbone(pixels[half:, half:])[inner.slices]
    return features, seen_tissue(pixels, box.grown(context), masks)[inner.slices]


def _neighbours(index: Ints, cells: Ints, span: int) -> Ints:
    """Return, for each place in a patch (first axis) and each patch, the row of the cell that lies there."""
    padded = np.pad(index, span // 2, constant_values=-1)
    return np.stack(
        [padded[cells[:, 0] + down, cells[:, 1] + right] for down, right in np.ndindex(span, span)]
    )
