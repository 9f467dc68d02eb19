"""Debris darkens the background and holds no dye: a coverslip's edge, rims of bubbles, glue and dirt."""

import numpy as np

from models.base.arrays import Floats, Mask
from models.slide.background import total_of
from models.slide.morphology import close, dilate, erode, pieces, share

_LEAST_DENSITY, _PALEST_DEBRIS = 0.1, 0.3
# Of all that is absorbed, grey takes a third in green, and the palest H&E 0.42.
_MOST_GREY_GREEN, MOST_LINE_GREEN = 0.385, 0.41
_MOST_GREY_BLUENESS = 0.1
_LEAST_DEBRIS_MM2 = 0.01
_WIDEST_LINE_MM, _SHORTEST_LINE_MM = 0.15, 1.0
_MOST_SHARED_OUTLINE = 0.4


def find_debris(density: Floats, um_per_px: float) -> Mask:
    """Mark the grey spots and the long, thin, dull lines in a picture of optical densities.

    Grey within tissue, such as pigment or the walls of fat cells, is no debris.
    """
    px_per_mm = 1000 / um_per_px
    total, green = total_of(density), density[..., 1]
    dark = total > _LEAST_DENSITY
    grey = np.zeros_like(dark)
    grey[dark] = _is_grey(density.reshape(-1, 3).compress(dark.ravel(), axis=0), total[dark])
    dyed = erode(close(dark & ~grey, 1), 2)
    beside_dye = dilate(dyed, 3)

    debris = np.zeros_like(dark)
    for box, piece in pieces(grey, _LEAST_DEBRIS_MM2 * px_per_mm**2, 2):
        is_dark = np.percentile(total[box.slices][piece], 90) > _PALEST_DEBRIS
        if is_dark and share(beside_dye[box.slices], dilate(piece, 1) & ~piece) < _MOST_SHARED_OUTLINE:
            debris[box.slices] |= dilate(piece, 2)

    # A line may have coloured fringes. No tissue is that long, thin and dull.
    for box, piece in pieces(dark, _SHORTEST_LINE_MM * px_per_mm, 2):
        if (
            max(box.width, box.height) >= _SHORTEST_LINE_MM * px_per_mm
            and green[box.slices][piece].sum() < MOST_LINE_GREEN * total[box.slices][piece].sum()
            and share(erode(close(piece, 2), round(_WIDEST_LINE_MM * px_per_mm / 2) + 1), piece) < 0.02
        ):
            debris[box.slices] |= dilate(piece, 2)
    return np.asarray(debris & (~beside_dye | (grey & ~dyed)))


def _is_grey(densities: Floats, total: Floats) -> Mask:
    """Tell for each pixel whether it absorbs all three colours about equally."""
    red, green, blue = densities.T
    return np.asarray((green < _MOST_GREY_GREEN * total) & (np.abs(red - blue) < _MOST_GREY_BLUENESS * total))
