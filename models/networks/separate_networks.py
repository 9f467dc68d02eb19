"""The ensembles of the `paper` recipe have an Inception V3 for each member.

Regions are read once for all members. A member's last layer is linear, so a patch's logits are the mean of a
map of logits, and patches share what they overlap in. The background beside a core is cut off, as training
saw no patch that was mostly background.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from scipy import special

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.threads import side_by_side
from models.networks.embeddings import Embedder
from models.networks.interface import Members, Runtime
from models.networks.patches import Patches, Progress, cell_sums, mark_seen, patch_box, read_seen_patches
from models.networks.recipe import ENSEMBLE_CLASSES, FEATURE_STRIDE_PX, Recipe
from models.networks.regions import REGION_PX, Region, plan_regions
from models.networks.scores import Scores
from models.slide.levels import Box, Level
from models.slide.morphology import cut
from models.slide.tissue import Segmentation

DEEP_LAYER = "mixed10"
_FEATURE_STRIDE_PX, _LEAST_INPUT_PX = 32, 75  # Inception V3's


@dataclass(frozen=True)
class _Piece:
    """A piece is a region's pixels with the patches in them, which a member runs over in one go."""

    pixels: Rgb
    pooling: Floats  # for each patch, its weights on the rows and columns of a member's map
    rows: Ints  # the patches' numbers among the slide's
    region: Region
    seen: Mask  # the tissue that the region's pixels show


@dataclass
class SeparateNetworks:
    """These ensembles run each member's own network over all the tissue."""

    folder: Path
    recipe: Recipe
    runtime: Runtime
    region_px: int = REGION_PX

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Patches, Scores]:
        """Return the patches on a slide's tissue, and what each member says of them."""
        recipe = self.recipe
        has_tissue = cell_sums(masks.tissue, recipe.cell_side) > 0
        index = np.cumsum(has_tissue).reshape(has_tissue.shape) - 1
        judged, count = np.zeros_like(masks.tissue), np.count_nonzero(has_tissue)
        logits = [np.zeros((count, recipe.members, n), np.float32) for n in ENSEMBLE_CLASSES.values()]

        done, margin = 0.0, (recipe.window_px / recipe.stride_px - 1) / 2
        regions = plan_regions(has_tissue, self.region_px // recipe.stride_px, margin)
        pieces = side_by_side(
            partial(_read_piece, level, masks, recipe, index), regions, self.runtime.threads
        )
        for piece, number, logit_map in self._members.maps(pieces):
            if not number:
                mark_seen(judged, piece.region, piece.seen, recipe.cell_side)
            (ensemble, member), (_, height, width) = divmod(number, recipe.members), piece.pooling.shape
            logits[ensemble][piece.rows, member] = np.tensordot(piece.pooling, logit_map[:height, :width])
            progress(done := done + len(piece.rows) / count / recipe.members / len(logits))
        patches = Patches.on_all(judged, recipe)
        kept = index[tuple(patches.cells.T)]
        detection, patterns = (special.softmax(said, axis=-1)[kept] for said in logits)
        return patches, Scores(detection[..., 1], patterns)

    @cached_property
    def embedder(self) -> Embedder:
        """Return the first detection member, which stands for all in the out-of-distribution score."""
        first = self.folder / self.recipe.member_files("detection")[0]
        return Embedder.load(first, self.recipe, self.runtime, DEEP_LAYER)

    @cached_property
    def _members(self) -> Members:
        """Return the members of both ensembles, loading them at their first use."""
        recipe = self.recipe
        files = [[self.folder / name for name in recipe.member_files(kind)] for kind in ENSEMBLE_CLASSES]
        side_px = recipe.window_px + (self.region_px // recipe.stride_px - 1) * recipe.stride_px
        return self.runtime.load_members(files, side_px)


def _read_piece(level: Level, masks: Segmentation, recipe: Recipe, index: Ints, region: Region) -> _Piece:
    """Read a region's pixels, cut down to the tissue of its patches. `index` has each cell's number."""
    corner = np.array([region.box.top, region.box.left])
    cells, origin = np.argwhere(region.cells) + corner, _patch_px(corner, recipe)
    boxes = [_tissue_in_patch(cell, masks, recipe).moved(-origin.left, -origin.top) for cell in cells]
    pixels, seen = read_seen_patches(level, region.box, masks, recipe)
    around = _around(boxes)
    height, width = _features(around.height), _features(around.width)
    pooling = [
        np.outer(
            _pooling(box.top - around.top, box.height, height),
            _pooling(box.left - around.left, box.width, width),
        )
        for box in boxes
    ]
    return _Piece(pixels[around.slices].copy(), np.array(pooling), index[tuple(cells.T)], region, seen)


def _patch_px(cell: Ints, recipe: Recipe) -> Box:
    """Return the patch that is centred on a cell, in the slide's pixels."""
    top, left = (cell * recipe.stride_px - (recipe.window_px - recipe.stride_px) // 2).tolist()
    return Box(left, top, recipe.window_px, recipe.window_px)


def _tissue_in_patch(cell: Ints, masks: Segmentation, recipe: Recipe) -> Box:
    """Return a cell's patch in the slide's pixels, less the rows and columns of background at its edges."""
    patch, in_mask = _patch_px(cell, recipe), patch_box(cell, recipe)
    left, top, width, height = cv2.boundingRect(cut(masks.tissue, in_mask).astype(np.uint8))
    box = Box(left, top, width, height).moved(in_mask.left, in_mask.top).scaled(FEATURE_STRIDE_PX)
    # Tissue is in the central cell, so there is room on either side for what the network needs.
    box = box.grown(max(_LEAST_INPUT_PX - min(box.width, box.height), 0))
    inside = box.moved(-patch.left, -patch.top).clipped(patch.width, patch.height)
    return inside.moved(patch.left, patch.top)


def _around(boxes: Sequence[Box]) -> Box:
    """Return the smallest box that holds all of these."""
    left, top = min(box.left for box in boxes), min(box.top for box in boxes)
    right, bottom = max(box.left + box.width for box in boxes), max(box.top + box.height for box in boxes)
    return Box(left, top, right - left, bottom - top)


def _pooling(start_px: int, size_px: int, features: int) -> Floats:
    """Return a patch's weights along one axis of the map. The patch may start within a feature."""
    start, places = start_px / _FEATURE_STRIDE_PX, np.arange(features)
    weights = np.maximum(np.minimum(places + 1, start + _features(size_px)) - np.maximum(places, start), 0)
    return np.asarray(weights / weights.sum())


def _features(size_px: int) -> int:
    """Count the features that Inception V3 gives along a side of so many pixels."""
    return (size_px - _LEAST_INPUT_PX) // _FEATURE_STRIDE_PX + 1
