"""A slide and its heat maps become pictures for a browser.

Both start at the graded level's top left corner.
"""

import io
import math
import weakref
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom import dcmread

from dicom_io.read.dicom_levels import open_level
from dicom_io.read.faults import unreadable_on_failure
from dicom_io.read.instance import Instance
from dicom_io.read.level_files import LevelFiles
from dicom_io.read.limits import FINEST_UM, LARGEST_TILE_PX, LONGEST_SIDE_MM, MOST_FRAMES
from dicom_io.read.pyramid import finer_levels, sort_series
from dicom_io.read.scans import open_series
from dicom_io.write.kinds import Kind
from dicom_io.write.pictures.overview import load_overview
from dicom_io.write.stored_heat_maps import StoredHeatMap
from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Box, Level, Spacing
from models.slide.reading import read_scaled
from models.slide.resampling import BOX

TILE_PX = 512
_MOST_SHRINKING = 16
_MOST_READ_PX = 2**31  # for one tile
_THUMBNAIL_PX, _DARKEST_BACKGROUND = 400, 225
_SAME_SHAPE = 0.02  # by how much the two sides of a level may differ in their scale


class DeepZoom:
    """A slide as the viewer's pyramid of JPEG tiles.

    At depth 0 a pixel is `um_per_px` wide, and at each further depth twice as wide as at the one before.
    """

    def __init__(
        self, instances: Sequence[Instance], overview: Path | None, otherwise: Sequence[Instance] = ()
    ) -> None:
        """Open the scan of `instances` that was reported, or show `otherwise` if that fails.

        `overview` is the picture in the result's folder. It stands in for coarse levels that the slide lacks.
        """
        closer = ExitStack()
        weakref.finalize(self, closer.close)  # not before the last tile that is under way
        try:
            (levels, extent_um), self.has_scale = _graded_scan(instances, overview, closer), True
        except NotAssessableError:
            levels, self.has_scale = _ungradable_levels(otherwise, closer)
            if not levels:
                raise
            largest = levels[0]
            extent_um = largest.width_px * largest.spacing.x_um, largest.height_px * largest.spacing.y_um
        self._levels = sorted(levels, key=lambda level: level.spacing.coarser_um)
        self._overview = load_overview(overview) if overview and overview.exists() else None
        self.um_per_px = self._levels[0].spacing.coarser_um
        self.size_px = [max(round(um / self.um_per_px), 1) for um in extent_um]

    def tile(self, depth: int, column: int, row: int) -> bytes | None:
        """Return one tile as a JPEG, or None if it lies outside the pyramid."""
        if depth > max(self.size_px).bit_length():
            return None
        box = Box(column, row, 1, 1).scaled(TILE_PX).clipped(*self._size_at(depth))
        if not box.width or not box.height:
            return None
        return _encoded(Image.fromarray(self._read(box, depth)), "JPEG", quality=85)

    def whole(self) -> Rgb:
        """Return the whole slide as one picture, at most about two tiles long."""
        depth = max((max(self.size_px) // TILE_PX).bit_length() - 1, 0)
        return self._read(Box(0, 0, *self._size_at(depth)), depth)

    def _size_at(self, depth: int) -> list[int]:
        """Return the slide's width and height in pixels at this depth."""
        return [math.ceil(size / 2**depth) for size in self.size_px]

    def _read(self, box: Box, depth: int) -> Rgb:
        """Return a box of this depth, read from the coarsest level that has the detail."""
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
    """Return the levels of the scan that was reported, and its extent in µm.

    A scan that is too coarse to grade is returned too, since a person can still look at it.
    """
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
    """Return a small JPEG of the tissue, without the background around it."""
    picture = Image.fromarray(pixels)
    picture.thumbnail((4 * _THUMBNAIL_PX, 4 * _THUMBNAIL_PX))
    tissue = picture.convert("L").point(lambda grey: 255 * (grey < _DARKEST_BACKGROUND)).getbbox()
    picture = picture.crop(tissue)
    picture.thumbnail((_THUMBNAIL_PX, _THUMBNAIL_PX))
    return _encoded(picture, "JPEG", quality=85)


def _reported_uids(report: Path) -> set[str]:
    """Return the UIDs of the images that a report refers to. They tell which scan the heat maps show."""
    elements = dcmread(report).iterall() if report.exists() else ()
    return {element.value for element in elements if element.keyword == "ReferencedSOPInstanceUID"}


def heat_map_png(segmentation: Path) -> bytes:
    """Return the heat map that the PACS gets as one PNG, whose opacity is the probability."""
    values = StoredHeatMap(segmentation).values()
    picture = Image.new("LA", values.shape[::-1])
    picture.putalpha(Image.fromarray(values))
    return _encoded(picture, "PNG")


def heat_map_extent_mm(segmentation: Path) -> tuple[float, float]:
    """Return the width and height that a heat map covers on the slide."""
    return StoredHeatMap(segmentation).extent_mm


def _encoded(picture: Image.Image, kind: str, **options: int) -> bytes:
    """Return a picture as the bytes of a file in Pillow's format `kind`."""
    picture.save(buffer := io.BytesIO(), kind, **options)
    return buffer.getvalue()


def _ungradable_levels(instances: Sequence[Instance], closer: ExitStack) -> tuple[list[Level], bool]:
    """Return levels to show of a series that cannot be graded, and whether their scale is known.

    They are the largest image and those of its shape.
    """
    with unreadable_on_failure():
        images = [image for image in instances if not image.is_cut_short and _is_bounded(image)]
        images = [image for image in images if image.flavour == "VOLUME"] or images
        if not images:
            return [], False
        largest = max(images, key=lambda image: math.prod(image.size_px))
        stated = largest.spacing if _has_plausible_scale(largest) else None
        spacing, levels = stated or Spacing(1, 1), {}
        for image in (largest, *images):
            across, down = np.divide(largest.size_px, image.size_px).tolist()
            if math.isclose(across, down, rel_tol=_SAME_SHAPE) and image.size_px not in levels:
                shrunk = Spacing(spacing.x_um * across, spacing.y_um * down)
                levels[image.size_px] = _level(image, images, shrunk, closer)
        return list(levels.values()), bool(stated)


def _is_bounded(image: Instance) -> bool:
    """Tell whether an image's tiles are few and small enough to be read in bounded memory."""
    tile_px = image.header.Columns, image.header.Rows
    return bool(
        min(*tile_px, *image.size_px) > 0
        and max(tile_px) <= LARGEST_TILE_PX
        and np.ceil(np.divide(image.size_px, tile_px)).prod() <= MOST_FRAMES
    )


def _has_plausible_scale(image: Instance) -> bool:
    """Tell whether an image states a pixel spacing that a slide can have."""
    if not (spacing := image.spacing):
        return False
    longest_mm = max(image.size_px) * spacing.coarser_um / 1000
    return min(spacing.x_um, spacing.y_um) >= FINEST_UM and longest_mm <= LONGEST_SIDE_MM


def _level(image: Instance, images: Sequence[Instance], spacing: Spacing, closer: ExitStack) -> Level:
    """Open an image as a level, with the other parts of its concatenation among `images`."""
    whole = image.text("ConcatenationUID")
    parts = [part for part in images if part.text("ConcatenationUID") == whole] if whole else [image]
    parts.sort(key=lambda part: part.header.get("ConcatenationFrameOffsetNumber") or 0)
    return open_level([LevelFiles(tuple(parts), spacing)], closer)
