"""A series' pyramids become scans here: focal planes are joined into a level, regions into a picture."""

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
from models.base.reasons import SlideWarning, WarningCode
from models.slide.comparison import COMPARED_UM, are_alike, contradict, lacks_tissue_of
from models.slide.levels import Box, Slide

_LEAST_RESCANNED_SHARE = 0.9
_UNJOINED = WarningCode.SEVERAL_SCANS.saying(
    "Several scans that are not known to be turned alike could not be joined. The count of cores and the "
    "lengths are unsure: they are those of one scan, and the others may show more tissue."
)


@dataclass(frozen=True)
class Scan:
    """One picture of the slide, with its regions and focal planes joined."""

    pyramid: Pyramid  # what its results refer to
    levels: Slide
    graded_only: Slide  # the same picture, made without the coarse levels


@dataclass(frozen=True)
class OpenedSeries:
    """The scans of a slide, ready to be read, with the warnings about its files."""

    scans: list[Scan]  # the latest first; there are several only after a rescan
    warnings: tuple[SlideWarning, ...]


@contextmanager
def open_series(series: Series) -> Iterator[OpenedSeries]:
    """Open a sorted DICOM series as its scans. Their files stay open until the context ends."""
    with ExitStack() as closer:
        regions = [_focused(planes, closer) for planes in _focal_stacks(series.pyramids, closer)]
        warnings = series.warnings
        if PARTIAL not in warnings and any(
            _shows_ungraded_tissue(level, regions, closer) for level in series.unpaired
        ):
            warnings += (PARTIAL,)
        graded = [region.pyramid.graded for region in regions]
        if any(level.corner_um(other) is None for level, other in combinations(graded, 2)):
            warnings += (_UNJOINED,)
        yield OpenedSeries([_joined(together) for together in _apart_from_rescans(regions)], warnings)


def _focal_stacks(pyramids: Sequence[Pyramid], closer: ExitStack) -> list[list[Pyramid]]:
    """Group the pyramids that differ in nothing but their focus."""

    def are_planes(level: LevelFiles, other: LevelFiles) -> bool:
        """Tell whether two levels show the same scan in different focus."""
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
    """Return what the focal planes of one scan share: spacing, size and tile size."""
    return level.spacing, level.first.size_px, level.first.header.Rows, level.first.header.Columns


def _focused(planes: list[Pyramid], closer: ExitStack) -> Scan:
    """Open a focal stack as one scan: its fused image, or else each tile from its sharpest plane.

    Results refer to the plane with the largest files.
    """
    planes = [plane for plane in planes if plane.graded.is_fused] or planes
    planes.sort(key=lambda plane: -sum(part.path.stat().st_size for part in plane.graded.parts))
    graded = open_level([plane.graded for plane in planes], closer)
    return Scan(planes[0], [graded, *(open_level([files], closer) for files in planes[0].coarser)], [graded])


def _shows_ungraded_tissue(unpaired: LevelFiles, regions: Sequence[Scan], closer: ExitStack) -> bool:
    """Tell whether a coarse level shows tissue that no graded level under it has.

    That happens when a rescan's fine level is missing.
    """
    picture = _thumbnail([open_level([unpaired], closer)], unpaired.extent_um)
    return all(
        lacks_tissue_of(_thumbnail(region.levels, unpaired.extent_um), picture, COMPARED_UM)
        for region in regions
        if unpaired.lies_over(region.pyramid.graded)
    )


def _apart_from_rescans(regions: Sequence[Scan]) -> list[list[Scan]]:
    """Group the regions into sets that fit together as one picture.

    Each region is in at least one set, and no set can take another.
    """
    numbers = range(len(regions))
    clashes = {
        frozenset(pair)
        for pair in combinations(numbers, 2)
        if _cannot_be_joined(regions[pair[0]], regions[pair[1]])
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


def _cannot_be_joined(region: Scan, other: Scan) -> bool:
    """Tell whether one region is a rescan of the other, or their headers misplace them."""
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
    """Return an area of the levels at the coarse scale at which pictures are compared."""
    steps = 4  # finer pixels place the corner more exactly
    left, top = (round(um * steps / COMPARED_UM) for um in corner_um)
    width, height = (max(int(um / COMPARED_UM), 1) for um in extent_um)
    pixels = Region(levels, 0, 0).read(Box(left, top, width * steps, height * steps), COMPARED_UM / steps)
    return np.asarray(Image.fromarray(pixels).reduce(steps))


def _joined(regions: Sequence[Scan]) -> Scan:
    """Return regions as one scan, with a header whose origin and size cover them all."""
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
    whole = LevelFiles((replace(first, header=header), *others), levels[0].spacing, tuple(graded))
    return Scan(Pyramid(whole, ()), levels, fine)
