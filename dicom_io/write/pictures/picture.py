"""Draws one page with tissue, heat map and findings, for viewers that show neither SEG nor SR."""

import textwrap
from collections.abc import Iterator, Sequence
from functools import cache

import highdicom as hd
import numpy as np
from PIL import Image, ImageDraw, ImageFont, ImageOps
from pydicom import Dataset

from dicom_io.write.pictures.fonts import font_file
from dicom_io.write.provenance import Provenance
from models.grading.core_findings import severity
from models.grading.findings import (
    NOT_LOOKED_FOR,
    RESEARCH_USE_ONLY,
    CoreFindings,
    Findings,
    Focus,
    Status,
)
from models.grading.maps import Maps
from models.grading.wording import core_words, diagnosis_words, focus_words, grade_doubt, length_words
from models.slide.levels import Spacing

_SERIES = 9007, "Prostate picture report"
_WIDTH_PX, _HEIGHT_PX, _MARGIN_PX = 1100, 1500, 50
_INK, _GREY, _WARNING, _HEAT = (31, 41, 51), (97, 110, 124), (170, 60, 10), (0, 70, 230)
_AMBER = 176, 104, 0
_HEAT_OPACITY = 0.75
_MOST_CORE_LINES = 12
_Colour = tuple[int, int, int]


def build_picture(findings: Findings, maps: Maps | None, provenance: Provenance) -> Dataset:
    """Build a slide's picture report as a Secondary Capture image."""
    page = Image.new("RGB", (_WIDTH_PX, _HEIGHT_PX), "white")
    draw, top = ImageDraw.Draw(page), _MARGIN_PX
    for text, size_px, colour in _lines(findings, provenance):
        for line in textwrap.wrap(text, int(1.75 * (_WIDTH_PX - 2 * _MARGIN_PX) / size_px), max_lines=3) or [
            ""
        ]:
            draw.text((_MARGIN_PX, top), line, colour, font(size_px))
            top += round(1.45 * size_px)
    if maps and findings.cores:
        _draw_tissue(page, top + 20, findings, maps)
    capture = hd.sc.SCImage(
        np.asarray(page),
        hd.PhotometricInterpretationValues.RGB,
        8,
        hd.CoordinateSystemNames.PATIENT,
        study_instance_uid=provenance.source.key.study_uid,
        patient_orientation=("L", "F"),
        **provenance.new_series(*_SERIES),
    )
    capture.PatientOrientation = []  # a page has none
    capture.BodyPartExamined = "PROSTATE"
    capture.pop("Laterality", None)
    capture.ImageType, capture.BurnedInAnnotation = ["DERIVED", "SECONDARY"], "YES"
    capture.ImageComments = RESEARCH_USE_ONLY
    provenance.add_identity(capture)
    provenance.add_specimen(capture)
    return capture


def _lines(findings: Findings, provenance: Provenance) -> Iterator[tuple[str, int, _Colour]]:
    """Yield the page's lines of text, each with its size and colour."""
    source, model = provenance.source, provenance.model
    yield f"Prostate biopsy: slide {source.text('ContainerIdentifier') or '(no identifier)'}", 28, _INK
    yield f"Accession {source.text('AccessionNumber') or '(none)'} · model {model.name} {model.id}", 17, _GREY
    yield RESEARCH_USE_ONLY, 17, _WARNING
    yield "", 14, _INK
    if findings.status == Status.NOT_ASSESSED:
        yield "Not assessed", 28, _WARNING
        yield str(findings.reason), 19, _INK
    else:
        colour = _AMBER if findings.status == Status.SUSPICIOUS else _INK
        yield diagnosis_words(findings.status, findings.isup, findings.gleason_score), 28, colour
        if len(findings.cores) > 1 and findings.cancer_length_mm:
            yield (
                f"Cancer in all cores: {length_words(findings.cancer_length_mm, findings.tissue_length_mm)}",
                19,
                _INK,
            )
        if (findings.levels or 1) > 1:
            counted = "Each core counts once, with its highest grade and greatest lengths."
            yield f"{findings.levels} serial sections. {counted}", 19, _INK
    doubts = grade_doubt(findings.isup, findings.possible_isup), *findings.warnings
    yield from ((str(doubt), 19, _WARNING) for doubt in doubts if doubt)
    yield "", 14, _INK
    ranked = sorted(enumerate(findings.cores, 1), key=lambda pair: severity(pair[1]), reverse=True)
    for number, core in sorted(ranked[:_MOST_CORE_LINES], key=lambda pair: pair[0]):
        foci = [focus for focus in findings.foci if focus.core == number]
        yield f"{findings.title_of(number)}: {_core_line(core, foci)}", 18, _INK
    if len(ranked) > _MOST_CORE_LINES:
        yield (
            f"The Structured Report has {len(ranked) - _MOST_CORE_LINES} more, of no higher grade.",
            18,
            _INK,
        )
    if findings.cores:
        yield NOT_LOOKED_FOR, 15, _GREY


