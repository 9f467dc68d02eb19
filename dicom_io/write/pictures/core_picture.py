"""Draws a slide's overview with its cores and levels outlined and numbered."""

from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw

from dicom_io.write.pictures.picture import font
from models.quality.survey import UM_PER_PX, Survey

_LONG_SIDE_PX, _MARGIN_PX, _CAPTION_PX, _LEAST_WIDTH_PX = 1400, 60, 40, 700
_CORE_COLOURS = ("#0072b2", "#d55e00", "#007a58", "#222222", "#7a3db8", "#8a6d00")
_LEVEL_COLOUR = "#616e7c"


def write_core_picture(found: Survey, caption: str, path: Path, is_one_core: bool = False) -> None:
    """Write the picture that `inspect` shows.

    A core has one colour on all levels, and each level has a frame.
    """
    plain = Image.fromarray(found.overview)
    scale = min(_LONG_SIDE_PX / max(plain.size), 3)
    plain = plain.resize((max(round(plain.width * scale), 1), max(round(plain.height * scale), 1)))
    size = max(plain.width + 2 * _MARGIN_PX, _LEAST_WIDTH_PX), plain.height + 2 * _MARGIN_PX + _CAPTION_PX
    page, corner = Image.new("RGB", size, "white"), (_MARGIN_PX, _MARGIN_PX + _CAPTION_PX)
    page.paste(plain, corner)
    draw = ImageDraw.Draw(page)
    draw.text((20, 14), caption, "black", font(22))

    by_level: dict[int, list[list[float]]] = {}
    for section in found.layout.sections if found.layout else ():
        number = 1 if is_one_core else section.core
        colour = _CORE_COLOURS[(number - 1) % len(_CORE_COLOURS)]
        outlines = [
            (np.array(line) * scale * 1000 / UM_PER_PX + corner).tolist() for line in section.outline_mm
        ]
        for outline in outlines:
            draw.line([*outline, outline[0]], colour, 2, joint="curve")
            by_level.setdefault(section.level, []).extend(outline)
        label = f"Core {number}" if section.length_mm else "No needle core"
        top = min(outlines[0], key=lambda point: point[1])
        draw.text(top, label, colour, font(18), "md", stroke_width=3, stroke_fill="white")
    for level, points in by_level.items() if len(by_level) > 1 else ():
        (left, top), (right, bottom) = np.min(points, axis=0) - (10, 26), np.max(points, axis=0) + 10
        draw.rectangle((left, top, right, bottom), outline=_LEVEL_COLOUR)
        draw.text(
            (left, top), f"Level {level}", _LEVEL_COLOUR, font(18), "ld", stroke_width=3, stroke_fill="white"
        )
    page.save(path)
