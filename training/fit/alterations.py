"""The same slide turned, mirrored, rescaled or restained. None should change its findings."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.base.arrays import Rgb
from models.slide.levels import Box, Level, Slide, Spacing
from training.fit.networks.augment import DYES

_RESCALING = 1.1
_DYE_STRENGTHS = np.array([(1.3, 0.7), (0.7, 1.3)])  # of haematoxylin and eosin


@dataclass(frozen=True)
class _Altered:
    spacing: Spacing
    width_px: int
    height_px: int
    read_box: Callable[[Box], Rgb]

    def read(self, box: Box) -> Rgb:
        return np.ascontiguousarray(self.read_box(box))


def _turned(level: Level, _way: int) -> Level:
    def read(box: Box) -> Rgb:
        return np.rot90(
            level.read(Box(level.width_px - box.top - box.height, box.left, box.height, box.width))
        )

    return _Altered(Spacing(level.spacing.y_um, level.spacing.x_um), level.height_px, level.width_px, read)


def _mirrored(level: Level, _way: int) -> Level:
    def read(box: Box) -> Rgb:
        return level.read(Box(level.width_px - box.left - box.width, box.top, box.width, box.height))[:, ::-1]

    return _Altered(level.spacing, level.width_px, level.height_px, read)


def _rescaled(level: Level, way: int) -> Level:
    factor = _RESCALING if way else 2 - _RESCALING
    spacing = Spacing(level.spacing.x_um * factor, level.spacing.y_um * factor)
    return _Altered(spacing, level.width_px, level.height_px, level.read)


def _restained(level: Level, way: int) -> Level:
    mixing = (np.eye(3) + np.linalg.pinv(DYES) @ ((_DYE_STRENGTHS[way, :, None] - 1) * DYES)).astype(
        np.float32
    )

    def read(box: Box) -> Rgb:
        density = -np.log((level.read(box) + np.float32(1)) / 256) @ mixing
        return np.asarray(np.clip(256 * np.exp(-density) - 0.5, 0, 255), np.uint8)

    return _Altered(level.spacing, level.width_px, level.height_px, read)


ALTERATIONS = {"turned": _turned, "mirrored": _mirrored, "rescaled": _rescaled, "restained": _restained}


def altered(slide: Slide, name: str, way: int) -> Slide:
    """`way` is 0 or 1: smaller or larger, more haematoxylin or more eosin."""
    return [ALTERATIONS[name](level, way) for level in slide]
