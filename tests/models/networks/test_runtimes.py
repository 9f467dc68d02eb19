"""Every way of running the networks agrees with Keras in float32."""

import os
import subprocess
import sys
from dataclasses import replace

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from conformance.phantom import as_pyramid
from models.base.errors import DeviceMemoryError, GleasonError
from models.bundle import STARTER_BUNDLE, Bundle
from models.networks.graphs.bfloat16 import for_bfloat16, rounded_with_carry
from models.networks.graphs.first_format import build_graph
from models.networks.graphs.library import ops, ov
from models.networks.graphs.reading import read_graph
from models.networks.interface import LAST_LAYER
from models.networks.keras_runtime import KerasRuntime
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.processor import Processor
from models.networks.regions import RegionSize, plan_regions
from models.networks.runtime import Precision
from models.networks.shared_backbone import SharedBackbone
from models.slide.levels import Box
from models.slide.reading import read_overview
from models.slide.tissue import segment
from tests.support import small_drawing

RECIPE = Bundle.open(STARTER_BUNDLE).manifest.recipe
BACKBONE = STARTER_BUNDLE / "trunk.keras"
SLIDE = as_pyramid(small_drawing())
MASKS = segment(read_overview(SLIDE, 14.4), 14.4)
EXACT = OpenVinoRuntime(Precision.FLOAT32)
AS_ON_A_GPU = replace(KerasRuntime.on_gpu("CPU", Precision.FLOAT32), threads=2)


def scores(runtime, region_px=1536):
    _, said = SharedBackbone(STARTER_BUNDLE, RECIPE, runtime, RegionSize(region_px)).score(
        SLIDE[0], MASKS, print
    )
    return np.dstack([said.cancer, said.patterns])


@pytest.fixture(scope="module")
def expected():
    expected = scores(KerasRuntime())
    assert expected.std() > 0.05
    return expected


@pytest.fixture(scope="module")
def backbones():
    return [
        runtime.load(BACKBONE, (1, 512, 512, 3))
        for runtime in (EXACT, OpenVinoRuntime(emulates_bfloat16=True))
    ]


@pytest.mark.parametrize("region_px", [1536, 256])
@pytest.mark.parametrize("allows_winograd", [False, True])
def test_openvino_in_float32_however_regions_are_cut(expected, region_px, allows_winograd):
    runtime = OpenVinoRuntime(Precision.FLOAT32)
    runtime.allows_winograd = allows_winograd
    np.testing.assert_allclose(scores(runtime, region_px), expected, atol=1e-3)
    assert bool(runtime.load(BACKBONE, (1, 512, 512, 3), margin=7).finish) == allows_winograd


@pytest.mark.parametrize(
    ("is_x86", "cores", "description", "int8", "winograd"),
    [
        (True, 2, "cpu family\t: 23\nmodel\t\t: 49\nflags\t\t: avx2", False, True),  # Zen 2
        (True, 4, "cpu family\t: 25\nmodel\t\t: 23\nflags\t\t: avx2", True, True),  # Zen 3
        (True, 8, "cpu family\t: 25\nflags\t\t: avx2", True, False),
        (True, 2, "cpu family\t: 6\nflags\t\t: avx2 avx512bw avx512_vnni", True, False),
        (False, 2, "CPU architecture: 8", False, False),
    ],
)
def test_each_processor_gets_what_pays_on_it(monkeypatch, is_x86, cores, description, int8, winograd):
    monkeypatch.setattr(Processor, "here", lambda: Processor(is_x86, cores, description))
    runtime = OpenVinoRuntime()
    assert (runtime.allows_int8, runtime.allows_winograd) == (int8, winograd)
    assert not OpenVinoRuntime(Precision.FLOAT32).allows_int8


def test_sixteen_bits_stay_near(expected):
    for runtime in (OpenVinoRuntime(emulates_bfloat16=True), replace(AS_ON_A_GPU, policy="mixed_bfloat16")):
        device = runtime.device
        errors = np.abs(scores(runtime, 512) - expected)
        assert errors.mean() < 0.01
        assert errors.max() < 0.05
        assert runtime.device == device


@pytest.mark.parametrize("side_px", range(496, 513, 2))
def test_sixteen_bits_stay_near_on_odd_and_even_sides(side_px, backbones):
    batch = np.tile(small_drawing(), (2, 2, 1))[None, :side_px, :512]
    (exact,), (rounded,) = (backbone(batch) for backbone in backbones)
    errors = np.abs(rounded - exact)[0]
    worst_row, worst_column = (errors.mean(axis=(axis, 2)).max() for axis in (1, 0))
    assert max(worst_row, worst_column) < 0.1 * exact.mean()


