"""The rows and columns of an overview that show anything. What a scanner left out is pure white."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Ints, Mask, Rgb
from models.slide.levels import GLASS

_MARGIN_MM = 2.5  # twice this is wider than any gap that the segmentation looks across
_LARGEST_SHARE = 0.5


@dataclass(frozen=True)
class ScannedPart:
    """The rows and columns of an overview that show anything, with a margin.

    What a scanner left out is pure white, and skipping it saves time on a sparse slide.
    """

    rows: Ints
    columns: Ints
    shape: tuple[int, int]  # of the whole

    @classmethod
    def of(cls, overview: Rgb, um_per_px: float) -> "ScannedPart | None":
        """Return the scanned part of an overview, or None if that is more than half of it."""
        height, width = overview.shape[:2]
        lines, side_px = overview.reshape(height, -1), 2 * round(_MARGIN_MM * 1000 / um_per_px) + 1
        rows, columns = (
            _places_near((darkest < GLASS) | (np.arange(len(darkest)) == 0), side_px)
            for darkest in (lines.min(axis=1), lines.min(axis=0).reshape(width, 3).min(axis=1))
        )
        is_smaller = len(rows) * len(columns) <= _LARGEST_SHARE * height * width
        return cls(rows, columns, (height, width)) if is_smaller else None

    def cut(self, picture: Rgb) -> Rgb:
        """Return the picture without the rows and columns that show nothing."""
        return picture.take(self.rows, 0).take(self.columns, 1)

    def spread(self, part: Rgb) -> Rgb:
        """Restore a cut picture to its whole size. A line that was left out repeats the margin before it."""
        rows, columns = (
            np.searchsorted(kept, np.arange(size), "right") - 1
            for kept, size in zip((self.rows, self.columns), self.shape, strict=True)
        )
        return part.take(columns, 1).take(rows, 0)


def _places_near(is_shown: Mask, side_px: int) -> Ints:
    """Return the indices within half of `side_px` of a line that shows something."""
    return np.flatnonzero(cv2.dilate(is_shown.view(np.uint8)[None], np.ones((1, side_px), np.uint8)))
