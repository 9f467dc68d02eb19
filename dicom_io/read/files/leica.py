"""Leica's SCN files are read here if OpenSlide refuses them, or would give one focal plane or a preview."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openslide
from tifffile import TiffFile

from dicom_io.read.faults import unreadable_on_failure
from dicom_io.read.files.tiff_pages import Page, TiffImage, levels_of
from dicom_io.read.limits import scale_of
from dicom_io.read.pixels.mosaic import Region, at_their_places
from dicom_io.read.previews import only_a_preview
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Slide, Spacing

_FINEST_MACRO_UM = 3  # between the pixels of a 5x objective and those of a Versa's overview at 1.25x


def is_unusual_scn(path: Path) -> bool:
    """Tell whether the file is an SCN that OpenSlide does not read whole."""
    if openslide.OpenSlide.detect_format(path) != "leica":
        return False
    with unreadable_on_failure(), TiffFile(path) as file:
        scans = _scans(file)
    if not scans or any(int(page.get("z", 0)) for scan in scans for page in scan.iterfind(".//{*}dimension")):
        return True
    try:
        openslide.OpenSlide(path).close()
    except openslide.OpenSlideError:
        return True
    return False


@contextmanager
def open_scn(path: Path, um_per_px: float | None = None) -> Iterator[Slide]:
    """Open the scanned regions as one picture. `um_per_px` overrules the scale of the finest."""
    with ExitStack() as closer:
        with unreadable_on_failure():
            file = closer.enter_context(TiffFile(path))
            if not (scans := _scans(file)):
                raise only_a_preview()
            finest = min(map(_spacing, scans), key=lambda spacing: spacing.coarser_um)
            scale = scale_of(path, finest, um_per_px)
            factors = np.array([scale.x_um / finest.x_um, scale.y_um / finest.y_um])
            corners_um = np.array([_view_um(scan, "offset") for scan in scans]) * factors
            regions = []
            for scan, corner_um in zip(scans, corners_um - corners_um.min(axis=0), strict=True):
                stated = _spacing(scan)
                spacing = Spacing(*(factors * (stated.x_um, stated.y_um)).tolist())
                regions.append(Region(levels_of(_images(scan, file, closer), spacing), *corner_um.tolist()))
        yield regions[0].levels if len(regions) == 1 else at_their_places(regions)


def _scans(file: TiffFile) -> list[ElementTree.Element]:
    """Return the XML of each scanned region, without the macro pictures."""
    images = ElementTree.fromstring(file.pages.first.description).iterfind("{*}collection/{*}image")
    return [image for image in images if _spacing(image).coarser_um < _FINEST_MACRO_UM]


def _view_um(image: ElementTree.Element, measure: str) -> list[float]:
    """Return the size or the offset of an image on the slide, across and down."""
    (view,) = image.findall("{*}view")
    return [float(view.get(measure + axis, 0)) / 1000 for axis in "XY"]


def _spacing(image: ElementTree.Element) -> Spacing:
    """Return the spacing of an image's finest level."""
    (pixels,), (width_um, height_um) = image.findall("{*}pixels"), _view_um(image, "size")
    return Spacing(width_um / int(pixels.attrib["sizeX"]), height_um / int(pixels.attrib["sizeY"]))


def _images(scan: ElementTree.Element, file: TiffFile, closer: ExitStack) -> list[TiffImage]:
    """Return a region's resolutions with their focal planes, the finest first."""
    pages = scan.findall("{*}pixels/{*}dimension")
    if any(int(page.get("c", 0)) for page in pages):
        raise NotAssessableError(ReasonCode.UNSUPPORTED, "it has the channels of a fluorescence scan")
    planes: dict[int, list[list[Page]]] = {}
    for page in pages:
        planes.setdefault(int(page.get("r", 0)), []).append([file.pages[int(page.attrib["ifd"])].aspage()])
    return [TiffImage(planes[resolution], closer) for resolution in sorted(planes)]
