"""What the analysis of a slide has to show beside its findings."""

from dataclasses import dataclass

from models.arrays import Rgb
from models.foci import Outline
from models.heat_maps import HeatMaps


@dataclass(frozen=True)
class Maps:
    overview: Rgb  # in the heat maps' mask pixels
    heat_maps: HeatMaps
    outlines: list[Outline]
