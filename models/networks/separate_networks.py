"""The ensembles of the `paper` recipe have an Inception V3 for each member.

Regions are read once, in lots, and one member after another runs over a lot. A member's last layer is linear,
so a patch's logits are the mean of a map of logits, and patches share what they overlap in. The background
beside a core is cut off, as training saw no patch that was mostly background.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

import cv2
import numpy as np
from scipy import special

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.threads import side_by_side
from models.networks.embeddings import Embedder
from models.networks.patches import Patches, Progress, cell_sums, mark_seen, patch_box, read_seen_patches
from models.networks.recipe import ENSEMBLE_CLASSES, FEATURE_STRIDE_PX, Recipe
from models.networks.regions import Region, RegionSize, plan_regions
from models.networks.runtime import Network, Runtime
from models.networks.scores import Scores
from models.slide.levels import Box, Level
from models.slide.morphology import cut
from models.slide.tissue import Segmentation

DEEP_LAYER = "mixed10"
_LOT_PX = 120_000_000
_MOST_RESIDENT = 5  # members of an ensemble; a fold of the cross-validation has that many
_FEATURE_STRIDE_PX, _LEAST_INPUT_PX = 32, 75  # Inception V3's


@dataclass(frozen=True)
class _Piece:
    """A piece is a region's pixels with the patches in them, which a member runs over in one go."""

    pixels: Rgb
    patches: list[Box]  # in those pixels
    rows: Ints  # their numbers among the slide's patches
    region: Region
    seen: Mask  # the tissue that the region's pixels show


@dataclass
class SeparateNetworks:
    """These ensembles run each member's own network over all the tissue."""

    folder: Path
    recipe: Recipe
    runtime: Runtime
    region: RegionSize = field(default_factory=RegionSize)
    _networks: dict[tuple[str, int], Network] = field(default_factory=dict)

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Patches, Scores]:
        """Return the patches on a slide's tissue, and what each member says of them."""
        return self.region.fitted(partial(self._score, level, masks, progress))

    @cached_property
    def embedder(self) -> Embedder:
        """Return the first detection member, which stands for all in the out-of-distribution score."""
        first = self.folder / self.recipe.member_files("detection")[0]
        return Embedder.load(first, self.recipe, self.runtime, DEEP_LAYER)

    def _score(
        self, level: Level, masks: Segmentation, progress: Progress, region_px: int
    ) -> tuple[Patches, Scores]:
        """Score the slide in regions of at most `region_px` a side."""
        recipe, threads = self.recipe, self.runtime.threads
        every, side = Patches.on_all(masks.tissue, recipe), region_px // recipe.stride_px
        has_tissue = cell_sums(masks.tissue, recipe.cell_side) > 0
        index = np.cumsum(has_tissue).reshape(has_tissue.shape) - 1
        judged, count = np.zeros_like(masks.tissue), len(every.cells)
        logits = {
            name: np.zeros((count, recipe.members, classes), np.float32)
            for name, classes in ENSEMBLE_CLASSES.items()
        }

        def read(region: Region) -> _Piece:
            """Read a region's pixels, cut down to the tissue of its patches."""
            cells = np.argwhere(region.cells) + np.array([region.box.top, region.box.left])
            boxes = [_tissue_in_patch(cell, masks, recipe) for cell in cells]
            origin = _patch_px(np.array([region.box.top, region.box.left]), recipe)
            boxes = [box.moved(-origin.left, -origin.top) for box in boxes]
            pixels, seen = read_seen_patches(level, region.box, masks, recipe)
            around = _around(boxes)
            boxes = [box.moved(-around.left, -around.top) for box in boxes]
            return _Piece(pixels[around.slices].copy(), boxes, index[tuple(cells.T)], region, seen)

        done, margin = 0.0, (recipe.window_px / recipe.stride_px - 1) / 2
        for lot in _lots(side_by_side(read, plan_regions(has_tissue, side, margin), threads)):
            for piece in lot:
                mark_seen(judged, piece.region, piece.seen, recipe.cell_side)
            rows = np.concatenate([piece.rows for piece in lot])
            for ensemble, said in logits.items():
                for member, network in enumerate(self._members(ensemble, side)):
                    said[rows, member] = np.vstack(
                        list(side_by_side(partial(_logits, network), lot, threads))
                    )
                    progress(done := done + len(rows) / count / recipe.members / len(logits))
        patches = Patches.on_all(judged, recipe)
        kept = index[tuple(patches.cells.T)]
        detection, patterns = (special.softmax(said, axis=-1)[kept] for said in logits.values())
        return patches, Scores(detection[..., 1], patterns)

    def _members(self, ensemble: str, side: int) -> Iterator[Network]:
        """Yield an ensemble's networks in turn, for regions of `side` cells.

        A few stay loaded from slide to slide. More would fill the memory, so they are loaded one at a time.
        """
        side_px = self.recipe.window_px + (side - 1) * self.recipe.stride_px
        are_resident = self.recipe.members <= _MOST_RESIDENT
        for name in self.recipe.member_files(ensemble):
            path, key = self.folder / name, (name if are_resident else ensemble, side)
            if key not in self._networks:
                self._networks[key] = self.runtime.load(path, (1, side_px, side_px, 3))
            elif not are_resident:
                self._networks[key] = self._networks.pop(key).with_weights(path)
            yield self._networks[key]
            if are_resident:
                self._networks[key].free_activations()
            else:
                self._networks[key].release()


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


def _logits(network: Network, piece: _Piece) -> Floats:
    """Return a member's logits for each patch of a piece, pooled from one map of the whole piece."""
    (logit_map,) = network(piece.pixels[None])[0]
    height, width = map(_features, piece.pixels.shape[:2])
    return np.array(
        [
            np.einsum(
                "y,yxk,x->k",
                _pooling(box.top, box.height, height),
                logit_map[:height, :width],
                _pooling(box.left, box.width, width),
            )
            for box in piece.patches
        ]
    )


def _pooling(start_px: int, size_px: int, features: int) -> Floats:
    """Return a patch's weights along one axis of the map. The patch may start within a feature."""
    start, places = start_px / _FEATURE_STRIDE_PX, np.arange(features)
    weights = np.maximum(np.minimum(places + 1, start + _features(size_px)) - np.maximum(places, start), 0)
    return np.asarray(weights / weights.sum())


def _features(size_px: int) -> int:
    """Count the features that Inception V3 gives along a side of so many pixels."""
    return (size_px - _LEAST_INPUT_PX) // _FEATURE_STRIDE_PX + 1


def _lots(pieces: Iterator[_Piece]) -> Iterator[list[_Piece]]:
    """Gather pieces into lots that fit in memory. A lot is emptied when the next is asked for."""
    lot: list[_Piece] = []
    for piece in pieces:
        lot.append(piece)
        if sum(held.pixels.size // 3 for held in lot) >= _LOT_PX:
            yield lot
            lot.clear()
    if lot:
        yield lot
