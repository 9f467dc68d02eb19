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

from dicom_io.convert.as_it_is import levels_as_they_are
from dicom_io.read.dicom_levels import open_level
from dicom_io.read.instance import Instance
from dicom_io.read.pyramid import finer_levels, sort_series
from dicom_io.read.scans import open_series
from dicom_io.write.kinds import Kind
from dicom_io.write.pictures.overview import load_overview
from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Box, Level
from models.slide.reading import read_scaled
from models.slide.resampling import BOX

TILE_PX = 512
_MOST_SHRINKING = 16
_MOST_READ_PX = 2**31  # for one tile
_THUMBNAIL_PX, _DARKEST_GLASS = 400, 225


class DeepZoom:
    """At depth 0 a pixel is `um_per_px` wide, and at each depth twice that of the one before."""

    def __init__(
        self, instances: Sequence[Instance], overview: Path | None, otherwise: Sequence[Instance] = ()
    ) -> None:
        """`overview` lies in the result's folder. `otherwise` is shown if they form no pyramid."""
        closer = ExitStack()
        weakref.finalize(self, closer.close)  # not before the last tile that is under way
        try:
            (levels, extent_um), self.has_scale = _graded_scan(instances, overview, closer), True
        except NotAssessableError:
            levels, self.has_scale = levels_as_they_are(otherwise, closer)
            if not levels:
                raise
            largest = levels[0]
            extent_um = largest.width_px * largest.spacing.x_um, largest.height_px * largest.spacing.y_um
        self._levels = sorted(levels, key=lambda level: level.spacing.coarser_um)
        self._overview = load_overview(overview) if overview and overview.exists() else None
        self.um_per_px = self._levels[0].spacing.coarser_um
        self.size_px = [max(round(um / self.um_per_px), 1) for um in extent_um]

    def tile(self, depth: int, column: int, row: int) -> bytes | None:
        if depth > max(self.size_px).bit_length():
            return None
        box = Box(column, row, 1, 1).scaled(TILE_PX).clipped(*self._size_at(depth))
        if not box.width or not box.height:
            return None
        return _encoded(Image.fromarray(self._read(box, depth)), "JPEG", quality=85)

    def whole(self) -> Rgb:
        """In one to four tiles' worth of pixels."""
        depth = max((max(self.size_px) // TILE_PX).bit_length() - 1, 0)
        return self._read(Box(0, 0, *self._size_at(depth)), depth)

    def _size_at(self, depth: int) -> list[int]:
        return [math.ceil(size / 2**depth) for size in self.size_px]

    def _read(self, box: Box, depth: int) -> Rgb:
        um_per_px = self.um_per_px * 2**depth
        level = [level for level in self._levels if level.spacing.coarser_um <= 1.05 * um_per_px][-1]
        overview = self._overview
        if overview and um_per_px > _MOST_SHRINKING * level.spacing.coarser_um:
            level = max(level, overview, key=lambda level: level.spacing.coarser_um)
        if box.width * box.height * (um_per_px / level.spacing.coarser_um) ** 2 > _MOST_READ_PX:
            raise NotAssessableError(ReasonCode.TOO_LARGE, "it has no level that is coarse enough to show")
        return read_scaled(level, box, um_per_px, BOX)


def _graded_scan(
    instances: Sequence[Instance], overview: Path | None, closer: ExitStack
) -> tuple[list[Level], tuple[float, float]]:
    """Its levels and its extent in µm. A scan that is too coarse to grade is still one to look at."""
    try:
        series = sort_series(instances)
    except NotAssessableError:
        series = sort_series(instances, math.inf)
    scans = closer.enter_context(open_series(series)).scans
    reported = _reported_uids(overview.with_name(Kind.REPORT.file_name)) if overview else set()
    scan = max(scans, key=lambda scan: {part.sop_uid for part in scan.pyramid.graded.parts} <= reported)
    graded = scan.pyramid.graded
    finer = () if graded.is_mosaic else finer_levels(instances, graded)
    return [*(open_level([files], closer) for files in finer), *scan.levels], graded.extent_um


def thumbnail_jpeg(pixels: Rgb) -> bytes:
    """Without the empty glass around the tissue."""
    picture = Image.fromarray(pixels)
    picture.thumbnail((4 * _THUMBNAIL_PX, 4 * _THUMBNAIL_PX))
    tissue = picture.convert("L").point(lambda grey: 255 * (grey < _DARKEST_GLASS)).getbbox()
    picture = picture.crop(tissue)
    picture.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
    return _encoded(picture, "JPEG", quality=85)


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
