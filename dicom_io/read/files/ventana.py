"""BIF files of the Ventana DP 200 are read here, since OpenSlide refuses their joints between tiles."""

import re
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import openslide
from tifffile import TiffFile

from dicom_io.read.faults import unreadable_on_failure
from dicom_io.read.files.tiff_pages import TiffImage
from dicom_io.read.limits import scale_of
from models.base.arrays import Ints
from models.slide.levels import Slide, Spacing

_REFUSED_JOINT = re.compile(rb"""Direction=["'](LEFT|DOWN)""")
_LEVEL = re.compile(r"level=(\d+)")


def is_dp_200(path: Path) -> bool:
    """Tell whether the file is a Ventana BIF with focal planes, or with joints that OpenSlide refuses."""
    if openslide.OpenSlide.detect_format(path) != "ventana":
        return False
    with unreadable_on_failure(), TiffFile(path) as file:
        pages = (page.aspage() for page in file.pages)
        return any(
            page.imagedepth > 1 or _REFUSED_JOINT.search(page.tags.valueof("XMP") or b"") for page in pages
        )


@contextmanager
def open_dp_200(path: Path, um_per_px: float | None = None) -> Iterator[Slide]:
    """Open a BIF's levels, or only the finest if its tiles overlap. `um_per_px` overrules its scale."""
    with ExitStack() as closer:
        with unreadable_on_failure():
            pages = [page.aspage() for page in closer.enter_context(TiffFile(path)).pages]
            images = {
                int(match[1]): TiffImage([[page]], closer)
                for page in pages
                if (match := _LEVEL.search(page.description))
            }
            notes = [
                ElementTree.fromstring(xmp.strip(b"\0"))
                for page in pages
                if (xmp := page.tags.valueof("XMP"))
            ]
            stated_um = next(
                (float(scan.get("ScanRes", 0)) for note in notes for scan in note.iter("iScan")), 0
            )
            spacing, full = scale_of(path, Spacing(stated_um, stated_um), um_per_px), images[0]
            corners = _stitched(full, ElementTree.fromstring(full.first.tags.valueof("XMP").strip(b"\0")))
            if np.array_equal(corners, full.corners_px):
                levels = [
                    image.level(Spacing(spacing.x_um * 2**number, spacing.y_um * 2**number), full)
                    for number, image in sorted(images.items())
                ]
            else:  # the file does not say where the tiles lie in its coarser levels
                width, height = np.minimum(corners.max(axis=0) + full.tile_px, full.size_px).tolist()
                levels = [replace(full.level(spacing, full, corners), width_px=width, height_px=height)]
        yield levels


def _stitched(full: TiffImage, notes: ElementTree.Element) -> Ints:
    """Return the tiles' corners, each moved left and up by the overlaps before it in its scanned area."""
    corners = full.corners_px.reshape(-1, -(-full.size_px[0] // full.tile_px[0]), 2).copy()
    origins = notes.findall(".//AoiOrigin/*")
    for area, origin in zip(notes.iter("ImageInfo"), origins, strict=True):
        if area.get("AOIScanned") == "0":
            continue
        rows, columns = int(area.attrib["NumRows"]), int(area.attrib["NumCols"])
        overlaps = np.zeros((rows, columns, 2))
        for joint in area.iter("TileJointInfo"):
            if joint.get("FlagJoined") != "0":
                row, column = max(_place(int(joint.attrib[f"Tile{end}"]), rows, columns) for end in (1, 2))
                axis = int(joint.get("Direction") in ("UP", "DOWN"))
                overlaps[row, column, axis] = float(joint.get("OverlapY" if axis else "OverlapX", 0))
        shifts = np.stack([overlaps[..., 0].cumsum(axis=1), overlaps[..., 1].cumsum(axis=0)], axis=-1)
        left, top = (
            int(origin.attrib[f"Origin{axis}"]) // px for axis, px in zip("XY", full.tile_px, strict=True)
        )
        corners[top : top + rows, left : left + columns] -= np.rint(shifts).astype(int)
    return corners.reshape(-1, 2)


def _place(tile: int, rows: int, columns: int) -> tuple[int, int]:
    """Return a tile's row and column. Tiles count from 1 at the bottom left, and turn at each row's end."""
    up, along = divmod(tile - 1, columns)
    return rows - 1 - up, columns - 1 - along if up % 2 else along
