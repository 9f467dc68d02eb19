"""OME-TIFF is read here. Its XML gives the scale, the channels and the images that the file holds."""

import math
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
from tifffile import TiffFile

from dicom_io.read.faults import unreadable, unreadable_on_failure
from dicom_io.read.files.tiff import first_page, planes_of, stated_spacing
from dicom_io.read.files.tiff_pages import TiffImage, is_reduced_copy, levels_of
from dicom_io.read.limits import is_scale, scale_of
from dicom_io.read.pixels.mosaic import side_by_side
from dicom_io.read.previews import SIDE_PICTURE, is_fine, refuse_preview
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import COARSEST_GRADED_UM, Slide, Spacing

_UM_PER_UNIT = {"µm": 1, "μm": 1, "um": 1, "nm": 1e-3, "mm": 1e3, "cm": 1e4, "m": 1e6, "Å": 1e-4}
_RGBA = 0xFF0000FF, 0x00FF00FF, 0x0000FFFF


def is_ome_tiff(path: Path) -> bool:
    """Tell whether the file is a TIFF with OME-XML."""
    return bool((page := first_page(path)) and page.is_ome)


def other_files(path: Path) -> list[Path]:
    """Return the files that the OME-XML names. A channel or a focal plane may have one of its own."""
    with unreadable_on_failure(), TiffFile(path) as file:
        names = (part.get("FileName") for part in _xml(file).iterfind(".//{*}TiffData/{*}UUID"))
        return [path.parent / name for name in names if name]


@contextmanager
def open_ome_tiff(path: Path, um_per_px: float | None = None) -> Iterator[Slide]:
    """Open an OME-TIFF's levels, with several scenes laid side by side. `um_per_px` overrules its scale."""
    with ExitStack() as closer:
        with unreadable_on_failure():
            file = closer.enter_context(TiffFile(path, omexml=_with_places(path)))
            found = _scenes(file, closer, um_per_px)
            finest_um = min(
                (stated.coarser_um for _, stated in found if stated and is_scale(stated)), default=0
            )
            scenes = []
            for images, stated in found:
                # A given size is that of the finest scene, and the others keep their ratios to it.
                ratio = stated.coarser_um / finest_um if stated and is_scale(stated) else 1
                scenes.append(levels_of(images, scale_of(path, stated, um_per_px and um_per_px * ratio)))
        yield scenes[0] if len(scenes) == 1 else side_by_side(scenes)


def _with_places(path: Path) -> str | None:
    """Return the OME-XML with each image's pages named, or None if the file names them itself.

    Without TiffData, which libvips leaves out, the images' planes follow one another in the file.
    """
    with TiffFile(path) as file:
        if (xml := _xml(file)).find(".//{*}TiffData") is not None:
            return None
        pages = [page.aspage() for page in file.pages]
    first_width_px = pages[0].imagewidth
    pages = [page for page in pages if not page.is_reduced or page.imagewidth == first_width_px]
    for pixels in xml.iterfind("{*}Image/{*}Pixels"):
        if not pages:
            raise unreadable("the file lacks images that its OME-XML lists")
        samples, namespace = pages[0].samplesperpixel, pixels.tag.removesuffix("Pixels")
        sizes = {axis: int(pixels.get(f"Size{axis}", 1)) for axis in "ZCT"}
        sizes["C"] = max(sizes["C"] // samples, 1)
        pixels.attrib |= {f"Size{axis}": str(size) for axis, size in sizes.items()}
        pixels.set("SizeC", str(sizes["C"] * samples))
        pixels.attrib.setdefault("DimensionOrder", "XYCZT")
        for channel in pixels.findall("{*}Channel") or [
            ElementTree.SubElement(pixels, namespace + "Channel")
        ]:
            channel.set("SamplesPerPixel", str(samples))
        count = math.prod(sizes.values())
        axes = pixels.attrib["DimensionOrder"][:1:-1]
        for page, place in zip(pages[:count], np.ndindex(*map(sizes.__getitem__, axes)), strict=False):
            firsts = {f"First{axis}": str(number) for axis, number in zip(axes, place, strict=True)}
            ElementTree.SubElement(pixels, namespace + "TiffData", firsts, IFD=str(page.index))
        pages = pages[count:]
    if any(page.imagewidth >= first_width_px for page in pages):
        raise NotAssessableError(ReasonCode.SEVERAL_SCANS, "the file holds pictures that its OME-XML omits")
    return ElementTree.tostring(xml, "unicode")


def _scenes(
    file: TiffFile, closer: ExitStack, um_per_px: float | None
) -> list[tuple[list[TiffImage], Spacing | None]]:
    """Return the images of tissue, each with its resolutions and the scale that the file states."""
    described = _xml(file).findall("{*}Image")
    if len(described) != len(file.series) or file.series[0].kind != "ome":
        raise unreadable("the file lacks images that its OME-XML lists")
    found = []
    for series, image in zip(file.series, described, strict=True):
        pixels = image.findall("{*}Pixels")[0]
        images = [TiffImage(planes_of(level, _channel_order(pixels)), closer) for level in series.levels]
        found.append((images, _spacing(pixels) or stated_spacing(images[0].first), image.get("Name", "")))

    def rank(entry: tuple[list[TiffImage], Spacing | None, str]) -> tuple[bool, int]:
        """Put scans before previews, which may have more pixels, and else the largest first."""
        images, stated, name = entry
        return bool(SIDE_PICTURE.search(name)) and not is_fine(stated), -math.prod(images[0].size_px)

    first, *others = sorted(found, key=rank)
    largest, finest, _ = first
    if rank(first)[0]:
        refuse_preview(finest, um_per_px)
    scenes = [(largest, finest)]
    for images, stated, name in others:
        is_too_coarse = finest and (
            not stated or stated.coarser_um > max(COARSEST_GRADED_UM, 1.5 * finest.coarser_um)
        )
        is_as_fine = finest and stated and stated.coarser_um < 1.5 * finest.coarser_um
        if SIDE_PICTURE.search(name) and not is_as_fine:
            continue
        if is_reduced_copy(images[0], largest[0]) and not is_as_fine:  # older writers list each level
            largest.append(images[0])
        elif not is_too_coarse or (not stated and images[0].first.is_tiled):
            scenes.append((images, stated))
    return scenes


def _xml(file: TiffFile) -> ElementTree.Element:
    """Return the file's OME-XML, parsed."""
    return ElementTree.fromstring(file.ome_metadata or "")


def _spacing(pixels: ElementTree.Element) -> Spacing | None:
    """Return the pixel spacing that a Pixels element states, if it states one in a known unit."""
    x_um, y_um = (
        float(pixels.get(f"PhysicalSize{axis}", 0))
        * _UM_PER_UNIT.get(pixels.get(f"PhysicalSize{axis}Unit", "µm"), 0)
        for axis in "XY"
    )
    return Spacing(x_um, y_um or x_um) if x_um else None


def _channel_order(pixels: ElementTree.Element) -> tuple[int, ...]:
    """Return which channels are red, green and blue: by their colours, else names, else order."""
    channels = pixels.findall("{*}Channel")
    colours = [int(channel.get("Color", -1)) % 2**32 | 0xFF for channel in channels]
    if sorted(colours) == sorted(_RGBA):
        return tuple(map(colours.index, _RGBA))
    initials = [channel.get("Name", "")[:1].upper() for channel in channels]
    return tuple(map(initials.index, "RGB")) if sorted(initials) == sorted("RGB") else (0, 1, 2)
