"""This check finds tissue that is out of focus."""

from collections.abc import Sequence

import cv2
import numpy as np

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode, SlideWarning, WarningCode
from models.quality.evidence import Evidence, PatchSample

_SQUARE_PX = 128
_LEAST_SHARPNESS = 0.6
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
    return float(np.mean([sharpness(square) < _LEAST_SHARPNESS for square in squares]))


def sharpness(pixels: Rgb) -> float:
    """Return the ratio of fine detail to coarser detail.

    As a ratio, it does not take pale tissue for blurred.
    """
    green = pixels[..., 1].astype(np.float32)
    fine, middle, coarse = (cv2.GaussianBlur(green, (0, 0), sigma_px) for sigma_px in (1, 2, 4))
    return float(np.std(fine - middle) / (np.std(middle - coarse) + 1e-6))
