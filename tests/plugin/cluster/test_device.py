"""Machines with a card, played by stand-ins for nvidia-smi, the PCI bus and CUDA's libraries."""

import json
import os
import shutil
import subprocess
import sys
from importlib.util import find_spec
from pathlib import Path

import pytest

from models.networks import cuda
from models.networks.runtime import Precision, start_runtime
from plugin.cluster.worker_check import Requirements, examine
from plugin.config.settings import Settings
from plugin.operate import doctor
from tests.support import ROOT, require

# As the wheels of tensorflow[and-cuda] 2.21.0 lay them out.
WHEELS = {
    "cuda_runtime": ["libcudart.so.12"],
    "cublas": ["libcublas.so.12", "libcublasLt.so.12"],
    "cufft": ["libcufft.so.11"],
    "cusolver": ["libcusolver.so.11"],
    "cusparse": ["libcusparse.so.12"],
    "cudnn": ["libcudnn.so.9"],
}
# The check that TensorFlow makes before it takes a card. Python can reach it only where there is one.
_LOADER_SCRIPT = """
import ctypes, sys
from models.networks.cuda import prepare_cuda
if sys.argv[2] == "prepared":
    prepare_cuda()
status = ctypes.c_size_t()
ctypes.CDLL(sys.argv[1])._ZN3tsl8internal9DsoLoader22TryDlopenCUDALibrariesEv(ctypes.byref(status))
print(status.value == 1)
"""
_START_SCRIPT = """
import json, os, sys
from plugin.config.process import set_up_process
set_up_process()
from models.networks.runtime import start_runtime
from plugin.cluster.device import training_device
import keras, tensorflow as tf
from tensorflow.python.eager.context import context
was_open = context()._physical_devices is None
start_runtime("float32") if sys.argv[1] == "serving" else training_device()
flags = [os.environ.get(name) for name in ("TF_FORCE_GPU_ALLOW_GROWTH", "NVIDIA_TF32_OVERRIDE")]
print(json.dumps([was_open, tf.config.experimental.tensor_float_32_execution_enabled(), *flags]))
"""


def empty_library(path):
    require(shutil.which("gcc"), "gcc")
    path.parent.mkdir(parents=True, exist_ok=True)
    command = "gcc", "-shared", f"-Wl,-soname,{path.name}", "-o", path, "-x", "c", "-"
    subprocess.run(command, input=b"", check=True)


def python(script, *arguments, site, **variables):
    environment = os.environ | {"PYTHONPATH": f"{site}:{ROOT}", "XDG_CACHE_HOME": str(site), **variables}
    command = sys.executable, "-c", script, *arguments
    return subprocess.run(command, env=environment, capture_output=True, text=True, check=True)


def install_wheels(site, but=None):
    for folder, names in WHEELS.items():
        for name in names if folder != but else ():
            empty_library(site / "nvidia" / folder / "lib" / name)
    (site / "nvidia/__init__.py").touch()


def test_tensorflows_loader_finds_all_of_the_gpu_extra(tmp_path):
    install_wheels(tmp_path)
    framework = Path(find_spec("tensorflow").origin).with_name("libtensorflow_framework.so.2")
    found = [python(_LOADER_SCRIPT, framework, how, site=tmp_path).stdout for how in ("plain", "prepared")]
    assert found == ["False\n", "True\n"]


@pytest.mark.parametrize("purpose", ["serving", "training"])
def test_with_a_card_memory_grows_tf32_is_off_and_the_log_names_what_is_lacking(tmp_path, purpose):
    install_wheels(tmp_path, but="cudnn")
    empty_library(tmp_path / "driver/libcuda.so.1")
    variables = {"CUDA_VISIBLE_DEVICES": "0", "LD_LIBRARY_PATH": str(tmp_path / "driver")}
    run = python(_START_SCRIPT, purpose, site=tmp_path, **variables)
    # To analyse in float32, XLA is left out, so NVIDIA's switch is enough.
    assert json.loads(run.stdout) == [True, purpose == "serving", "true", "0"]
    assert "the networks run on the processor: libcudnn.so.9 cannot be loaded" in run.stderr


def doctors_line(folder):
    return next(line[1:] for line in doctor.examine(Settings(data=folder)) if line[0] == "device")


@pytest.fixture
def machine(tmp_path, monkeypatch):
    def build(vendor, kind, nvidia_smi=None):
        (device := tmp_path / "pci/0000:01:00.0").mkdir(parents=True)
        (device / "vendor").write_text(f"{vendor}\n")
        (device / "class").write_text(f"{kind}\n")
        if nvidia_smi:
            (tmp_path / "nvidia-smi").write_text(f"#!/bin/sh\n{nvidia_smi}\n")
            (tmp_path / "nvidia-smi").chmod(0o755)

    monkeypatch.setattr(cuda, "PCI_DEVICES", tmp_path / "pci")
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return build


@pytest.mark.parametrize(
    ("nvidia_smi", "cause"),
    [
        (None, "there is no nvidia-smi"),
        ("echo 'Driver/library version mismatch'; exit 18", "Driver/library version mismatch"),
    ],
)
def test_a_card_without_a_working_driver_is_reported(machine, nvidia_smi, cause, tmp_path, caplog):
    machine("0x10de", "0x030200", nvidia_smi)
    start_runtime(Precision.AUTO)
    assert cause in caplog.text
    is_fine, said = doctors_line(tmp_path)
    assert not is_fine
    assert cause in said
    assert examine(None, Requirements(tmp_path), None) == (True, "CPU (its GPU is not used)")


@pytest.mark.parametrize(("vendor", "kind"), [("0x1a03", "0x030000"), ("0x10de", "0x068000")])
def test_other_devices_raise_no_warning(machine, vendor, kind, tmp_path, caplog):
    machine(vendor, kind)
    start_runtime(Precision.AUTO)
    assert "GPU" not in caplog.text + doctors_line(tmp_path)[1]


def test_a_card_that_the_user_hides_is_no_fault(machine, monkeypatch, tmp_path):
    machine("0x10de", "0x030200", "echo GPU-1")
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert "CUDA_VISIBLE_DEVICES hides any GPU" in doctors_line(tmp_path)[1]
