"""This module tells whether two pictures of one place on a slide show the same tissue."""

import math
from typing import Protocol, runtime_checkable

import cv2
import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.slide.background import tint
from models.slide.levels import Box, Level
from models.slide.reading import read_scaled
from models.slide.resampling import BOX

COMPARED_UM = 32  # so coarse that focus and a slight shift make no difference
_LEAST_STAIN = 25
_LEAST_MISSED_MM2 = 0.01
_MOST_DIFFERENCE = 30  # in green
_LEAST_CORRELATION = 0.7
_SUSPECT_TILES = 32


@runtime_checkable
class HasTiles(Protocol):
    """A level that knows how many bytes each of its tiles takes."""

    def tile_weights(self) -> Floats:
        """Return a row for each tile: its left, top, right and bottom in µm, and its size in bytes."""


def lacks_tissue_of(picture: Rgb, other: Rgb, um_per_px: float) -> bool:
    """Tell whether `other` shows stained tissue where `picture` has none."""
    return _unmatched_mm2(_nearby_stain(picture, um_per_px), other, um_per_px) > _LEAST_MISSED_MM2


def are_alike(picture: Rgb, other: Rgb) -> bool:
    """Tell whether two pictures show nearly the same, as the focal planes of one scan do."""
    different = np.abs(picture[..., 1].astype(int) - other[..., 1]) > _MOST_DIFFERENCE
    return _is_negligible(different) and not contradict(picture, other)


def contradict(picture: Rgb, other: Rgb) -> bool:
    """Tell whether the texture differs where both pictures show tissue.

    The tissue's edges are left out, since they would agree for any tissue.
    """
    stain = np.minimum(tint(picture), tint(other))
    inside = cv2.erode(stain, np.ones((3, 3), np.uint8)) > _LEAST_STAIN
    if _is_negligible(inside):
        return False
    green, other_green = (pixels[inside][:, 1] - pixels[inside][:, 1].mean() for pixels in (picture, other))
    return bool(
        green @ other_green < _LEAST_CORRELATION * np.linalg.norm(green) * np.linalg.norm(other_green)
    )


def _is_negligible(mask: Mask) -> bool:
    """Tell whether a mask at COMPARED_UM covers too little to matter."""
    return bool(mask.sum() * (COMPARED_UM / 1000) ** 2 <= _LEAST_MISSED_MM2)


def has_tissue_beyond(level: Level, overview: Rgb, um_per_px: float) -> bool:
    """Tell whether the level has tissue where a coarse level's overview has none.

    Tissue takes more bytes than background, so only the tiles that are largest for what the overview shows
    are read.
    """
    if not isinstance(level, HasTiles) or not len(weights := level.tile_weights()):
        return False
    height, width = overview.shape[:2]
    edges = np.clip(np.rint(weights[:, :4] / um_per_px).astype(int), 0, (width, height, width, height))
    left, top, right, bottom = edges.T
    is_shown = (tint(overview) > _LEAST_STAIN) | ((overview[..., 1] > 30) & (overview[..., 1] < 180))
    sums = np.asarray(cv2.integral(is_shown.view(np.uint8)), np.int32)
    area = np.maximum((right - left) * (bottom - top), 1)
    shares = (sums[bottom, right] - sums[top, right] - sums[bottom, left] + sums[top, left]) / area
    excess = weights[:, 4] - weights[:, 4].min()
    # Uncompressed tiles all weigh the same, and are quick to read.
    suspects = (
        np.argsort(-excess / (shares + 0.05))[:_SUSPECT_TILES]
        if excess.any()
        else np.flatnonzero(shares < 0.5)
    )
    missed_mm2 = 0.0
    for x, y, far_x, far_y in edges[suspects].tolist():
        if min(far_x - x, far_y - y) > 0:
            box = Box(x, y, far_x - x, far_y - y)
            around = box.grown(_slack_px(um_per_px)).clipped(width, height)
            nearby = _nearby_stain(overview[around.slices], um_per_px)[
                box.moved(-around.left, -around.top).slices
            ]
            missed_mm2 += _unmatched_mm2(nearby, read_scaled(level, box, um_per_px, BOX), um_per_px)
    return missed_mm2 > _LEAST_MISSED_MM2


def _unmatched_mm2(nearby_stain: Floats, other: Rgb, um_per_px: float) -> float:
    """Return the area that is stained in `other`, and far less so in `nearby_stain`."""
    stain = tint(other)
    return float(np.sum((stain > _LEAST_STAIN) & (nearby_stain < 0.4 * stain)) * (um_per_px / 1000) ** 2)


def _nearby_stain(picture: Rgb, um_per_px: float) -> Floats:
    """Return the strongest stain near each pixel, which allows for a slight shift."""
    side_px = 2 * _slack_px(um_per_px) + 1
    return np.asarray(cv2.dilate(tint(picture), np.ones((side_px, side_px), np.uint8)), np.float32)


def _slack_px(um_per_px: float) -> int:
    """Return how far two pictures of one place may be shifted against each other."""
    return math.ceil(COMPARED_UM / um_per_px)


def shows_all_tissue_of(picture: Rgb, other: Rgb, um_per_px: float) -> bool:
    """Tell whether one scan's overview has all the tissue of another's, wherever each scan began."""
    height, width = np.add(picture.shape[:2], other.shape[:2])
    picture, other = (
        np.pad(pixels, ((0, height - len(pixels)), (0, width - pixels.shape[1]), (0, 0)), constant_values=255)
        for pixels in (picture, other)
    )
    shift, _ = cv2.phaseCorrelate(*(tint(pixels).astype(np.float32) for pixels in (picture, other)))
    other = np.roll(other, [-round(px) for px in shift], axis=(1, 0))
    return not lacks_tissue_of(picture, other, um_per_px)
