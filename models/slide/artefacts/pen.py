"""Step 1b of the method tells pen marks from tissue by their colour."""

from collections.abc import Iterator

import cv2
import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.slide.artefacts.debris import MOST_LINE_GREEN
from models.slide.background import total_of
from models.slide.levels import Box
from models.slide.morphology import (
    close,
    dilate,
    erode,
    near,
    opened,
    pieces,
    share,
    touching,
    without_specks,
)

_LEAST_MARK_MM2, _LEAST_STROKE_MM2 = 0.01, 0.03
_FRINGE_PX = 2
_LEAST_INK_DENSITY = 0.45
_SQUARE_PX = 9
# How much the hue may vary in a square, beyond what the ink's thickness explains.
_MOST_HUE_SPREAD, _MOST_COMPRESSED_SPREAD = 0.0015, 0.012
_STRONG_DENSITY = 1.5
_MOST_GRAIN, _MOST_MOTTLE = 0.025, 0.03
_LEAST_LIKENESS = 0.997  # the cosine between two pixels' densities
_LEAST_UNIFORM_SHARE = 0.6
_LEAST_ON_BACKGROUND = 0.3  # of a stroke's outline. A pool of blood lies in tissue
_WIDEST_CORE_MM = 1.5
# The contrast from gland to gland. Tissue in focus has over 2% nearly everywhere, and mostly over 4%.
_MOST_SMEAR_CONTRAST, _USUAL_SMEAR_CONTRAST = 0.021, 0.015
_NOISE_DENSITY, _LEAST_SHARP_SHARE = 0.03, 0.15
_ALIKE_WITHIN, _MOST_ALIKE_SHARE = 0.15, 0.03
_SMEAR_ON_BACKGROUND, _SMEAR_REACH_PX = 0.5, 10


def find_pen(overview: Rgb, density: Floats, um_per_px: float) -> Mask:
    """Mark the strokes of ink, with the pale fringe around them."""
    ink = close(_has_no_tissues_colour(overview, density), 1)
    # A pen draws broad strokes; nuclei and blood of the same colour are scattered.
    strokes = without_specks(opened(ink, 2), _LEAST_MARK_MM2 / (um_per_px / 1000) ** 2)
    return dilate(strokes | _strokes_of_one_dye(density, strokes, um_per_px), _FRINGE_PX)


def find_smears(density: Floats, stained: Mask, um_per_px: float) -> Mask:
    """Mark the ink that passed for tissue by its colour: smooth areas on the background, beside sharp tissue.

    The hue of pale ink is lost in noise and compression. Tissue far out of focus is as smooth, so nothing is
    marked on a slide without sharp tissue, nor what has that tissue's colour.
    """
    smears, rest = np.zeros_like(stained), stained.copy()
    spots = list(_smooth_spots(density, stained, _LEAST_STROKE_MM2 * (1000 / um_per_px) ** 2))
    for box, smear, _ in spots:
        rest[box.slices] &= ~dilate(smear, _FRINGE_PX)
    if spots and share(rest, stained) > _LEAST_SHARP_SHARE and has_structure(density, rest):
        colours = cv2.blur(density, (5, 5))[erode(rest, 5)]
        for box, smear, colour in spots:
            is_alike = np.linalg.norm(colours - colour, axis=1) < _ALIKE_WITHIN * np.linalg.norm(colour)
            if is_alike.mean() < _MOST_ALIKE_SHARE:
                smears[box.slices] |= dilate(smear, _FRINGE_PX)
    return smears


def _smooth_spots(density: Floats, stained: Mask, least_px: float) -> Iterator[tuple[Box, Mask, Floats]]:
    """Yield each smooth area that lies on the background, as a box, its mask in that box and its colour."""
    for box, piece in pieces(stained, least_px, 3):
        green, inner = np.ascontiguousarray(density[box.slices][..., 1]), erode(piece, 3)
        contrast = _contrast(green, inner)
        smooth = close(inner & (contrast < _MOST_SMEAR_CONTRAST), 3) & inner
        for spot_box, spot in pieces(smooth, least_px / 2, _SMEAR_REACH_PX + 4):
            at = spot_box.slices
            is_smooth = np.median(contrast[at][spot]) < _USUAL_SMEAR_CONTRAST
            if is_smooth and (smear := _smear_from(spot, green[at], piece[at])).any():
                yield (
                    spot_box.moved(box.left, box.top),
                    smear,
                    np.median(density[box.slices][at][spot], axis=0),
                )


