"""From a series' pyramids to what is judged: focal planes become one level, and regions one picture."""

import copy
import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from PIL import Image
from pydicom import Dataset

from dicom_io.read.dicom_levels import open_level
from dicom_io.read.level_files import LevelFiles
from dicom_io.read.limits import check_extent
from dicom_io.read.pixels.mosaic import Region, mosaic
from dicom_io.read.pyramid import PARTIAL, Pyramid, Series
from models.base.arrays import Rgb
from models.base.warnings import SlideWarning
from models.slide.comparison import COMPARED_UM, are_alike, contradict, lacks_tissue_of
from models.slide.levels import Box, Slide

_LEAST_RESCANNED_SHARE = 0.9


@dataclass(frozen=True)
class Scan:
    """One picture of the glass."""

    pyramid: Pyramid  # what its results refer to
    levels: Slide
    graded_only: Slide  # the same picture, made without the coarse levels


@dataclass(frozen=True)
class OpenedSeries:
    scans: list[Scan]  # the latest first; there are several only after a rescan
    warnings: tuple[SlideWarning, ...]


@contextmanager
def open_series(series: Series) -> Iterator[OpenedSeries]:
    with ExitStack() as closer:
        regions = [_focused(planes, closer) for planes in _stacks(series.pyramids, closer)]
        warnings = series.warnings
        if PARTIAL not in warnings and any(_shows_more(level, regions, closer) for level in series.unpaired):
            warnings += (PARTIAL,)
        yield OpenedSeries([_joined(together) for together in _apart_from_rescans(regions)], warnings)


def _stacks(pyramids: Sequence[Pyramid], closer: ExitStack) -> list[list[Pyramid]]:
    """The pyramids that differ in nothing but their focus."""

    def are_planes(level: LevelFiles, other: LevelFiles) -> bool:
        if _grid(level) != _grid(other) or not level.lies_over(other):
            return False
        return level.is_plane_of(other) or are_alike(
            *(_thumbnail([open_level([files], closer)], level.extent_um) for files in (level, other))
        )

    stacks: list[list[Pyramid]] = []
    for pyramid in pyramids:
        if stack := next((stack for stack in stacks if are_planes(pyramid.graded, stack[0].graded)), None):
            stack.append(pyramid)
        else:
            stacks.append([pyramid])
    return stacks


def _grid(level: LevelFiles) -> tuple[object, ...]:
    return level.spacing, level.first.size_px, level.first.header.Rows, level.first.header.Columns


def _focused(planes: list[Pyramid], closer: ExitStack) -> Scan:
    """The fused image, or else each tile from its sharpest plane. Results refer to the largest files."""
    planes = [plane for plane in planes if plane.graded.is_fused] or planes
    planes.sort(key=lambda plane: -sum(part.path.stat().st_size for part in plane.graded.parts))
    graded = open_level([plane.graded for plane in planes], closer)
    return Scan(planes[0], [graded, *(open_level([files], closer) for files in planes[0].coarser)], [graded])


def _shows_more(unpaired: LevelFiles, regions: Sequence[Scan], closer: ExitStack) -> bool:
    """Than any graded level under it, as the coarse level of a rescan does whose fine level is missing."""
    picture = _thumbnail([open_level([unpaired], closer)], unpaired.extent_um)
    return all(
        lacks_tissue_of(_thumbnail(region.levels, unpaired.extent_um), picture, COMPARED_UM)
        for region in regions
        if unpaired.lies_over(region.pyramid.graded)
    )


def _apart_from_rescans(regions: Sequence[Scan]) -> list[list[Scan]]:
    """Sets of regions that fit together. Each region is in one at least, a and no set can take more."""
    numbers = range(len(regions))
    clashes = {
        frozenset(pair) for pair in combinations(numbers, 2) if _clash(regions[pair[0]], regions[pair[1]])
    }
    sets: list[list[int]] = []
    for first in numbers:
        if not any(first in members for members in sets):
            members = [first]
            for other in numbers:
                if other != first and not any({other, member} in clashes for member in members):
                    members.append(other)
            sets.append(sorted(members))
    return [[regions[number] for number in members] for members in sets]


def _clash(region: Scan, other: Scan) -> bool:
    """One is a rescan of the other, or their headers do not place them truly."""
    level, other_level = region.pyramid.graded, other.pyramid.graded
    if not (corner := other_level.corner_um(level)):
        return True
    start = np.maximum(corner, 0)
    extent = np.minimum(np.add(corner, other_level.extent_um), level.extent_um) - start
    if extent.min() < 2 * COMPARED_UM:
        return False
    if extent.prod() >= _LEAST_RESCANNED_SHARE * min(
        map(math.prod, (level.extent_um, other_level.extent_um))
    ):
        return True
    return contradict(
        _thumbnail(region.levels, tuple(extent), tuple(start)),
        _thumbnail(other.levels, tuple(extent), tuple(start - corner)),
    )


def _thumbnail(levels: Slide, extent_um: tuple[float, ...], corner_um: tuple[float, ...] = (0, 0)) -> Rgb:
    steps = 4  # finer pixels place the corner more exactly
    left, top = (round(um * steps / COMPARED_UM) for um in corner_um)
    width, height = (max(int(um / COMPARED_UM), 1) for um in extent_um)
    pixels = Region(levels, 0, 0).read(Box(left, top, width * steps, height * steps), COMPARED_UM / steps)
    return np.asarray(Image.fromarray(pixels).reduce(steps))


def _joined(regions: Sequence[Scan]) -> Scan:
    if len(regions) == 1:
        return regions[0]
    graded = [region.pyramid.graded for region in regions]
    corners = np.array([level.corner_um(graded[0]) for level in graded])
    places = (corners - corners.min(axis=0)).tolist()
    um_per_px = max(level.spacing.coarser_um for level in graded)
    levels = mosaic(
        [Region(region.levels, *at) for region, at in zip(regions, places, strict=True)], um_per_px
    )
    fine = mosaic(
        [Region(region.graded_only, *at) for region, at in zip(regions, places, strict=True)], um_per_px
    )
    size_px = levels[0].width_px, levels[0].height_px
    check_extent(size_px, levels[0].spacing)

    first, *others = (part for level in graded for part in level.parts)
    header, origin = copy.deepcopy(first.header), Dataset()
    shift_mm = corners.min(axis=0) / 1000 @ np.reshape(first.orientation, (2, 3))[:, :2]
    origin.XOffsetInSlideCoordinateSystem, origin.YOffsetInSlideCoordinateSystem = (
        f"{mm:.6f}" for mm in first.origin_mm + shift_mm
    )
    header.TotalPixelMatrixOriginSequence = [origin]
    header.TotalPixelMatrixColumns, header.TotalPixelMatrixRows = size_px
    whole = LevelFiles((replace(first, header=header), *others), levels[0].spacing, is_mosaic=True)
    return Scan(Pyramid(whole, ()), levels, fine)
