"""Takes a ResNet's layers after its stem out of a graph, to run them by Winograd's method."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from operator import itemgetter
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from models.base.arrays import Floats, Rgb
from models.networks.graphs.library import ops, ov
from models.networks.graphs.margins import spatial_axes
from models.networks.graphs.stem import Strips
from models.networks.graphs.winograd import Convolution

_CHANNELS_LAST, _CHANNELS_FIRST = [0, 2, 3, 1], [0, 3, 1, 2]


class _OtherLayerError(Exception):
    """The network is left to OpenVINO."""


@dataclass(frozen=True)
class _Map:
    """What a layer gave, with the steps that only move its values."""

    number: int  # 0 for the stem
    moves: tuple[Callable[[Floats], Floats], ...] = ()

    def among(self, made: dict[int, Floats]) -> Floats:
        maps = made[self.number]
        for move in self.moves:
            maps = move(maps)
        return maps


@dataclass
class _Layer:
    convolution: Convolution
    inputs: list[_Map]  # the second is the residual


@dataclass(frozen=True)
class ResidualLayers:
    strips: Strips
    layers: list[_Layer]
    output: _Map

    def after(self, stem: Callable[[Rgb | Floats], Floats], batch: Rgb | Floats) -> Floats:
        made = {0: self.strips.run(stem, batch)}
        for number, layer in enumerate(self.layers, 1):
            made[number] = layer.convolution(*(maps.among(made) for maps in layer.inputs))
            wanted = [self.output, *(maps for later in self.layers[number:] for maps in later.inputs)]
            made = {maps.number: made[maps.number] for maps in wanted if maps.number <= number}
        return self.output.among(made)


def split_after_stem(graph: ov.Model) -> tuple[ov.Model, ResidualLayers] | None:
    """None unless all layers from the first 3 x 3 convolution on are of a ResNet's few kinds."""
    nodes = graph.clone().get_ordered_ops()
    try:
        convolutions = (node for node in nodes if node.get_type_name() == "Convolution")
        if not (first := next((node for node in convolutions if _convolution(node).suits_winograd), None)):
            return None
        layers, output = _read_layers(nodes, first.input_value(0))
    except _OtherLayerError:
        return None
    pixels = [node for node in nodes if node.get_type_name() == "Parameter"]
    stem = ov.Model([ops.transpose(first.input_value(0), _CHANNELS_LAST)], pixels)
    if not (strips := Strips.of(stem)):
        return None
    threadpool_limits(1, "blas")  # for good: each core has a region of its own
    for layer in layers:
        layer.convolution.prepare()
    return stem, ResidualLayers(strips, layers, output)


def _read_layers(nodes: Sequence[Any], stem: Any) -> tuple[list[_Layer], _Map]:
    """With the network's output."""
    layers: list[_Layer] = []
    maps_of = {stem: _Map(0)}
    for node in nodes:
        kind, given = node.get_type_name(), [values for values in node.input_values() if values in maps_of]
        if kind == "Result" or not given:
            continue
        maps = maps_of[given[0]]
        if kind == "Convolution":
            layers.append(_Layer(_convolution(node), [maps]))
            maps = _Map(len(layers))
        elif kind in ("Add", "Multiply", "Relu"):
            last, *others = sorted(given, key=lambda values: -maps_of[values].number)
            maps = maps_of[last]
            _require(maps.number > 0 and not maps.moves and len(last.get_target_inputs()) == 1)
            _merge(layers[maps.number - 1], node, last, [maps_of[values] for values in others])
        else:
            maps = _Map(maps.number, (*maps.moves, _move(node)))
        maps_of[node.output(0)] = maps
    (output,) = (node.input_value(0) for node in nodes if node.get_type_name() == "Result")
    _require(output in maps_of and spatial_axes(output) == [1, 2])
    return layers, maps_of[output]


def _convolution(node: Any) -> Convolution:
    settings, kernel = node.get_attributes(), _constant(node.input_value(1)).transpose(2, 3, 1, 0)
    stride, other_stride = settings["strides"]
    _require(stride == other_stride and max(settings["dilations"]) == 1)
    # `without_margin` has spelt out each padding.
    _require(settings["auto_pad"] == "explicit" and len(spatial_axes(node.output(0))) == 2)
    rows, columns = zip(settings["pads_begin"], settings["pads_end"], strict=True)
    return Convolution(kernel.copy(), np.zeros(kernel.shape[3], np.float32), stride, (rows, columns))


def _merge(layer: _Layer, node: Any, source: Any, residuals: list[_Map]) -> None:
    """Makes a step that follows a convolution a part of it."""
    convolution, kind = layer.convolution, node.get_type_name()
    _require(not convolution.has_relu)
    if kind == "Relu":
        convolution.has_relu = True
        return
    _require(len(layer.inputs) == 1)
    if residuals:
        _require(kind == "Add")
        layer.inputs += residuals
        return
    (by_channel,) = (_constant(values).ravel() for values in node.input_values() if values != source)
    if kind == "Add":
        convolution.bias += by_channel
    else:
        convolution.kernel *= by_channel
        convolution.bias *= by_channel


def _move(node: Any) -> Callable[[Floats], Floats]:
    """The channels stay last throughout."""
    kind, settings, axes = node.get_type_name(), node.get_attributes(), spatial_axes(node.input_value(0))
    given = [_constant(values).tolist() for values in node.input_values()[1:]]
    if kind == "Transpose" and given[0] == (_CHANNELS_FIRST if axes == [1, 2] else _CHANNELS_LAST):
        return itemgetter(...)
    if kind == "Slice" and given[3:] == [axes]:
        return itemgetter((slice(None), *map(slice, *given[:3])))
    if (
        kind == "MaxPool"
        and settings["kernel"] == [1, 1]
        and not np.any([settings["pads_begin"], settings["pads_end"]])
    ):
        return itemgetter((slice(None), *(slice(None, None, stride) for stride in settings["strides"])))
    _require(kind == "Pad" and settings["pad_mode"] == "constant" and not any(given[2:]))
    widths = np.transpose(given[:2])
    _require(widths.min() >= 0 and widths.sum() == widths[axes].sum())
    return partial(np.pad, pad_width=[(0, 0), *widths[axes], (0, 0)])


def _constant(values: Any) -> Floats:
    _require(values.get_node().get_type_name() == "Constant")
    return np.asarray(values.get_node().get_data())


def _require(condition: bool) -> None:
    if not condition:
        raise _OtherLayerError
