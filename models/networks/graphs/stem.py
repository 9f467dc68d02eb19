"""A network's first layers, run on strips of a picture, since their maps are by far its largest."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.base.arrays import Floats, Rgb
from models.networks.graphs.library import ov
from models.networks.graphs.margins import PLACE_BY_PLACE

_STRIP_PX = 320
_UNMOVING = *PLACE_BY_PLACE, "Parameter", "Constant", "Result", "Slice"


@dataclass(frozen=True)
class Strips:
    stride_px: int
    spoilt_rows: int  # at most, by the padding at a strip's upper or lower edge

    @classmethod
    def of(cls, stem: ov.Model) -> "Strips | None":
        """None if it has a layer whose reach is not known here."""
        moving = [node for node in stem.get_ops() if node.get_type_name() not in _UNMOVING]
        paddings = [padding for padding in map(_padding, moving) if padding is not None]
        if len(paddings) < len(moving):
            return None
        strides = (node.get_attributes().get("strides", [1])[0] for node in moving)
        strips = cls(math.prod(strides), sum(paddings))
        return strips if 4 * strips.stride_px * strips.spoilt_rows < _STRIP_PX else None

    def run(self, stem: Callable[[Rgb | Floats], Floats], batch: Rgb | Floats) -> Floats:
        """What the stem gives for the whole pictures."""
        parts, top_px, spoilt = [], 0, self.spoilt_rows
        while batch.shape[1] - top_px > 1.5 * _STRIP_PX:
            maps = stem(batch[:, top_px : top_px + _STRIP_PX])
            parts.append(maps[:, spoilt if top_px else 0 : maps.shape[1] - spoilt])
            top_px += (maps.shape[1] - 2 * spoilt) * self.stride_px
        last = stem(batch[:, top_px:])
        return np.concatenate([*parts, last[:, spoilt:]], axis=1) if parts else last


def _padding(node: Any) -> int | None:
    settings = node.get_attributes()
    if node.get_type_name() == "Pad":
        return int(max(values.get_node().get_data().max() for values in node.input_values()[1:3]))
    if node.get_type_name() in ("Convolution", "MaxPool") and settings["auto_pad"] in ("explicit", "valid"):
        is_rounded_up = settings.get("rounding_type") == "ceil"
        return int(max(*settings["pads_begin"], *settings["pads_end"]) + is_rounded_up)
    return None
