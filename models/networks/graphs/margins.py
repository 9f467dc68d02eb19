"""Spares a backbone the work on a region's context that no feature within the region depends on.

A layer then gives a smaller map than it gets, where it would have padded. The features stay the same.
"""

from collections import defaultdict
from typing import Any

import numpy as np

from models.base.arrays import Ints
from models.networks.graphs.library import ops, ov
from models.networks.recipe import FEATURE_STRIDE_PX

PLACE_BY_PLACE = (
    "Add",
    "Clamp",
    "Convert",
    "HSwish",
    "Multiply",
    "Relu",
    "Swish",
    "Transpose",
    "FakeQuantize",
)
_SLIDING = "Convolution", "GroupConvolution", "MaxPool"
_NO_RIM = np.zeros((2, 2), int)  # a rim is so many rows and columns at a map's start, and so many at its end
_TO_THE_END = np.iinfo(np.int32).max


def region_side_px(features: int) -> int:
    """What a backbone gets for so many features. Half a square is left out, to centre each feature."""
    return features * FEATURE_STRIDE_PX - FEATURE_STRIDE_PX // 2


def without_margin(graph: ov.Model, margin: int) -> ov.Model:
    """So many features along each edge become zeros. It then takes only sides from `region_side_px`."""
    if not margin:
        return graph
    sides, result = _sides(graph, region_side_px(2 * margin + 1)), graph.get_result()
    if result.input_value(0) not in sides:
        return graph
    nodes = [node for node in graph.get_ordered_ops() if node.get_type_name() != "Result"]
    framed = ops.pad(result.input_value(0), *[[0, margin, margin, 0]] * 2, "constant")
    result.input(0).replace_source_output(framed.output(0))
    unread = defaultdict(list, {framed.input_value(0): [(framed.input(0), _NO_RIM + margin)]})
    for node in reversed(nodes):
        readers = [reader for values in node.outputs() for reader in unread[values]]
        left_out = unneeded = _NO_RIM
        if readers and _can_shrink(node, sides):
            left_out = unneeded = np.min([rim for _, rim in readers], axis=0)
            if node.get_type_name() in _SLIDING:
                unneeded = _pad_less(node, left_out, sides)
        for port in node.inputs():
            if (source := port.get_source_output()) in sides:
                unread[source].append((port, unneeded))
        for port, rim in readers:
            _trim(port, rim - left_out)
    graph.validate_nodes_and_infer_types()
    return graph


def _sides(graph: ov.Model, side_px: int) -> dict[Any, Ints]:
    """The height and width of each map, for one picture."""
    trial = graph.clone()
    trial.reshape([1, side_px, side_px, 3])
    twins = {node.get_friendly_name(): node for node in trial.get_ops()}
    return {
        values: np.array(twin.get_shape())[axes]
        for node in graph.get_ops()
        for values, twin in zip(node.outputs(), twins[node.get_friendly_name()].outputs(), strict=True)
        if len(axes := spatial_axes(values)) == 2 and twin.get_partial_shape().is_static
    }


def spatial_axes(values: Any) -> list[int]:
    return [axis for axis, size in enumerate(values.get_partial_shape()) if axis and size.is_dynamic]


def _can_shrink(node: Any, sides: dict[Any, Ints]) -> bool:
    """Any other layer gets and gives whole maps."""
    given = [values for values in node.input_values() if values.get_partial_shape().is_dynamic]
    if len(node.outputs()) > 1 or not all(values in sides for values in (*given, node.output(0))):
        return False
    if node.get_type_name() in _SLIDING:
        return bool(node.get_attributes().get("rounding_type", "floor") == "floor")
    is_broadcast = any((sides[values] != sides[node.output(0)]).any() for values in given)
    return node.get_type_name() in PLACE_BY_PLACE and not is_broadcast


def _pad_less(node: Any, left_out: Ints, sides: dict[Any, Ints]) -> Ints:
    """Has a sliding layer leave out a rim. Gives the rim that it must then not get."""
    settings, given, made = node.get_attributes(), sides[node.input_value(0)], sides[node.output(0)]
    kernel = np.array(settings.get("kernel") or list(node.input_value(1).get_shape())[-2:])
    span, strides = (kernel - 1) * settings.get("dilations", 1) + 1, np.array(settings["strides"])
    overhang = (made - 1) * strides + span - given
    padding = np.maximum(overhang, 0)
    before = {"same_upper": padding // 2, "same_lower": -(-padding // 2), "valid": 0 * padding}.get(
        settings["auto_pad"], settings["pads_begin"]
    )
    spare = left_out * strides - [before, overhang - before]
    node.set_auto_pad("explicit")
    node.set_pads_begin(np.maximum(-spare[0], 0).tolist())
    node.set_pads_end(np.maximum(-spare[1], 0).tolist())
    return np.asarray(np.maximum(spare, 0))


def _trim(port: Any, rim: Ints) -> None:
    if rim.any():
        source, ends = port.get_source_output(), np.where(rim[1], -rim[1], _TO_THE_END)
        port.replace_source_output(ops.slice(source, rim[0], ends, [1, 1], spatial_axes(source)).output(0))
