"""Regions are the boxes that a network runs over. They cover the tissue, and as little else as pays."""

import logging
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from models.base.arrays import Mask
from models.base.errors import DeviceMemoryError
from models.slide.levels import Box, tiles
from models.slide.morphology import pieces

_logger = logging.getLogger(__name__)
_Out = TypeVar("_Out")

REGION_PX = 1536
_LEAST_REGION_PX = 384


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


@dataclass
class RegionSize:
    """This is the side of a region, which shrinks for good once a GPU has run out of memory."""

    side_px: int = REGION_PX

    def fitted(self, work: Callable[[int], _Out]) -> _Out:
        """Return `work(side_px)`, halving the side and trying again while the GPU runs out of memory."""
        while True:
            try:
                return work(self.side_px)
            except DeviceMemoryError:
                if self.side_px <= _LEAST_REGION_PX:
                    raise
                self.side_px //= 2
                _logger.warning("The GPU ran out of memory. Going on with regions of %d px", self.side_px)