def _contrast(green: Floats, within: Mask) -> Floats:
    """Return the contrast of detail of about four pixels around each pixel, as a share of the density."""
    weights = within.astype(np.float32)

    def mean(values: Floats, sigma_px: float) -> Floats:
        """Return the Gaussian mean around each pixel, counting only the pixels `within`."""
        total, weight = (cv2.GaussianBlur(part, (0, 0), sigma_px) for part in (values * weights, weights))
        return np.asarray(total / (weight + 1e-6))

    return mean(np.abs(mean(green, 0.8) - mean(green, 1.6)), 4) / (np.abs(mean(green, 4)) + _NOISE_DENSITY)


def _smear_from(spot: Mask, green: Floats, piece: Mask) -> Mask:
    """Grow a smooth spot to its rim. The mask is empty if it lies in tissue and not on the background."""
    is_as_pale = green < 1.25 * np.percentile(green[spot], 90)
    smear = touching(spot | (piece & is_as_pale & dilate(spot, _SMEAR_REACH_PX)), spot)
    is_on_background = share(~piece, dilate(smear, 3) & ~dilate(smear, 2)) >= _SMEAR_ON_BACKGROUND
    return smear if is_on_background else np.zeros_like(spot)


def _has_no_tissues_colour(overview: Rgb, density: Floats) -> Mask:
    """Mark the pixels whose colour H&E never has, such as green, sky blue or black."""
    hue, saturation, value = cv2.split(cv2.cvtColor(overview, cv2.COLOR_RGB2HSV))
    # OpenCV halves the hue's degrees. Haematoxylin starts near 120, and eosin ends near 178.
    orange_to_yellow = (hue > 6) & (hue < 30) & (saturation > 150) & (value > 180)
    green_to_sky_blue = (hue >= 30) & (hue <= 108) & (saturation > 40)
    deep_blue = (hue > 108) & (hue <= 120) & (saturation > 125)
    red = ((hue >= 176) | (hue <= 6)) & (saturation > 200)
    if red.any():
        red &= (saturation > 232) | _is_plain(density)  # blood comes near, but is grainy
    dark_purple = (hue > 130) & (saturation > 110) & (value > 25)
    black = (value < 55) & ~dark_purple
    return np.asarray(orange_to_yellow | green_to_sky_blue | deep_blue | red | black)


def _strokes_of_one_dye(density: Floats, known: Mask, um_per_px: float) -> Mask:
    """Mark the strokes of violet, pink and red ink, which are not among the `known` ones.

    They have the colours of H&E, but ink is one dye and tissue is two.
    """
    px_per_mm2 = (1000 / um_per_px) ** 2
    strokes = np.zeros_like(known)
    for box, piece in pieces(total_of(density) > _LEAST_INK_DENSITY, _LEAST_STROKE_MM2 * px_per_mm2, 3):
        smooth = np.asarray(cv2.GaussianBlur(density[box.slices], (0, 0), 1), np.float32)
        seeds = _is_uniform(density[box.slices], smooth, piece) & ~known[box.slices]
        if not seeds.any():
            continue
        if has_structure(density[box.slices], dilate(seeds, 2) & piece):
            continue  # tissue in a stain of one dye
        for seed_box, part in pieces(seeds, _LEAST_MARK_MM2 * px_per_mm2):
            seed = np.zeros_like(seeds)
            seed[seed_box.slices] = part
            if (seed & ~strokes[box.slices]).any():
                strokes[box.slices] |= _stroke_from(seed, seeds, smooth, piece, um_per_px)
    return strokes


def _is_uniform(density: Floats, smooth: Floats, piece: Mask) -> Mask:
    """Mark the inside of the piece where the hue is as constant as that of ink."""
    spread = _hue_spread(smooth, piece)
    red, green, blue = cv2.split(smooth)
    total = red + green + blue
    # Compression scatters the hue of ink too. Strong violet or red with no texture gets more room.
    is_strong = (total > _STRONG_DENSITY) & ((red - blue > 0.09 * total) | (blue - red > 0.28 * total))
    is_plain = is_strong & _is_plain(density) & (spread < _MOST_COMPRESSED_SPREAD)
    return opened(erode(piece, 1) & ((spread < _MOST_HUE_SPREAD) | is_plain), 1)


def _is_plain(density: Floats) -> Mask:
    """Mark the pixels around which there is no fine texture."""
    smooth = cv2.GaussianBlur(density[..., 1], (0, 0), 1)
    return np.asarray(cv2.blur(np.abs(density[..., 1] - smooth), (5, 5)) < _MOST_GRAIN * smooth)


