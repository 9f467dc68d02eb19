"""Holds what an assessed slide has to show beside its findings: heat maps, outlines and close-ups."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from models.base.arrays import Floats, Rgb
from models.grading.findings import Focus
from models.slide.levels import Box, Level
from models.slide.reading import read_scaled

if TYPE_CHECKING:  # the listener writes the results of declined slides, and has no room for SciPy
    from models.grading.heat_maps import HeatMaps

CLOSE_UP_UM_PER_PX = 1.0  # as through a 10x objective
_CLOSE_UP_PX = np.array([900, 600])
_TOP_FOCI, _MOST_CLOSE_UPS = 3, 12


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


def read_close_ups(level: Level, outlines: Sequence[Outline]) -> list[CloseUp]:
    """Read the tissue around the top focus of each core, and around the slide's top three."""
    first_of_core = {outline.focus.core: outline for outline in reversed(outlines)}
    chosen = {outline.focus.rank: outline for outline in (*first_of_core.values(), *outlines[:_TOP_FOCI])}
    close_ups = []
    for outline in [outline for outline in outlines if outline.focus.rank in chosen][:_MOST_CLOSE_UPS]:
        hottest_px = np.array([outline.focus.x_mm, outline.focus.y_mm]) * 1000 / CLOSE_UP_UM_PER_PX
        corners_px = outline.corners_mm * 1000 / CLOSE_UP_UM_PER_PX
        # The hottest point often lies at the tissue's edge, so the view leans towards the focus's middle.
        to_middle_px = (corners_px.min(axis=0) + corners_px.max(axis=0)) / 2 - hottest_px
        centre_px = hottest_px + np.clip(to_middle_px, -_CLOSE_UP_PX / 4, _CLOSE_UP_PX / 4)
        box = Box(*(centre_px - _CLOSE_UP_PX / 2).round().astype(int).tolist(), *_CLOSE_UP_PX.tolist())
        close_ups.append(CloseUp(outline, read_scaled(level, box, CLOSE_UP_UM_PER_PX), box))
    return close_ups
