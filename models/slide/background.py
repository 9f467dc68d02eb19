"""This module finds the background's colour, and measures the stain against it as optical density."""

import cv2
import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.slide.levels import WHITE
from models.slide.morphology import close, dilate, erode, has_colour, is_even, opened, pieces, share

CLEAR_BACKGROUND = 248
_DARKEST_CLEAR, _MOST_CLEAR_CHROMA = 222, 12
_DARKEST_BACKGROUND, _LEAST_TRANSMITTED_SHARE = 90, 0.7  # the latter of the brightest channel, in the darkest
_MOST_GRAIN = 6
_LEAST_BACKGROUND_MM2 = 0.05
_LEAST_BORDER_SHARE = 0.25
_SAME_BACKGROUND = 12
_SMOOTHING_MM = 0.25


def absorbance(pixels: Rgb, background: Floats) -> Floats:
    """Return each pixel's optical density in red, green and blue, against the background's colour."""
    table = np.log((background + 1) / np.arange(1, 257)[:, None]).astype(np.float32)
    return np.asarray(cv2.LUT(pixels, table[None]), np.float32)


def total_of(density: Floats) -> Floats:
    """Return each pixel's optical density, summed over the three colours."""
    return np.asarray(cv2.transform(density, np.ones((1, 3), np.float32)), np.float32)


def tint(pixels: Rgb) -> Floats:
    """Return how much darker each pixel is in green than in red and blue.

    Both dyes of H&E absorb mostly green, and dirt does not.
    """
    red, green, blue = cv2.split(pixels)
    return np.asarray(cv2.addWeighted(red, 0.5, blue, 0.5, 0, dtype=cv2.CV_32F) - green, np.float32)


def find_background(overview: Rgb, um_per_px: float) -> Mask:
    """Mark the background, which is the even, bright area along the tissue.

    Pure white is a scanner's fill, and says nothing of the background's colour.
    """
    even, grey = is_even(overview, _MOST_GRAIN), cv2.cvtColor(overview, cv2.COLOR_RGB2GRAY)
    bodies = opened(close(~even, 1), 3)
    border = dilate(bodies, 4) & even if bodies.any() else even
    # Nothing in tissue is brighter than the background that it lies on.
    inner = erode(bodies, 3)
    brightest = np.percentile(grey[inner], 99) if inner.any() else 0

    candidates = []
    least_px = _LEAST_BACKGROUND_MM2 * (1000 / um_per_px) ** 2
    for box, piece in pieces(even & ~has_colour(overview, [WHITE] * 3, 0), least_px):
        colour = np.array(cv2.mean(overview[box.slices], piece.astype(np.uint8))[:3])
        is_bright = grey[box.slices][piece].max() >= max(brightest - _SAME_BACKGROUND, _DARKEST_BACKGROUND)
        if is_bright and colour.min() >= _LEAST_TRANSMITTED_SHARE * colour.max():
            candidates.append((np.count_nonzero(piece & border[box.slices]), colour, box, piece))

    background = np.zeros_like(even)
    if candidates:
        main_colour = max(candidates, key=lambda candidate: candidate[0])[1]
        for _, colour, box, piece in candidates:
            if colour.min() >= main_colour.min() - _SAME_BACKGROUND:
                background[box.slices] |= piece
    return background if share(background, border) >= _LEAST_BORDER_SHARE else np.zeros_like(even)


def background_colour(overview: Rgb, background: Mask) -> Floats:
    """Return the background's mean colour, or that of clear glass if no background was found."""
    return np.array(
        cv2.mean(overview, background.astype(np.uint8))[:3] if background.any() else [CLEAR_BACKGROUND] * 3
    )


def find_shading(overview: Rgb, background: Mask, um_per_px: float) -> Rgb | None:
    """Return the background's colour at every pixel, or None unless it is dark, tinted or unevenly lit."""
    sample = overview[::4, ::4][background[::4, ::4]]
    is_shaded = (sample.min(axis=1) < _DARKEST_CLEAR) | (np.ptp(sample, axis=1) > _MOST_CLEAR_CHROMA)
    if not len(sample) or is_shaded.mean() < 0.05:
        return None
    height, width = background.shape
    step = max(round(_SMOOTHING_MM * 1000 / um_per_px), 1)
    weighted = np.dstack([overview * background[..., None], background]).astype(np.float32)
    blocks = cv2.resize(weighted, (-(-width // step), -(-height // step)), interpolation=cv2.INTER_AREA)
    # Where there is no background, as under the tissue, ever wider surroundings answer.
    sums = 1e-9 * blocks.mean(axis=(0, 1)) + sum(
        cv2.GaussianBlur(blocks, (0, 0), 3**n / 2) / 50**n for n in range(4)
    )
    colours = np.rint(sums[..., :3] / sums[..., 3:]).astype(np.uint8)
    return np.asarray(cv2.resize(colours, (width, height)), np.uint8)


def balanced(pixels: Rgb, shading: Rgb) -> Rgb:
    """Return the pixels as they would be on a clear background (flat-field correction).

    The shading covers the same area, at any resolution.
    """
    clear = cv2.divide(pixels, cv2.resize(shading, pixels.shape[1::-1]), scale=CLEAR_BACKGROUND)
    return np.asarray(clear, np.uint8)
