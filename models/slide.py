"""What the method needs of a slide, and how it reads one at a scale of its own choice."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from PIL import Image

from models.arrays import Rgb
from models.errors import NotAssessableError

GLASS = 255
COARSEST_GRADED_UM = 1.25
# Up to here a level is as good as a finer one and far cheaper to decode.
_PREFERRED_UM = 1.05
_LARGEST_READ_PX = 2048


@dataclass(frozen=True)
class Spacing:
    """The width and height of one pixel."""

    x_um: float
    y_um: float

    @property
    def coarser_um(self) -> float:
        return max(self.x_um, self.y_um)


@dataclass(frozen=True)
class Box:
    """A rectangle of pixels, counted from the slide's top left corner."""

    left: int
    top: int
    width: int
    height: int

    @property
    def slices(self) -> tuple[slice, slice]:
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def scaled(self, factor: int) -> "Box":
        return Box(self.left * factor, self.top * factor, self.width * factor, self.height * factor)

    def grown(self, margin: int) -> "Box":
        return Box(self.left - margin, self.top - margin, self.width + 2 * margin, self.height + 2 * margin)

    def moved(self, right: int, down: int) -> "Box":
        return Box(self.left + right, self.top + down, self.width, self.height)

    def clipped(self, width: int, height: int) -> "Box":
        left, top = max(self.left, 0), max(self.top, 0)
        right, bottom = min(self.left + self.width, width), min(self.top + self.height, height)
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))


class Level(Protocol):
    """One resolution of a slide. All levels of a slide share their top left corner."""

    @property
    def spacing(self) -> Spacing: ...

    @property
    def width_px(self) -> int: ...

    @property
    def height_px(self) -> int: ...

    def read(self, box: Box) -> Rgb:
        """The pixels of a box that lies inside the level."""


Slide = Sequence[Level]


@dataclass(frozen=True)
class ArrayLevel:
    """A picture small enough to hold, such as a labelled field."""

    pixels: Rgb
    spacing: Spacing

    @property
    def width_px(self) -> int:
        return int(self.pixels.shape[1])

    @property
    def height_px(self) -> int:
        return int(self.pixels.shape[0])

    def read(self, box: Box) -> Rgb:
        return self.pixels[box.slices]


def grading_spacing(spacings: Sequence[Spacing]) -> Spacing:
    """Which of a slide's resolutions the networks get to see."""
    finest = min(spacings, key=lambda spacing: spacing.coarser_um)
    if round(finest.coarser_um, 6) > COARSEST_GRADED_UM:
        raise NotAssessableError(
            f"too coarse: the finest level has {finest.coarser_um:.3g} µm per pixel, "
            f"and grading needs {COARSEST_GRADED_UM} or finer"
        )
    preferred = [spacing for spacing in spacings if spacing.coarser_um <= _PREFERRED_UM]
    return max(preferred, key=lambda spacing: spacing.coarser_um, default=finest)


def grading_level(slide: Slide) -> Level:
    spacing = grading_spacing([level.spacing for level in slide])
    return next(level for level in slide if level.spacing == spacing)


def tiles(width: int, height: int, side: int) -> list[Box]:
    """Cut a rectangle into squares, row by row; those at the far edges are smaller."""
    return [
        Box(left, top, side, side).clipped(width, height)
        for top in range(0, height, side)
        for left in range(0, width, side)
    ]


def read_scaled(
    level: Level, box: Box, um_per_px: float, resampling: Image.Resampling = Image.Resampling.BICUBIC
) -> Rgb:
    """Read a box of the slide as if it had square pixels of this size. Beyond its edges lies glass."""
    scale_x, scale_y = um_per_px / level.spacing.x_um, um_per_px / level.spacing.y_um
    pixels = np.empty((box.height, box.width, 3), np.uint8)
    for part in tiles(box.width, box.height, max(int(_LARGEST_READ_PX / max(scale_x, scale_y)), 1)):
        left, top = (box.left + part.left) * scale_x, (box.top + part.top) * scale_y
        width, height = part.width * scale_x, part.height * scale_y
        # The margin feeds the filter, so that a pixel's value does not depend on the box it is read in.
        margin = 1 if resampling == Image.Resampling.BOX else math.ceil(2 * max(scale_x, scale_y, 1))
        source = Box(int(left // 1), int(top // 1), math.ceil(width) + 1, math.ceil(height) + 1).grown(margin)
        left, top = left - source.left, top - source.top
        scaled = Image.fromarray(_read_with_glass(level, source)).resize(
            (part.width, part.height), resampling, (left, top, left + width, top + height)
        )
        pixels[part.slices] = np.asarray(scaled)
    return pixels


def read_overview(slide: Slide, um_per_px: float) -> Rgb:
    """The graded level's whole area in coarse pixels, from the cheapest level that has the detail."""
    graded = grading_level(slide)
    detailed = [level for level in slide if level.spacing.coarser_um <= um_per_px]
    width = math.ceil(graded.width_px * graded.spacing.x_um / um_per_px)
    height = math.ceil(graded.height_px * graded.spacing.y_um / um_per_px)
    cheapest = max(detailed, key=lambda level: level.spacing.coarser_um)
    return read_scaled(cheapest, Box(0, 0, width, height), um_per_px, Image.Resampling.BOX)


def _read_with_glass(level: Level, box: Box) -> Rgb:
    inside = box.clipped(level.width_px, level.height_px)
    if inside == box:
        return level.read(box)
    pixels = np.full((box.height, box.width, 3), GLASS, np.uint8)
    if inside.width and inside.height:
        pixels[inside.moved(-box.left, -box.top).slices] = level.read(inside)
    return pixels
