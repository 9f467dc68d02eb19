"""Cores and levels are numbered as one reads a page: rows from the top, and each row from the left."""

import itertools
from collections.abc import Sequence

import numpy as np
from scipy import sparse, spatial
from scipy.sparse import csgraph

from models.base.arrays import Ints


def reading_order(things: Sequence[Ints]) -> list[int]:
    """Return the indices of some pieces of tissue in reading order. Each is given as its pixels."""
    boxes = [np.array([pixels.min(axis=0), pixels.max(axis=0) + 1]) for pixels in things]
    centres = [box.mean(axis=0) for box in boxes]
    rows: list[list[int]] = []
    for index in sorted(range(len(things)), key=lambda index: centres[index][0]):
        if rows and _is_beside(boxes[index], [boxes[other] for other in rows[-1]]):
            rows[-1].append(index)
        else:
            rows.append([index])
    return [index for row in rows for index in sorted(row, key=lambda index: centres[index][1])]


def number_levels(cores: Sequence[Sequence[Ints]]) -> list[list[int]]:
    """Return the level, from 1, of each section of each core.

    A section takes the level of a nearby section of the core that has the most.
    """
    fullest = max(cores, key=lambda sections: (len(sections), sum(map(len, sections))))
    centres = [pixels.mean(axis=0) for pixels in fullest]
    places = ([pixels.mean(axis=0) for pixels in core] for core in cores)
    distances = (spatial.distance.cdist(sections, centres, "sqeuclidean") for sections in places)
    # A zero would be no edge. The solver in scipy.optimize takes a tenth of a second to import.
    graphs = (sparse.csr_array(table + 1) for table in distances)
    nearest = [csgraph.min_weight_full_bipartite_matching(graph)[1].tolist() for graph in graphs]
    placed = list(zip(itertools.chain(*nearest), itertools.chain(*cores), strict=True))
    levels = [np.vstack([pixels for at, pixels in placed if at == index]) for index in range(len(fullest))]
    order = reading_order(levels)
    return [[order.index(index) + 1 for index in core] for core in nearest]


def _is_beside(box: Ints, row: Sequence[Ints]) -> bool:
    """Tell whether a bounding box belongs in the same row as these others."""
    others = np.array(row)
    shared = np.minimum(box[1], others[:, 1]) - np.maximum(box[0], others[:, 0])
    of_height, of_width = (shared / np.minimum(box[1] - box[0], others[:, 1] - others[:, 0])).T
    return bool(of_height.max() > 0.3 and (of_width < np.maximum(of_height, 0.3)).all())
