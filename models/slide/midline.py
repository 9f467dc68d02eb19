"""This module traces the line along the middle of a piece of tissue. Units are the mask's pixels."""

import itertools
import math
from dataclasses import dataclass
from functools import partial

import cv2
import numpy as np
from scipy import sparse, spatial
from scipy.sparse import csgraph

from models.base.arrays import Floats, Ints

_LEAST_BENDABLE_ASPECT = 3.5
_MOST_GRAPH_NODES = _MOST_FITTED_PIXELS = 20_000
_LEAST_STEP_PX = 12
_CENTRAL_SHARE = 0.3


@dataclass(frozen=True)
class Midline:
    """The line along the middle of one piece of tissue, bent or straight."""

    positions: Floats  # how far along the line each pixel lies, from 0
    points: Floats  # along it, from end to end
    outward: Floats  # the unit vector that leaves each end

    @property
    def ends(self) -> Floats:
        """Return the first and last point."""
        return self.points[[0, -1]]

    def reversed(self) -> "Midline":
        """Return the same line, running from its other end."""
        return Midline(self.positions.max() - self.positions, self.points[::-1], self.outward[::-1])

    @property
    def length(self) -> float:
        """Return the length of the piece along the line."""
        return float(self.positions.max()) + 1

    @property
    def width(self) -> float:
        """Return the piece's mean width, which is its area over its length."""
        return len(self.positions) / self.length


def trace_midline(pixels: Ints) -> Midline:
    """Return the midline of a connected piece, given the row and column of each of its pixels.

    A piece too short to show a bend gets a straight line.
    """
    positions = _positions_through_tissue(pixels)
    width = len(pixels) / float(np.ptp(positions) + 1)
    step = max(width, _LEAST_STEP_PX)
    if np.ptp(positions) < _LEAST_BENDABLE_ASPECT * step:
        return straight_midline(pixels, _long_side(pixels))
    corners = _centres_of_slices(pixels, positions, step)
    few = pixels[np.random.default_rng(0).permutation(len(pixels))[:_MOST_FITTED_PIXELS]]
    for _ in range(2):
        corners = _centres_of_slices(few, _project(few, corners, reach=3 * step).positions, step)
    return _project(pixels, corners, reach=3 * step)


def straight_midline(pixels: Ints, direction: Floats) -> Midline:
    """Return a straight midline in this direction, through the centre of the pixels."""
    unit = direction / np.linalg.norm(direction)
    centre = pixels.mean(axis=0)
    along = (pixels - centre) @ unit
    return Midline(
        along - along.min(), centre + np.outer([along.min(), along.max()], unit), np.array([-unit, unit])
    )


def _long_side(pixels: Ints) -> Floats:
    """Return the direction of the long side of the smallest rectangle around the pixels."""
    _, (first, second), degrees = cv2.minAreaRect(pixels.astype(np.int32))
    angle = math.radians(degrees if first >= second else degrees + 90)
    return np.array([math.cos(angle), math.sin(angle)])


def _positions_through_tissue(pixels: Ints) -> Floats:
    """Return a first estimate of how far along the piece each pixel lies.

    It is half the difference of the geodesic distances to the two farthest points.
    """
    coarseness = math.ceil(math.sqrt(len(pixels) / _MOST_GRAPH_NODES))
    coarse = pixels // coarseness
    _, firsts, node_of = np.unique(  # by one number, since rows sort slowly
        np.ravel_multi_index(tuple(coarse.T), coarse.max(axis=0) + 1), return_index=True, return_inverse=True
    )
    nodes = coarse[firsts]
    pairs = spatial.KDTree(nodes).query_pairs(1.5, output_type="ndarray")
    steps = np.linalg.norm(nodes[pairs[:, 0]] - nodes[pairs[:, 1]], axis=1) * coarseness
    graph = sparse.csr_matrix((steps, tuple(pairs.T)), shape=(len(nodes), len(nodes)))
    walks_from = partial(csgraph.dijkstra, graph, directed=False)
    from_first = walks_from(indices=walks_from(indices=0).argmax())
    from_second = walks_from(indices=from_first.argmax())
    return np.asarray((from_first - from_second)[node_of] / 2)


def _centres_of_slices(pixels: Ints, positions: Floats, step: float) -> Floats:
    """Cut the piece across into slices about `step` long, and return the centre of each."""
    slices = max(round(np.ptp(positions) / step), 2)
    slice_of = np.minimum((positions - positions.min()) / np.ptp(positions) * slices, slices - 1).astype(int)
    counts = np.bincount(slice_of)
    sums = np.column_stack([np.bincount(slice_of, coordinate) for coordinate in pixels.T])
    return np.asarray(sums[counts > 0] / counts[counts > 0, None])


def _project(pixels: Ints, corners: Floats, reach: float) -> Midline:
    """Return the midline through these corners, with each pixel projected on its nearest point.

    The line is first extended by `reach` past both ends.
    """
    outward = np.array([corners[0] - corners[1], corners[-1] - corners[-2]])
    outward /= np.linalg.norm(outward, axis=1, keepdims=True)
    line = np.vstack([corners[0] + reach * outward[0], corners, corners[-1] + reach * outward[1]])
    at_corner = np.append(0, np.linalg.norm(np.diff(line, axis=0), axis=1).cumsum())
    along = np.arange(0, at_corner[-1], 0.5)
    points = np.column_stack([np.interp(along, at_corner, coordinate) for coordinate in line.T])
    distances, positions = _nearest_on(line, pixels)
    nearest = np.rint(positions / 0.5).astype(int).clip(0, len(along) - 1)
    # At a slanting or bent end, a corner reaches further than the line itself does.
    central = nearest[distances <= np.quantile(distances, _CENTRAL_SHARE)]
    first, last = central.min(), central.max()
    passed = np.searchsorted(along, at_corner).clip(first, last)
    return Midline(along[nearest.clip(first, last)] - along[first], points[np.unique(passed)], outward)


def _nearest_on(line: Floats, pixels: Ints) -> tuple[Floats, Floats]:
    """Return each pixel's distance from the line, and how far along the line it lies."""
    rows, columns = np.ascontiguousarray(pixels.T, np.float64)
    least, positions, passed = np.full(len(pixels), np.inf), np.zeros(len(pixels)), 0.0
    for start, end in itertools.pairwise(line):
        if length := math.dist(start, end):
            (down, right), below, beside = (end - start) / length, rows - start[0], columns - start[1]
            ahead = (below * down + beside * right).clip(0, length)
            squares = (below - ahead * down) ** 2 + (beside - ahead * right) ** 2
            np.copyto(positions, passed + ahead, where=squares < least)
            np.minimum(least, squares, out=least)
            passed += length
    return np.sqrt(least), positions
