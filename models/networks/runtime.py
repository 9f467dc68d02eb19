"""Chooses what runs the networks: OpenVINO on a processor, or Keras on a GPU."""

import os
import shutil
import subprocess

from models.networks.interface import Network, Precision, Runtime, processor_cores

__all__ = ["Network", "Precision", "Runtime", "choose_runtime", "processor_cores", "visible_cards"]


def choose_runtime(precision: Precision = Precision.AUTO) -> Runtime:
    """Keras is loaded only where there is a card, since that takes seconds."""
    if visible_cards():
        from models.networks.keras_runtime import KerasRuntime, gpu_name  # noqa: PLC0415

        if name := gpu_name():
            return KerasRuntime.on_gpu(name, precision)
    from models.networks.openvino_runtime import OpenVinoRuntime  # noqa: PLC0415

    return OpenVinoRuntime(precision)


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
