"""These are morphological operations on masks, and ways to cut boxes out of masks and pictures."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from models.base.arrays import Ints, Mask, Rgb
from models.slide.levels import WHITE, Box


def dilate(mask: Mask, radius_px: int) -> Mask:
    """Return the mask grown by a disc of this radius."""
    return _apply(cv2.MORPH_DILATE, mask, radius_px)


def erode(mask: Mask, radius_px: int) -> Mask:
    """Return the mask shrunk by a disc of this radius."""
    return _apply(cv2.MORPH_ERODE, mask, radius_px)


def close(mask: Mask, radius_px: int) -> Mask:
    """Return the mask with the gaps closed that a disc of this radius does not fit into."""
    # The frame keeps tissue near the picture's edge from being joined to that edge.
    framed = np.pad(mask, radius_px)
    return _apply(cv2.MORPH_CLOSE, framed, radius_px)[radius_px:-radius_px, radius_px:-radius_px]


def without_specks(mask: Mask, least_area_px: float) -> Mask:
    """Return the mask without its connected pieces that are smaller than this area."""
    kept = np.zeros_like(mask)
    for rows in _bands(mask):
        labels, stats = _labelled(mask[rows])
        kept[rows] = mask[rows] & (stats[:, cv2.CC_STAT_AREA] >= least_area_px).take(labels)
    return kept


def fill_holes(mask: Mask, below_area_px: float) -> Mask:
    """Return the mask with its enclosed holes filled, if they are smaller than this area."""
    filled = mask.copy()
    for rows in _bands(mask):
        labels, stats = _labelled(np.pad(~mask[rows], 1, constant_values=True), connectivity=4)
        small = stats[:, cv2.CC_STAT_AREA] < below_area_px
        small[labels[0, 0]] = False
        filled[rows] |= small.take(labels[1:-1, 1:-1])
    return filled


def opened(mask: Mask, radius_px: int) -> Mask:
    """Return the mask without the parts that are narrower than a disc of this radius."""
    return _apply(cv2.MORPH_OPEN, mask, radius_px)


def near(mask: Mask, reach_px: float) -> Mask:
    """Return the pixels within this distance of the mask.

    Unlike `dilate`, it costs the same at any radius.
    """
    return np.asarray(cv2.distanceTransform((~mask).astype(np.uint8), cv2.DIST_L2, 5) <= reach_px)


def pieces(mask: Mask, least_area_px: float = 1, margin_px: int = 0) -> Iterator[tuple[Box, Mask]]:
    """Yield each connected piece of the mask, as a box around it and the piece's mask within that box."""
    for rows in _bands(mask):
        labels, stats = _labelled(mask[rows])
        for number, (left, top, width, height, area_px) in enumerate(stats.tolist()):
            if number and area_px >= least_area_px:
                tight = Box(left, top, width, height)
                box = tight.moved(0, rows.start).grown(margin_px).clipped(mask.shape[1], mask.shape[0])
                around = box.moved(-left, -top - rows.start)
                yield box, cut(labels[tight.slices] == number, around)


def touching(mask: Mask, seeds: Mask) -> Mask:
    """Return the connected pieces of the mask that hold a seed."""
    seeded = np.zeros_like(mask)
    for rows in _bands(mask):
        labels, stats = _labelled(mask[rows])
        seeded[rows] = (np.bincount(labels[seeds[rows] & mask[rows]], minlength=len(stats)) > 0).take(labels)
    return seeded


def share(part: Mask, whole: Mask) -> float:
    """Return the fraction of `whole` that `part` covers, or 0 if `whole` is empty."""
    return int(np.count_nonzero(part & whole)) / max(int(np.count_nonzero(whole)), 1)


def is_even(pixels: Rgb, tolerance: int) -> Mask:
    """Mark the pixels among whose eight neighbours no channel varies by more than the tolerance."""
    spread = cv2.morphologyEx(pixels, cv2.MORPH_GRADIENT, np.ones((3, 3), np.uint8))
    return has_colour(np.asarray(spread, np.uint8), (0, 0, 0), tolerance)


def has_colour(pixels: Rgb, colour: Sequence[int], tolerance: int) -> Mask:
    """Mark the pixels that are within the tolerance of this colour in every channel."""
    values = np.array(colour, np.float64)
    return np.asarray(cv2.inRange(pixels, values - tolerance, values + tolerance) > 0)


def cut(mask: Mask, box: Box) -> Mask:
    """Return a box of a mask. The box may reach past the edges, where nothing is set."""
    inside = box.clipped(mask.shape[1], mask.shape[0])
    part = np.zeros((box.height, box.width), bool)
    part[inside.moved(-box.left, -box.top).slices] = mask[inside.slices]
    return part


def cut_pixels(pixels: Rgb, box: Box) -> Rgb:
    """Return a box of a picture. The box may reach past the edges, where it is white."""
    inside = box.clipped(pixels.shape[1], pixels.shape[0])
    part = np.full((box.height, box.width, 3), WHITE, np.uint8)
    part[inside.moved(-box.left, -box.top).slices] = pixels[inside.slices]
    return part


def _apply(operation: int, mask: Mask, radius_px: int) -> Mask:
    """Apply one of OpenCV's morphological operations with a disc of this radius."""
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1, 2 * radius_px + 1))
    return np.asarray(cv2.morphologyEx(_bytes(mask), operation, disc), np.uint8).view(bool)


def _bands(mask: Mask) -> list[slice]:
    """Return the runs of rows in which anything is set.

    No piece or hole lies in two runs, and most of a slide's rows are background.
    """
    edges = np.flatnonzero(np.diff(mask.any(axis=1), prepend=False, append=False)).tolist()
    return [slice(top, bottom) for top, bottom in zip(edges[::2], edges[1::2], strict=True)]


def _labelled(mask: Mask, connectivity: int = 8) -> tuple[Ints, Ints]:
    """Return the number of each pixel's connected component, and OpenCV's statistics of the components."""
    _, labels, stats, _ = cv2.connectedComponentsWithStats(_bytes(mask), connectivity=connectivity)
    return np.asarray(labels, np.int32), np.asarray(stats, np.int32)


def _bytes(mask: Mask) -> Rgb:
    """Return the mask as the bytes that OpenCV takes, without a copy where possible."""
    return np.ascontiguousarray(mask, bool).view(np.uint8)
