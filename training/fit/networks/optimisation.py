"""The losses and the optimiser that the recipes train with."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import keras
import numpy as np
from keras import ops

from models.networks.keras_runtime import gpu_name
from models.networks.openvino_library import ov
from models.networks.recipe import Recipe


def optimiser(recipe: Recipe) -> keras.optimizers.Optimizer:
    """Return AdamW with a warm-up and a cosine decay over the recipe's steps."""
    warmup = recipe.steps // 20
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, recipe.steps - warmup, warmup_target=recipe.learning_rate, warmup_steps=warmup or 1e-3
    )
    return keras.optimizers.AdamW(schedule, weight_decay=0.02)


def random_weights(inputs: int, rng: np.random.Generator) -> keras.initializers.Initializer:
    """Return an initialiser for a layer with so many inputs, seeded from `rng`.

    Keras would draw its seed from Python's generator, which a Dask worker's other threads use too.
    """
    return keras.initializers.RandomNormal(stddev=inputs**-0.5, seed=int(rng.integers(2**31)))


def dropout(rng: np.random.Generator) -> keras.layers.Dropout:
    """Return a dropout layer that is seeded from `rng`."""
    return keras.layers.Dropout(0.2, seed=int(rng.integers(2**31)))


@contextmanager
def quick_arithmetic(network: keras.Model) -> Iterator[None]:
    """Have a network compute in bfloat16 meanwhile, if the processor has instructions for that.

    The weights stay in float32.
    """
    is_quicker = not gpu_name() and "BF16" in ov.Core().get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    try:
        for layer in network.layers if is_quicker else ():
            layer.dtype_policy = "mixed_bfloat16"
        yield
    finally:
        for layer in network.layers:
            layer.dtype_policy = "float32"


def cancer_given_label(targets: Any, detection: Any) -> Any:
    """Return how likely a patch is cancer, by its looks and its label together.

    Nothing is learned through it.
    """
    fits = targets[..., :2] * (detection + 1e-6)
    return ops.stop_gradient(fits[..., 1] / (ops.sum(fits, -1) + 1e-12))


def partial_label_loss(targets: Any, probabilities: Any) -> Any:
    """Return the cross-entropy for labels that allow more than one class.

    A target's last column is its weight.
    """
    return -targets[..., -1] * ops.log(ops.sum(targets[..., :-1] * probabilities, -1) + 1e-4)
