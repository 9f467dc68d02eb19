"""Whether the stain is H&E."""

from enum import StrEnum

import numpy as np

from models.base.arrays import Rgb
from models.base.warnings import SlideWarning, WarningCode
from models.quality.evidence import Evidence
from models.slide.tissue import Segmentation

_LEAST_STAIN_CHROMA = 12
_LEAST_GREEN_EXCESS = 1.2, 1.36  # over the greater of red and blue, and over their mean
_MOST_OTHER_STAIN = 0.4


class Stain(StrEnum):
    H_AND_E = "h_and_e"
    DOUBTFUL = "doubtful"
    OTHER = "other"


def judge_stain(overview: Rgb, masks: Segmentation) -> Stain:
    return Stain.DOUBTFUL if _other_stain_share(overview, masks) > _MOST_OTHER_STAIN else Stain.H_AND_E


def warn_of_stain(evidence: Evidence) -> SlideWarning | None:
    if judge_stain(evidence.overview, evidence.masks) == Stain.H_AND_E:
        return None
    return WarningCode.UNFAMILIAR_STAIN.saying(
        "Unfamiliar stain: much of the slide lacks the colours of H&E. The findings may be wrong."
    )


def _other_stain_share(overview: Rgb, masks: Segmentation) -> float:
    """H&E absorbs green most by far. DAB absorbs more blue, and haematoxylin alone as much red."""
    channels = np.moveaxis(overview, -1, 0).copy()  # NumPy is slow along a short last axis
    coloured = (np.ptp(channels, axis=0) > _LEAST_STAIN_CHROMA) & (channels.min(axis=0) < 215) & ~masks.pen
    red, green, blue = -np.log((overview[coloured].T + 1.0) / 256)
    least = np.maximum(
        _LEAST_GREEN_EXCESS[0] * np.maximum(red, blue), _LEAST_GREEN_EXCESS[1] * (red + blue) / 2
    )
    return int(np.count_nonzero(green < least)) / max(len(red), 1)