def test_kernels_rounded_to_bfloat16_keep_their_sums():
    kernel = np.random.default_rng(0).uniform(0.5, 1, (8, 8, 7, 7)).astype(np.float32)
    rounded = rounded_with_carry(kernel)
    assert not (rounded.view(np.uint32) & 0xFFFF).any()
    np.testing.assert_allclose(rounded.sum(axis=(2, 3)), kernel.sum(axis=(2, 3)), atol=2**-8)


def test_the_graph_for_bfloat16_convolves_whole_numbers_and_computes_the_same(backbones):
    graph, batch = for_bfloat16(read_graph(BACKBONE, [LAST_LAYER])), small_drawing()[None, 200:328, 200:328]
    first = next(node for node in graph.get_ordered_ops() if node.get_type_name() == "Convolution")
    graph.add_outputs(first.input_value(0))
    found, pixels = EXACT._compile(graph, "f32")(np.ascontiguousarray(batch)).to_tuple()
    (expected,) = backbones[0](batch)
    np.testing.assert_array_equal(pixels, pixels.round())
    assert np.abs(found - expected).mean() < 0.015 * expected.mean()


def test_a_network_that_is_wrong_in_bfloat16_runs_in_float32(monkeypatch, caplog, backbones):
    def compile_faultily(runtime, graph, precision, sound=OpenVinoRuntime._compile):
        if precision == "bf16":
            graph = ov.Model([ops.negative(graph.get_result().input_value(0))], graph.get_parameters())
        return sound(runtime, graph, "f32")

    monkeypatch.setattr(OpenVinoRuntime, "_compile", compile_faultily)
    monkeypatch.setattr(ov.Core, "get_property", lambda *names: ["BF16"])
    batch, runtime = small_drawing()[None, 200:328, 200:328], OpenVinoRuntime()
    assert "bfloat16" in runtime.device
    np.testing.assert_array_equal(runtime.load(BACKBONE, batch.shape)(batch), backbones[0](batch))
    assert "float32" in runtime.device
    assert "wrong numbers in bfloat16" in caplog.text


@pytest.mark.filterwarnings("ignore:invalid value")
def test_an_overflow_gives_no_scores(monkeypatch):
    predict = keras.Model.predict_on_batch

    def overflowing(model, batch):
        return predict(model, batch) + (np.inf if batch.ndim == 4 else 0)

    monkeypatch.setattr(keras.Model, "predict_on_batch", overflowing)
    with pytest.raises(GleasonError, match="not numbers"):
        scores(KerasRuntime())


def test_a_gpu_sees_one_shape_and_a_smaller_one_once_its_memory_ran_out(expected, monkeypatch):
    shapes, predict, most_px = [], keras.Model.predict_on_batch, 700

    def watched(model, batch):
        shapes.append(batch.shape)
        if batch.ndim == 4 and batch.shape[1] > most_px:
            raise RuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        return predict(model, batch)

    monkeypatch.setattr(keras.Model, "predict_on_batch", watched)
    np.testing.assert_allclose(scores(AS_ON_A_GPU, 768), expected, atol=1e-3)
    assert set(shapes) == {(1, 992, 992, 3), (1, 608, 608, 3), (512, 256)}
    most_px = 0
    with pytest.raises(DeviceMemoryError):
        scores(AS_ON_A_GPU, 384)


def test_without_a_graph_an_unknown_layer_is_left_to_keras(tmp_path):
    pixels = keras.Input((None, None, 3))
    model = keras.Model(pixels, keras.layers.DepthwiseConv2D(3)(pixels))
    model.save(tmp_path / "other.keras")
    batch, runtime = small_drawing()[None, 200:232, 200:232], OpenVinoRuntime()
    (found,) = runtime.load(tmp_path / "other.keras", batch.shape)(batch)
    np.testing.assert_allclose(found, model(batch.astype("float32")), atol=1e-3)
    assert "Keras" in runtime.device


@given(arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=30)), st.integers(1, 12))
def test_each_cell_with_tissue_belongs_to_one_region(has_tissue, side):
    owners = np.zeros(has_tissue.shape, int)
    for region in plan_regions(has_tissue, side, 1.75):
        assert max(region.box.width, region.box.height) <= side
        owners[region.box.slices] += region.cells
    assert (owners == has_tissue).all()


