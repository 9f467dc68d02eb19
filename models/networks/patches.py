"""Step 3 lays overlapping patches on all tissue.

The slide is a grid of cells, one stride wide, and each cell with tissue has a patch centred on it. A shared
backbone sees each pixel once, in large regions; a patch is the mean of its features over tissue.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.threads import side_by_side
from models.networks.interface import Members
from models.networks.recipe import FEATURE_STRIDE_PX, Recipe
from models.networks.regions import Region, plan_regions, read_region, seen_tissue
from models.slide.levels import Box, Level
from models.slide.morphology import cut
from models.slide.tissue import Segmentation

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

    def tissue_shares(self) -> Floats:
        """Return, for each patch, the share of its cell and the eight around it that is judged tissue."""
        filled = np.zeros(self.cells.max(axis=0) + 1)
        filled[tuple(self.cells.T)] = self.total(self.judged) / self.cell_side**2
        return np.asarray(cv2.blur(filled, (3, 3), borderType=cv2.BORDER_CONSTANT)[tuple(self.cells.T)])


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


@dataclass(frozen=True)
class _Piece:
    """A piece is the tissue of a region with its context, as a shared backbone gets it."""

    pixels: Rgb
    region: Region
    part: Box  # of the region, in the segmentation's pixels, which the pixels show within their context
    seen: Mask  # the tissue of the region that the pixels show


def extract_patches(
    level: Level,
    masks: Segmentation,
    backbone: Members,
    recipe: Recipe,
    progress: Progress,
    region_px: int,
    threads: int,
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

    done, context = 0, recipe.context_side
    regions = plan_regions(tissue_px > 0, region_px // recipe.stride_px, recipe.context_px / recipe.stride_px)
    pieces = side_by_side(partial(_read_piece, level, masks, recipe), regions, threads)
    for piece, _, features in backbone.maps(pieces):
        region, part, seen = piece.region, piece.part, piece.seen
        if not sums.size:
            sums = np.zeros((len(weights), features.shape[-1]), np.float32)
        on_tissue = np.zeros((*seen.shape, features.shape[-1]), np.float32)
        inner = features[Box(context, context, part.width, part.height).slices]
        np.multiply(inner, seen[part.slices][..., None], out=on_tissue[part.slices])
        rows = index[region.box.slices][region.cells]
        sums[rows], weights[rows] = (cell_sums(values, side)[region.cells] for values in (on_tissue, seen))
        mark_seen(judged, region, seen, side)
        done += len(rows)
        progress(done / (len(weights) - 1))

    patches = Patches.on_all(judged, recipe)
    in_patch = neighbours(index, patches.cells, recipe.window_px // recipe.stride_px)
    return patches, PatchFeatures(sums, weights, in_patch)


def _read_piece(level: Level, masks: Segmentation, recipe: Recipe, region: Region) -> _Piece:
    """Read the smallest box that holds a region's own tissue, with the backbone's context around it."""
    side, context = recipe.cell_side, recipe.context_side
    box = region.box.scaled(side)
    own = cut(masks.tissue, box) & region.cells.repeat(side, 0).repeat(side, 1)
    part = Box(*cv2.boundingRect(own.view(np.uint8)))  # the outer cells are partly background
    around = part.moved(box.left, box.top).grown(context)
    pixels, seen = read_region(level, around, masks), np.zeros_like(own)
    seen[part.slices] = seen_tissue(pixels, around, masks)[
        Box(context, context, part.width, part.height).slices
    ]
    # The backbone centres feature n on pixel 16 n. This moves it to the middle of its square.
    half = FEATURE_STRIDE_PX // 2
    return _Piece(pixels[half:, half:], region, part, seen)


def neighbours(index: Ints, cells: Ints, span: int) -> Ints:
    """Return, for each place in a patch (first axis) and each patch, the row of the cell that lies there."""
    padded = np.pad(index, span // 2, constant_values=-1)
    return np.stack(
        [padded[cells[:, 0] + down, cells[:, 1] + right] for down, right in np.ndindex(span, span)]
    )
