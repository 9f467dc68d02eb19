"""In the paper's labels, a pen line beside a core marks the core's whole width there as cancer."""

import numpy as np
from scipy import ndimage
from scipy.spatial import KDTree

from models.base.arrays import Mask
from models.slide.cores import find_cores
from models.slide.tissue import Segmentation

_SLICE_MM = 0.1
_FARTHEST_MM = 2.0  # from the midline; ink beyond is writing
_WIDEST_SKIP_SLICES = 8


def beside_pen(masks: Segmentation) -> Mask:
    """Mark the stretches of each core that have a pen line beside them.

    A stroke between two cores belongs to the one that most of it is nearer to.
    """
    layout = find_cores(masks.tissue, masks.um_per_px)
    pixels = np.argwhere(masks.tissue)
    places = np.column_stack([layout.core_of[masks.tissue], layout.position_mm[masks.tissue] // _SLICE_MM])
    slices, slice_of = np.unique(places, axis=0, return_inverse=True)
    centres = (
        np.column_stack([np.bincount(slice_of, axis) for axis in pixels.T]) / np.bincount(slice_of)[:, None]
    )
    midlines = KDTree(centres)

    marked = np.zeros(len(slices), bool)
    strokes, _ = ndimage.label(masks.pen, np.ones((3, 3)))
    for stroke in ndimage.value_indices(strokes, ignore_value=0).values():
        distances, nearest = midlines.query(np.column_stack(stroke))
        if len(nearest := nearest[distances * masks.um_per_px / 1000 <= _FARTHEST_MM]):
            cores = slices[nearest, 0].astype(int)
            touched = np.unique(nearest[cores == np.bincount(cores).argmax()])
            # On the inside of a bend, the nearest slice leaps ahead.
            for start, step in zip(touched, np.diff(touched, append=touched[-1] + 1), strict=True):
                marked[start : start + (step if step <= _WIDEST_SKIP_SLICES else 1)] = True
    beside = np.zeros_like(masks.tissue)
    beside[masks.tissue] = marked[slice_of]
    return beside
