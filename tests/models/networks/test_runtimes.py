"""Every way of running the networks agrees with Keras in float32."""

import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import keras
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from conformance.phantom import as_pyramid
from models.base.errors import GleasonError
from models.bundle import STARTER_BUNDLE, Bundle
from models.networks.gpu_runtime import GpuRuntime
from models.networks.keras_runtime import KerasRuntime
from models.networks.openvino_library import ops, ov
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.regions import plan_regions
from models.networks.runtime import Precision
from models.networks.shared_backbone import SharedBackbone
from models.slide.levels import Box
from models.slide.reading import read_overview
from models.slide.tissue import segment
from tests.support import ROOT, small_drawing

STARTERS = Bundle.open(STARTER_BUNDLE).manifest.recipe
RECIPE = STARTERS.model_copy(update={"context_px": 112})  # all that the backbone can see
BACKBONE = STARTER_BUNDLE / "trunk.keras"
SLIDE = as_pyramid(small_drawing())
MASKS = segment(read_overview(SLIDE, 14.4), 14.4)
EXACT = OpenVinoRuntime(Precision.FLOAT32)
HAS_BFLOAT16 = bool({"avx512_bf16", "amx_bf16", "bf16"} & set(Path("/proc/cpuinfo").read_text().split()))
AS_ON_A_GPU = GpuRuntime(threads=2, batch_px=500_000)


def scores(runtime, region_px=1536, folder=STARTER_BUNDLE, recipe=RECIPE):
    _, said = SharedBackbone(folder, recipe, runtime, region_px).score(SLIDE[0], MASKS, print)
    return np.dstack([said.cancer, said.patterns])


@pytest.fixture(scope="module")
def expected():
    expected = scores(KerasRuntime())
    assert expected.std() > 0.05
    return expected


@pytest.mark.parametrize("region_px", [1536, 256])
def test_openvino_in_float32_however_regions_are_cut(expected, region_px):
    np.testing.assert_allclose(scores(EXACT, region_px), expected, atol=1e-3)


def test_the_starters_smaller_context_hardly_moves_its_heat_maps(expected):
    errors = np.abs((scores(EXACT, 256, recipe=STARTERS) - expected).mean(axis=1))
    assert 1e-3 < errors.max() < 0.1
    assert errors.mean() < 0.002


def assert_rounded_but_near(found, expected):
    errors = np.abs(found - expected)
    assert 1e-3 < errors.max() < 0.1
    assert errors.mean() < 0.02


def test_keras_in_sixteen_bits_stays_near(expected):
    assert_rounded_but_near(scores(replace(AS_ON_A_GPU, policy="mixed_bfloat16"), 512), expected)


def test_auto_rounds_where_the_processor_has_bfloat16_and_names_what_it_did(expected):
    found = scores(runtime := OpenVinoRuntime(), 512)
    if runtime.device == "CPU, bfloat16, OpenVINO":
        assert_rounded_but_near(found, expected)
    else:
        assert (runtime.device, HAS_BFLOAT16) == ("CPU, float32, OpenVINO", False)
        np.testing.assert_array_equal(found, scores(EXACT, 512))


@pytest.fixture
def faulty_bfloat16(monkeypatch):
    """On any processor, OpenVINO offers bfloat16, and a graph compiled for it gives `fault` of its output."""

    def install(fault, compile_soundly=ov.Core.compile_model):
        def compile_model(core, graph, device, settings):
            if settings["INFERENCE_PRECISION_HINT"] == "bf16":
                graph = graph.clone()
                graph = ov.Model([fault(graph.get_result().input_value(0))], graph.get_parameters())
            return compile_soundly(core, graph, device, settings | {"INFERENCE_PRECISION_HINT": "f32"})

        monkeypatch.setattr(ov.Core, "compile_model", compile_model)
        monkeypatch.setattr(ov.Core, "get_property", lambda *names: ["BF16"])

    return install


def negated_on_odd_sides(features):
    height = ops.convert(ops.gather(ops.shape_of(features), np.int32(2), np.int32(0)), "f32")
    return ops.multiply(features, ops.power(np.float32(-1), height))


