"""Step 1a: find the tissue, by Laplacian filtering of a coarse overview."""

from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.slide.morphology import close, erode, fill_holes, without_specks
from models.slide.pen import find_pen

# Otsu splits any picture in two, be it all glass or all tissue, so its threshold is kept in this range.
_LAPLACIAN_RANGE = (3.0, 12.0)
FAINT_TINT = 3.0
_CLEAR_TINT = 14.0
_LEAST_FRAGMENT_MM2 = 0.002
_LARGEST_LUMEN_MM2 = 0.02
_WIDEST_STROKE_MM = 2.0
_INKED_TEXTURE = 0.12


@dataclass(frozen=True)
class Segmentation:
    """Masks over the whole slide. `hidden` is tissue under ink; it is no part of `tissue`."""

    tissue: Mask
    hidden: Mask
    pen: Mask
    um_per_px: float
    glass_tint: float

    def area_mm2(self, mask: Mask) -> float:
        return int(np.count_nonzero(mask)) * (self.um_per_px / 1000) ** 2


def tint(pixels: Rgb) -> Floats:
    """How much more green than red and blue is absorbed: both dyes of H&E do that, dirt does not."""
    red, green, blue = cv2.split(pixels)
    return np.asarray(cv2.addWeighted(red, 0.5, blue, 0.5, 0, dtype=cv2.CV_32F) - green, np.float32)


def segment(overview: Rgb, um_per_px: float) -> Segmentation:
    px_per_mm2 = (1000 / um_per_px) ** 2
    grey = cv2.cvtColor(overview, cv2.COLOR_RGB2GRAY)
    laplacian = cv2.convertScaleAbs(cv2.Laplacian(grey, cv2.CV_16S))
    otsu, _ = cv2.threshold(laplacian, 0, 1, cv2.THRESH_OTSU)
    textured = close(laplacian > np.clip(otsu, *_LAPLACIAN_RANGE), 2)

    stain = tint(overview)
    # Pure white is a scanner's filling for what it did not scan, and says nothing of the glass.
    glass = ~textured & (grey > 215) & (grey < 255)
    glass_tint = float(np.clip(np.median(stain[glass]), -10, 10)) if glass.any() else 0.0
    stain -= glass_tint

    pen = find_pen(overview, um_per_px)
    # Smooth stroma and blurred tissue give no Laplacian response, so a clear stain counts by itself.
    stained = ((textured & (stain > FAINT_TINT)) | (stain > _CLEAR_TINT)) & ~pen
    tissue = fill_holes(close(stained, 1), _LARGEST_LUMEN_MM2 * px_per_mm2) & ~pen
    tissue = without_specks(tissue, _LEAST_FRAGMENT_MM2 * px_per_mm2)
    return Segmentation(
        tissue, _hidden_tissue(tissue, pen, grey, laplacian, um_per_px), pen, um_per_px, glass_tint
    )


def _hidden_tissue(
    tissue: Mask, pen: Mask, grey: cv2.typing.MatLike, laplacian: cv2.typing.MatLike, um_per_px: float
) -> Mask:
    """Ink that lies between tissue, or through which the texture of tissue shows."""
    if not pen.any():
        return pen
    reach_px = _WIDEST_STROKE_MM * 1000 / um_per_px / 2
    # A closing by distances: its cost does not grow with the radius.
    margin = int(reach_px) + 2
    near = (
        cv2.distanceTransform(np.pad(~tissue, margin, constant_values=True).astype(np.uint8), cv2.DIST_L2, 5)
        <= reach_px
    )
    between = (
        cv2.distanceTransform(near.astype(np.uint8), cv2.DIST_L2, 5)[margin:-margin, margin:-margin]
        > reach_px
    )
    contrast = cv2.blur(laplacian.astype(np.float32) / (grey + np.float32(20)), (5, 5))
    showing = without_specks(erode(pen, 6) & (contrast > _INKED_TEXTURE), 0.01 * (1000 / um_per_px) ** 2)
    return np.asarray(pen & (between | showing))
