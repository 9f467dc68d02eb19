"""OpenSlide reads slides in the scanners' own formats here: SVS, NDPI, tiled TIFF and others."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openslide
from PIL import Image
from tifffile import TiffFile

from dicom_io.read.faults import unreadable, unreadable_on_failure
from dicom_io.read.files.leica import is_unusual_scn
from dicom_io.read.files.planes import has_planes
from dicom_io.read.files.tiff import first_page, stated_spacing
from dicom_io.read.limits import scale_of
from dicom_io.read.pixels.colour import to_srgb
from dicom_io.read.pixels.tiled import grid_corners, weights_of
from models.base.arrays import Floats, Rgb
from models.slide.levels import Box, Slide, Spacing


@dataclass(frozen=True)
class _ScannerLevel:
    """One level of a file that OpenSlide has open."""

    path: Path
    file: openslide.OpenSlide
    index: int
    spacing: Spacing
    width_px: int
    height_px: int
    to_srgb: Callable[[Rgb], Rgb]

    def read(self, box: Box) -> Rgb:
        """Return the pixels of a box in sRGB. What was not scanned is white."""
        downsample = self.file.level_downsamples[self.index]
        corner = round(box.left * downsample), round(box.top * downsample)
        region = self.file.read_region(corner, self.index, (box.width, box.height))
        glass = Image.new("RGB", region.size, "white")
        glass.paste(region, mask=region)
        return self.to_srgb(np.asarray(glass))

    def tile_weights(self) -> Floats:
        """Return each tile's edges in µm and its size in bytes, for SVS and tiled TIFF.

        OpenSlide does not tell them, so tifffile does. Other formats give no rows.
        """
        if self.file.properties[openslide.PROPERTY_NAME_VENDOR] in ("aperio", "generic-tiff"):
            with unreadable_on_failure(), TiffFile(self.path) as file:
                for page in (page.aspage() for page in file.pages):
                    if page.is_tiled and (page.imagewidth, page.imagelength) == (
                        self.width_px,
                        self.height_px,
                    ):
                        tile_px = page.tilewidth, page.tilelength
                        corners = grid_corners((self.width_px, self.height_px), tile_px)
                        return weights_of(corners, tile_px, page.databytecounts[: len(corners)], self.spacing)
        return np.empty((0, 5))


def is_scanner_file(path: Path) -> bool:
    """Tell whether OpenSlide recognises the file's format."""
    return openslide.OpenSlide.detect_format(path) is not None


def companions_of(path: Path) -> list[Path]:
    """Return what belongs to a scanner's file: MIRAX's folder, or the files that a VMS or VMU lists."""
    if path.suffix.lower() == ".mrxs":
        return [path.with_suffix("")]
    if path.suffix.lower() in (".vms", ".vmu"):
        lines = path.read_text("utf-8", "replace").splitlines()
        return [path.parent / name for line in lines if (name := line.partition("=")[2].strip())]
    return []


@contextmanager
def open_scanner_file(path: Path, um_per_px: float | None = None) -> Iterator[Slide]:
    """Open a file's levels with OpenSlide, the finest first. `um_per_px` overrules its scale."""
    try:
        with openslide.OpenSlide(path) as file:
            full = scale_of(path, _stated_spacing(path, file), um_per_px)
            colours = to_srgb(file.color_profile.tobytes() if file.color_profile else None)
            yield [
                _ScannerLevel(
                    path, file, index, Spacing(full.x_um * downsample, full.y_um * downsample), *size, colours
                )
                for index, (downsample, size) in enumerate(
                    zip(file.level_downsamples, file.level_dimensions, strict=True)
                )
            ]
    except openslide.OpenSlideError as error:
        # OpenSlide's errors have no number, so only reading the file shows whether the machine is at fault.
        with path.open("rb") as stream:
            while stream.read(2**20):
                pass
        raise unreadable(f"{path.name}: {error}") from error


def _stated_spacing(path: Path, file: openslide.OpenSlide) -> Spacing | None:
    """Return the spacing that OpenSlide found, or else that of the finest level's resolution tags."""
    names = openslide.PROPERTY_NAME_MPP_X, openslide.PROPERTY_NAME_MPP_Y
    x_um, y_um = (float(file.properties.get(name, 0)) for name in names)
    if x_um and y_um:
        return Spacing(x_um, y_um)
    page = first_page(path)
    return stated_spacing(page) if page and (page.imagewidth, page.imagelength) == file.dimensions else None


def scanned_corner_px(path: Path) -> tuple[int, int]:
    """Return where the scanned area starts, in formats such as MIRAX and SCN.

    QuPath counts pixels from there.
    """
    properties = {} if is_unusual_scn(path) else _properties(path)  # that reader starts at the scanned area
    names = openslide.PROPERTY_NAME_BOUNDS_X, openslide.PROPERTY_NAME_BOUNDS_Y
    left, top = (int(properties.get(name, 0)) for name in names)
    return left, top


def scanner_name(path: Path) -> str:
    """Return the scanner's maker and model, as far as the file names them."""
    properties = _properties(path)
    vendor = properties.get(openslide.PROPERTY_NAME_VENDOR, "").replace("generic-tiff", "")
    devices = "aperio.ScanScope ID", "hamamatsu.Product", "leica.device-model", "ventana.ScannerModel"
    return " ".join(filter(None, (vendor.capitalize(), *map(properties.get, devices))))


def _properties(path: Path) -> Mapping[str, str]:
    """Return OpenSlide's properties of a file, or none if OpenSlide does not open it."""
    if has_planes(path):  # OpenSlide would print a complaint about the levels' order
        return {openslide.PROPERTY_NAME_VENDOR: openslide.OpenSlide.detect_format(path) or ""}
    try:
        with openslide.OpenSlide(path) as file:
            return dict(file.properties)
    except openslide.OpenSlideError:  # other readers open it, and show the whole of it
        return {}
