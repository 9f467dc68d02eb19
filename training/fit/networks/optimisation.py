"""The loss and the optimiser that both recipes train with."""

from typing import Any

import keras
import numpy as np
from keras import ops

from models.networks.recipe import Recipe


def optimiser(recipe: Recipe) -> keras.optimizers.Optimizer:
    warmup = recipe.steps // 20
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, recipe.steps - warmup, warmup_target=recipe.learning_rate, warmup_steps=warmup or 1e-3
    )
    return keras.optimizers.AdamW(schedule, weight_decay=0.02)


def random_weights(inputs: int, rng: np.random.Generator) -> keras.initializers.Initializer:
    """Keras would draw its seed from Python's generator, which a Dask worker's other threads use too."""
    return keras.initializers.RandomNormal(stddev=inputs**-0.5, seed=int(rng.integers(2**31)))


def partial_label_loss(targets: Any, probabilities: Any) -> Any:
    """Cross-entropy for labels that allow more than one class. A target's last column is its weight."""
    return -targets[..., -1] * ops.log(ops.sum(targets[..., :-1] * probabilities, -1) + 1e-4)
