"""A fill is an area of one flat colour, which stands for tiles that were not scanned or were lost."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Mask, Rgb
from models.slide.levels import WHITE
from models.slide.morphology import (
    dilate,
    erode,
    fill_holes,
    has_colour,
    is_even,
    near,
    pieces,
    share,
)

_MOST_COLOURS = 6
_TOLERANCE = 4
_MOST_GREY_CHROMA = 3
_BRIGHTEST_FILL = 215  # but for white; anything between may be background
_BACKGROUND_SHARE = 0.2
_MOST_SLANTED_SHARE = 0.15
_LEAST_HOLE_MM2 = 0.0125
_LEAST_STEP, _LEAST_STEEP_SHARE = 20, 0.7
_LEAST_CUT_MM, _WIDEST_GAP_MM, _TILE_MM = 0.15, 4.0, 0.25
_LEAST_STRAIGHT_SHARE = 0.4
_SURROUNDING_SHARE, _MOSAIC_SHARE = 0.85, 0.6


@dataclass(frozen=True)
class Fill:
    """One flat colour, and the area of the overview that is filled with it."""

    colour: tuple[int, int, int]
    area: Mask

    @property
    def is_white(self) -> bool:
        """Tell whether the colour is pure white."""
        return min(self.colour) == WHITE


def find_fills(overview: Rgb, background: Mask) -> list[Fill]:
    """Return the areas that are filled with white or with a darker flat colour.

    A pen's stroke may be flat too, but it is coloured and has not the shape of tiles.
    """
    white = _whole_squares(has_colour(overview, [WHITE] * 3, 1))
    fills = [Fill((WHITE, WHITE, WHITE), white)] if white.any() else []
    flat = is_even(overview, 1) & ~background & ~has_colour(overview, [WHITE] * 3, WHITE - _BRIGHTEST_FILL)
    background_px = _BACKGROUND_SHARE * flat.size
    for _ in range(_MOST_COLOURS):
        if not flat.any():
            break
        colours = overview[flat]
        red, green, blue = colour = colours[len(colours) // 2].tolist()
        alike = has_colour(overview, colour, _TOLERANCE)
        area = _whole_squares(alike) & ~background
        if np.count_nonzero(area & flat) < background_px:
            is_grey = max(colour) - min(colour) <= _MOST_GREY_CHROMA
            area = _tiled_pieces(area & is_grey, flat, 0)
        if area.any():
            fills.append(Fill((red, green, blue), area))
        flat &= ~alike
    return fills


def blank_tissue(overview: Rgb, fills: list[Fill], tissue: Mask, marks: Mask, um_per_px: float) -> Mask:
    """Mark the blank tiles in which tissue must have been. `marks` are the ink and debris."""
    px_per_mm = 1000 / um_per_px
    solid = fill_holes(tissue, np.inf)
    blank = _holes(overview, solid, px_per_mm)
    filled = np.any([fill.area for fill in fills], axis=0)
    for fill in fills:
        if not fill.is_white:
            blank |= _whole_squares(fill.area & solid)
        blank |= _behind_cuts(fill, filled, tissue, solid & ~erode(solid, 1), marks, px_per_mm)
    return blank


def _holes(overview: Rgb, solid: Mask, px_per_mm: float) -> Mask:
    """Mark the flat, tile-shaped holes within the tissue.

    On a clean background a lumen is flat too, but its sides are not both straight and steep.
    """
    flat = is_even(overview, 0) & solid
    holes = np.zeros_like(solid)
    tiled = _tiled_pieces(_squares_around(flat), flat, _LEAST_HOLE_MM2 * px_per_mm**2)
    for box, hole in pieces(tiled, margin_px=2):
        is_steep = ~is_even(overview[box.slices], _LEAST_STEP)
        if share(dilate(is_steep, 1), hole & ~erode(hole, 1)) >= _LEAST_STEEP_SHARE:
            holes[box.slices] |= hole
    return holes


def _behind_cuts(
    fill: Fill, filled: Mask, tissue: Mask, outline: Mask, marks: Mask, px_per_mm: float
) -> Mask:
    """Mark the part of a fill that hides tissue which it has cut off.

    A cut is a straight edge of a fill, with tissue all along it.
    """
    behind = np.zeros_like(tissue)
    edge = fill.area & ~erode(fill.area, 1) & dilate(tissue, 2)
    if not edge.any():
        return behind
    cut_px, gap_px = max(round(_LEAST_CUT_MM * px_per_mm), 6) | 1, round(_WIDEST_GAP_MM * px_per_mm) | 1
    upright, level = (_morph(cv2.MORPH_OPEN, edge, shape) for shape in ((cut_px, 1), (1, cut_px)))
    if share(upright | level, edge) < _LEAST_STRAIGHT_SHARE:
        return behind

    # Scanners fill what lies around the tissue, and some pictures are put together from square patches.
    far = ~near(tissue | marks, 0.3 * px_per_mm)
    around = far & near(tissue, 0.45 * px_per_mm)
    alike = filled if fill.is_white else fill.area
    surrounds = not far.any() or max(share(alike, far), share(alike, around)) >= _SURROUNDING_SHARE
    if surrounds and share(dilate(filled, 2), outline) >= _MOSAIC_SHARE:
        return behind

    for cuts, across in ((upright, (1, gap_px)), (level, (gap_px, 1))):
        between = _morph(cv2.MORPH_CLOSE, np.pad(cuts, gap_px), across)[gap_px:-gap_px, gap_px:-gap_px]
        behind |= _whole_squares(between & fill.area)
    return behind if surrounds else behind | (fill.area & near(upright | level, _TILE_MM * px_per_mm))


def _tiled_pieces(mask: Mask, flat: Mask, least_area_px: float) -> Mask:
    """Return the pieces that are flat inside, and whose outlines run along the rows and columns."""
    tiled = np.zeros_like(mask)
    for box, piece in pieces(mask, max(least_area_px, 9), 1):
        outlines, _ = cv2.findContours(piece.astype(np.uint8), cv2.RETR_LIST, cv2.CHAIN_APPROX_NONE)
        is_slanted = np.concatenate([np.diff(outline[:, 0], axis=0) for outline in outlines]).all(axis=1)
        if is_slanted.mean() <= _MOST_SLANTED_SHARE and share(flat[box.slices], erode(piece, 1)) > 0.5:
            tiled[box.slices] |= piece
    return tiled


def _whole_squares(mask: Mask) -> Mask:
    """Return the parts of the mask that a square of 3 x 3 pixels fits into."""
    return _morph(cv2.MORPH_OPEN, mask, (3, 3))


def _squares_around(mask: Mask) -> Mask:
    """Return the mask grown by one pixel in all eight directions."""
    return _morph(cv2.MORPH_DILATE, mask, (3, 3))


def _morph(operation: int, mask: Mask, shape: tuple[int, int]) -> Mask:
    """Apply one of OpenCV's morphological operations with a rectangle of this shape."""
    return np.asarray(cv2.morphologyEx(mask.astype(np.uint8), operation, np.ones(shape, np.uint8)), bool)
