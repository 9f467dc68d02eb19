"""Trains one member of the `paper` recipe: an Inception V3 of its own."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from keras import layers

from models.base.arrays import Floats
from models.networks.patches import Progress
from models.networks.recipe import ENSEMBLE_CLASSES, Recipe
from training.data.labels import TrainingError
from training.fit.networks.inception import Inception
from training.fit.networks.optimisation import optimiser, partial_label_loss, random_weights
from training.fit.networks.sampler import Sampler


def first_weights(recipe: Recipe, classes: int = 2) -> Inception:
    weights = None if recipe.first_weights == "random" else recipe.first_weights
    try:
        return Inception.build(classes, weights)
    except Exception as error:  # Keras raises a bare Exception for a failed download
        raise TrainingError(
            f"cannot load the Inception V3 weights {weights!r}: {str(error)[:300]}. Give --weights a copy of "
            "Keras's inception_v3_weights_tf_dim_ordering_tf_kernels_notop.h5"
        ) from error


def train_member(
    ensemble: str, sampler: Sampler, recipe: Recipe, rng: np.random.Generator, path: Path, progress: Progress
) -> None:
    member, trainer = first_weights(recipe, ENSEMBLE_CLASSES[ensemble]), _trainer(recipe)
    trainer.backbone.set_weights(member.backbone.get_weights())
    for head in trainer.heads.values():
        head.set_weights(
            [random_weights(len(head.kernel.numpy()), rng)(head.kernel.shape), np.zeros(head.units)]
        )
    trainer.model.optimizer.set_weights(trainer.first_state)
    for step, batch in enumerate(sampler.batches(recipe.steps, recipe.batch_size, recipe.crop_px, rng), 1):
        targets = [target * (name == ensemble) for name, target in batch.targets.items()]
        trainer.model.train_on_batch(batch.pixels.astype(np.float32), targets)
        progress(step / recipe.steps)
    member.backbone.set_weights(trainer.backbone.get_weights())
    member.head.set_weights(trainer.heads[ensemble].get_weights())
    member.save(path)


class _Trainer(NamedTuple):
    model: keras.Model
    backbone: keras.Model
    heads: dict[str, layers.Dense]
    first_state: list[Floats]  # of the optimiser


@cache
def _trainer(recipe: Recipe) -> _Trainer:
    """One for all members, since TensorFlow never frees a graph. The other ensemble's head gets no weight."""
    backbone = Inception.build(2).backbone
    heads = {name: layers.Dense(classes, "softmax") for name, classes in ENSEMBLE_CLASSES.items()}
    features = layers.GlobalAveragePooling2D()(backbone.output)
    model = keras.Model(backbone.inputs[0], [head(features) for head in heads.values()])
    model.compile(optimiser(recipe), [partial_label_loss] * len(heads))
    model.optimizer.build(model.trainable_variables)
    return _Trainer(model, backbone, heads, [variable.numpy() for variable in model.optimizer.variables])