def _core_line(core: CoreFindings, foci: Sequence[Focus]) -> str:
    """Say what was found in a core: its cancer, where to look if it is suspicious, or how long it is."""
    if core.isup:
        return core_words(core)
    if foci:
        return f"suspicious. Look at {'; '.join(map(focus_words, foci[:3]))}"
    tissue = f"{core.tissue_length_mm:.1f} mm" if core.has_length else f"{core.tissue_area_mm2:.1f} mm²"
    return f"no cancer in {tissue}"


def _draw_tissue(page: Image.Image, top: int, findings: Findings, maps: Maps) -> None:
    """Draw the tissue as it is and under its heat map, side by side or one above the other."""
    um_per_px, judged = maps.heat_maps.mask_um_per_px, maps.heat_maps.patches.judged
    heat = maps.heat_maps.render("cancer", Spacing(um_per_px, um_per_px), *judged.shape[::-1])
    box = Image.fromarray(judged).getbbox() or (0, 0, 1, 1)
    opacity = Image.fromarray(heat).crop(box).point(lambda value: round(_HEAT_OPACITY * value))
    plain = Image.fromarray(maps.overview).crop(box)
    heated = Image.composite(Image.new("RGB", plain.size, _HEAT), plain, opacity)
    is_tall = box[3] - box[1] > box[2] - box[0]
    width, height = _WIDTH_PX - 2 * _MARGIN_PX, max(_HEIGHT_PX - top - 2 * _MARGIN_PX, 80)
    pane = (width // 2 - 10, height) if is_tall else (width, height // 2 - 10)
    draw = ImageDraw.Draw(page)
    for place, cropped in enumerate((plain, heated)):
        picture = ImageOps.contain(cropped, pane, Image.Resampling.BICUBIC)
        corner = (
            _MARGIN_PX + place * is_tall * (pane[0] + 20),
            top + place * (not is_tall) * (picture.height + 20),
        )
        page.paste(picture, corner)
    scale = picture.width / (box[2] - box[0])
    px_per_mm = scale * 1000 / um_per_px
    for number, core in enumerate(findings.cores, 1):
        for section in core.sections:
            start_mm = (section.midline_mm or section.outline_mm)[0][0]
            x, y = np.array(start_mm) * px_per_mm - np.array(box[:2]) * scale + corner
            draw.text((x, y), str(number), _INK, font(20), "mm", stroke_width=3, stroke_fill="white")
    bar_mm, y = (
        next((mm for mm in (10, 5, 1, 0.5) if mm * px_per_mm < 400), 0.1),
        corner[1] + picture.height + 30,
    )
    draw.line((_MARGIN_PX, y, _MARGIN_PX + bar_mm * px_per_mm, y), _INK, 4)
    legend = f"{bar_mm:g} mm.   Blue: probability of cancer, from 0 (clear) to 1 (deep)."
    draw.text((_MARGIN_PX + bar_mm * px_per_mm + 12, y), legend, _INK, font(17), "lm")


@cache
def font(size_px: int) -> ImageFont.FreeTypeFont:
    """Return the pictures' font in this size."""
    return ImageFont.truetype(font_file(), size_px)
