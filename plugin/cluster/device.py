"""This module starts a worker's device for training, and words a worker's device for the node's page."""

import sys

from models.networks.cuda import visible_cards
from models.networks.runtime import PROCESSOR, unused_card, usable_gpu, warn_of_unused_card


def training_device() -> str:
    """Set up the device that will train, and return its name. Call it before any network is built."""
    device = usable_gpu() or PROCESSOR
    warn_of_unused_card(device)
    if visible_cards() and (tf := sys.modules.get("tensorflow")):  # loaded by now, if it is Keras's backend
        # NVIDIA_TF32_OVERRIDE is for cuDNN and cuBLAS. To train on a GPU, Keras also has XLA write kernels.
        tf.config.experimental.enable_tensor_float_32_execution(False)
    return device


def with_unused_card(device: str) -> str:
    """Return the device's name, with a note if its machine's GPU goes unused.

    The node shows this, since a worker's own log may be on another machine.
    """
    return f"{device} (its GPU is not used)" if unused_card(device) else device
