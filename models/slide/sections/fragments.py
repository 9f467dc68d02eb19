"""This module sorts tissue into fragments of cores, specks, and pieces too wide for a needle.

Units are the mask's pixels.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import cv2
import numpy as np
from scipy import ndimage, spatial

from models.base.arrays import Floats, Ints, Mask
from models.slide.midline import Midline, trace_midline
from models.slide.morphology import close, fill_holes

WIDEST_CORE_MM = 2.5
_LARGEST_PIECE_MM2 = 80
_CRACK_MM = 0.03
_SPECK_MM2 = (0.04, 0.15)  # always a speck below the first, never above the second
_SPECK_OF_LARGEST = 0.1
_LARGEST_HOLE_MM2 = 0.5
_NECK_OF_WIDTH = 0.45
_LEAST_BODY_MM2 = 0.6
_LEAST_POINTING_ASPECT = 1.7


@dataclass(frozen=True, eq=False)
class Fragment:
    """One connected piece of a needle core, with its midline."""

    pixels: Ints  # rows and columns
    midline: Midline

    @cached_property
    def has_direction(self) -> bool:
        """Tell whether the fragment is long enough to show which way its core runs."""
        return self.midline.length >= _LEAST_POINTING_ASPECT * self.midline.width

    def tip(self, end: int) -> Floats:
        """Return end 0 or end 1 of the midline, or the centre of a fragment that has no direction."""
        return np.asarray(self.midline.ends[end] if self.has_direction else self.midline.ends.mean(axis=0))

    def gap_to(self, other: "Fragment") -> float:
        """Return the approximate distance to the nearest part of another fragment."""
        return float(self._some_pixels.query(other._some_pixels.data)[0].min())

    def is_near(self, other: "Fragment", reach_px: float) -> bool:
        """Tell whether another fragment comes within about this distance."""
        return bool(self._some_pixels.count_neighbors(other._some_pixels, reach_px))

    @cached_property
    def _some_pixels(self) -> "spatial.KDTree":
        """Return a search tree of at most 300 of the pixels."""
        return spatial.KDTree(self.pixels[:: len(self.pixels) // 300 + 1])


@dataclass(frozen=True)
class Pieces:
    """A slide's connected pieces of tissue, sorted by what their size and shape allow them to be."""

    fragments: list[Fragment]
    specks: list[Ints]
    wide_pieces: list[Ints]  # too wide or too large for a needle


def find_pieces(tissue: Mask, mm_per_px: float) -> Pieces:
    """Split the tissue into connected pieces and sort them. Cores that touch are separated."""
    labels, _ = ndimage.label(close(tissue, max(round(_CRACK_MM / mm_per_px), 1)), np.ones((3, 3)))
    indices = ndimage.value_indices(labels, ignore_value=0)
    # In 64 bits, these and their copies would set a large slide's peak of memory.
    connected = [np.stack(indices.pop(label), axis=1, dtype=np.int32) for label in list(indices)]
    largest_px = max(map(len, connected))
    least_px = np.clip(_SPECK_OF_LARGEST * largest_px, *np.divide(_SPECK_MM2, mm_per_px**2))
    pieces = Pieces([], [], [])
    for pixels in connected:
        if len(pixels) < min(least_px, largest_px):
            pieces.specks.append(pixels)
        elif _is_too_wide(depth := _depth(pixels, mm_per_px), mm_per_px):
            pieces.wide_pieces.append(pixels)
        else:
            parts = _split_at_necks(pixels, depth, mm_per_px)
            pieces.fragments.extend(Fragment(part, trace_midline(part)) for part in parts)
    return pieces


def as_mask(pixels: Ints) -> tuple[Mask, Ints]:
    """Return the pixels as a mask with one pixel to spare on each side, and that mask's top left corner."""
    corner = pixels.min(axis=0) - 1
    mask = np.zeros(pixels.max(axis=0) - corner + 2, bool)
    mask[tuple((pixels - corner).T)] = True
    return mask, corner


def _depth(pixels: Ints, mm_per_px: float) -> Floats:
    """Return how far inside the piece each pixel of its box lies."""
    solid = fill_holes(as_mask(pixels)[0], _LARGEST_HOLE_MM2 / mm_per_px**2)
    return np.asarray(cv2.distanceTransform(solid.astype(np.uint8), cv2.DIST_L2, 5), np.float32)


def _is_too_wide(depth: Floats, mm_per_px: float) -> bool:
    """Tell whether a piece is too wide or too large to be a needle core.

    Across a strip the mean depth is a quarter of the width, and across a disc a sixth.
    """
    inside_mm = depth[depth > 0] * mm_per_px
    is_wide = 2 * inside_mm.max() > WIDEST_CORE_MM and 6 * inside_mm.mean() > WIDEST_CORE_MM
    return bool(is_wide or len(inside_mm) * mm_per_px**2 > _LARGEST_PIECE_MM2)


def _split_at_necks(pixels: Ints, depth: Floats, mm_per_px: float) -> Iterator[Ints]:
    """Split a piece at its narrow necks, so that cores that touch become two.

    Parts of one core are joined again later, since they lie end to end.
    """
    bodies, _ = ndimage.label(depth > _NECK_OF_WIDTH * np.quantile(depth[depth > 0], 0.95), np.ones((3, 3)))
    large = np.flatnonzero(np.bincount(bodies.ravel())[1:] * mm_per_px**2 >= _LEAST_BODY_MM2) + 1
    if len(large) < 2:
        yield pixels
        return
    inside = tuple((pixels - pixels.min(axis=0) + 1).T)
    role_of = _grown(np.where(np.isin(bodies, large), bodies, 0), depth > 0)[inside]
    yield from (pixels[role_of == body] for body in large)


def _grown(seeds: Ints, within: Mask) -> Ints:
    """Spread the seeds' labels through the tissue, so that each part stays in one piece."""
    labels = seeds.astype(np.float32)
    while (free := within & (labels == 0)).any():
        labels[free] = cv2.dilate(labels, np.ones((3, 3), np.uint8))[free]
    return labels.astype(np.int32)
