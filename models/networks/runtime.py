"""This module chooses what runs the networks: OpenVINO on a processor, or Keras on a GPU."""

import logging

from models.networks.cuda import (
    card_memory_bytes,
    prepare_cuda,
    quiet_tensorflow_start,
    visible_cards,
    why_no_card,
)
from models.networks.interface import Network, Precision, Runtime, processor_cores

__all__ = ["Network", "Precision", "Runtime", "choose_runtime", "processor_cores", "visible_cards"]

_logger = logging.getLogger(__name__)

PROCESSOR = "CPU"  # a device's name starts so unless it is a GPU


def choose_runtime(precision: Precision = Precision.AUTO) -> Runtime:
    """Return Keras's runtime if it can use a GPU here, and OpenVINO's otherwise."""
    if name := usable_gpu():
        from models.networks.gpu_runtime import GpuRuntime  # noqa: PLC0415 - not for the listener

        return GpuRuntime.for_card(name, card_memory_bytes(), precision)
    from models.networks.openvino_runtime import OpenVinoRuntime  # noqa: PLC0415 - not for the listener

    return OpenVinoRuntime(precision)


def start_runtime(precision: Precision) -> Runtime:
    """Choose a process's runtime, and log a warning if that leaves a GPU unused."""
    runtime = choose_runtime(precision)
    warn_of_unused_card(runtime.device)
    return runtime


def usable_gpu() -> str | None:
    """Return the name of the GPU that Keras would use. Keras is loaded only where a card is visible."""
    if not visible_cards():
        return None
    prepare_cuda()  # JAX reads its switches as it is imported
    with quiet_tensorflow_start():
        from models.networks.keras_runtime import gpu_name  # noqa: PLC0415 - seconds, and 600 MB

        return gpu_name()


def unused_card(device: str) -> str | None:
    """Return a warning with the cause, if that device is the processor of a machine that has a GPU."""
    if not device.startswith(PROCESSOR):
        return None
    cause = "this model's encoder is served by OpenVINO alone" if usable_gpu() else why_no_card()
    return cause and (
        f"this machine has a GPU, but the networks run on the processor: {cause}. "
        'If that is meant, set CUDA_VISIBLE_DEVICES=""'
    )


def warn_of_unused_card(device: str) -> None:
    """Log the warning of `unused_card`, if there is one."""
    if warning := unused_card(device):
        _logger.warning("Slow: %s", warning)
