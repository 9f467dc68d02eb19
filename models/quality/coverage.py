"""These checks ask whether there is enough tissue, and how much of it the networks could see."""

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode, SlideWarning, WarningCode
from models.networks.patches import Patches
from models.quality.evidence import Evidence
from models.slide.morphology import dilate
from models.slide.tissue import Segmentation

LEAST_TISSUE_MM2 = 0.015
_LEAST_TO_CLEAR_MM2 = 0.2
_SCANT_TISSUE_MM2 = 0.5
_MOST_BLANK_MM2 = 0.02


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
    return WarningCode.SCANT_TISSUE.saying(f"Very little tissue was found: {area_mm2:.2f} square mm.")


def warn_of_ink(evidence: Evidence) -> SlideWarning | None:
    """Return a warning if a pen mark touches the tissue."""
    if not (dilate(evidence.masks.pen, 2) & evidence.masks.tissue).any():
        return None
    return WarningCode.INK.saying("Ink touches the tissue. What lies under it was not judged.")
