"""A slide, as the method sees it, is a list of pyramid levels from which boxes of pixels can be read."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode

WHITE = 255  # stands for what was not scanned, or lies beyond the edges
COARSEST_GRADED_UM = 1.25
# Up to here a level is as good as a finer one and far cheaper to decode.
_PREFERRED_UM = 1.05


@dataclass(frozen=True)
class Spacing:
    """The width and height of one pixel."""

    x_um: float
    y_um: float

    @property
    def coarser_um(self) -> float:
        """Return the longer side of the pixel."""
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
        """Return the rows and columns that select this box from an array."""
        return slice(self.top, self.top + self.height), slice(self.left, self.left + self.width)

    def scaled(self, factor: int) -> "Box":
        """Return the same box in pixels that are `factor` times as fine."""
        return Box(self.left * factor, self.top * factor, self.width * factor, self.height * factor)

    def grown(self, margin: int) -> "Box":
        """Return the box with a margin added on every side."""
        return Box(self.left - margin, self.top - margin, self.width + 2 * margin, self.height + 2 * margin)

    def moved(self, right: int, down: int) -> "Box":
        """Return the box shifted right and down by so many pixels."""
        return Box(self.left + right, self.top + down, self.width, self.height)

    def clipped(self, width: int, height: int) -> "Box":
        """Return the part of the box inside a picture of this size, which may be empty."""
        left, top = max(self.left, 0), max(self.top, 0)
        right, bottom = min(self.left + self.width, width), min(self.top + self.height, height)
        return Box(left, top, max(right - left, 0), max(bottom - top, 0))


class Level(Protocol):
    """One resolution of a slide. All levels of a slide share their top left corner."""

    @property
    def spacing(self) -> Spacing:
        """Return the size of one pixel."""

    @property
    def width_px(self) -> int:
        """Return the level's width."""

    @property
    def height_px(self) -> int:
        """Return the level's height."""

    def read(self, box: Box) -> Rgb:
        """Return the pixels of a box that lies inside the level."""


@runtime_checkable
class StoredInTiles(Protocol):
    """A level that can skip background that was not scanned, and detail that is not wanted."""

    def forget_tiles(self) -> None:
        """Free the memory of the tiles that were decoded."""

    def has_tiles_in(self, box: Box) -> bool:
        """Tell whether the scanner stored any tile that the box touches."""

    def reduced(self, most: float) -> Level:
        """Return the level with pixels up to `most` times as wide, each the mean of those it covers."""


Slide = Sequence[Level]


@dataclass(frozen=True)
class ArrayLevel:
    """A level whose pixels are all in memory, such as a labelled field."""

    pixels: Rgb
    spacing: Spacing

    @property
    def width_px(self) -> int:
        """Return the picture's width."""
        return int(self.pixels.shape[1])

    @property
    def height_px(self) -> int:
        """Return the picture's height."""
        return int(self.pixels.shape[0])

    def read(self, box: Box) -> Rgb:
        """Return the pixels of a box, without copying them."""
        return self.pixels[box.slices]


def grading_spacing(spacings: Sequence[Spacing], coarsest_um: float = COARSEST_GRADED_UM) -> Spacing:
    """Choose which of a slide's resolutions the networks see.

    It is the coarsest of about 1 µm/px or finer, or else the finest. A slide with nothing as fine as
    `coarsest_um` raises NotAssessableError.
    """
    finest = min(spacings, key=lambda spacing: spacing.coarser_um)
    if round(finest.coarser_um, 6) > coarsest_um:
        raise NotAssessableError(
            ReasonCode.TOO_COARSE,
            f"the finest level has {finest.coarser_um:.3g} µm per pixel, "
            f"and {coarsest_um:g} or finer is needed",
        )
    preferred = [spacing for spacing in spacings if spacing.coarser_um <= _PREFERRED_UM]
    return max(preferred, key=lambda spacing: spacing.coarser_um, default=finest)


def grading_level(slide: Slide) -> Level:
    """Return the level that the networks see, or raise NotAssessableError if all are too coarse."""
    spacing = grading_spacing([level.spacing for level in slide])
    return next(level for level in slide if level.spacing == spacing)


def tiles(width: int, height: int, side: int) -> list[Box]:
    """Cut a rectangle into squares, row by row; those at the far edges are smaller."""
    return [
        Box(left, top, side, side).clipped(width, height)
        for top in range(0, height, side)
        for left in range(0, width, side)
    ]
