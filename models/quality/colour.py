"""Whether the pixels have colours, and the right ones."""

import numpy as np

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.quality.coverage import LEAST_TISSUE_MM2
from models.slide.tissue import Segmentation

_LARGEST_GREY_CHROMA = 4
_MOST_LUMA_LIKE_SPREAD = 0.4


def require_colour(overview: Rgb, masks: Segmentation) -> None:
    """Raise NotAssessableError if the slide shows something, but only in shades of grey."""
    if (
        masks.area_mm2(masks.tissue) < LEAST_TISSUE_MM2 < masks.area_mm2(overview[..., 1] < 200)
        and np.ptp(overview, axis=-1).max() <= _LARGEST_GREY_CHROMA
    ):
        raise NotAssessableError(
            ReasonCode.GREYSCALE, "the pixels have no colour, and grading needs an H&E colour image"
        )


def require_colour_space(overview: Rgb, masks: Segmentation) -> None:
    """Raise NotAssessableError if the colours look like YCbCr read as RGB, or the reverse."""
    # With wrong colours, glass may pass for a fill.
    coloured = [fill.area for fill in masks.fills if np.ptp(fill.colour) > _LARGEST_GREY_CHROMA]
    area = np.any([masks.tissue, *coloured], axis=0)
    # The last row and column reach past the slide's edge.
    tissue = overview[:-1, :-1][area[:-1, :-1]]
    if masks.area_mm2(area) >= LEAST_TISSUE_MM2 and _has_wrong_colour_space(tissue):
        raise NotAssessableError(
            ReasonCode.WRONG_COLOURS, "the image does not look like H&E; its colour space may be mislabelled"
        )


def _has_wrong_colour_space(tissue: Rgb) -> bool:
    """Tell whether these pixels of tissue were decoded in the wrong colour space."""
    red, green, blue = tissue.T
    # YCbCr read as RGB has all its contrast in red. In H&E, green varies most.
    chroma_as_green = green.std() < _MOST_LUMA_LIKE_SPREAD * red.std()
    # RGB read as YCbCr overflows in red and blue.
    overflowed = np.mean((red > 250) & (blue > 250) & (green < 200)) > 0.5
    return bool(chroma_as_green or overflowed)
