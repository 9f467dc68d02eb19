"""Numbers things as one reads a page: rows from the top, and each row from the left."""

from collections.abc import Sequence

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.spatial.distance import cdist

from models.base.arrays import Ints


def reading_order(things: Sequence[Ints]) -> list[int]:
    """Each thing is given as its pixels."""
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
    """Each section's level. Those of the core with the most are in reading order; the rest go by nearness."""
    fullest = max(cores, key=lambda sections: (len(sections), sum(map(len, sections))))
    centres = [fullest[index].mean(axis=0) for index in reading_order(fullest)]
    distances = (cdist([pixels.mean(axis=0) for pixels in core], centres, "sqeuclidean") for core in cores)
    return [(linear_sum_assignment(table)[1] + 1).tolist() for table in distances]


def _is_beside(box: Ints, row: Sequence[Ints]) -> bool:
    others = np.array(row)
    shared = np.minimum(box[1], others[:, 1]) - np.maximum(box[0], others[:, 0])
    of_height, of_width = (shared / np.minimum(box[1] - box[0], others[:, 1] - others[:, 0])).T
    return bool(of_height.max() > 0.3 and (of_width < np.maximum(of_height, 0.3)).all())
