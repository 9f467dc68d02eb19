"""Finds the separate spots of cancer and the suspicious ones, ranks them, and reads their close-ups."""

from collections.abc import Sequence
from dataclasses import replace

import cv2
import numpy as np
from scipy import ndimage

from models.base.arrays import Floats, Ints, Mask
from models.grading.findings import CoreFindings, Focus, Status
from models.grading.heat_maps import CERTAIN, HeatMaps
from models.grading.maps import CLOSE_UP_UM_PER_PX, CloseUp, Outline
from models.slide.cores import CoreLayout, SectionLayout
from models.slide.levels import Box, Level, Spacing
from models.slide.reading import read_scaled

_THRESHOLD = 0.5
_OF_THE_PEAK = 0.8  # for a cancer in which no spot reaches that threshold
_LEAST_AREA_MM2 = 0.01
_FINER = 3
_CLOSE_UP_PX = np.array([900, 600])
_TOP_FOCI, _MOST_CLOSE_UPS = 3, 12
_MOST_SUSPICIOUS_SPOTS = 3  # of one section


def find_foci(heat_maps: HeatMaps, layout: CoreLayout, sections: list[CoreFindings]) -> list[Outline]:
    """Return the foci of each section that is cancer or suspicious, and at least one of each such section.

    Cancer comes first, and within each status the most probable.
    """
    um_per_px, (height, width) = heat_maps.mask_um_per_px, layout.section_of.shape
    heat = heat_maps.render("cancer", Spacing(um_per_px, um_per_px), width, height)
    outlines = []
    boxes = ndimage.find_objects(layout.section_of)
    for number, (found, section, box) in enumerate(zip(sections, layout.sections, boxes, strict=True), 1):
        if not found.status.is_flagged:
            continue
        part_heat = heat[box] * (layout.section_of[box] == number)
        spots, _ = ndimage.label(
            part_heat >= min(_THRESHOLD * CERTAIN, _OF_THE_PEAK * part_heat.max()), np.ones((3, 3))
        )
        areas_mm2 = np.bincount(spots.ravel())[1:] * (um_per_px / 1000) ** 2
        of_section = []
        for spot, part in enumerate(ndimage.find_objects(spots), 1):
            if areas_mm2[spot - 1] >= min(_LEAST_AREA_MM2, areas_mm2.max()):
                inside = spots[part] == spot
                corner = np.array([box[1].start + part[1].start, box[0].start + part[0].start])
                along_mm = layout.position_mm[box][part][inside]
                focus = _focus(part_heat[part] * inside, corner, um_per_px / 1000, section, found.status)
                span_mm = float(along_mm.min()), float(along_mm.max())
                of_section.append(
                    Outline(focus, (_corners(inside) + corner) * um_per_px / 1000, number, span_mm)
                )
        outlines += sorted(of_section, key=_order)[: None if found.isup else _MOST_SUSPICIOUS_SPOTS]
    return [
        replace(outline, focus=outline.focus.model_copy(update={"rank": rank}))
        for rank, outline in enumerate(sorted(outlines, key=_order), 1)
    ]


def _order(outline: Outline) -> tuple[float, ...]:
    """Return what sorts foci: the worst status, the highest probability and the largest area come first."""
    focus = outline.focus
    return -focus.status.severity, -round(focus.probability, 2), -focus.area_mm2


def with_gaps(core: CoreFindings, number: int, outlines: list[Outline]) -> CoreFindings:
    """Give a section with cancer its length including the benign stretches between its foci."""
    if not core.isup:
        return core
    spans_mm = sorted(outline.span_mm for outline in outlines if outline.section == number)
    reached_mm = np.maximum.accumulate([end for _, end in spans_mm])
    gaps_mm = sum(
        max(start - reached, 0) for (start, _), reached in zip(spans_mm[1:], reached_mm, strict=False)
    )
    extent_mm = min(round(core.cancer_length_mm + float(gaps_mm), 2), core.tissue_length_mm)
    return core.model_copy(update={"cancer_length_with_gaps_mm": extent_mm})


def _focus(heat: Ints, corner: Ints, mm_per_px: float, section: SectionLayout, status: Status) -> Focus:
    """Describe one spot, by the point that lies deepest within its hottest pixels."""
    hottest = np.pad(heat >= heat.max() - 2, 1)
    deepest = np.unravel_index(ndimage.distance_transform_edt(hottest)[1:-1, 1:-1].argmax(), heat.shape)
    x_mm, y_mm = ((corner + deepest[::-1] + 0.5) * mm_per_px).round(3).tolist()
    area_mm2 = round(int(np.count_nonzero(heat)) * mm_per_px**2, 4)
    return Focus(
        status=status,
        core=section.core,
        level=section.level,
        x_mm=x_mm,
        y_mm=y_mm,
        probability=round(heat.max() / CERTAIN, 3),
        area_mm2=area_mm2,
    )


def _corners(inside: Mask) -> Floats:
    """Trace a spot's border, clockwise. It uses finer pixels, so that even a single one has an area."""
    finer = inside.repeat(_FINER, 0).repeat(_FINER, 1).astype(np.uint8)
    contour = max(cv2.findContours(finer, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0], key=len)
    simpler = cv2.approxPolyDP(contour, _FINER / 2, closed=True)
    contour = simpler if len(simpler) >= 4 else contour
    is_clockwise = cv2.contourArea(contour, oriented=True) > 0  # with y pointing down
    return np.asarray((contour[:: 1 if is_clockwise else -1, 0] + 0.5) / _FINER)


def read_close_ups(level: Level, outlines: Sequence[Outline]) -> list[CloseUp]:
    """Read the tissue around the top focus of each core, and around the slide's top three."""
    first_of_core = {outline.focus.core: outline for outline in reversed(outlines)}
    chosen = {outline.focus.rank: outline for outline in (*first_of_core.values(), *outlines[:_TOP_FOCI])}
    close_ups = []
    for outline in [outline for outline in outlines if outline.focus.rank in chosen][:_MOST_CLOSE_UPS]:
        hottest_px = np.array([outline.focus.x_mm, outline.focus.y_mm]) * 1000 / CLOSE_UP_UM_PER_PX
        corners_px = outline.corners_mm * 1000 / CLOSE_UP_UM_PER_PX
        # The hottest point often lies at the tissue's edge, so the view leans towards the focus's middle.
        to_middle_px = (corners_px.min(axis=0) + corners_px.max(axis=0)) / 2 - hottest_px
        centre_px = hottest_px + np.clip(to_middle_px, -_CLOSE_UP_PX / 4, _CLOSE_UP_PX / 4)
        box = Box(*(centre_px - _CLOSE_UP_PX / 2).round().astype(int).tolist(), *_CLOSE_UP_PX.tolist())
        close_ups.append(CloseUp(outline, read_scaled(level, box, CLOSE_UP_UM_PER_PX), box))
    return close_ups
