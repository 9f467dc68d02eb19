"""A survey says what can be told of a slide from its overview alone, without the networks."""

import math
from dataclasses import dataclass

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import Reason
from models.quality.checks import require_gradable
from models.quality.stain import Stain, classify_stain
from models.slide.cores import CoreLayout, find_cores
from models.slide.levels import Box, Slide
from models.slide.reading import read_scaled
from models.slide.resampling import BICUBIC, BOX
from models.slide.tissue import segment

COARSEST_SURVEYED_UM = 50.0
UM_PER_PX = 14.4  # of the tissue mask, in the recipes that come with the node


@dataclass(frozen=True)
class Survey:
    """A slide's overview, with the cores and the stain that it shows."""

    overview: Rgb
    layout: CoreLayout | None  # None without tissue
    stain: Stain
    reason: Reason | None  # why the analysis would give no grade


def survey(slide: Slide, serial_sections: bool = False) -> Survey:
    """Find a slide's cores and stain, and any reason not to grade it, without running the networks.

    With `serial_sections`, all its tissue counts as levels of one core.
    """
    finest = min(slide, key=lambda level: level.spacing.coarser_um)
    detailed = [level for level in slide if level.spacing.coarser_um <= UM_PER_PX]
    cheapest = max(detailed, key=lambda level: level.spacing.coarser_um, default=finest)
    width = math.ceil(finest.width_px * finest.spacing.x_um / UM_PER_PX)
    height = math.ceil(finest.height_px * finest.spacing.y_um / UM_PER_PX)
    overview = read_scaled(cheapest, Box(0, 0, width, height), UM_PER_PX, BOX if detailed else BICUBIC)
    masks = segment(overview, UM_PER_PX)
    try:
        require_gradable(overview, masks)
        reason = None
    except NotAssessableError as error:
        reason = error.reason
    layout = find_cores(masks.tissue, UM_PER_PX, overview) if masks.tissue.any() else None
    if layout and serial_sections:
        layout = layout.as_sections_of_one_core()
    return Survey(overview, layout, classify_stain(overview, masks), reason)
