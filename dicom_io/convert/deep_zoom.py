"""A slide and its heat maps as pictures for a browser. Both start at the graded level's top left corner."""

import io
import math
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import highdicom as hd
from PIL import Image
from pydicom import dcmread

from dicom_io.read.dicom_levels import open_level
from dicom_io.read.instance import Instance
from dicom_io.read.pyramid import finer_levels, sort_series
from dicom_io.read.scans import open_series
from dicom_io.write.kinds import Kind
from dicom_io.write.overview import load_overview
from models.slide.levels import Box
from models.slide.reading import read_scaled
from models.slide.resampling import BOX

TILE_PX = 512
_MOST_SHRINKING = 16


class DeepZoom:
    """At depth 0 a pixel is `um_per_px` wide, and at each depth twice that of the one before."""

    def __init__(self, instances: Sequence[Instance], overview: Path | None) -> None:
        """`overview` lies in the folder of the slide's result."""
        closer = ExitStack()
        weakref.finalize(self, closer.close)  # not before the last tile that is under way
        scans = closer.enter_context(open_series(sort_series(instances))).scans
        reported = _reported_uids(overview.with_name(Kind.REPORT.file_name)) if overview else set()
        scan = max(scans, key=lambda scan: {part.sop_uid for part in scan.pyramid.graded.parts} <= reported)
        graded = scan.pyramid.graded
        finer = () if graded.is_mosaic else finer_levels(instances, graded)
        self._levels = sorted(
            (*(open_level([files], closer) for files in finer), *scan.levels),
            key=lambda level: level.spacing.coarser_um,
        )
        self._overview = load_overview(overview) if overview and overview.exists() else None
        self.um_per_px = self._levels[0].spacing.coarser_um
        self.size_px = [round(um / self.um_per_px) for um in graded.extent_um]

    def tile(self, depth: int, column: int, row: int) -> bytes | None:
        if depth > max(self.size_px).bit_length():
            return None
        width, height = (math.ceil(size / 2**depth) for size in self.size_px)
        box, um_per_px = (
            Box(column, row, 1, 1).scaled(TILE_PX).clipped(width, height),
            self.um_per_px * 2**depth,
        )
        if not box.width or not box.height:
            return None
        level = [level for level in self._levels if level.spacing.coarser_um <= 1.05 * um_per_px][-1]
        overview = self._overview
        if overview and um_per_px > _MOST_SHRINKING * level.spacing.coarser_um:
            level = max(level, overview, key=lambda level: level.spacing.coarser_um)
        return _encoded(Image.fromarray(read_scaled(level, box, um_per_px, BOX)), "JPEG", quality=85)


def _reported_uids(report: Path) -> set[str]:
    """Of several scans, the heat maps are of the one that the report refers to."""
    elements = dcmread(report).iterall() if report.exists() else ()
    return {element.value for element in elements if element.keyword == "ReferencedSOPInstanceUID"}


def heat_map_png(segmentation: Path) -> bytes:
    """From the object that the PACS gets. The probability is the opacity."""
    values = hd.seg.segread(segmentation).get_total_pixel_matrix(rescale_fractional=False)[..., 0]
    picture = Image.new("LA", values.shape[::-1])
    picture.putalpha(Image.fromarray(values))
    return _encoded(picture, "PNG")


def heat_map_extent_mm(segmentation: Path) -> tuple[float, float]:
    heat = Instance(segmentation, dcmread(segmentation, stop_before_pixels=True), False)
    assert heat.spacing
    return heat.size_px[0] * heat.spacing.x_um / 1000, heat.size_px[1] * heat.spacing.y_um / 1000


def _encoded(picture: Image.Image, kind: str, **options: int) -> bytes:
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()
