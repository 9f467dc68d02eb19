"""A backbone that leaves out its margin gives the same features within it, for less work."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.bundle import STARTER_BUNDLE
from models.networks.graphs.library import ov
from models.networks.graphs.margins import region_side_px, without_margin
from models.networks.graphs.reading import framing_bytes, read_graph
from models.networks.interface import LAST_LAYER
from tests.models.networks.made_up_backbones import ANY_LAYERS, backbone, compiled

STARTER = {
    "float32": lambda: read_graph(STARTER_BUNDLE / "trunk.keras", [LAST_LAYER]),
    "int8": lambda: framing_bytes(ov.Core().read_model(STARTER_BUNDLE / "trunk.int8.xml")),
}


def within(build, margin, rows, columns):
    """The features with the margin left out, and with it."""
    shape = 1, *(region_side_px(2 * margin + inner) for inner in (rows, columns)), 3
    pixels = np.random.default_rng(1).integers(90, 230, shape, np.uint8)
    whole, spared = (compiled(graph)(pixels)[0] for graph in (build(), without_margin(build(), margin)))
    inner = np.s_[margin:-margin, margin:-margin]
    assert whole.shape == spared.shape
    assert whole[inner].shape[:2] == (rows, columns)
    return spared[inner], whole[inner]


def assert_same_within(*arguments):
    spared, whole = within(*arguments)
    np.testing.assert_allclose(spared, whole, atol=1e-4 * np.abs(whole).max())


@settings(max_examples=40)
@given(ANY_LAYERS, st.integers(1, 7), st.integers(1, 4), st.integers(1, 4))
def test_any_backbone_keeps_its_features(layers, margin, rows, columns):
    assert_same_within(lambda: backbone(layers), margin, rows, columns)


@pytest.mark.parametrize("margin", [7, 3])
@pytest.mark.parametrize(("rows", "columns"), [(1, 2), (9, 4)])
def test_the_starter_keeps_its_features(margin, rows, columns):
    assert_same_within(STARTER["float32"], margin, rows, columns)
    # A kernel for another size may round a byte the other way.
    spared, whole = within(STARTER["int8"], margin, rows, columns)
    assert np.abs(spared - whole).mean() < 0.05 * whole.mean()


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
