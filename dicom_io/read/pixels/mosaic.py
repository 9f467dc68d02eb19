"""Several scanned regions become one picture here, with white between them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.slide.comparison import HasTiles
from models.slide.levels import COARSEST_GRADED_UM, WHITE, Box, Level, Slide, Spacing, grading_spacing
from models.slide.reading import read_scaled
from models.slide.resampling import BICUBIC, BOX

_DOWNSAMPLES = 1, 4, 8, 32
_GAP_UM = 2000  # wider than any gap within a core
_DARKEST_BACKGROUND, _BRIGHTEST_UNSCANNED = 220, 10


@dataclass(frozen=True)
class Region:
    """The levels of one scanned region, and its place in the whole picture."""

    levels: Slide
    left_um: float
    top_um: float

    def box(self, um_per_px: float) -> Box:
        """Return the box that the region covers in the whole picture at this scale."""
        level = self.levels[0]
        extent_um = level.width_px * level.spacing.x_um, level.height_px * level.spacing.y_um
        return Box(*(round(um / um_per_px) for um in (self.left_um, self.top_um, *extent_um)))

    def level_for(self, um_per_px: float) -> Level:
        """Return the coarsest level that has the detail for this scale, or else the first."""
        detailed = [level for level in self.levels if level.spacing.coarser_um <= 1.01 * um_per_px]
        return max(detailed, key=lambda level: level.spacing.coarser_um, default=self.levels[0])

    def read(self, box: Box, um_per_px: float) -> Rgb:
        """Return the pixels of a box at this scale. The box is counted from the region's own corner."""
        level = self.level_for(um_per_px)
        if level.spacing == Spacing(um_per_px, um_per_px) and box == box.clipped(
            level.width_px, level.height_px
        ):
            return level.read(box)
        return read_scaled(level, box, um_per_px, BOX if um_per_px > COARSEST_GRADED_UM else BICUBIC)


@dataclass(frozen=True)
class _MosaicLevel:
    """One level of a picture that is put together from regions as it is read."""

    regions: Sequence[Region]
    spacing: Spacing
    width_px: int
    height_px: int

    def read(self, box: Box) -> Rgb:
        """Return the pixels of a box. Where regions overlap, the first that is not empty shows."""
        pixels = np.full((box.height, box.width, 3), WHITE, np.uint8)
        is_covered = np.zeros(pixels.shape[:2], bool)
        for region in self.regions:
            place = region.box(self.spacing.x_um).moved(-box.left, -box.top)
            shown = place.clipped(box.width, box.height)
            if shown.width and shown.height:
                new = region.read(shown.moved(-place.left, -place.top), self.spacing.x_um)
                if (covered := is_covered[shown.slices]).any():
                    # A scanner fills up a region with white or black, which must not hide another's tissue.
                    old = pixels[shown.slices]
                    stays = covered & (~_is_empty(old) | _is_empty(new))
                    new = np.where(stays[..., None], old, new)
                pixels[shown.slices], is_covered[shown.slices] = new, True
        return pixels

    def tile_weights(self) -> Floats:
        """Return the edges in µm and the size in bytes of every tile of every region."""
        weights: list[Floats] = [np.empty((0, 5))]
        for region in self.regions:
            if isinstance(level := region.level_for(self.spacing.x_um), HasTiles):
                shift = np.array([region.left_um, region.top_um, region.left_um, region.top_um, 0])
                weights.append(level.tile_weights() + shift)
        return np.concatenate(weights)


def _is_empty(pixels: Rgb) -> Mask:
    """Return a mask of the pixels that are background, or the black of an area that was not scanned."""
    return np.asarray((pixels[..., 1] > _DARKEST_BACKGROUND) | (pixels.max(axis=-1) < _BRIGHTEST_UNSCANNED))


def mosaic(regions: Sequence[Region], um_per_px: float) -> Slide:
    """Return the regions as one pyramid, whose finest level has `um_per_px`."""
    boxes = [region.box(um_per_px) for region in regions]
    width, height = max(box.left + box.width for box in boxes), max(box.top + box.height for box in boxes)
    return [
        _MosaicLevel(
            regions, Spacing(um_per_px * n, um_per_px * n), math.ceil(width / n), math.ceil(height / n)
        )
        for n in _DOWNSAMPLES
    ]


def side_by_side(scenes: Sequence[Slide]) -> Slide:
    """Return scenes whose places on the slide are not known as one pyramid, with gaps between them."""
    regions, left_um = [], 0.0
    for levels in scenes:
        regions.append(Region(levels, left_um, 0))
        left_um += levels[0].width_px * levels[0].spacing.x_um + _GAP_UM
    return at_their_places(regions)


def at_their_places(regions: Sequence[Region]) -> Slide:
    """Return regions as one pyramid, whose finest level is the coarsest of their levels to grade.

    Where regions of different resolutions overlap, the finest shows.
    """
    regions = sorted(regions, key=lambda region: region.levels[0].spacing.coarser_um)
    spacings = (grading_spacing([level.spacing for level in region.levels], math.inf) for region in regions)
    return mosaic(regions, max(spacing.coarser_um for spacing in spacings))
