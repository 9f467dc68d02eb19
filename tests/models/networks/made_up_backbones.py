"""Small graphs with random weights, for the tests of what rewrites a backbone."""

import numpy as np
from hypothesis import strategies as st

from models.networks.graphs.library import ops, ov

_CORE = ov.Core()
_CHANNELS = 3
_KINDS = "plain", "padded apart", "depthwise", "dilated", "maximum", "mean", "split", "reshaped"


def _layers(kinds, paddings):
    layer = st.tuples(st.sampled_from(kinds), st.sampled_from([1, 3, 5]), st.sampled_from(paddings))
    return st.lists(layer, min_size=8, max_size=8)


ANY_LAYERS = _layers(_KINDS, ["explicit", "same_upper", "same_lower"])
RESNET_LAYERS = _layers(_KINDS[:2], ["explicit"])


def backbone(layers):
    """Four times a layer that halves the map, and a residual one. Each is a kind, a side and a padding."""
    random, pixels = np.random.default_rng(0), ops.parameter([-1, -1, -1, 3], np.uint8)
    values = ops.transpose(ops.convert(pixels, "f32"), [0, 3, 1, 2])
    for halving, residual in zip(layers[::2], layers[1::2], strict=True):
        values = ops.relu(_normalised(_layer(values, *halving, 2, random), random))
        values = ops.add(values, _normalised(_layer(values, *residual, 1, random), random))
    return ov.Model([ops.transpose(values, [0, 2, 3, 1])], [pixels])


def compiled(graph):
    network = _CORE.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    return lambda batch: network(np.ascontiguousarray(batch))[0]


def _normalised(values, random):
    scale, offset = random.uniform(0.5, 1.5, (2, 1, _CHANNELS, 1, 1)).astype(np.float32)
    return ops.add(ops.multiply(values, scale), 20 * offset)


def _layer(values, kind, side, padding, stride, random):
    dilation = 2 if kind == "dilated" else 1
    strides, pads = [stride] * 2, [side // 2 * dilation] * 2
    kernel = random.normal(0.2 / side**2, 0.5 / side, (_CHANNELS, _CHANNELS, side, side)).astype(np.float32)
    if kind == "maximum":
        return ov.opset1.max_pool(values, strides, pads, pads, [side] * 2, auto_pad=padding)
    if kind == "mean":
        return ops.avg_pool(values, strides, pads, pads, [side] * 2, True)
    if kind == "depthwise":
        return ops.group_convolution(values, kernel[:, :1, None], strides, pads, pads, [1, 1], padding)
    if kind == "split":
        values, kernel = ops.split(values, 1, _CHANNELS).output(1), kernel[:, :1]
    if kind == "reshaped":
        values = ops.reshape(ops.reshape(values, [0, 0, -1], True), ops.shape_of(values), False)
    if kind == "padded apart":
        values, pads, padding = ops.pad(values, *[[0, 0, *pads]] * 2, "constant"), [0, 0], "valid"
    return ops.convolution(values, kernel, strides, pads, pads, [dilation] * 2, padding)
