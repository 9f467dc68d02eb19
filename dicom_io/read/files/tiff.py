"""tifffile reads the TIFFs that OpenSlide refuses or reads in part, such as strips and Motic's SVS."""

import math
import re
import struct
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import openslide
from tifffile import COMPRESSION, PHOTOMETRIC, RESUNIT, TiffFile, TiffPage, TiffPageSeries

from dicom_io.read.faults import raise_machine_fault, unreadable, unreadable_on_failure
from dicom_io.read.files.tiff_pages import Page, TiffImage, is_reduced_copy, levels_of, orientation_of
from dicom_io.read.limits import scale_of
from dicom_io.read.previews import SIDE_PICTURE, refuse_preview
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Slide, Spacing

_STARTS = b"II*\0", b"MM\0*", b"II+\0", b"MM\0+"
_SIDE_PICTURE_LINE = re.compile(rf"^({SIDE_PICTURE.pattern})", re.IGNORECASE | re.MULTILINE)
_MOTIC_SCALE = re.compile(r"\|\s*MPP\s*=\s*(\d+[.,]?\d*)")
_UM_PER_UNIT = {RESUNIT.INCH: 25400, RESUNIT.CENTIMETER: 1e4, RESUNIT.MILLIMETER: 1e3, RESUNIT.MICROMETER: 1}
_IMAGEJ_UM_PER_UNIT = {"micron": 1, "um": 1, "µm": 1, "\\u00B5m": 1, "nm": 1e-3, "mm": 1e3}
_OPENSLIDE_DECODES = (
    COMPRESSION.NONE,
    COMPRESSION.LZW,
    COMPRESSION.JPEG,
    COMPRESSION.ADOBE_DEFLATE,
    COMPRESSION.DEFLATE,
)


def first_page(path: Path) -> TiffPage | None:
    """Return a TIFF's first page for its tags, or None for another file. Raise if it is cut short."""
    with path.open("rb") as stream:
        if not stream.read(4).startswith(_STARTS):
            return None
    try:
        with TiffFile(path) as file:
            page = file.pages.first
            is_cut_short = not page.is_ndpi and _is_cut_short(file)
    except Exception as error:  # noqa: BLE001 - tifffile has no one exception for a damaged file
        raise_machine_fault(error)
        return None
    if is_cut_short:
        raise unreadable("the file is cut short")
    return page


def _is_cut_short(file: TiffFile) -> bool:
    """Tell whether pages or OME-XML lie beyond the file's end. tifffile passes over them in silence."""
    stream, layout, first = file.filehandle, file.tiff, file.pages.first

    def number_at(offset: int, form: str) -> int:
        """Read one number of this `struct` form from the file."""
        stream.seek(offset)
        return int(struct.unpack(form, stream.read(struct.calcsize(form)))[0])

    lacks_description = not first.description and len(first.tags) < number_at(
        first.offset, layout.tagnoformat
    )
    last_link = file.pages.next_page_offset
    return lacks_description or bool(last_link and number_at(last_link, layout.offsetformat) >= stream.size)


def is_other_tiff(path: Path) -> bool:
    """Tell whether the file is a TIFF that OpenSlide would refuse, or read only in part."""
    if not (page := first_page(path)):
        return False
    if (vendor := openslide.OpenSlide.detect_format(path)) not in ("generic-tiff", "aperio"):
        return vendor is None
    with unreadable_on_failure(), TiffFile(path) as file:
        others = [other.aspage() for other in file.pages[1:]]
    # OpenSlide ignores the orientation, and scales a level by its size, padding and all.
    may_be_padded = any(
        other.is_tiled and not (other.imagewidth % other.tilewidth or other.imagelength % other.tilelength)
        for other in others
    )
    if orientation_of(page) > 1 or may_be_padded or _is_marked_as_preview(page, others):
        return True
    if vendor == "aperio":
        return False
    # OpenSlide passes over the pages that are not marked as reduced copies, and over SubIFDs.
    has_more = page.subifds or not all(other.is_reduced for other in others)
    is_usual = (
        page.dtype == np.uint8
        and page.compression in _OPENSLIDE_DECODES
        and page.photometric in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR)
    )
    return bool(has_more or not is_usual or page.is_imagej or _MOTIC_SCALE.search(page.description))


