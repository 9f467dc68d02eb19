"""These checks ask whether there is enough tissue, and how much of it the networks could see."""

import numpy as np

from models.base.arrays import Mask, Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode, SlideWarning, WarningCode
from models.networks.patches import Patches
from models.quality.evidence import Evidence
from models.slide.morphology import close, dilate, is_even, near, pieces
from models.slide.tissue import Segmentation

LEAST_TISSUE_MM2 = 0.015
_LEAST_TO_CLEAR_MM2 = 0.2
_SCANT_TISSUE_MM2 = 0.5
_MOST_BLANK_MM2 = 0.02
_BLACK_GREEN, _PALEST_PAINT_GREEN = 50, 170  # of 255. Tissue shows by the green that it absorbs
_NARROWEST_COVER_MM, _BESIDE_TISSUE_MM = 0.45, 5.0
_MOST_COVERED_SHARE = 0.05


def require_tissue(overview: Rgb, masks: Segmentation) -> None:
    """Raise NotAssessableError if next to no H&E-stained tissue was found."""
    if masks.area_mm2(masks.tissue) < LEAST_TISSUE_MM2:
        raise NotAssessableError(
            ReasonCode.NO_TISSUE, f"less than {LEAST_TISSUE_MM2} mm² of H&E-stained tissue was found"
        )


def require_judged(patches: Patches, masks: Segmentation) -> None:
    """Raise NotAssessableError if the graded level lacks nearly all the tissue that the overview shows."""
    if masks.area_mm2(patches.judged) < LEAST_TISSUE_MM2:
        raise NotAssessableError(
            ReasonCode.INCOMPLETE, "the coarse levels show tissue that the graded level lacks"
        )


def require_no_blank_tiles(patches: Patches, masks: Segmentation) -> None:
    """Raise NotAssessableError if tissue lies in blank or misplaced tiles.

    This guards a result without cancer. Ink may hide a little, but a lost tile says that the file is not to
    be trusted.
    """
    if (area_mm2 := masks.area_mm2(masks.blank | (masks.tissue & ~patches.judged))) >= _MOST_BLANK_MM2:
        raise NotAssessableError(
            ReasonCode.TOO_LITTLE_JUDGED,
            f"no cancer was found, but {area_mm2:.2f} mm² of the tissue lie in blank or misplaced tiles",
        )


def require_no_opaque_ink(masks: Segmentation) -> None:
    """Raise NotAssessableError if black ink near the tissue could hide over 5% as much again.

    This guards a benign result.
    """
    if not (black := _opaque_ink(masks, _BLACK_GREEN)).any():
        return
    area_mm2 = masks.area_mm2(black & near(masks.tissue, _BESIDE_TISSUE_MM * 1000 / masks.um_per_px))
    if area_mm2 > _MOST_COVERED_SHARE * masks.area_mm2(masks.tissue):
        raise NotAssessableError(
            ReasonCode.TOO_LITTLE_JUDGED,
            f"no cancer was found, but {area_mm2:.1f} mm² of opaque ink may hide tissue; clean the slide",
        )


def require_enough_tissue(area_mm2: float) -> None:
    """Raise NotAssessableError if there is too little tissue for the absence of cancer to mean anything."""
    if area_mm2 < _LEAST_TO_CLEAR_MM2:
        raise NotAssessableError(
            ReasonCode.TOO_LITTLE_TISSUE,
            f"no cancer was found, but there is only {area_mm2:.2f} mm² of tissue",
        )


def warn_of_scant_tissue(evidence: Evidence) -> SlideWarning | None:
    """Return a warning if the slide has less than 0.5 mm² of tissue."""
    area_mm2 = evidence.masks.area_mm2(evidence.masks.tissue)
    if area_mm2 >= _SCANT_TISSUE_MM2:
        return None
    return WarningCode.SCANT_TISSUE.saying(f"Very little tissue was found: {area_mm2:.2f} mm².")


def warn_of_ink(evidence: Evidence) -> SlideWarning | None:
    """Return a warning if a pen mark touches the tissue, or is told from it only by its smoothness."""
    if area_mm2 := evidence.masks.area_mm2(evidence.masks.smears):
        return WarningCode.INK.saying(
            f"Ink: a smooth area of {area_mm2:.2f} mm² was taken for ink, and left out. "
            "If it is tissue out of focus, scan the slide again."
        )
    if not (dilate(evidence.masks.pen, 2) & evidence.masks.tissue).any():
        return None
    return WarningCode.INK.saying("Ink touches the tissue. What lies under it was not assessed.")


def warn_of_opaque_ink(evidence: Evidence) -> SlideWarning | None:
    """Return a warning if a whole piece of tissue could lie unseen under ink."""
    if not (area_mm2 := evidence.masks.area_mm2(_opaque_ink(evidence.masks, _PALEST_PAINT_GREEN))):
        return None
    return WarningCode.PARTLY_JUDGED.saying(
        f"Opaque ink or dirt covers {area_mm2:.1f} mm² and may hide tissue. "
        "The number of cores and the lengths are unsure, and cancer may be missed."
    )


def _opaque_ink(masks: Segmentation, palest_green: int) -> Mask:
    """Mark the ink and dirt that show nothing of what lies under them, and are as wide as a thin core.

    They are black, or as even as paint and no paler than this.
    """
    painted = np.zeros_like(masks.pen)
    for fill in masks.fills:
        # What a scanner left out reaches the picture's edge.
        if fill.colour[1] < palest_green and fill.area.sum() == fill.area[2:-2, 2:-2].sum():
            painted |= fill.area
    radius_px = _NARROWEST_COVER_MM * 1000 / masks.um_per_px / 2
    opaque = np.zeros_like(painted)
    for box, mark in pieces(masks.pen | masks.debris | painted, np.pi * radius_px**2, 1):
        pixels = np.ascontiguousarray(masks.picture[box.slices])
        is_dark = pixels[..., 1] < np.where(is_even(pixels, 3), palest_green, _BLACK_GREEN)
        cover = close(mark & (is_dark | painted[box.slices]), 2)
        if (middle := ~near(~cover, radius_px)).any():
            opaque[box.slices] |= cover & near(middle, radius_px)
    return opaque