def test_on_a_processor_tensorflow_is_not_loaded_and_nothing_is_reported(tmp_path):
    script = """
import os, sys
sys.addaudithook(lambda event, _: event in ("socket.getaddrinfo", "socket.connect") and os._exit(3))
from conformance.phantom import as_pyramid
from models.analysis import Model, analyse
from models.bundle import STARTER_BUNDLE, Bundle
from tests.support import small_drawing
analyse(as_pyramid(small_drawing()), Model.load(Bundle.open(STARTER_BUNDLE)))
import openvino.tools.ovc
from openvino_telemetry import Telemetry
assert Telemetry().consent is False
print(*sys.modules)
"""
    environment = {"CUDA_VISIBLE_DEVICES": "", "HOME": str(tmp_path)}
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).split()
    assert {"openvino", "tensorflow", "keras", "sklearn"} & set(loaded) == {"openvino"}
    assert not list(tmp_path.iterdir())


def test_no_strided_pointwise_convolution_reaches_openvino():
    """It is wrong only where bfloat16 is emulated, so the tests above miss it on newer processors."""

    def count(graph):
        convolutions = (node for node in graph.get_ordered_ops() if node.get_type_name() == "Convolution")
        return sum(
            node.get_attributes()["strides"] == [2, 2] and node.input_value(1).get_shape()[-1] == 1
            for node in convolutions
        )

    assert [count(read(BACKBONE, [LAST_LAYER])) for read in (build_graph, read_graph)] == [2, 0]


def test_a_network_has_run_once_before_threads_can_share_it():
    """Two first calls at once can deadlock in OpenVINO's bindings, too rarely for a test to wait for."""
    network = OpenVinoRuntime().load(BACKBONE, (1, 256, 256, 3))
    assert network._idle.get_nowait().get_output_tensor().size > 0


def test_between_slides_the_networks_hold_no_activations_and_stay_ready():
    ensembles = SharedBackbone(STARTER_BUNDLE, RECIPE, EXACT)
    pixels, tissue = [SLIDE[0].read(Box(0, 0, 192, 192))], [np.ones((12, 12))]
    first, second = (
        (ensembles.score(SLIDE[0], MASKS, print)[1].cancer, ensembles.embedder(pixels, tissue).deep)
        for _ in range(2)
    )
    assert all(map(np.array_equal, first, second))
    networks = [*ensembles._networks.values(), ensembles.embedder.network]
    assert [network._idle.qsize() for network in networks] == [0] * 4


def test_the_listener_loads_no_networks_and_starts_under_200_mb():
    script = "import sys, plugin.node; print(*sys.modules, open('/proc/self/status').read())"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"tensorflow", "keras", "openvino", "xgboost", "scipy"} & set(words)
    assert int(words[words.index("VmHWM:") + 1]) * 1024 < 200e6


def test_analyze_loads_no_library_that_it_can_do_without_and_others_only_beside_the_networks():
    script = """
import sys, plugin.cluster.loaded_model, plugin.config.settings_file
plugin.config.settings_file.load_settings(None)
assert "pydicom" not in sys.modules, "the model is to load beside it"
import plugin.pipeline.batch
print(*sys.modules)
from models.base.deferring import catch_up
catch_up()
print(*sys.modules)
import sklearn, numpy
assert numpy.f2py.get_include()
"""
    at_first, at_last = subprocess.check_output([sys.executable, "-c", script], text=True).splitlines()
    deferred = {"xgboost", "scipy", "reportlab"}
    needless = {
        "distributed",
        "sklearn",
        "scipy.stats",
        "openpyxl",
        "h5py",
        "openvino.tools.ovc",
        "numpy.f2py",
    }
    assert not (deferred | needless) & set(at_first.split())
    assert (deferred | needless) & set(at_last.split()) == deferred


def test_a_processor_that_offers_bfloat16_and_cannot_run_it_takes_float32():
    script = f"""
from pathlib import Path
from models.networks.openvino_runtime import OpenVinoRuntime
(runtime := OpenVinoRuntime()).load(Path("{BACKBONE}"), (1, 256, 256, 3))
print(runtime.device)
"""
    environment = os.environ | {"ONEDNN_MAX_CPU_ISA": "AVX2"}
    assert "float32" in subprocess.check_output([sys.executable, "-c", script], text=True, env=environment)
