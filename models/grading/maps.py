"""Holds what an assessed slide has to show beside its findings: heat maps, outlines and close-ups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from models.base.arrays import Floats, Rgb
from models.grading.findings import Focus
from models.slide.levels import Box

if TYPE_CHECKING:  # the listener writes the results of declined slides, and has no room for SciPy
    from models.grading.heat_maps import HeatMaps

CLOSE_UP_UM_PER_PX = 1.0  # as through a 10x objective


@dataclass(frozen=True)
class Outline:
    """A focus with its border."""

    focus: Focus
    corners_mm: Floats  # x and y from the image's top left, clockwise
    section: int  # its number in the layout
    span_mm: tuple[float, float]  # where it begins and ends along that section


@dataclass(frozen=True)
class CloseUp:
    """The tissue around a focus, in enough detail to see its glands."""

    outline: Outline
    pixels: Rgb
    box: Box  # where it lies on the slide, in its own pixels

    @property
    def corners_px(self) -> Floats:
        """The focus's border, in the close-up's pixels."""
        return self.outline.corners_mm * 1000 / CLOSE_UP_UM_PER_PX - (self.box.left, self.box.top)


@dataclass(frozen=True)
class Maps:
    """The pictures that go with a slide's findings."""

    overview: Rgb  # in the heat maps' mask pixels
    heat_maps: "HeatMaps"
    outlines: list[Outline]
    device: str | None = None  # that scored the patches, and in which precision
    close_ups: Sequence[CloseUp] = ()
