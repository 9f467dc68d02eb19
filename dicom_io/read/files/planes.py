"""SVS and NDPI files with several focal planes are read here, since OpenSlide gives one plane or none."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import openslide
from tifffile import TiffFile, TiffPage

from dicom_io.read.faults import unreadable_on_failure
from dicom_io.read.files.tiff import first_page, stated_spacing
from dicom_io.read.files.tiff_pages import TiffImage, levels_of
from dicom_io.read.limits import scale_of
from dicom_io.read.previews import only_a_preview
from models.slide.levels import Slide

_MAGNIFICATION = 65421  # NDPI's tag, which is below zero for the macro picture and the map of the scan


def has_planes(path: Path) -> bool:
    """Tell whether the file is an SVS or an NDPI whose finest level is not exactly one picture."""
    if not (page := first_page(path)) or not (page.is_ndpi or _is_aperio(path)):
        return False
    with unreadable_on_failure(), TiffFile(path, is_ndpi=page.is_ndpi) as file:
        stacks = _stacks(file)
        return not stacks or len(stacks[0]) > 1 or stacks[0][0].imagedepth > 1


@contextmanager
def open_planes(path: Path, um_per_px: float | None = None) -> Iterator[Slide]:
    """Open the levels, with each tile from its sharpest plane. `um_per_px` overrules the file's scale."""
    with ExitStack() as closer:
        with unreadable_on_failure():
            # Left to itself, tifffile knows an NDPI's long offsets by the suffix, which an upload may lack.
            file = closer.enter_context(TiffFile(path, is_ndpi=not _is_aperio(path)))
            images = [TiffImage([[page] for page in stack], closer) for stack in _stacks(file)]
            if not images:
                raise only_a_preview()
            levels = levels_of(images, scale_of(path, stated_spacing(images[0].first), um_per_px))
        yield levels


def _is_aperio(path: Path) -> bool:
    """Tell whether OpenSlide takes the file for an SVS."""
    return openslide.OpenSlide.detect_format(path) == "aperio"


def _stacks(file: TiffFile) -> list[list[TiffPage]]:
    """Return the pages of tissue for each level, the finest first. Those of one size are focal planes."""
    stacks = defaultdict(list)
    for page in (page.aspage() for page in file.pages):
        if page.tags.valueof(_MAGNIFICATION, 1) > 0 if page.is_ndpi else page.is_tiled:
            stacks[page.imagewidth, page.imagelength].append(page)
    return [stacks[size] for size in sorted(stacks, reverse=True)]
