"""The layers that NumPy runs give OpenVINO's features."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.signal import correlate

from models.bundle import STARTER_BUNDLE
from models.networks.graphs.first_format import build_graph
from models.networks.graphs.margins import region_side_px, without_margin
from models.networks.graphs.reading import read_graph, taking_bytes
from models.networks.graphs.residual_layers import split_after_stem
from models.networks.graphs.winograd import Convolution
from models.networks.interface import LAST_LAYER
from tests.models.networks.made_up_backbones import ANY_LAYERS, RESNET_LAYERS, backbone, compiled
from tests.support import small_drawing

BACKBONE = STARTER_BUNDLE / "trunk.keras"
PADDING = st.tuples(st.integers(0, 2), st.integers(0, 2))


@settings(max_examples=60)
@given(
    st.sampled_from([(3, 1), (3, 1), (3, 2), (1, 1), (1, 2), (5, 1)]),
    st.tuples(st.integers(1, 2), st.integers(5, 90), st.integers(5, 90), st.sampled_from([2, 130])),
    st.tuples(PADDING, PADDING),
    st.booleans(),
)
def test_a_convolution_of_any_size_with_its_bias_residual_and_relu(kind, shape, padding, has_relu):
    (side, stride), random = kind, np.random.default_rng(0)
    maps, kernel = (random.standard_normal(size, np.float32) for size in (shape, (side, side, shape[3], 2)))
    framed, bias = np.pad(maps, [(0, 0), *padding, (0, 0)]), np.float32([1, -2])
    sums = [correlate(framed, weights[None], "valid", "fft") for weights in np.moveaxis(kernel, 3, 0)]
    expected = np.concatenate(sums, axis=3)[:, ::stride, ::stride] + bias
    residual = random.standard_normal(expected.shape, np.float32)
    convolution = Convolution(kernel, bias, stride, padding, has_relu)
    convolution.prepare()
    found = convolution(maps, residual)
    assert found.shape == expected.shape
    np.testing.assert_allclose(found, np.maximum(expected + residual, 0 if has_relu else -np.inf), atol=5e-3)


def assert_same(graph, margin, rows, columns):
    """Gives whether NumPy ran any of it."""
    height, width = (region_side_px(2 * margin + inner) for inner in (rows, columns))
    pixels = np.tile(small_drawing()[180:380, 200:400], (8, 8, 1))[None, :height, :width]
    graph = without_margin(graph, margin)
    if parts := split_after_stem(graph):
        expected, found = compiled(graph)(pixels), parts[1].after(compiled(parts[0]), pixels)
        assert found.shape == expected.shape
        np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())
    return bool(parts)


@settings(max_examples=25)
@given(RESNET_LAYERS, st.integers(1, 7), st.integers(1, 70), st.integers(1, 9))
def test_any_resnet_keeps_its_features_across_the_strips_of_its_stem(layers, margin, rows, columns):
    layers[1] = "plain", 3, "explicit"
    assert assert_same(backbone(layers), margin, rows, columns)


@settings(max_examples=25)
@given(ANY_LAYERS, st.integers(1, 7))
def test_any_other_backbone_keeps_its_features_or_is_left_to_openvino(layers, margin):
    assert_same(backbone(layers), margin, 40, 2)


@pytest.mark.parametrize("kind", ["depthwise", "dilated", "maximum", "mean", "split", "reshaped"])
def test_one_other_layer_leaves_all_to_openvino(kind):
    assert not split_after_stem(backbone([("plain", 3, "explicit")] * 7 + [(kind, 3, "explicit")]))


@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (64, 5), (33, 20)])
def test_the_starter_keeps_its_features_as_exported_and_as_the_first_release_stored_one(rows, columns):
    for graph in read_graph(BACKBONE, [LAST_LAYER]), taking_bytes(build_graph(BACKBONE, [LAST_LAYER])):
        assert assert_same(graph, 7, rows, columns)
