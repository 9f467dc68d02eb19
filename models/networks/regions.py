"""Covers the tissue with boxes for a backbone to run over, with as little glass in them as pays."""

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
    box: Box  # in cells
    cells: Mask  # the cells in it that no other region answers for


def plan_regions(has_tissue: Mask, side: int, margin: float) -> list[Region]:
    """Boxes of at most `side` cells. The backbone also runs over a margin around each."""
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
    """Cuts across the longer axis, where the boxes' areas add up to the least: a slanted core gets more."""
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
    """A region is the networks' batch. Once the GPU has run out of memory, it stays smaller."""

    side_px: int = REGION_PX

    def fitted(self, work: Callable[[int], _Out]) -> _Out:
        while True:
            try:
                return work(self.side_px)
            except DeviceMemoryError:
                if self.side_px <= _LEAST_REGION_PX:
                    raise
                self.side_px //= 2
                _logger.warning("The GPU ran out of memory. Going on with regions of %d px", self.side_px)