def _stroke_from(seed: Mask, seeds: Mask, density: Floats, piece: Mask, um_per_px: float) -> Mask:
    """Grow a uniform spot into the whole stroke that has its dye.

    The mask is empty if the spot is too small, or lies in tissue and not on the background.
    """
    px_per_mm = 1000 / um_per_px
    dye = np.median(density[seed], axis=0)
    likeness = density @ dye / (np.linalg.norm(density, axis=-1) * np.linalg.norm(dye) + 1e-6)
    stroke = touching(opened(piece & (likeness > _LEAST_LIKENESS), 1) | seed, seed)
    least_on_background = _LEAST_ON_BACKGROUND
    if share(dilate(seeds, _SQUARE_PX // 2), stroke) < _LEAST_UNIFORM_SHARE:
        # It may run into tissue of its own colour.
        stroke &= dilate(seed, _SQUARE_PX // 2)
        least_on_background = _LEAST_ON_BACKGROUND * 2
    on_background = share(~piece, dilate(stroke, 4) & ~dilate(stroke, 3))
    if on_background < least_on_background:
        return np.zeros_like(seed)
    is_grey_line = dye[1] < MOST_LINE_GREEN * dye.sum() and np.ptp(dye) < 0.15 * dye.sum()
    if stroke.sum() < _LEAST_STROKE_MM2 * px_per_mm**2 or (is_grey_line and not erode(stroke, 6).any()):
        return np.zeros_like(seed)
    return _across_tissue(stroke, dye, density, piece, round(_WIDEST_CORE_MM * px_per_mm / 2))


def has_structure(density: Floats, area: Mask) -> bool:
    """Tell whether an area has the texture of tissue.

    Tissue varies both from cell to cell and from gland to gland. Ink is grainy or streaky, but not both.
    """
    inner = erode(area, 5)
    if not inner.any():
        return False
    green = density[..., 1]
    fine, coarse = (cv2.GaussianBlur(green, (0, 0), sigma_px)[inner] for sigma_px in (1, 3))
    grain, mottle = np.abs(green[inner] - fine) / coarse, np.abs(fine - coarse) / coarse
    return bool(np.median(grain) > _MOST_GRAIN and np.median(mottle) > _MOST_MOTTLE)


def is_one_dye(density: Floats, area: Mask) -> Mask:
    """Mark where an area holds a single dye, as ink on the background does and ink on tissue does not."""
    one_dye = np.zeros_like(area)
    for box, piece in pieces(area):
        smooth = np.asarray(cv2.GaussianBlur(density[box.slices], (0, 0), 1), np.float32)
        one_dye[box.slices] |= piece & (_hue_spread(smooth, piece) < _MOST_HUE_SPREAD)
    return one_dye


def _hue_spread(density: Floats, within: Mask) -> Floats:
    """Return how much the hue varies in the square around each pixel.

    The hue is red less blue, and the variation that the density explains is left out.
    """
    red, green, blue = (channel.astype(np.float64) for channel in cv2.split(density))
    hue, total, weights = red - blue, red + green + blue, within.astype(np.float64)
    weight = cv2.blur(weights, (_SQUARE_PX, _SQUARE_PX)) + 1e-9

    def mean(values: Floats) -> Floats:
        """Return the mean of the square around each pixel, counting only the pixels `within`."""
        return np.asarray(cv2.blur(values * weights, (_SQUARE_PX, _SQUARE_PX)) / weight)

    mean_hue, mean_total = mean(hue), mean(total)
    explained = (mean(hue * total) - mean_hue * mean_total) ** 2 / (mean(total**2) - mean_total**2 + 1e-6)
    scatter = np.sqrt(np.maximum(mean(hue**2) - mean_hue**2 - explained, 0))
    return np.asarray(scatter / np.maximum(mean_total, 1e-3))


def _across_tissue(stroke: Mask, dye: Floats, density: Floats, piece: Mask, reach_px: int) -> Mask:
    """Extend a stroke over the tissue that it crosses, where it is as dark as ink and tissue together."""
    rest = piece & ~dilate(stroke, _FRINGE_PX)
    if not rest.any():
        return stroke
    least = 0.9 * dye + 0.5 * np.percentile(density[rest], 30, axis=0)
    covered = opened(close(np.asarray((density > least).all(axis=-1)), 2), 2) & near(stroke, reach_px)
    return touching(close(stroke | covered, 2), stroke)