@contextmanager
def open_tiff(path: Path, um_per_px: float | None = None) -> Iterator[Slide]:
    """Open a TIFF's levels, and refuse one with several pictures. `um_per_px` overrules its scale."""
    with ExitStack() as closer:
        with unreadable_on_failure():
            # Of an SVS, tifffile would pass over the levels that are marked as reduced.
            file = closer.enter_context(TiffFile(path, is_svs=False))
            full, *others = sorted(_images(file, closer), key=lambda image: -math.prod(image.size_px))
            if _is_marked_as_preview(full.first, [other.first for other in others]):
                refuse_preview(stated_spacing(full.first), um_per_px)
            spacing = scale_of(path, stated_spacing(full.first), um_per_px)
            # Scanners keep the label, the macro picture and the thumbnail in strips.
            others = [
                image
                for image in others
                if (image.first.is_tiled or not full.first.is_tiled)
                and not SIDE_PICTURE.search(image.first.description)
            ]
            if not all(is_reduced_copy(image, full) for image in others):
                raise NotAssessableError(ReasonCode.SEVERAL_SCANS, "the file holds several pictures")
            levels = levels_of([full, *others], spacing)
        yield levels


def _is_marked_as_preview(page: TiffPage, others: list[TiffPage]) -> bool:
    """Tell whether a page is marked as a reduced copy, or described as a label, thumbnail or the like.

    Some writers mark every level of a pyramid as reduced, so that counts only without tiled `others`.
    """
    is_lone_copy = page.is_reduced and not any(other.is_tiled for other in others)
    return is_lone_copy or bool(_SIDE_PICTURE_LINE.search(page.description))


def _images(file: TiffFile, closer: ExitStack) -> Iterator[TiffImage]:
    """Yield the file's pictures and their reduced copies."""
    for series in (level for pyramid in file.series for level in pyramid.levels):
        assert series.keyframe
        if series.keyframe.is_reduced and "I" in series.axes:  # padding can give several levels one size
            yield from (TiffImage([[page.aspage()]], closer) for page in series if page)
        else:
            yield TiffImage(planes_of(series), closer)


def planes_of(series: TiffPageSeries, channel_order: tuple[int, ...] = (0, 1, 2)) -> list[list[Page]]:
    """Return for each focal plane of a series its page, or its pages of red, green and blue."""
    assert series.keyframe
    sizes = {axis: size for axis, size in series.sizes.items() if size > 1}
    axes = [axis for axis in series.get_axes(True) if axis not in series.keyframe.axes]
    shape = [series.get_shape(True)[series.get_axes(True).index(axis)] for axis in axes]
    pages = [page for page in series if page is not None]
    if len(pages) != np.prod(shape):
        raise unreadable("a focal plane or a colour is missing from the file")
    if set(axes) - set("ZC"):
        raise NotAssessableError(ReasonCode.SEVERAL_SCANS, f"the file holds {len(pages)} pictures")
    numbers = np.arange(len(pages)).reshape(shape)
    if "C" not in axes:
        return [[page] for page in pages]
    if sizes["channel"] != 3 or series.keyframe.samplesperpixel != 1:
        raise NotAssessableError(ReasonCode.UNSUPPORTED, "its channels are not red, green and blue")
    by_plane = np.moveaxis(numbers, axes.index("C"), -1).reshape(-1, 3)
    return [[pages[plane[channel]] for channel in channel_order] for plane in by_plane]


def stated_spacing(page: TiffPage) -> Spacing | None:
    """Return the pixel spacing that a page's description or resolution tags state, if any."""
    if (match := _MOTIC_SCALE.search(page.description)) and (um := float(match[1].replace(",", "."))):
        return Spacing(um, um)
    unit_um = _UM_PER_UNIT.get(RESUNIT(page.resolutionunit))
    if page.is_imagej:
        unit_um = _IMAGEJ_UM_PER_UNIT.get((page.parent.imagej_metadata or {}).get("unit", ""), unit_um)
    across, down = page.resolution
    return Spacing(unit_um / across, unit_um / down) if unit_um and across and down else None
