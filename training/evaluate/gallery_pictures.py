"""This module makes the gallery's JPEGs: a slide beside its heat map, and close-ups of its top foci."""

import io
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps
from pydicom.errors import InvalidDicomError

from dicom_io.write.pictures.close_ups import close_up_name, close_up_picture
from dicom_io.write.pictures.overview import load_overview
from dicom_io.write.stored_heat_maps import StoredHeatMap
from models.base.arrays import Ints, Rgb
from models.grading.findings import Focus, Status
from models.grading.foci import read_close_ups
from models.grading.maps import CloseUp, Maps, Outline
from models.slide.levels import Level, Spacing

_HEAT, _OPACITY = (0, 70, 230), 0.75  # blue shows on H&E
_LONG_PX, _SHORT_PX, _MARGIN_PX = 1400, 520, 8
_MOST_ZOOM = 4
_MOST_CLOSE_UPS = 3
_RING_RADIUS_MM = 0.15

_Captioned = list[tuple[str, Callable[[], bytes]]]


def from_maps(maps: Maps) -> bytes:
    """Return the gallery's JPEG for a slide that has just been assessed."""
    um_per_px, (height, width, _) = maps.heat_maps.mask_um_per_px, maps.overview.shape
    return _jpeg(maps.overview, maps.heat_maps.render("cancer", Spacing(um_per_px, um_per_px), width, height))


def from_files(overview_file: Path, heat_map_file: Path) -> bytes | None:
    """Return the gallery's JPEG from a stored overview and SEG, or None if either cannot be read.

    Both start at the slide's top left.
    """
    try:
        overview, stored = load_overview(overview_file), StoredHeatMap(heat_map_file)
        heat, spacing = stored.values(), stored.spacing
    except (OSError, InvalidDicomError):
        return None
    rows = (np.arange(overview.height_px) + 0.5) * overview.spacing.y_um / spacing.y_um
    columns = (np.arange(overview.width_px) + 0.5) * overview.spacing.x_um / spacing.x_um
    inside = np.ix_(
        rows.astype(int).clip(max=heat.shape[0] - 1), columns.astype(int).clip(max=heat.shape[1] - 1)
    )
    return _jpeg(overview.pixels, heat[inside])


def drawn_close_ups(close_ups: Sequence[CloseUp]) -> _Captioned:
    """Return the captions and JPEGs of the top foci of a slide that has just been assessed."""
    return [
        (_caption(close_up.outline.focus), partial(bytes, _encoded(close_up_picture(close_up))))
        for close_up in close_ups[:_MOST_CLOSE_UPS]
    ]


def stored_close_ups(foci: Sequence[Focus], folder: Path) -> _Captioned:
    """Return the captions and JPEGs of those top foci that have a picture in a slide's folder of results."""
    paths = ((focus, folder / close_up_name(focus)) for focus in foci[:_MOST_CLOSE_UPS])
    return [(_caption(focus), path.read_bytes) for focus, path in paths if path.is_file()]


def read_hottest_spot(level: Level, maps: Maps) -> list[CloseUp]:
    """Read the tissue around the hottest patch of a slide that has no focus, to be drawn with a ring."""
    heat, patches = maps.heat_maps.probabilities[:, 0], maps.heat_maps.patches
    cell_mm = patches.cell_side * maps.heat_maps.mask_um_per_px / 1000
    y_mm, x_mm = (patches.cells[heat.argmax()] + 0.5) * cell_mm
    spot = Focus(status=Status.SUSPICIOUS, core=0, x_mm=x_mm, y_mm=y_mm, probability=heat.max(), area_mm2=0)
    angles = np.linspace(0, 2 * np.pi, 48, endpoint=False)
    ring_mm = np.column_stack([np.cos(angles), np.sin(angles)]) * _RING_RADIUS_MM + (x_mm, y_mm)
    return read_close_ups(level, [Outline(spot, ring_mm, 0, (0, 0))])


def _caption(focus: Focus) -> str:
    """Say what a close-up shows, and where it lies. A spot without a rank is no focus of the result."""
    title = f"Focus {focus.rank}, {focus.status}" if focus.rank else "The hottest spot, which is no finding"
    return (
        f"{title}: {focus.probability:.2f} on the heat map, at x {focus.x_mm:.1f} mm, y {focus.y_mm:.1f} mm"
    )


def _encoded(picture: Image.Image) -> bytes:
    """Return a picture as a JPEG."""
    picture.save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()


def _jpeg(overview: Rgb, heat: Ints) -> bytes:
    """Crop to where there is heat, and return the plain and the coloured overview in one JPEG."""
    plain, mask = Image.fromarray(overview), Image.fromarray(heat.astype(np.uint8))
    opacity = mask.point(lambda value: round(_OPACITY * value))
    heated = Image.composite(Image.new("RGB", plain.size, _HEAT), plain, opacity)
    left, top, right, bottom = mask.getbbox() or (0, 0, *plain.size)
    box = (
        *(max(edge - _MARGIN_PX, 0) for edge in (left, top)),
        min(right + _MARGIN_PX, plain.width),
        min(bottom + _MARGIN_PX, plain.height),
    )
    is_long = right - left > 1.5 * (bottom - top)
    pane = (_LONG_PX, _SHORT_PX // 2) if is_long else (_LONG_PX // 2, _SHORT_PX)
    pane = min(pane[0], _MOST_ZOOM * (box[2] - box[0])), min(pane[1], _MOST_ZOOM * (box[3] - box[1]))
    panes = [
        ImageOps.contain(whole.crop((box[0], box[1], box[2], box[3])), pane) for whole in (plain, heated)
    ]
    both = np.concatenate([np.asarray(ImageOps.expand(pane, 3, "white")) for pane in panes], int(not is_long))
    return _encoded(Image.fromarray(both))
