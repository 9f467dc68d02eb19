"""These checks ask whether there is enough tissue, and how much of it the networks could see."""

import numpy as np

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.base.warnings import SlideWarning, WarningCode
from models.networks.patches import Patches
from models.networks.scores import Scores
from models.quality.evidence import Evidence
from models.slide.morphology import dilate
from models.slide.tissue import Segmentation

LEAST_TISSUE_MM2 = 0.015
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

    This guards a benign result. Ink may hide a little, but a lost tile says that the file is not to be
    trusted.
    """
    if (area_mm2 := masks.area_mm2(masks.blank | (masks.tissue & ~patches.judged))) >= _MOST_BLANK_MM2:
        raise NotAssessableError(
            ReasonCode.TOO_LITTLE_JUDGED,
            f"no cancer was found, but {area_mm2:.2f} mm² of the tissue lie in blank or misplaced tiles",
        )


def is_suspicious_fragment(patches: Patches, scores: Scores, um_per_px: float) -> bool:
    """Tell whether the slide has very little tissue, and most of that looks like cancer.

    The trees go by the amount of suspicious tissue, and a small fragment has little even if it is all cancer.
    """
    areas_mm2 = patches.total(patches.judged) * (um_per_px / 1000) ** 2
    is_scant = areas_mm2.sum() < _SCANT_TISSUE_MM2
    return bool(is_scant and np.average(scores.cancer.mean(axis=1), weights=areas_mm2) > 0.5)


def require_no_suspicious_fragment(patches: Patches, scores: Scores, um_per_px: float) -> None:
    """Raise NotAssessableError if a small fragment looks like cancer. This guards a benign result."""
    if is_suspicious_fragment(patches, scores, um_per_px):
        raise NotAssessableError(
            ReasonCode.TOO_LITTLE_JUDGED,
            "most of the tissue looks like cancer, but there is too little of it to be sure",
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
