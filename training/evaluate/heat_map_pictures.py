"""This module draws a slide's tissue beside the same under its heat map, as a JPEG for the gallery."""

import io
from pathlib import Path

import highdicom as hd
import numpy as np
from PIL import Image, ImageOps
from pydicom.errors import InvalidDicomError

from dicom_io.read.instance import Instance
from dicom_io.write.pictures.overview import load_overview
from models.base.arrays import Ints, Rgb
from models.grading.maps import Maps
from models.slide.levels import Spacing

_HEAT, _OPACITY = (0, 70, 230), 0.75  # blue shows on H&E
_LONG_PX, _SHORT_PX, _MARGIN_PX = 1400, 520, 8
_MOST_ZOOM = 4


def from_maps(maps: Maps) -> bytes:
    """Return the gallery's JPEG for a slide that has just been assessed."""
    um_per_px, (height, width, _) = maps.heat_maps.mask_um_per_px, maps.overview.shape
    return _jpeg(maps.overview, maps.heat_maps.render("cancer", Spacing(um_per_px, um_per_px), width, height))


def from_files(overview_file: Path, heat_map_file: Path) -> bytes | None:
    """Return the gallery's JPEG from a stored overview and SEG, or None if either cannot be read.

    Both start at the slide's top left.
    """
    try:
        overview, segmentation = load_overview(overview_file), hd.seg.segread(heat_map_file)
    except (OSError, InvalidDicomError):
        return None
    spacing = Instance(heat_map_file, segmentation, False).spacing
    assert spacing
    heat = segmentation.get_total_pixel_matrix(rescale_fractional=False)[..., 0]
    rows = (np.arange(overview.height_px) + 0.5) * overview.spacing.y_um / spacing.y_um
    columns = (np.arange(overview.width_px) + 0.5) * overview.spacing.x_um / spacing.x_um
    inside = np.ix_(
        rows.astype(int).clip(max=heat.shape[0] - 1), columns.astype(int).clip(max=heat.shape[1] - 1)
    )
    return _jpeg(overview.pixels, heat[inside])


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
    Image.fromarray(both).save(jpeg := io.BytesIO(), "JPEG", quality=85)
    return jpeg.getvalue()
