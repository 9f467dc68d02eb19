"""What runs the networks: OpenVINO on a processor, or Keras on a GPU."""

import json
import os
import shutil
import subprocess
import zipfile
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:  # --help needs Precision, and no NumPy
    from models.base.arrays import Floats, Rgb


class Precision(StrEnum):
    AUTO = "auto"  # 16 bits where the device has instructions for them
    FLOAT32 = "float32"


class Network(Protocol):
    def __call__(self, batch: "Rgb | Floats") -> "list[Floats]":
        """One array for each output. Feature maps may reach past the right and lower edge of the pixels."""

    def release(self) -> None:
        """Frees what memory it can. Only `with_weights` may follow."""

    def with_weights(self, path: Path) -> "Network":
        """The same layers with another file's weights. This one must not be used afterwards."""


class Runtime(Protocol):
    @property
    def device(self) -> str:
        """For people to read."""

    @property
    def threads(self) -> int:
        """How many should call a network side by side, to keep the device busy."""

    def load(self, path: Path, largest: tuple[int, ...], layers: Sequence[str] = ()) -> Network:
        """A Keras file's output, or those of some layers, for batches up to the shape `largest`.

        Only networks that take pictures run in 16 bits.
        """


def choose_runtime(precision: Precision = Precision.AUTO) -> Runtime:
    """Keras is loaded only where there is a card, since that takes seconds."""
    if visible_cards():
        from models.networks.keras_runtime import KerasRuntime, gpu_name

        if name := gpu_name():
            return KerasRuntime.on_gpu(name, precision)
    from models.networks.openvino_runtime import OpenVinoRuntime

    return OpenVinoRuntime(precision)


def output_layer(path: Path) -> str:
    with zipfile.ZipFile(path) as archive:
        return str(json.loads(archive.read("config.json"))["config"]["output_layers"][0])


def visible_cards() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if (chosen := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [card for card in map(str.strip, chosen.split(",")) if card not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    run = subprocess.run(
        ["nvidia-smi", "--query-gpu=uuid", "--format=csv,noheader"], capture_output=True, text=True
    )
    return [] if run.returncode else run.stdout.split()


def processor_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
