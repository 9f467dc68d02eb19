"""Pillow's box and bicubic filters as small matrix products.

Pillow's bicubic takes 1.7 to 2.1 times as long, which adds 4 to 9% to the backbone's time in bfloat16.
OpenCV's own cubic filter is sharper and does not widen when it shrinks, so it gives other pixels.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Floats, Rgb

_ROWS_AT_ONCE = 8  # with many more, BLAS starts threads that compete with the network's
_HALVES_UP = 1e-3  # as Pillow rounds them


@dataclass(frozen=True)
class Axis:
    """The positions of the new pixels among the old ones, along the rows or the columns."""

    start_px: float
    scale: float  # old pixels to a new one
    count: int


@dataclass(frozen=True)
class Filter:
    """A resampling filter, which weighs the old pixels by their distance from a new one."""

    radius_px: float
    weight: Callable[[Floats], Floats]  # by the distance in pixels
    least_scale: float  # from pixels this much finer than the new ones, it gives nearly what any finer give

    def reach_px(self, scale: float) -> float:
        """Return the filter's radius in old pixels, which widens when the picture shrinks."""
        return self.radius_px * max(scale, 1)


def _catmull_rom(distance_px: Floats) -> Floats:
    """Return the bicubic filter's weight at each distance."""
    x = np.abs(distance_px)
    return np.where(x < 1, (1.5 * x - 2.5) * x**2 + 1, (((2.5 - 0.5 * x) * x - 4) * x + 2) * (x < 2))


BICUBIC = Filter(2, _catmull_rom, 1.75)
BOX = Filter(0.5, lambda distance_px: np.ones_like(distance_px) * (distance_px <= 0.5), 3.5)


def resample(pixels: Rgb, across: Axis, down: Axis, kind: Filter) -> Rgb:
    """Return the picture resampled along both axes. The pixels must cover the filter's reach."""
    rows = _resample_lines(pixels.reshape(len(pixels), -1), down, kind)
    # Single bytes transpose far faster than pixels. Each line then holds a column's three channels in turn.
    columns = _resample_lines(_transposed(rows).reshape(pixels.shape[1], -1), across, kind)
    return _transposed(columns.reshape(-1, down.count)).reshape(down.count, across.count, 3)


def _resample_lines(lines: Rgb, axis: Axis, kind: Filter) -> Rgb:
    """Resample an array along its first axis, a few lines at a time."""
    centres, reach_px = axis.start_px + (np.arange(axis.count) + 0.5) * axis.scale, kind.reach_px(axis.scale)
    taps = np.floor(centres - reach_px + 0.5).astype(int)[:, None] + np.arange(math.ceil(2 * reach_px))
    weights = kind.weight((taps + 0.5 - centres[:, None]) / max(axis.scale, 1))
    step = math.ceil(_ROWS_AT_ONCE / max(axis.scale, 1))
    firsts = taps[::step, 0]
    places = taps - firsts.repeat(step)[: axis.count, None]
    band = np.zeros((axis.count, places.max() + 1), np.float32)
    np.put_along_axis(band, places, weights / weights.sum(axis=1, keepdims=True), axis=1)

    resampled = np.empty((axis.count, lines.shape[1]), np.uint8)
    for row, first in zip(range(0, axis.count, step), firsts.tolist(), strict=True):
        rows, source = slice(row, row + step), lines[first : first + band.shape[1]]
        sums = band[rows, : len(source)] @ source.astype(np.float32)
        cv2.threshold(sums, 0, 0, cv2.THRESH_TOZERO, sums)
        cv2.convertScaleAbs(sums, resampled[rows], 1, _HALVES_UP)  # rounds and clips
    return resampled


def _transposed(lines: Rgb) -> Rgb:
    return np.asarray(cv2.transpose(lines), np.uint8)
