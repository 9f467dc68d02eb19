"""Alters a slide as if it had been cut, stained or scanned otherwise. None should change its findings."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from models.base.arrays import Floats, Mask, Rgb
from models.slide.levels import COARSEST_GRADED_UM, WHITE, Box, Level, Slide, Spacing
from training.fit.networks.augment import DYES, as_jpeg

_RESCALING = 1.1
_DYE_STRENGTHS = np.array([(1.3, 0.7), (0.7, 1.3)])  # of haematoxylin and eosin
_FADING = (0.8, 0.65)  # of both dyes
_EXPOSURES = (1.1, 1.25)
_BLUR_UM = (0.7, 1.2)  # the Gaussian's sigma; at about 2 µm the node warns
_COARSE_UM_PER_PX = (1.4, 1.9)
_JPEG_QUALITY = (50, 30)
_SQUARE_UM = 240  # the side of a patch of PANDA's selections
_BLOCK_PX = 16  # of JPEG


@dataclass(frozen=True)
class _Altered:
    """A level whose pixels come from a function."""

    spacing: Spacing
    width_px: int
    height_px: int
    read_box: Callable[[Box], Rgb]

    def read(self, box: Box) -> Rgb:
        return np.ascontiguousarray(self.read_box(box))


def _turned(level: Level, _way: int) -> Level:
    """Turn a level by a quarter."""

    def read(box: Box) -> Rgb:
        return np.rot90(
            level.read(Box(level.width_px - box.top - box.height, box.left, box.height, box.width))
        )

    return _Altered(Spacing(level.spacing.y_um, level.spacing.x_um), level.height_px, level.width_px, read)


def _mirrored(level: Level, _way: int) -> Level:
    """Mirror a level from left to right."""

    def read(box: Box) -> Rgb:
        return level.read(Box(level.width_px - box.left - box.width, box.top, box.width, box.height))[:, ::-1]

    return _Altered(level.spacing, level.width_px, level.height_px, read)


def _rescaled(level: Level, way: int) -> Level:
    """Make the tissue seem a tenth smaller or larger."""
    factor = _RESCALING if way else 2 - _RESCALING
    spacing = Spacing(level.spacing.x_um * factor, level.spacing.y_um * factor)
    return _Altered(spacing, level.width_px, level.height_px, level.read)


def _restained(level: Level, way: int) -> Level:
    """Give the tissue more of one dye and less of the other."""
    return _recoloured(level, np.eye(3) + np.linalg.pinv(DYES) @ ((_DYE_STRENGTHS[way, :, None] - 1) * DYES))


def _faded(level: Level, way: int) -> Level:
    """Give the tissue less of both dyes, as a thin or an old section has."""
    return _recoloured(level, _FADING[way] * np.eye(3))


def _overexposed(level: Level, way: int) -> Level:
    """Turn the lamp up, so that the palest tissue is lost in white."""
    return _recoloured(level, np.eye(3), _EXPOSURES[way])


def _recoloured(level: Level, mixing: Floats, exposure: float = 1) -> Level:
    """Mix a level's optical densities by a matrix, and multiply the light that passes."""

    def read(box: Box) -> Rgb:
        density = -np.log((level.read(box) + np.float32(1)) / 256) @ mixing.astype(np.float32)
        return np.asarray(np.clip(256 * exposure * np.exp(-density) - 0.5, 0, 255), np.uint8)

    return _Altered(level.spacing, level.width_px, level.height_px, read)


def _filtered(level: Level, change: Callable[[Rgb], cv2.typing.MatLike]) -> Level:
    """Apply a filter to whatever is read from a level.

    It works on whole JPEG blocks, with a margin, so that a box's edges do not show.
    """

    def read(box: Box) -> Rgb:
        aligned = Box(
            box.left - box.left % _BLOCK_PX,
            box.top - box.top % _BLOCK_PX,
            box.width + _BLOCK_PX,
            box.height + _BLOCK_PX,
        )
        around = aligned.grown(_BLOCK_PX).clipped(level.width_px, level.height_px)
        return np.asarray(change(level.read(around)), np.uint8)[box.moved(-around.left, -around.top).slices]

    return _Altered(level.spacing, level.width_px, level.height_px, read)


def _blurred(level: Level, way: int) -> Level:
    """Put a level slightly out of focus."""
    sigma_px = _BLUR_UM[way] / level.spacing.coarser_um
    return _filtered(level, lambda pixels: cv2.GaussianBlur(pixels, (0, 0), sigma_px))


def _coarser(level: Level, way: int) -> Level:
    """Make a level look like a coarser scan that was enlarged."""
    shrink = min(level.spacing.coarser_um / _COARSE_UM_PER_PX[way], 1)

    def enlarged(pixels: Rgb) -> cv2.typing.MatLike:
        size = pixels.shape[1::-1]
        coarse = cv2.resize(
            pixels, [max(round(side * shrink), 1) for side in size], interpolation=cv2.INTER_AREA
        )
        return cv2.resize(coarse, size, interpolation=cv2.INTER_CUBIC)

    return _filtered(level, enlarged)


def _compressed(level: Level, way: int) -> Level:
    """Compress a level as a poor JPEG.

    A scanner's coarse levels are not what the networks see, and stay as they are.
    """
    if level.spacing.coarser_um > COARSEST_GRADED_UM:
        return level
    return _filtered(level, lambda pixels: as_jpeg(pixels, _JPEG_QUALITY[way]))


def _cut_up(level: Level, way: int) -> Level:
    """Cut the tissue into squares with lanes of background.

    A model that goes by shape would change its mind.
    """
    lane_um = (60, 90)[way]

    def in_lane(start_px: int, count: int, um_per_px: float) -> Mask:
        return (start_px + np.arange(count) + 0.5) * um_per_px % (_SQUARE_UM + lane_um) > _SQUARE_UM

    def read(box: Box) -> Rgb:
        pixels = level.read(box).copy()
        pixels[in_lane(box.top, box.height, level.spacing.y_um)] = WHITE
        pixels[:, in_lane(box.left, box.width, level.spacing.x_um)] = WHITE
        return pixels

    return _Altered(level.spacing, level.width_px, level.height_px, read)


ALTERATIONS = {
    "turned": _turned,
    "mirrored": _mirrored,
    "rescaled": _rescaled,
    "restained": _restained,
    "faded": _faded,
    "overexposed": _overexposed,
    "blurred": _blurred,
    "scanned coarser": _coarser,
    "compressed": _compressed,
    "cut into squares": _cut_up,
}
MOVING = {"turned", "mirrored", "rescaled"}  # after these, an annotation no longer fits
Alterations = tuple[tuple[str, int], ...]  # names with their ways, to be applied in turn
# The trees also learn from tissue as these labs would have made it, whose scores are less clear.
OTHER_LABS: dict[str, Alterations] = {
    "dark and coarse": (("restained", 0), ("scanned coarser", 1)),
    "pink and overexposed": (("restained", 1), ("overexposed", 1)),
    "faded and blurred": (("faded", 1), ("blurred", 1)),
}


def altered(slide: Slide, name: str, way: int) -> Slide:
    """Return a slide with the alteration of that name.

    `way` is 0 or 1: smaller or larger, more haematoxylin or more eosin, milder or stronger.
    """
    return [ALTERATIONS[name](level, way) for level in slide]
