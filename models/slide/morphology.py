"""Operations on masks."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from models.base.arrays import Mask, Rgb
from models.slide.levels import GLASS, Box


def dilate(mask: Mask, radius_px: int) -> Mask:
    return _apply(cv2.MORPH_DILATE, mask, radius_px)


def erode(mask: Mask, radius_px: int) -> Mask:
    return _apply(cv2.MORPH_ERODE, mask, radius_px)


def close(mask: Mask, radius_px: int) -> Mask:
    # The frame keeps tissue near the picture's edge from being joined to that edge.
    framed = np.pad(mask, radius_px)
    return _apply(cv2.MORPH_CLOSE, framed, radius_px)[radius_px:-radius_px, radius_px:-radius_px]


def without_specks(mask: Mask, least_area_px: float) -> Mask:
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    kept: Mask = mask & (stats[:, cv2.CC_STAT_AREA] >= least_area_px)[np.asarray(labels, np.int32)]
    return kept


def fill_holes(mask: Mask, below_area_px: float) -> Mask:
    outside = np.pad(~mask, 1, constant_values=True)
    _, labels, stats, _ = cv2.connectedComponentsWithStats(outside.astype(np.uint8), connectivity=4)
    small = stats[:, cv2.CC_STAT_AREA] < below_area_px
    small[labels[0, 0]] = False
    filled: Mask = mask | small[np.asarray(labels[1:-1, 1:-1], np.int32)]
    return filled


def opened(mask: Mask, radius_px: int) -> Mask:
    """Without what is narrower than a disc."""
    return _apply(cv2.MORPH_OPEN, mask, radius_px)


def near(mask: Mask, reach_px: float) -> Mask:
    """A dilation whose cost does not grow with the radius."""
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5) <= reach_px)


def pieces(mask: Mask, least_area_px: float = 1, margin_px: int = 0) -> Iterator[tuple[Box, Mask]]:
    """Each connected piece, in a box around it."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(mask.astype(np.uint8))
    for number, (left, top, width, height, area_px) in enumerate(stats.tolist()):
        if number and area_px >= least_area_px:
            box = Box(left, top, width, height).grown(margin_px).clipped(mask.shape[1], mask.shape[0])
            yield box, labels[box.slices] == number


def touching(mask: Mask, seeds: Mask) -> Mask:
    """The pieces of a mask that hold a seed."""
    count, labels = cv2.connectedComponents(mask.astype(np.uint8))
    is_seeded = np.bincount(labels[seeds & mask], minlength=count) > 0
    return np.asarray(is_seeded[np.asarray(labels, np.int32)])


def share(part: Mask, whole: Mask) -> float:
    return int(np.count_nonzero(part & whole)) / max(int(np.count_nonzero(whole)), 1)


def is_even(pixels: Rgb, tolerance: int) -> Mask:
    """Where no channel varies by more than this among a pixel's eight neighbours."""
    spread = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return has_colour(np.asarray(spread, np.uint8), (0, 0, 0), tolerance)


def has_colour(pixels: Rgb, colour: Sequence[int], tolerance: int) -> Mask:
    values = np.array(colour, np.float64)
    return np.asarray(cv2.inRange(pixels, values - tolerance, values + tolerance) > 0)


def cut(mask: Mask, box: Box) -> Mask:
    """A box of a mask; it may reach past the edges, where nothing is set."""
    inside = box.clipped(mask.shape[1], mask.shape[0])
    part = np.zeros((box.height, box.width), bool)
    part[inside.moved(-box.left, -box.top).slices] = mask[inside.slices]
    return part


def cut_pixels(pixels: Rgb, box: Box) -> Rgb:
    """The same for a picture, with glass past its edges."""
    inside = box.clipped(pixels.shape[1], pixels.shape[0])
    part = np.full((box.height, box.width, 3), GLASS, np.uint8)
    part[inside.moved(-box.left, -box.top).slices] = pixels[inside.slices]
    return part


def _apply(operation: int, mask: Mask, radius_px: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1, 2 * radius_px + 1))
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), operation, disc), dtype=bool)
