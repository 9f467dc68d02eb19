"""Step 3 of training finds where the patches of each label lie."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Floats, Ints, Mask
from models.networks.recipe import FEATURE_STRIDE_PX, Recipe
from models.networks.scores import PATTERNS
from models.slide.levels import Box
from training.data.annotations.label_maps import LabelMap
from training.data.labels import CANCER_LABELS, Label

NO_PATCH = "no patch is half labelled tissue, so the networks do not see it"
_WIDEST_STEP = 9  # in mask pixels
_LEAST_TISSUE = 0.5
_LEAST_PURITY = 0.8
_MOST_CANCER_IN_OTHER_TISSUE = 0.05


@dataclass(frozen=True)
class PatchBoxes:
    """The places of one label's patches on one slide."""

    boxes: list[Box]  # in the label map's pixels
    cover: int  # the first so many cover the tissue about once; the rest overlap them


def patch_boxes(found: LabelMap, recipe: Recipe) -> dict[Label, PatchBoxes]:
    """Return, by label, overlapping patches that are at least half tissue, nearly all of that label.

    Cancer of several patterns has the label CANCER.
    """
    side = recipe.window_px // FEATURE_STRIDE_PX
    # A grid half a side wide would miss a thin core between two of its lines.
    half, step = side // 2, min(side // 2, _WIDEST_STEP)
    rows, columns = (
        np.arange(min(half, size // 2), size - min(half, size) // 2, step) for size in found.labels.shape
    )

    def share(mask: Mask) -> Floats:
        """Return the fraction of the patch at each point of the grid that the mask covers."""
        shares = cv2.blur(mask.astype(np.float32), (side, side), borderType=cv2.BORDER_CONSTANT)
        return np.asarray(shares[np.ix_(rows, columns)])

    # A field can be smaller than a patch.
    smallest = _LEAST_TISSUE * np.prod(np.minimum(found.labels.shape, side)) / side**2
    least = np.maximum(_LEAST_PURITY * share(found.masks.tissue), smallest)
    cancer = share(np.isin(found.labels, CANCER_LABELS))
    grid = np.where(cancer >= least, Label.CANCER, Label.UNKNOWN)
    for label in set(np.unique(found.labels).tolist()) - {Label.UNKNOWN, Label.CANCER}:
        labelled = share(found.labels == label)
        if label in PATTERNS:
            grid[(cancer >= least) & (labelled >= _LEAST_PURITY * cancer)] = label
        else:
            grid[(labelled >= least) & (cancer <= _MOST_CANCER_IN_OTHER_TISSUE)] = label

    boxes = {}
    for label in map(Label, np.unique(grid[grid > 0])):
        places, cover = _cover_first(np.argwhere(grid == label), side // step)
        corners = zip(
            (columns[places[:, 1]] - half).tolist(), (rows[places[:, 0]] - half).tolist(), strict=True
        )
        boxes[label] = PatchBoxes([Box(left, top, side, side) for left, top in corners], cover)
    return boxes


def _cover_first(places: Ints, span: int) -> tuple[Ints, int]:
    """Order the places so that one from each patch-sized square comes first, and count those."""
    _, firsts = np.unique(places // span, axis=0, return_index=True)
    return np.vstack([places[firsts], np.delete(places, firsts, axis=0)]), len(firsts)
