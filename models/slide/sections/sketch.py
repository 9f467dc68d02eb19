"""Tissue's outline and texture in coarse pixels: all that is needed to know it again. Only NumPy is used."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from models.base.arrays import Floats, Ints, Mask

MM_PER_PX = 0.05
GLASS, RIM, PLAIN = 0, 1, 16  # a sketch's values; texture lies to both sides of the last
SHADES_PER_DEVIATION = 5

Places = NDArray[np.complex64]  # x + iy


class Sketch:
    """The outline and texture of tissue in coarse pixels, which suffice to recognise it again."""

    def __init__(self, shades: Ints) -> None:
        self.shades = shades

    @cached_property
    def _sharp(self) -> Floats:
        """Return the texture and the tissue mask as two channels, in a frame of background."""
        shades = np.pad(self.shades, 2).astype(np.float32)
        texture = (shades > RIM) * (shades - PLAIN + np.float32(0.5)) / SHADES_PER_DEVIATION
        return np.stack([texture, shades > GLASS], axis=-1, dtype=np.float32)

    @cached_property
    def _blurred(self) -> Floats:
        """Return the same two channels, averaged over 3 x 3 pixels."""
        values = self._sharp
        for axis in (0, 1):
            values = (np.roll(values, 1, axis) + values + np.roll(values, -1, axis)) / 3
        return values

    def sample(self, places: Places, is_blurred: bool = False) -> Floats:
        """Return the texture and tissue at each point, along a new last axis.

        Beyond the edges lies background.
        """
        values = self._blurred if is_blurred else self._sharp
        height, width = values.shape[:2]
        rows = (places.imag + 2.5).astype(np.int32).clip(0, height - 1)
        columns = (places.real + 2.5).astype(np.int32).clip(0, width - 1)
        return np.asarray(values.reshape(-1, 2).take(rows * width + columns, axis=0))


def spaced(line: Places, step_px: float) -> tuple[Places, Places]:
    """Return evenly spaced points along a line, and the line's direction at each."""
    passed = np.append(0, abs(np.diff(line)).cumsum())
    count = max(round(passed[-1] / step_px), 1)
    along = (np.arange(count) + 0.5) * passed[-1] / count
    heading = np.interp(along + 16, passed, line) - np.interp(along - 16, passed, line)
    return np.interp(along, passed, line).astype(np.complex64), np.exp(1j * np.angle(heading)).astype(
        np.complex64
    )


def mirrored(places: Places, is_mirrored: Mask | bool) -> Places:
    """Return the points, flipped about the x axis where `is_mirrored` says so."""
    return np.where(is_mirrored, np.conj(places), places)


def as_places(line_mm: Sequence[tuple[float, float]]) -> Places:
    """Convert x and y in mm to points in a texture map's pixels."""
    return np.asarray((np.array(line_mm) / MM_PER_PX - 0.5) @ np.array([1, 1j]), np.complex64)
