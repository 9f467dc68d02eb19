"""Reasons to withhold a grade, and reasons to doubt one."""

import numpy as np

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.base.warnings import SlideWarning, WarningCode
from models.networks.patches import Patches
from models.quality.blur import blurred_share
from models.quality.patch_sample import PatchSample
from models.slide.morphology import dilate
from models.slide.tissue import Segmentation

_LEAST_TISSUE_MM2 = 0.015
_SCANT_TISSUE_MM2 = 0.5
_LARGEST_GREY_CHROMA = 4
_MOST_LUMA_LIKE_SPREAD = 0.4
_LEAST_STAIN_CHROMA = 12
_LEAST_GREEN_EXCESS = 1.2, 1.36  # over the greater of red and blue, and over their mean
_MOST_OTHER_STAIN = 0.4
_MOST_BLURRED = 0.15


def require_tissue(overview: Rgb, masks: Segmentation) -> None:
    if masks.area_mm2(masks.tissue) < _LEAST_TISSUE_MM2:
        if (
            masks.area_mm2(overview[..., 1] < 200) > _LEAST_TISSUE_MM2
            and np.ptp(overview, axis=-1).max() <= _LARGEST_GREY_CHROMA
        ):
            raise NotAssessableError(
                ReasonCode.GREYSCALE, "the pixels have no colour, and grading needs an H&E colour image"
            )
        raise NotAssessableError(
            ReasonCode.NO_TISSUE, f"less than {_LEAST_TISSUE_MM2} mm² of H&E-stained tissue was found"
        )
    # The last row and column reach past the slide's edge.
    if _has_wrong_colour_space(overview[:-1, :-1][masks.tissue[:-1, :-1]]):
        raise NotAssessableError(
            ReasonCode.WRONG_COLOURS, "the image does not look like H&E; its colour space may be mislabelled"
        )


def _has_wrong_colour_space(tissue: Rgb) -> bool:
    red, green, blue = tissue.T
    # YCbCr read as RGB has all its contrast in red. In H&E, green varies most.
    chroma_as_green = green.std() < _MOST_LUMA_LIKE_SPREAD * red.std()
    # RGB read as YCbCr overflows in red and blue.
    overflowed = np.mean((red > 250) & (blue > 250) & (green < 200)) > 0.5
    return bool(chroma_as_green or overflowed)


def require_judged(patches: Patches, masks: Segmentation) -> None:
    if masks.area_mm2(patches.judged) < _LEAST_TISSUE_MM2:
        raise NotAssessableError(
            ReasonCode.INCOMPLETE, "the coarse levels show tissue that the graded level lacks"
        )


def tissue_warnings(overview: Rgb, masks: Segmentation) -> list[SlideWarning]:
    warnings = []
    if (area_mm2 := masks.area_mm2(masks.tissue)) < _SCANT_TISSUE_MM2:
        warnings.append(
            WarningCode.SCANT_TISSUE.saying(f"Very little tissue was found: {area_mm2:.2f} square mm.")
        )
    if (dilate(masks.pen, 2) & masks.tissue).any():
        warnings.append(WarningCode.INK.saying("Ink touches the tissue. What lies under it was not judged."))
    if _other_stain_share(overview, masks) > _MOST_OTHER_STAIN:
        warnings.append(
            WarningCode.UNFAMILIAR_STAIN.saying(
                "Unfamiliar stain: much of the slide lacks the colours of H&E. The findings may be wrong."
            )
        )
    return warnings


def patch_warnings(sampled: PatchSample, unfamiliarity: float) -> list[SlideWarning]:
    warnings = []
    if (share := blurred_share(sampled.pixels)) > _MOST_BLURRED:
        warnings.append(
            WarningCode.BLUR.saying(
                f"Blur: about {round(share, 1):.0%} of the tissue is out of focus. "
                "Cancer may be missed there."
            )
        )
    if unfamiliarity > 1:
        warnings.append(
            WarningCode.UNFAMILIAR_TISSUE.saying(
                "Unfamiliar tissue: it is unlike the prostate tissue that the model learned from. "
                "Check the organ and the stain. The findings may be wrong."
            )
        )
    return warnings


def _other_stain_share(overview: Rgb, masks: Segmentation) -> float:
    """H&E absorbs green most by far. DAB absorbs more blue, and haematoxylin alone as much red."""
    channels = np.moveaxis(overview, -1, 0).copy()  # NumPy is slow along a short last axis
    coloured = (np.ptp(channels, axis=0) > _LEAST_STAIN_CHROMA) & (channels.min(axis=0) < 215) & ~masks.pen
    red, green, blue = -np.log((overview[coloured].T + 1.0) / 256)
    least = np.maximum(
        _LEAST_GREEN_EXCESS[0] * np.maximum(red, blue), _LEAST_GREEN_EXCESS[1] * (red + blue) / 2
    )
    return int(np.count_nonzero(green < least)) / max(len(red), 1)
