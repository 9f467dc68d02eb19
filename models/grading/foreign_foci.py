"""Names the foci that do not look like prostate: rectal mucosa, say, or another organ's carcinoma."""

from collections.abc import Callable

import cv2
import numpy as np

from models.base.arrays import Ints
from models.base.reasons import WarningCode
from models.grading.findings import Findings, Focus, Status
from models.grading.heat_maps import HeatMaps
from models.grading.maps import Maps, Outline
from models.grading.wording import focus_words
from models.quality.organ import allowance

_MOST_FOCI, _FOCUS_PATCHES = 4, 4
_SEEN_MM2 = 0.1  # at most, by so many patches


def with_foreign_foci(
    findings: Findings, maps: Maps, unfamiliarity: Callable[[list[Ints]], list[float]]
) -> Findings:
    """Mark, and warn of, those of the largest foci of cancer that do not look like prostate.

    `unfamiliarity` takes each one's patches, and its limit is 1.
    """
    if not (cancers := [outline for outline in maps.outlines if outline.focus.status == Status.CANCER]):
        return findings
    largest = sorted(cancers, key=lambda outline: -outline.focus.area_mm2)[:_MOST_FOCI]
    scores = unfamiliarity([_patches_of(outline, maps.heat_maps) for outline in largest])
    foreign = [
        outline.focus
        for outline, score in zip(largest, scores, strict=True)
        if score > allowance(min(outline.focus.area_mm2, _SEEN_MM2))
    ]
    if not foreign:
        return findings
    foci = tuple(focus.model_copy(update={"looks_foreign": focus in foreign}) for focus in findings.foci)
    names = "; ".join(_name(number, focus) for number, focus in enumerate(foci, 1) if focus.looks_foreign)
    warning = WarningCode.FOREIGN_FOCUS.saying(
        f"Unfamiliar tissue in {names}. It may be rectal mucosa or another organ's tumour. "
        "It is counted in the grade and the length."
    )
    return findings.model_copy(update={"foci": foci}).with_warnings([warning])


def _name(number: int, focus: Focus) -> str:
    return f"focus {number} (core {focus.core}, at {focus_words(focus)})"


def _patches_of(outline: Outline, heat_maps: HeatMaps) -> Ints:
    """Choose a few patches spread over a focus, away from its rim. A tiny focus has the nearest."""
    patches = heat_maps.patches
    centres_mm = (patches.cells[:, ::-1] + 0.5) * patches.cell_side * heat_maps.mask_um_per_px / 1000
    corners_mm = outline.corners_mm.astype(np.float32)
    is_near = (centres_mm > corners_mm.min(axis=0) - 0.1) & (centres_mm < corners_mm.max(axis=0) + 0.1)
    near = np.flatnonzero(is_near.all(axis=1))
    if not len(near):
        near = np.arange(len(centres_mm))
    depths = np.array(
        [cv2.pointPolygonTest(corners_mm, centre, True) for centre in centres_mm[near].tolist()]
    )
    inner = near[depths >= min(depths.max() / 2, depths.max())]
    return np.asarray(inner[np.linspace(0, len(inner) - 1, min(_FOCUS_PATCHES, len(inner))).astype(int)])
