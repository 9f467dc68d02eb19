"""This module makes a slide's texture map, and cuts each section's signature out of it."""

from collections.abc import Sequence

import cv2
import numpy as np

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.slide.sections.fragments import as_mask
from models.slide.sections.repeats import Signature
from models.slide.sections.tracking import (
    BACKGROUND,
    MM_PER_PX,
    PLAIN,
    RIM,
    SHADES_PER_DEVIATION,
    TextureMap,
    as_points,
)

_FINEST_PX, _COARSEST_PX = 0.6, 3.0
_RIM_MM = 0.045
_LEAST_OF_USUAL_STAIN = 0.55
_LEAST_CONTRAST = 0.01


def make_texture_map(overview: Rgb, tissue: Mask, mm_per_px: float) -> TextureMap:
    """Map where the tissue is darker or paler than its surroundings, whatever the stain's depth."""

    def shrunk(values: Floats | Ints | Mask) -> Floats:
        """Return the values averaged into the texture map's pixels."""
        size = [max(round(side * mm_per_px / MM_PER_PX), 1) for side in tissue.shape[::-1]]
        return np.asarray(cv2.resize(values.astype(np.float32), size, interpolation=cv2.INTER_AREA))

    # The rim is left out, or any two pieces with one outline would seem to share their texture.
    rim_px = max(round(_RIM_MM / mm_per_px), 1)
    inner = cv2.erode(tissue.astype(np.uint8), np.ones((3, 3), np.uint8), iterations=rim_px) > 0
    # Holes are outline as much as texture, and must not outweigh the tissue between them.
    green = overview[..., 1]
    background = np.quantile(green[::4, ::4], 0.98)
    green = np.minimum(
        green, int(background - _LEAST_OF_USUAL_STAIN * (background - np.median(green[tissue])))
    )
    weights = shrunk(inner)

    def around(values: Floats, reach_px: float) -> Floats:
        """Return the Gaussian mean around each pixel, counting only the inside of the tissue."""
        total, weight = (cv2.GaussianBlur(part, (0, 0), reach_px) for part in (values * weights, weights))
        return np.asarray(total / (weight + 1e-4))

    darkness = shrunk(inner * (255 - green)) / (255 * weights + 1e-4)
    texture = around(darkness, _FINEST_PX) - around(darkness, _COARSEST_PX)
    texture /= np.sqrt(around(texture**2, _COARSEST_PX)) + _LEAST_CONTRAST
    shades = (PLAIN + SHADES_PER_DEVIATION * texture).round().clip(RIM + 1, 2 * PLAIN - 1)
    return TextureMap(
        np.select([weights > 0.5, shrunk(tissue) > 0.5], [shades, RIM], BACKGROUND).astype(np.uint8)
    )


def signature_of(
    texture_map: TextureMap,
    pixels: Ints,
    midlines_mm: Sequence[Sequence[tuple[float, float]]],
    mm_per_px: float,
) -> Signature:
    """Return the signature of the section that has these pixels of the mask."""
    coarse = (
        ((pixels + 0.5) * mm_per_px / MM_PER_PX).astype(int).clip(0, np.array(texture_map.shades.shape) - 1)
    )
    inside, corner = as_mask(coarse)
    shades = np.zeros(inside.shape, np.uint8)
    shades[tuple((coarse - corner).T)] = texture_map.shades[tuple(coarse.T)]
    return Signature.of(shades, [as_points(line) - complex(*corner[::-1]) for line in midlines_mm])
