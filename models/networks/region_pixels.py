"""This module reads the graded level's pixels as the networks get them, and finds which can be trusted."""

import cv2
import numpy as np

from models.base.arrays import Mask, Rgb
from models.networks.recipe import FEATURE_STRIDE_PX
from models.slide.artefacts.glass import balanced
from models.slide.artefacts.lost_tiles import LARGEST_OFFSET_PX, find_lost
from models.slide.levels import GLASS, Box, Level
from models.slide.morphology import cut, cut_pixels, dilate, has_colour
from models.slide.reading import read_scaled
from models.slide.tissue import Segmentation

_FILL_TOLERANCE = 16  # for the ringing of compression


def read_region(level: Level, box: Box, masks: Segmentation) -> Rgb:
    """Return the pixels under a box of the segmentation, with the background's shading evened out.

    Pen marks and fills are turned white.
    """
    pixels = read_scaled(level, box.scaled(FEATURE_STRIDE_PX), masks.um_per_px / FEATURE_STRIDE_PX)
    covered = [_enlarged(pen)] if (pen := cut(masks.pen, box)).any() else []
    for fill in masks.fills:
        if (area := dilate(cut(fill.area, box), 2)).any():
            filled = _enlarged(area) & has_colour(pixels, fill.colour, _FILL_TOLERANCE)
            covered.append(dilate(filled, 1))
    if masks.shading is not None:
        pixels = balanced(pixels, cut_pixels(masks.shading, box))
    for area in covered:
        pixels[area] = GLASS
    return pixels


def seen_tissue(pixels: Rgb, box: Box, masks: Segmentation) -> Mask:
    """Return the tissue in a box, less what its pixels lack or show otherwise than the overview."""
    graded = np.asarray(cv2.resize(pixels, (box.width, box.height), interpolation=cv2.INTER_AREA), np.uint8)
    around = box.grown(LARGEST_OFFSET_PX)
    overview = cut_pixels(masks.picture, around)
    overview[cut(masks.pen, around)] = GLASS
    return cut(masks.tissue, box) & ~find_lost(graded, overview, masks.glass_tint)


def _enlarged(mask: Mask) -> Mask:
    """Scale a mask from the segmentation's pixels to those that the networks get."""
    return mask.repeat(FEATURE_STRIDE_PX, 0).repeat(FEATURE_STRIDE_PX, 1)
