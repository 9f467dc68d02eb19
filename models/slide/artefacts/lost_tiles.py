"""This module finds where the graded level lacks tissue that the overview shows."""

import cv2
import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.slide.background import tint
from models.slide.morphology import close, dilate, erode, is_even, opened, without_specks

LARGEST_OFFSET_PX = 4  # between two levels of a scanner's pyramid
_SURE_OFFSET = 0.7
_NO_TINT, _SURE_TINT = 3.0, 6.0
_SQUARE_PX = 9
_LEAST_CONTRAST = 2.5
_LEAST_CORRELATION = 0.4
_LEAST_UNLIKE_PX = 14
_MOST_EXTRA_NOISE = 1.6


def find_lost(graded: Rgb, overview: Rgb, background_tint: float) -> Mask:
    """Mark where the graded level is blank, or shows other tissue than the overview.

    Both pictures have the overview's scale. The overview reaches LARGEST_OFFSET_PX farther on each side.
    """
    shown = _aligned(graded, overview)
    stained = erode(tint(shown) - background_tint > _SURE_TINT, 1)
    unstained = erode(tint(graded) - background_tint <= _NO_TINT, 1)
    flat = is_even(graded, 1) & ~is_even(shown, 4)
    blank = close(dilate(opened(stained & (unstained | flat), 1), 2), 2)
    if _is_aliased(graded, shown, stained & ~blank):
        return blank
    return blank | _is_other_tissue(graded, shown)


def _is_aliased(graded: Rgb, shown: Rgb, tissue: Mask) -> bool:
    """Tell whether the overview is far noisier than the graded level.

    A level that was made by skipping pixels is, and its pattern cannot be compared.
    """
    if not tissue.any():
        return False
    fine, coarse = (np.abs(cv2.Laplacian(pixels[..., 1], cv2.CV_32F))[tissue] for pixels in (graded, shown))
    return bool(np.median(coarse) > _MOST_EXTRA_NOISE * np.median(fine))


def _aligned(graded: Rgb, overview: Rgb) -> Rgb:
    """Return the part of the overview that lies over the graded picture, allowing for a small offset."""
    likeness = cv2.matchTemplate(overview[..., 1], graded[..., 1], cv2.TM_CCOEFF_NORMED)
    _, best, _, (left, top) = cv2.minMaxLoc(likeness)
    if best < _SURE_OFFSET or best - likeness[LARGEST_OFFSET_PX, LARGEST_OFFSET_PX] < 0.01:
        left = top = LARGEST_OFFSET_PX
    return np.ascontiguousarray(overview[top : top + graded.shape[0], left : left + graded.shape[1]])


def _is_other_tissue(graded: Rgb, shown: Rgb) -> Mask:
    """Mark where the two pictures' patterns of light and dark disagree.

    Colours are not compared, since those of two levels may differ.
    """
    fine, coarse = (
        np.asarray(cv2.GaussianBlur(pixels[..., 1].astype(np.float32), (0, 0), 0.6), np.float32)
        for pixels in (graded, shown)
    )
    fine_mean, fine_spread = _mean_and_spread(fine)
    coarse_mean, coarse_spread = _mean_and_spread(coarse)
    framed = np.pad(np.dstack([coarse, coarse_mean, coarse_spread]), ((1, 1), (1, 1), (0, 0)), "edge")
    best = np.full(fine.shape, -1.0)
    for down, right in np.ndindex(3, 3):
        moved, mean, spread = cv2.split(framed[down : down + len(fine), right : right + fine.shape[1]])
        best = np.maximum(best, (_mean(fine * moved) - fine_mean * mean) / (fine_spread * spread + 1e-3))
    unlike = (best < _LEAST_CORRELATION) & (coarse_spread > _LEAST_CONTRAST)
    return close(dilate(without_specks(opened(unlike, 1), _LEAST_UNLIKE_PX), _SQUARE_PX // 2), 3)


def _mean(values: Floats) -> Floats:
    """Return the mean of the square around each pixel."""
    return np.asarray(cv2.blur(values, (_SQUARE_PX, _SQUARE_PX)))


def _mean_and_spread(values: Floats) -> tuple[Floats, Floats]:
    """Return the mean and standard deviation of the square around each pixel."""
    mean = _mean(values)
    return mean, np.sqrt(np.maximum(_mean(values**2) - mean**2, 0))
