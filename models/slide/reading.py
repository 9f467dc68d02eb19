"""This module reads a slide at the scale that the method asks for, whatever levels it has."""

import math

import numpy as np

from models.base.arrays import Rgb
from models.base.threads import side_by_side
from models.slide.levels import WHITE, Box, Level, Slide, StoredInTiles, grading_level, tiles
from models.slide.resampling import BICUBIC, BOX, Filter, resample

_LARGEST_READ_PX = 2048


def read_scaled(level: Level, box: Box, um_per_px: float, kind: Filter = BICUBIC, threads: int = 1) -> Rgb:
    """Read a box of the slide as if it had square pixels of this size.

    Beyond the slide's edges, and where nothing was scanned, the pixels are white.
    """
    if isinstance(level, StoredInTiles):
        level = level.reduced(um_per_px / level.spacing.coarser_um / kind.least_scale)
    has_tiles_in = level.has_tiles_in if isinstance(level, StoredInTiles) else lambda source: True
    scale_x, scale_y = um_per_px / level.spacing.x_um, um_per_px / level.spacing.y_um
    # The margin feeds the filter, so that a pixel's value does not depend on the box it is read in.
    margin = math.ceil(kind.radius_px * max(scale_x, scale_y, 1))

    def read(part: Box) -> Rgb:
        """Read and resample one part of the box."""
        left, top = (box.left + part.left) * scale_x, (box.top + part.top) * scale_y
        width, height = math.ceil(part.width * scale_x) + 1, math.ceil(part.height * scale_y) + 1
        source = Box(math.floor(left), math.floor(top), width, height).grown(margin)
        if not has_tiles_in(source):
            return np.full((part.height, part.width, 3), WHITE, np.uint8)
        left, top = left - source.left, top - source.top
        exact = left, top, left + part.width * scale_x, top + part.height * scale_y
        return resample(_read_padded(level, source), exact, (part.width, part.height), kind)

    parts = tiles(box.width, box.height, max(int(_LARGEST_READ_PX / max(scale_x, scale_y)), 1))
    if len(parts) == 1:
        return read(parts[0])
    pixels = np.empty((box.height, box.width, 3), np.uint8)
    for part, part_pixels in zip(parts, side_by_side(read, parts, threads), strict=True):
        pixels[part.slices] = part_pixels
    return pixels


def read_overview(slide: Slide, um_per_px: float, threads: int = 1) -> Rgb:
    """Read the graded level's whole area in coarse pixels, from the cheapest level that has the detail."""
    graded = grading_level(slide)
    detailed = [level for level in slide if level.spacing.coarser_um <= um_per_px]
    width = math.ceil(graded.width_px * graded.spacing.x_um / um_per_px)
    height = math.ceil(graded.height_px * graded.spacing.y_um / um_per_px)
    cheapest = max(detailed, key=lambda level: level.spacing.coarser_um)
    overview = read_scaled(cheapest, Box(0, 0, width, height), um_per_px, BOX, threads)
    if cheapest is not graded and isinstance(cheapest, StoredInTiles):
        cheapest.forget_tiles()
    return overview


def _read_padded(level: Level, box: Box) -> Rgb:
    """Read a box that may reach past the level's edges, where it is white."""
    inside = box.clipped(level.width_px, level.height_px)
    if inside == box:
        return level.read(box)
    pixels = np.full((box.height, box.width, 3), WHITE, np.uint8)
    if inside.width and inside.height:
        pixels[inside.moved(-box.left, -box.top).slices] = level.read(inside)
    return pixels
