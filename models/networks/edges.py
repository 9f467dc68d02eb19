"""A core's edge is crushed and darkened, which looks like pattern 5. So its pattern is read further in."""

from dataclasses import replace

import numpy as np

from models.networks.patches import Patches, neighbours
from models.networks.scores import Scores

_LEAST_INNER_SHARE = 0.65  # of tissue around a patch
_SPAN_CELLS = 5


def with_patterns_from_within(patches: Patches, scores: Scores) -> Scores:
    """Give each patch at the tissue's edge the patterns of the cancer around it, the innermost above all.

    No probability of cancer changes. Cancer that lies only at the edge keeps its own patterns.
    """
    shares = patches.tissue_shares()
    index = np.full(patches.cells.max(axis=0) + 1, -1)
    index[tuple(patches.cells.T)] = np.arange(len(shares))
    edge = np.flatnonzero(shares < _LEAST_INNER_SHARE)
    around = neighbours(index, patches.cells[edge], _SPAN_CELLS)
    # The last weight is for the cells without tissue.
    weights = np.append(shares**4 * scores.cancer.mean(axis=1) + 1e-12, 0)[around]
    weights = (weights / weights.sum(axis=0)).astype(np.float32)
    patterns = scores.patterns.copy()
    patterns[edge] = sum(
        weight[:, None, None] * scores.patterns[rows] for weight, rows in zip(weights, around, strict=True)
    )
    return replace(scores, patterns=patterns)
