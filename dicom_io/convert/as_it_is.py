"""The levels of a series that cannot be graded, for a person to look at."""

import math
from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np

from dicom_io.read.dicom_levels import open_level
from dicom_io.read.faults import unreadable_on_failure
from dicom_io.read.instance import Instance
from dicom_io.read.level_files import LevelFiles
from dicom_io.read.limits import FINEST_UM, LARGEST_TILE_PX, LONGEST_SIDE_MM, MOST_FRAMES
from models.slide.levels import Level, Spacing

_SAME_SHAPE = 0.02


def levels_as_they_are(instances: Sequence[Instance], closer: ExitStack) -> tuple[list[Level], bool]:
    """The largest image with those of its shape, and whether its scale can be trusted."""
    with unreadable_on_failure():
        images = [image for image in instances if not image.is_cut_short and _is_bounded(image)]
        images = [image for image in images if image.flavour == "VOLUME"] or images
        if not images:
            return [], False
        largest = max(images, key=lambda image: math.prod(image.size_px))
        stated = largest.spacing if _has_plausible_scale(largest) else None
        spacing, levels = stated or Spacing(1, 1), {}
        for image in (largest, *images):
            across, down = np.divide(largest.size_px, image.size_px).tolist()
            if math.isclose(across, down, rel_tol=_SAME_SHAPE) and image.size_px not in levels:
                shrunk = Spacing(spacing.x_um * across, spacing.y_um * down)
                levels[image.size_px] = _level(image, images, shrunk, closer)
        return list(levels.values()), bool(stated)


def _is_bounded(image: Instance) -> bool:
    """A header can claim what would take unbounded memory to read."""
    tile_px = image.header.Columns, image.header.Rows
    return bool(
        min(*tile_px, *image.size_px) > 0
        and max(tile_px) <= LARGEST_TILE_PX
        and np.ceil(np.divide(image.size_px, tile_px)).prod() <= MOST_FRAMES
    )


def _has_plausible_scale(image: Instance) -> bool:
    if not (spacing := image.spacing):
        return False
    longest_mm = max(image.size_px) * spacing.coarser_um / 1000
    return min(spacing.x_um, spacing.y_um) >= FINEST_UM and longest_mm <= LONGEST_SIDE_MM


def _level(image: Instance, images: Sequence[Instance], spacing: Spacing, closer: ExitStack) -> Level:
    whole = image.text("ConcatenationUID")
    parts = [part for part in images if part.text("ConcatenationUID") == whole] if whole else [image]
    parts.sort(key=lambda part: part.header.get("ConcatenationFrameOffsetNumber") or 0)
    return open_level([LevelFiles(tuple(parts), spacing)], closer)
