"""Reasons to withhold a grade, and reasons to doubt one."""

import numpy as np

from models.arrays import Rgb
from models.errors import NotAssessableError
from models.morphology import dilate
from models.tissue import Segmentation
from models.windows import Windows

_LEAST_TISSUE_MM2 = 0.015
_SCANT_TISSUE_MM2 = 0.5
_LARGEST_GREY_CHROMA = 4
_MOST_LUMA_LIKE_SPREAD = 0.4


def require_tissue(overview: Rgb, masks: Segmentation) -> None:
    if masks.area_mm2(masks.tissue) < _LEAST_TISSUE_MM2:
        if (
            masks.area_mm2(overview[..., 1] < 200) > _LEAST_TISSUE_MM2
            and np.ptp(overview, axis=-1).max() <= _LARGEST_GREY_CHROMA
        ):
            raise NotAssessableError(
                "greyscale: the pixels have no colour, and grading needs an H&E colour image"
            )
        raise NotAssessableError(
            f"no tissue: less than {_LEAST_TISSUE_MM2} mm² of H&E-stained tissue was found"
        )
    # The last row and column reach past the slide's edge.
    if _has_wrong_colour_space(overview[:-1, :-1][masks.tissue[:-1, :-1]]):
        raise NotAssessableError(
            "wrong colours: the image does not look like H&E; its colour space may be mislabelled"
        )


def _has_wrong_colour_space(tissue: Rgb) -> bool:
    red, green, blue = tissue.T
    # YCbCr read as RGB has all its contrast in red. In H&E, green varies most.
    chroma_as_green = green.std() < _MOST_LUMA_LIKE_SPREAD * red.std()
    # RGB read as YCbCr overflows in red and blue.
    overflowed = np.mean((red > 250) & (blue > 250) & (green < 200)) > 0.5
    return bool(chroma_as_green or overflowed)


def require_judged(windows: Windows, masks: Segmentation) -> None:
    if masks.area_mm2(windows.judged) < _LEAST_TISSUE_MM2:
        raise NotAssessableError("incomplete: the coarse levels show tissue that the graded level lacks")


def tissue_warnings(masks: Segmentation) -> list[str]:
    warnings = []
    if (area_mm2 := masks.area_mm2(masks.tissue)) < _SCANT_TISSUE_MM2:
        warnings.append(f"Very little tissue was found: {area_mm2:.2f} square mm.")
    if (dilate(masks.pen, 2) & masks.tissue).any():
        warnings.append("Ink touches the tissue. What lies under it was not judged.")
    return warnings
