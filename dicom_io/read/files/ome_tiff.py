"""OME-TIFF is read here. Its XML gives the scale, the channels and the images that the file holds."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from xml.etree import ElementTree

from tifffile import TiffFile

from dicom_io.read.faults import unreadable, unreadable_on_failure
from dicom_io.read.files.tiff import SIDE_PICTURE, first_page, planes_of, stated_spacing
from dicom_io.read.files.tiff_pages import TiffImage, is_reduced_copy, levels_of
from dicom_io.read.limits import scale_of
from dicom_io.read.pixels.mosaic import side_by_side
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
            file = closer.enter_context(TiffFile(path))
            scenes = [
                levels_of(images, scale_of(path, stated, um_per_px))
                for images, stated in _scenes(file, closer)
            ]
        yield scenes[0] if len(scenes) == 1 else side_by_side(scenes)


def _scenes(file: TiffFile, closer: ExitStack) -> list[tuple[list[TiffImage], Spacing | None]]:
    """Return the images of tissue, each with its resolutions and the scale that the file states."""
    described = _xml(file).findall("{*}Image")
    if len(described) != len(file.series) or file.series[0].kind != "ome":
        raise unreadable("the file lacks images that its OME-XML lists")
    found = []
    for series, image in zip(file.series, described, strict=True):
        pixels = image.findall("{*}Pixels")[0]
        images = [TiffImage(planes_of(level, _channel_order(pixels)), closer) for level in series.levels]
        found.append((images, _spacing(pixels) or stated_spacing(images[0].first), image.get("Name", "")))
    found.sort(key=lambda entry: -entry[0][0].size_px[0] * entry[0][0].size_px[1])
    (largest, finest, _), *others = found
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
