"""This check finds tissue that is out of focus."""

from collections.abc import Sequence

import cv2
import numpy as np

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode, SlideWarning, WarningCode
from models.quality.evidence import Evidence, PatchSample
from models.slide.background import tint
from models.slide.levels import WHITE

_SQUARE_PX = 128
_LEAST_SHARPNESS, _LEAST_COARSE_SHARPNESS = 0.6, 0.55
_LEAST_CONTRAST = 0.02  # of the darkness
_LEAST_TINT = 4
_MOST_BLURRED = 0.15
_MOST_BLURRED_TO_GRADE = 0.5


def require_focus(sample: PatchSample) -> None:
    """Raise NotAssessableError if most of the sampled patches are out of focus."""
    if (share := blurred_share(sample.pixels)) > _MOST_BLURRED_TO_GRADE:
        raise NotAssessableError(
            ReasonCode.OUT_OF_FOCUS,
            f"about {round(share, 1):.0%} of the tissue is blurred; scan the slide again",
        )


def warn_of_blur(evidence: Evidence) -> SlideWarning | None:
    """Return a warning if more than 15% of the sampled patches are out of focus."""
    share = blurred_share(evidence.sample.pixels)
    if share <= _MOST_BLURRED:
        return None
    return WarningCode.BLUR.saying(
        f"Blur: about {round(share, 1):.0%} of the tissue is out of focus. Cancer may be missed there."
    )


def blurred_share(patches: Sequence[Rgb]) -> float:
    """Return the fraction of the patches that are out of focus, going by a square at each one's centre."""
    start = (len(patches[0]) - _SQUARE_PX) // 2
    squares = (patch[start : start + _SQUARE_PX, start : start + _SQUARE_PX] for patch in patches)
    return float(np.mean([_is_blurred(square) for square in squares]))


def sharpness(pixels: Rgb) -> float:
    """Return the ratio of fine detail to coarser detail.

    As a ratio, it does not take pale tissue for blurred.
    """
    return _detail(pixels, 1) / _detail(pixels, 2)


def _is_blurred(pixels: Rgb) -> bool:
    """Tell whether a square is out of focus.

    Far out of focus, the finest detail is the camera's noise and looks sharp, so coarser detail is asked too.
    """
    middle = _detail(pixels, 2)
    is_flat = middle < _LEAST_CONTRAST * (WHITE - pixels[..., 1].mean()) and tint(pixels).mean() > _LEAST_TINT
    return bool(
        sharpness(pixels) < _LEAST_SHARPNESS
        or middle < _LEAST_COARSE_SHARPNESS * _detail(pixels, 4)
        or is_flat
    )


def _detail(pixels: Rgb, sigma_px: float) -> float:
    """Return the contrast of the detail between this scale and twice this scale, in grey values."""
    green = pixels[..., 1].astype(np.float32)
    fine, coarse = (cv2.GaussianBlur(green, (0, 0), scale_px) for scale_px in (sigma_px, 2 * sigma_px))
    return float(np.std(fine - coarse)) + 1e-6
