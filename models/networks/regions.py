"""Regions are the boxes that a network runs over. This module plans them, and reads their pixels."""

from collections.abc import Iterator
from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Mask, Rgb
from models.networks.recipe import FEATURE_STRIDE_PX
from models.slide.artefacts.lost_tiles import LARGEST_OFFSET_PX, find_lost
from models.slide.background import balanced
from models.slide.levels import WHITE, Box, Level, tiles
from models.slide.morphology import cut, cut_pixels, dilate, has_colour, pieces
from models.slide.reading import read_scaled
from models.slide.tissue import Segmentation

REGION_PX = 1536

_FILL_TOLERANCE = 16  # for the ringing of compression


@dataclass(frozen=True)
class Region:
    """A region is a box of the grid of cells, with the cells in it that it answers for."""

    box: Box  # in cells
    cells: Mask  # the cells in it that no other region answers for


def plan_regions(has_tissue: Mask, side: int, margin: float) -> list[Region]:
    """Cover the cells that have tissue with regions of at most `side` cells, each cell in one region.

    The network also runs over `margin` cells around each region, which makes many small ones costly.
    """
    regions, pending = [], has_tissue.copy()
    for corner, piece in sorted(pieces(has_tissue), key=lambda pair: -pair[1].size):
        for strip in _strips(piece & pending[corner.slices], side, margin):
            for part, _ in pieces((piece & pending[corner.slices])[strip.slices]):
                for tile in tiles(part.width, part.height, side):
                    box = tile.moved(corner.left + strip.left + part.left, corner.top + strip.top + part.top)
                    if (cells := pending[box.slices].copy()).any():
                        regions.append(Region(box, cells))
                        pending[box.slices] = False
    return regions


def _strips(piece: Mask, side: int, margin: float) -> Iterator[Box]:
    """Cut a piece of tissue across its longer axis, so that the boxes' areas add up to the least.

    A slanted core gets more strips than a straight one.
    """
    is_tall = piece.shape[0] >= piece.shape[1]
    lines = piece if is_tall else piece.T
    places = np.arange(lines.shape[1])
    firsts, lasts = np.where(lines, places, len(places)).min(axis=1), np.where(lines, places, -1).max(axis=1)
    costs, starts = np.zeros(len(lines) + 1), np.zeros(len(lines) + 1, int)
    for end in range(1, len(lines) + 1):
        tried = np.arange(end - 1, max(end - side, 0) - 1, -1)
        widths = np.maximum(np.maximum.accumulate(lasts[tried]) - np.minimum.accumulate(firsts[tried]) + 1, 0)
        totals = costs[tried] + (end - tried + 2 * margin) * (widths + 2 * margin)
        costs[end], starts[end] = totals.min(), tried[totals.argmin()]
    end = len(lines)
    while end:
        start = int(starts[end])
        yield Box(0, start, len(places), end - start) if is_tall else Box(start, 0, end - start, len(places))
        end = start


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
        pixels[area] = WHITE
    return pixels


def seen_tissue(pixels: Rgb, box: Box, masks: Segmentation) -> Mask:
    """Return the tissue in a box, less what its pixels lack or show otherwise than the overview."""
    graded = np.asarray(cv2.resize(pixels, (box.width, box.height), interpolation=cv2.INTER_AREA), np.uint8)
    around = box.grown(LARGEST_OFFSET_PX)
    overview = cut_pixels(masks.picture, around)
    overview[cut(masks.pen, around)] = WHITE
    return cut(masks.tissue, box) & ~find_lost(graded, overview, masks.background_tint)


def _enlarged(mask: Mask) -> Mask:
    """Scale a mask from the segmentation's pixels to those that the networks get."""
    return mask.repeat(FEATURE_STRIDE_PX, 0).repeat(FEATURE_STRIDE_PX, 1)
