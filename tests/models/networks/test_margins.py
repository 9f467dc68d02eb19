"""A backbone that leaves out its margin gives the same features within it, for less work."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.bundle import STARTER_BUNDLE
from models.networks.graphs.library import ops, ov
from models.networks.graphs.margins import region_side_px, without_margin
from models.networks.graphs.reading import framing_bytes, read_graph
from models.networks.interface import LAST_LAYER

CORE = ov.Core()
CHANNELS = 3
LAYERS = st.tuples(
    st.sampled_from(["plain", "depthwise", "dilated", "maximum", "mean", "padded apart"]),
    st.sampled_from([1, 3, 5]),
    st.sampled_from(["explicit", "same_upper", "same_lower"]),
)
STARTER = {
    "float32": lambda: read_graph(STARTER_BUNDLE / "trunk.keras", [LAST_LAYER]),
    "int8": lambda: framing_bytes(CORE.read_model(STARTER_BUNDLE / "trunk.int8.xml")),
}


def layer(values, kind, side, padding, stride, random):
    dilation = 2 if kind == "dilated" else 1
    strides, pads = [stride] * 2, [side // 2 * dilation] * 2
    kernel = random.normal(0, 0.6 / side, (CHANNELS, CHANNELS, side, side)).astype(np.float32)
    if kind == "maximum":
        return ov.opset1.max_pool(values, strides, pads, pads, [side] * 2, auto_pad=padding)
    if kind == "mean":
        return ops.avg_pool(values, strides, pads, pads, [side] * 2, True)
    if kind == "depthwise":
        return ops.group_convolution(values, kernel[:, :1, None], strides, pads, pads, [1, 1], padding)
    if kind == "padded apart":
        values, pads, padding = ops.pad(values, *[[0, 0, *pads]] * 2, "constant"), [0, 0], "valid"
    return ops.convolution(values, kernel, strides, pads, pads, [dilation] * 2, padding)


def backbone(layers):
    """Four times a layer that halves the map, and a residual one."""
    random, pixels = np.random.default_rng(0), ops.parameter([-1, -1, -1, 3], np.uint8)
    values = ops.transpose(ops.convert(pixels, "f32"), [0, 3, 1, 2])
    for halving, residual in zip(layers[::2], layers[1::2], strict=True):
        values = layer(values, *halving, 2, random)
        values = ops.add(values, ops.relu(layer(values, *residual, 1, random)))
    return ov.Model([ops.transpose(values, [0, 2, 3, 1])], [pixels])


def assert_same_within(build, margin, rows, columns):
    shape = 1, *(region_side_px(2 * margin + inner) for inner in (rows, columns)), 3
    pixels = np.random.default_rng(1).integers(90, 230, shape, np.uint8)
    whole, spared = (
        CORE.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(pixels)[0][0]
        for graph in (build(), without_margin(build(), margin))
    )
    inner = np.s_[margin:-margin, margin:-margin]
    assert whole.shape == spared.shape
    assert whole[inner].shape[:2] == (rows, columns)
    np.testing.assert_allclose(spared[inner], whole[inner], atol=1e-4 * np.abs(whole).max())


@settings(max_examples=40)
@given(st.lists(LAYERS, min_size=8, max_size=8), st.integers(1, 7), st.integers(1, 4), st.integers(1, 4))
def test_any_backbone_keeps_its_features(layers, margin, rows, columns):
    assert_same_within(lambda: backbone(layers), margin, rows, columns)


@pytest.mark.parametrize(("precision", "margin"), [("float32", 7), ("float32", 3), ("int8", 3)])
@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (9, 4)])
def test_the_starter_keeps_its_features(precision, margin, rows, columns):
    assert_same_within(STARTER[precision], margin, rows, columns)


def test_a_whole_region_takes_a_tenth_fewer_multiplications():
    def multiplications(graph):
        graph.reshape([1, *[region_side_px(64 + 14)] * 2, 3])
        return sum(
            np.prod([*node.output(0).get_shape(), *list(node.input_value(1).get_shape())[1:]])
            for node in graph.get_ops()
            if node.get_type_name() == "Convolution"
        )

    assert multiplications(without_margin(STARTER["float32"](), 7)) < 0.9 * multiplications(
        STARTER["float32"]()
    )
