"""Reads the graph that was exported beside a Keras file, or builds it where the bundle has none."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from models.networks.graphs.first_format import build_graph
from models.networks.graphs.library import ops, ov
from models.networks.interface import graph_files


def read_graph(path: Path, layers: Sequence[str]) -> ov.Model:
    """Pictures go in as bytes and feature maps come out, both with the channels last."""
    structure, weights = graph_files(path)
    if structure.exists():
        whole = ov.Core().read_model(structure, weights)
        graph = ov.Model([whole.output(name).get_node() for name in layers], whole.get_parameters())
    else:
        graph = build_graph(path, layers)
    _separate_strides(graph)
    return _taking_bytes(graph) if len(graph.input().get_partial_shape()) == 4 else graph


def _separate_strides(graph: ov.Model) -> None:
    """Fused with a residual sum, a strided 1 x 1 convolution is wrong in bfloat16 on odd sides.

    Seen in OpenVINO 2026.5, where it emulates bfloat16. Here the stride becomes a step of its own.
    """
    for node in graph.get_ordered_ops():
        if node.get_type_name() != "Convolution":
            continue
        (source, kernel), settings = node.input_values(), node.get_attributes()
        strides, is_padded = settings["strides"], np.any([settings["pads_begin"], settings["pads_end"]])
        if list(kernel.get_shape())[2:] == [1, 1] and max(strides) > 1 and not is_padded:
            thinned = ov.opset1.max_pool(source, strides, [0, 0], [0, 0], [1, 1])
            node.output(0).replace(ops.convolution(thinned, kernel, [1, 1], [0, 0], [0, 0], [1, 1]).output(0))


def _taking_bytes(graph: ov.Model) -> ov.Model:
    steps = ov.preprocess.PrePostProcessor(graph)
    steps.input().tensor().set_element_type(ov.Type.u8)
    return steps.build()
