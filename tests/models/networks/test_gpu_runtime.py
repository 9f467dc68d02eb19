"""The GPU's path, run on the processor with the backend that KERAS_BACKEND names."""

import os
import subprocess
import sys
import threading
from collections import Counter
from pathlib import Path
from types import SimpleNamespace

import keras
import numpy as np
import pytest

from conformance.phantom import as_pyramid, draw_core
from models.base.errors import DeviceMemoryError
from models.networks import gpu_runtime
from models.networks.gpu_runtime import GpuRuntime
from models.networks.interface import Precision
from models.networks.keras_runtime import KerasRuntime
from models.networks.recipe import ENSEMBLE_CLASSES, PAPER
from models.networks.separate_networks import SeparateNetworks
from models.slide.reading import read_overview
from models.slide.tissue import segment
from tests.support import ROOT

RECIPE = PAPER.model_copy(update={"members": 6})  # more than a processor keeps loaded
SIDE_PX = 256
RANDOM = np.random.default_rng(0)
PICTURES = [
    SimpleNamespace(pixels=RANDOM.integers(0, 256, (*RANDOM.integers(75, SIDE_PX + 1, 2), 3), np.uint8))
    for _ in range(30)
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Return a folder of small members that have Inception's geometry, each with weights of its own."""
    folder = tmp_path_factory.mktemp("members")
    for ensemble, classes in ENSEMBLE_CLASSES.items():
        pixels = keras.Input((None, None, 3))
        middles = keras.layers.Cropping2D(37)(keras.layers.Rescaling(1 / 255)(pixels))
        means = keras.layers.AveragePooling2D(1, 32)(middles)
        model = keras.Model(pixels, keras.layers.Conv2D(classes, 1)(keras.layers.BatchNormalization()(means)))
        for name in RECIPE.member_files(ensemble):
            model.set_weights([RANDOM.uniform(0.2, 2, weights.shape) for weights in model.get_weights()])
            model.save(folder / name)
    return folder


def load(folder, runtime):
    return runtime.load_members([[folder / name for name in RECIPE.member_files("pattern")]], SIDE_PX)


def first_features(members):
    found = [((id(picture), number), said[0, 0]) for picture, number, said in members.maps(PICTURES)]
    assert len(dict(found)) == len(found) == len(PICTURES) * RECIPE.members
    return np.array([said for _, said in sorted(found, key=lambda pair: pair[0])])


def test_each_file_is_read_once_and_batches_give_what_single_regions_give(folder, monkeypatch):
    slide = as_pyramid(draw_core([0, 4, 5], 0.8))
    masks = segment(read_overview(slide, 14.4), 14.4)

    def scores(networks):
        _, said = networks.score(slide[0], masks, lambda done: None)
        return np.dstack([said.cancer, said.patterns])

    expected = scores(SeparateNetworks(folder, RECIPE, KerasRuntime(), 608))
    reads, load_model, load_weights = Counter(), gpu_runtime.load_model, keras.Model.load_weights
    monkeypatch.setattr(gpu_runtime, "load_model", lambda path: reads.update([path]) or load_model(path))
    monkeypatch.setattr(
        keras.Model, "load_weights", lambda model, path: reads.update([path]) or load_weights(model, path)
    )
    batched = SeparateNetworks(folder, RECIPE, GpuRuntime(threads=2, batch_px=2_500_000), 608)
    for _ in range(2):
        np.testing.assert_allclose(scores(batched), expected, atol=1e-4)
    assert reads == Counter(folder.iterdir())
    assert expected.std(axis=0).mean() > 1e-3
    assert expected.std(axis=1).mean() > 1e-2


def test_three_shapes_are_compiled_for_all_members_and_slides(folder, monkeypatch):
    traced, call = [], gpu_runtime._Stateless.call

    def watched(model, inputs):
        traced.append(tuple(inputs["pixels"].shape))
        return call(model, inputs)

    monkeypatch.setattr(gpu_runtime._Stateless, "call", watched)
    members = load(folder, GpuRuntime(policy="mixed_bfloat16", batch_px=4 * SIDE_PX**2))
    first, second = first_features(members), first_features(members)
    assert len(traced) <= 3
    np.testing.assert_array_equal(first, second)
    np.testing.assert_allclose(first, first_features(load(folder, GpuRuntime())), atol=0.5)


def test_batches_are_halved_until_they_fit_the_card(folder, monkeypatch):
    expected = first_features(load(folder, GpuRuntime()))
    shapes, predict, most_px = set(), keras.Model.predict_on_batch, 2 * SIDE_PX**2

    def watched(model, inputs):
        if np.prod(shape := tuple(inputs["pixels"].shape[:3])) > most_px:
            raise RuntimeError("RESOURCE_EXHAUSTED: Out of memory")
        shapes.add(shape)
        return predict(model, inputs)

    monkeypatch.setattr(keras.Model, "predict_on_batch", watched)
    members = load(folder, GpuRuntime(batch_px=8 * SIDE_PX**2))
    np.testing.assert_allclose(first_features(members), expected, atol=1e-4)
    assert shapes == {(3, 160, 256), (3, 256, 160), (2, 256, 256)}
    most_px = 0
    with pytest.raises(DeviceMemoryError):
        first_features(members)


def test_the_next_batch_is_read_while_the_card_works(folder, monkeypatch):
    is_read, predict = threading.Event(), keras.Model.predict_on_batch

    def pictures():
        yield PICTURES[0]
        is_read.set()
        yield PICTURES[1]

    def waiting(model, inputs):
        assert is_read.wait(60)
        return predict(model, inputs)

    monkeypatch.setattr(keras.Model, "predict_on_batch", waiting)
    assert len(list(load(folder, GpuRuntime()).maps(pictures()))) == 2 * RECIPE.members


@pytest.mark.parametrize(
    ("memory_gib", "precision", "strips"),
    [(80, Precision.AUTO, 11), (16, Precision.AUTO, 2), (16, Precision.FLOAT32, 1)],
)
def test_the_batch_follows_the_cards_memory(memory_gib, precision, strips):
    assert GpuRuntime.for_card("GPU", memory_gib * 2**30, precision).batch_px // (1024 * 1814) == strips


_COMPILING_SCRIPT = """
import sys, numpy, pathlib, types
from models.networks.cuda import prepare_cuda
prepare_cuda()
import keras
from models.networks.gpu_runtime import GpuRuntime
keras.Model._resolve_auto_jit_compile = lambda model: True  # as with a GPU
members = GpuRuntime(policy="mixed_float16").load_members([[pathlib.Path(sys.argv[1])]], 128)
print(next(members.maps([types.SimpleNamespace(pixels=numpy.full((99, 99, 3), 99, "uint8"))]))[2][0, 0])
"""


@pytest.mark.long
def test_compiled_code_is_kept_for_the_next_run(folder, tmp_path):
    variables = {
        "XDG_CACHE_HOME": str(tmp_path / "my cache"),
        "JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS": "0",
    }

    def run():
        command = sys.executable, "-c", _COMPILING_SCRIPT, folder / "pattern-01.keras"
        said = subprocess.check_output(command, env=os.environ | variables, cwd=ROOT)
        return said, {path: path.stat().st_mtime_ns for path in filter(Path.is_file, tmp_path.rglob("*"))}

    first = run()
    assert first[1]
    assert run() == first
