"""The GPU's path, run on the processor by JAX, on a machine that has no TensorFlow."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support import ROOT, gleason_node, require, small_slide

pytestmark = pytest.mark.long

JAX = Path(sys.prefix, "peers/jax")
_WITH_A_CARD = """
from models.networks import keras_runtime
from plugin.cli import main
from plugin.pipeline import batch
keras_runtime.gpu_name = lambda: "Card"
batch._MANY_SLIDES = 1
batch._workers_here = lambda: 1
main()
"""


@pytest.fixture
def on_jax(tmp_path):
    require(JAX.exists(), "JAX (make peers)")
    (tmp_path / "tensorflow.py").write_text("raise ModuleNotFoundError('No TensorFlow', name='tensorflow')")
    return os.environ | {
        "KERAS_BACKEND": "jax",
        "PYTHONPATH": f"{tmp_path}:{JAX}",
        "XDG_CACHE_HOME": str(tmp_path / "cache"),
    }


def test_the_gpus_tests_pass(on_jax, tmp_path):
    tests = Path(__file__).with_name("test_gpu_runtime.py")
    options = "-m", "", "-p", "no:cacheprovider", "--basetemp", tmp_path / "inner"
    done = subprocess.run(
        [sys.executable, "-m", "pytest", *options, tests],
        env=on_jax,
        cwd=ROOT,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr


def test_analyze_finds_on_a_card_what_it_finds_on_the_processor(on_jax, tmp_path):
    small_slide(slide := tmp_path / "slide")
    arguments = "analyze", slide, "--precision", "float32", "--out"
    assert gleason_node(*arguments, tmp_path / "processor").returncode == 0
    command = sys.executable, "-c", _WITH_A_CARD, *arguments, tmp_path / "card"
    subprocess.run(command, env=on_jax | {"CUDA_VISIBLE_DEVICES": "0"}, cwd=ROOT, check=True)
    expected, found = (
        json.loads(next((tmp_path / out).glob("*/result.json")).read_text()) for out in ("processor", "card")
    )
    assert found["device"] == "Card, float32, Keras on jax"
    assert found["status"] == expected["status"] == "cancer"
    assert found["isup"] == expected["isup"]
    assert found["cancer_probability"] == pytest.approx(expected["cancer_probability"], abs=0.02)
    assert found["cancer_length_mm"] == pytest.approx(expected["cancer_length_mm"], abs=0.1)
