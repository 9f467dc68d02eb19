"""Slides are resampled with two of Pillow's filters, which run outside Python's lock.

OpenCV's cubic filter is sharper and does not widen when it shrinks, so it would give a model other pixels.
"""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from PIL.Image import Resampling

from models.base.arrays import Rgb


@dataclass(frozen=True)
class Filter:
    """A resampling filter weighs the old pixels by their distance from a new one."""

    resampling: Resampling
    radius_px: float  # in the coarser of the old and the new pixels
    least_scale: float  # from pixels this much finer than the new ones, it gives nearly what any finer give


BICUBIC = Filter(Resampling.BICUBIC, 2, 1.75)
BOX = Filter(Resampling.BOX, 0.5, 3.5)


def resample(
    pixels: Rgb, edges: tuple[float, float, float, float], size: tuple[int, int], kind: Filter
) -> Rgb:
    """Return what lies between a left, top, right and bottom edge, at a new width and height.

    The pixels around it feed the filter.
    """
    (left, top, right, bottom), (_, height), old_width = edges, size, pixels.shape[1]
    # Pillow would go across first, and round otherwise than the pixels that released models learned from.
    rows = Image.fromarray(pixels).resize((old_width, height), kind.resampling, (0, top, old_width, bottom))
    return np.array(rows.resize(size, kind.resampling, (left, 0, right, height)))
