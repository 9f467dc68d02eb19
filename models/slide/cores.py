"""Tell a slide's cores apart and measure them. Fragments in line are one core; gaps add no length."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.cluster.hierarchy import DisjointSet
from scipy.spatial import KDTree

from models.base.arrays import Floats, Ints, Mask
from models.slide.midline import Midline, straight_midline, trace_midline
from models.slide.morphology import close

_CRACK_PX = 2
_LARGEST_CRUMB_MM2 = 0.04
_WIDEST_GAP_MM = 2.5
_LEAST_POINTING_ASPECT = 1.7
_SIDEWAYS_SLOPE = math.tan(math.radians(25))
_SHARPEST_TURN = math.cos(math.radians(55))

_Line = tuple[tuple[float, float], ...]


@dataclass(frozen=True)
class CoreLayout:
    core_of: Ints  # for each tissue pixel its core, from 1; 0 elsewhere
    position_mm: Floats  # for each tissue pixel, how far along its core it lies
    lengths_mm: list[float]
    midlines_mm: list[tuple[_Line, ...]]  # for each core, one line for each of its fragments


@dataclass(frozen=True)
class _Fragment:
    pixels: Ints
    midline: Midline

    @property
    def points(self) -> bool:
        """Whether it is long enough to have a direction."""
        return self.midline.length >= _LEAST_POINTING_ASPECT * self.midline.width

    def tip(self, end: int) -> Floats:
        return np.asarray(self.midline.ends[end] if self.points else self.midline.ends.mean(axis=0))


def find_cores(tissue: Mask, um_per_px: float) -> CoreLayout:
    """Cores are numbered in the order in which their tissue is met from the top of the slide."""
    mm_per_px = um_per_px / 1000
    labels, _ = ndimage.label(close(tissue, _CRACK_PX), np.ones((3, 3)))
    pieces = [np.column_stack(index) for index in ndimage.value_indices(labels, ignore_value=0).values()]
    least_px = min(_LARGEST_CRUMB_MM2 / mm_per_px**2, max(map(len, pieces)))
    fragments = [_Fragment(pixels, trace_midline(pixels)) for pixels in pieces if len(pixels) >= least_px]
    groups, links = _join_in_line(fragments, _WIDEST_GAP_MM / mm_per_px)

    core_of, position_mm = np.zeros(tissue.shape, np.int32), np.zeros(tissue.shape, np.float32)
    lengths_mm, midlines_mm = [], []
    for core, group in enumerate(sorted(map(sorted, groups)), 1):
        length_mm, lines = 0.0, []
        midlines = {}
        for number in group:
            fragment = fragments[number]
            # A stub of a core can be wider than it is long; its neighbour shows which way the core runs.
            is_stub = number in links and not fragment.points
            midlines[number] = (
                straight_midline(fragment.pixels, links[number]) if is_stub else fragment.midline
            )
        for number, midline in _end_to_end(midlines):
            fragment = fragments[number]
            lines.append(tuple((x, y) for y, x in ((midline.points + 0.5) * mm_per_px).round(3).tolist()))
            core_of[tuple(fragment.pixels.T)] = core
            position_mm[tuple(fragment.pixels.T)] = length_mm + (midline.positions + 0.5) * mm_per_px
            length_mm += midline.length * mm_per_px
        lengths_mm.append(length_mm)
        midlines_mm.append(tuple(lines))

    # Crumbs are judged with the nearest core, and add nothing to its length.
    if len(crumbs := np.argwhere(tissue & (core_of == 0))):
        placed = np.argwhere(core_of)
        nearest = tuple(placed[KDTree(placed).query(crumbs)[1]].T)
        core_of[tuple(crumbs.T)], position_mm[tuple(crumbs.T)] = core_of[nearest], position_mm[nearest]
    return CoreLayout(core_of * tissue, position_mm, lengths_mm, midlines_mm)


def _end_to_end(midlines: dict[int, Midline]) -> Iterator[tuple[int, Midline]]:
    """In the order and direction in which the core runs through them, so that gaps can be measured."""
    left = {
        (number, end): own.reversed() if end else own for number, own in midlines.items() for end in (0, 1)
    }
    here, pick = np.mean([own.points[0] for own in left.values()], axis=0), max
    while left:
        distances = {key: math.dist(own.points[0], here) for key, own in left.items()}
        number, end = pick(distances, key=distances.__getitem__)
        yield number, (midline := left.pop((number, end)))
        del left[number, 1 - end]
        here, pick = midline.points[-1], min


def _join_in_line(
    fragments: list[_Fragment], widest_gap_px: float
) -> tuple[list[set[int]], dict[int, Floats]]:
    """Chain fragments end to end, nearest first. Also gives each joined one the direction of a link."""
    ends = list(itertools.product(range(len(fragments)), (0, 1)))
    tips = np.array([fragments[number].tip(end) for number, end in ends])
    pairs = sorted(
        KDTree(tips).query_pairs(widest_gap_px), key=lambda pair: (math.dist(*tips[list(pair)]), pair)
    )
    chains, links = DisjointSet(range(len(fragments))), {}
    taken: set[int] = set()
    for first, second in pairs:
        (one, one_end), (other, other_end) = ends[first], ends[second]
        if taken & {first, second} or chains.connected(one, other):
            continue
        if _in_line(fragments[one], one_end, fragments[other], other_end):
            chains.merge(one, other)
            taken |= {first, second}
            for stub, neighbour, end in ((one, other, other_end), (other, one, one_end)):
                is_guide = fragments[neighbour].points
                links[stub] = (
                    fragments[neighbour].midline.outward[end] if is_guide else tips[second] - tips[first]
                )
    return chains.subsets(), {number: link for number, link in links.items() if link.any()}


def _in_line(one: _Fragment, one_end: int, other: _Fragment, other_end: int) -> bool:
    if (
        one.points
        and other.points
        and one.midline.outward[one_end] @ other.midline.outward[other_end] > -_SHARPEST_TURN
    ):
        return False
    width = max(one.midline.width, other.midline.width)
    ahead = []
    for fragment, end, target in ((one, one_end, other.tip(other_end)), (other, other_end, one.tip(one_end))):
        if fragment.points:
            offset, outward = target - fragment.tip(end), fragment.midline.outward[end]
            along = offset @ outward
            sideways = np.linalg.norm(offset - along * outward)
            ahead.append(along > -width and sideways <= 0.8 * width + _SIDEWAYS_SLOPE * max(along, 0))
    return all(ahead)
