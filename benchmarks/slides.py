"""The benchmark's slides are long cores on a scanned background, each made of copies of one short core."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from PIL import Image
from scipy import ndimage

from conformance.identity import made_up_identity
from conformance.phantom import as_pyramid, draw_core
from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.formats import open_any_slide
from models.base.arrays import Rgb
from models.base.files import new_folder
from models.slide.levels import WHITE, Box, Level, Spacing
from models.slide.reading import read_scaled

_CORE_UM_PER_PX = 0.5
_GRID_UM = 16  # a whole number of pixels on every level, so that the levels agree
_MARGIN_UM = 512
_SLANT_DEGREES = 4
_PALEST_TISSUE = 215  # in its darkest channel
_SMOOTHING_PX = 100
_BACKGROUND = np.random.default_rng(0).normal(243, 1, (256, 256, 3)).round().astype(np.uint8)


@dataclass(frozen=True)
class Layout:
    """A layout says how many cores a slide has, how long and how far apart they are, and its levels."""

    name: str
    cores: int
    length_um: int
    spacing_um: int
    levels_um: tuple[float, ...] = 1, 4, 16  # a 40x level is slow to write, and is not graded


MAIN = Layout("main", 4, 19_000, 10_000)
TENFOLD = Layout("tenfold", 40, 19_000, 1_200)
SMALL = Layout("small", 1, 0, 0)
SMALL_40X = Layout("small-40x", 1, 0, 0, (0.25, 1, 4, 16))
LARGE_40X = Layout("large-40x", 4, 19_000, 1_600, (0.25, 1, 4, 16))


@dataclass(frozen=True)
class _Level:
    """This level shows one picture in several places, on a background with a camera's noise."""

    spacing: Spacing
    width_px: int
    height_px: int
    picture: Rgb
    places: Sequence[Box]

    def read(self, box: Box) -> Rgb:
        """Return the pixels of a box that is no larger than a tile."""
        pixels = _BACKGROUND[: box.height, : box.width].copy()
        for place in self.places:
            part = place.moved(-box.left, -box.top).clipped(box.width, box.height)
            if part.width and part.height:
                shown = self.picture[part.moved(box.left - place.left, box.top - place.top).slices]
                np.minimum(pixels[part.slices], shown, out=pixels[part.slices])
        return pixels


def built_slide(layout: Layout, core: Path | None, work: Path) -> Path:
    """Return the folder of a DICOM slide, which is written the first time. Without a core, one is drawn."""
    folder = work / f"{layout.name}-{core.stem[:8] if core else 'drawn'}"
    if not folder.exists():
        if core:
            with open_any_slide([core]) as opened:
                pixels = _lying(opened.levels[0])
        else:
            pixels = _lying(as_pyramid(draw_core())[0])
        with new_folder(folder) as draft:
            write_slide(_levels(pixels, layout), made_up_identity(layout.name), draft)
    return folder


def _lying(level: Level) -> Rgb:
    """Read a whole level, turned so that its longer side runs from left to right."""
    width_um, height_um = level.width_px * level.spacing.x_um, level.height_px * level.spacing.y_um
    box = Box(0, 0, int(width_um / _CORE_UM_PER_PX), int(height_um / _CORE_UM_PER_PX))
    return np.rot90(read_scaled(level, box, _CORE_UM_PER_PX), int(height_um > width_um))


def _seamless(core: Rgb) -> Rgb:
    """Cut out a lying core's gaps and tips and add its mirror image, so that copies join into one piece."""
    widths_px = (core.min(axis=-1) < _PALEST_TISSUE).sum(axis=0)
    solid = core[:, ndimage.uniform_filter1d(widths_px, _SMOOTHING_PX) > widths_px.max() / 3]
    return np.hstack([solid, solid[:, ::-1]])


def _levels(core: Rgb, layout: Layout) -> list[_Level]:
    """Lay copies of a core end to end in slanted rows, and return the levels that show them."""
    core = _seamless(core)
    step_um, slant = core.shape[1] * _CORE_UM_PER_PX, math.radians(_SLANT_DEGREES)
    slanted = np.asarray(
        Image.fromarray(core).rotate(-_SLANT_DEGREES, Image.Resampling.BICUBIC, True, fillcolor=(WHITE,) * 3)
    )
    height, width = (round(px * _CORE_UM_PER_PX / _GRID_UM) for px in slanted.shape[:2])
    places = [
        Box(
            round((_MARGIN_UM + copy * step_um * math.cos(slant)) / _GRID_UM),
            round((_MARGIN_UM + copy * step_um * math.sin(slant) + row * layout.spacing_um) / _GRID_UM),
            width,
            height,
        )
        for row in range(layout.cores)
        for copy in range(max(int(layout.length_um / step_um), 1))
    ]

    def level(um_per_px: float) -> _Level:
        """Return the level with pixels of this size."""
        scale = round(_GRID_UM / um_per_px)
        last = places[-1].grown(_MARGIN_UM // _GRID_UM).scaled(scale)
        method = cv2.INTER_AREA if um_per_px > _CORE_UM_PER_PX else cv2.INTER_LINEAR
        picture = np.asarray(
            cv2.resize(slanted, (width * scale, height * scale), interpolation=method), np.uint8
        )
        size_px = last.left + last.width, last.top + last.height
        return _Level(Spacing(um_per_px, um_per_px), *size_px, picture, [box.scaled(scale) for box in places])

    return list(map(level, layout.levels_um))