@pytest.mark.parametrize(
    ("fault", "precision", "factor"),
    [
        (lambda features: ops.multiply(features, np.float32(1.01)), "bfloat16", 1.01),
        (ops.negative, "float32", 1),
        (negated_on_odd_sides, "float32", 1),
    ],
)
def test_bfloat16_is_used_unless_it_gives_wrong_numbers(faulty_bfloat16, caplog, fault, precision, factor):
    batch = small_drawing()[None, 200:312, 200:312]
    (exact,) = EXACT.load(BACKBONE, batch.shape)(batch)
    faulty_bfloat16(fault)
    (found,) = (runtime := OpenVinoRuntime()).load(BACKBONE, batch.shape)(batch)
    np.testing.assert_allclose(found, factor * exact, atol=1e-4)
    assert runtime.device == f"CPU, {precision}, OpenVINO"
    assert ("wrong numbers in bfloat16" in caplog.text) == (precision == "float32")


@pytest.mark.parametrize(
    ("limit", "precision"), [("AVX2", "float32"), ("AVX512_CORE_VNNI", "float32"), ("all", "bfloat16")]
)
def test_a_processor_that_is_held_to_older_instructions_tries_no_bfloat16(monkeypatch, limit, precision):
    monkeypatch.setattr(ov.Core, "get_property", lambda *names: ["BF16"])
    monkeypatch.setenv("ONEDNN_MAX_CPU_ISA", limit)
    assert OpenVinoRuntime().device == f"CPU, {precision}, OpenVINO"


def test_a_processor_that_offers_bfloat16_and_cannot_run_it_takes_float32(faulty_bfloat16):
    def refuse(features):
        raise RuntimeError("could not create a primitive descriptor")

    faulty_bfloat16(refuse)
    (runtime := OpenVinoRuntime()).load(BACKBONE, (1, 256, 256, 3))
    assert runtime.device == "CPU, float32, OpenVINO"


@pytest.mark.filterwarnings("ignore:invalid value")
def test_an_overflow_gives_no_scores(monkeypatch):
    predict = keras.Model.predict_on_batch

    def overflowing(model, batch):
        return predict(model, batch) + (np.inf if batch.ndim == 4 else 0)

    monkeypatch.setattr(keras.Model, "predict_on_batch", overflowing)
    with pytest.raises(GleasonError, match="not numbers"):
        scores(KerasRuntime())


def test_a_gpus_batches_give_the_same_scores(expected):
    np.testing.assert_allclose(scores(AS_ON_A_GPU, 256), expected, atol=1e-3)


def test_networks_without_graphs_run_in_keras_and_the_device_says_so(expected, tmp_path):
    for path in STARTER_BUNDLE.glob("*.keras"):
        shutil.copy(path, tmp_path)
    np.testing.assert_allclose(scores(runtime := OpenVinoRuntime(), folder=tmp_path), expected, atol=1e-4)
    assert runtime.device.startswith("CPU, float32, Keras")


def test_on_a_gpu_xla_compiles_no_network_that_must_keep_all_bits(monkeypatch):
    compiled, predict = {}, keras.Model.predict_on_batch

    def watched(model, batch):
        compiled[4 if isinstance(batch, dict) else batch.ndim] = model.jit_compile
        return predict(model, batch)

    monkeypatch.setattr(keras.Model, "_resolve_auto_jit_compile", lambda model: True)  # as with a GPU
    monkeypatch.setattr(keras.Model, "predict_on_batch", watched)
    scores(AS_ON_A_GPU, 384)
    assert compiled == {4: False, 2: False}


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
from models.bundle import STARTER_BUNDLE, Bundle
from models.model import Model
Model.load(Bundle.open(STARTER_BUNDLE))
from openvino_telemetry import Telemetry
assert Telemetry().consent is False
print(*sys.modules)
"""
    environment = {"CUDA_VISIBLE_DEVICES": "", "HOME": str(tmp_path), "PYTHONPATH": str(ROOT)}
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True, env=environment).split()
    assert {"openvino", "tensorflow", "keras"} & set(loaded) == {"openvino"}
    assert not list(tmp_path.iterdir())


def test_between_slides_the_networks_stay_ready():
    ensembles = SharedBackbone(STARTER_BUNDLE, RECIPE, EXACT)
    pixels, tissue = [SLIDE[0].read(Box(0, 0, 192, 192))], [np.ones((12, 12))]
    first, second = (
        (ensembles.score(SLIDE[0], MASKS, print)[1].cancer, ensembles.embedder(pixels, tissue).deep)
        for _ in range(2)
    )
    assert all(map(np.array_equal, first, second))


def test_the_listener_starts_under_200_mb():
    script = "import plugin.node; print(open('/proc/self/status').read())"
    words = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert int(words[words.index("VmHWM:") + 1]) * 1024 < 200e6
