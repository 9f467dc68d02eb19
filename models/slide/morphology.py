"""Operations on masks."""

import cv2
import numpy as np

from models.base.arrays import Mask
from models.slide.levels import Box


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


def cut(mask: Mask, box: Box) -> Mask:
    """A box of a mask; it may reach past the edges, where nothing is set."""
    inside = box.clipped(mask.shape[1], mask.shape[0])
    part = np.zeros((box.height, box.width), bool)
    part[inside.moved(-box.left, -box.top).slices] = mask[inside.slices]
    return part


def _apply(operation: int, mask: Mask, radius_px: int) -> Mask:
    disc = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * radius_px + 1, 2 * radius_px + 1))
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), operation, disc), dtype=bool)
