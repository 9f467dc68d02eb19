"""Trains one member of the `paper` recipe: an Inception V3 of its own."""

from functools import cache
from pathlib import Path
from typing import NamedTuple

import keras
import numpy as np
from keras import layers

from models.base.arrays import Floats
from models.base.errors import DataError
from models.networks.patches import Progress
from models.networks.recipe import ENSEMBLE_CLASSES, Recipe
from training.fit.networks.inception import Inception
from training.fit.networks.optimisation import optimiser, partial_label_loss, quick_arithmetic, random_weights
from training.fit.networks.sampler import Sampler

_RANDOM = "random"


def first_weights(recipe: Recipe, classes: int = 2) -> Inception:
    """Build a member with the recipe's first weights, or raise DataError with where to get them."""
    weights = None if recipe.first_weights == _RANDOM else recipe.first_weights
    try:
        return Inception.build(classes, weights)
    except Exception as error:  # the downloads and the file formats have no common base exception
        raise DataError(
            f"cannot load the Inception V3 weights {weights!r}: {str(error)[:300]}. Give --weights a copy of "
            "model.safetensors from huggingface.co/timm/inception_v3.tv_in1k; that needs the [train] extra"
        ) from error


def train_member(
    ensemble: str,
    sampler: Sampler,
    recipe: Recipe,
    rng: np.random.Generator,
    path: Path,
    progress: Progress,
    start: Path | None = None,
) -> None:
    """Train one member and write it to `path`.

    It begins with the recipe's first weights, or with the member of a bundle that `start` names.
    """
    alike = recipe.model_copy(update={"members": 1})
    trainer = _trainer(alike, start and start.with_name(alike.network_files[0]))
    backbone, head = trainer.backbone, trainer.heads[ensemble]
    if start:
        old = Inception.load(start)
        backbone.set_weights(old.backbone.get_weights())
        head.set_weights(old.head.get_weights())
    else:
        is_random = recipe.first_weights == _RANDOM
        backbone.set_weights([_redrawn(part, rng) if is_random else part for part in trainer.first_weights])
        head.set_weights([random_weights(head.kernel.shape[0], rng)(head.kernel.shape), np.zeros(head.units)])
    trainer.model.optimizer.set_weights(trainer.first_state)
    batches = sampler.batches(recipe.steps, recipe.batch_size, recipe.crop_px, rng)
    with quick_arithmetic(backbone):
        for step, batch in enumerate(batches, 1):
            targets = [target * (name == ensemble) for name, target in batch.targets.items()]
            trainer.model.train_on_batch(batch.pixels.astype(np.float32), targets)
            progress(step / recipe.steps)
    trainer.member(ensemble).save(path)


def _redrawn(weights: Floats, rng: np.random.Generator) -> Floats:
    """Draw a kernel anew, with Glorot's spread. A normalisation stays as it is."""
    if weights.ndim != 4:
        return weights
    height, width, inputs, outputs = weights.shape
    return rng.normal(0, np.sqrt(2 / (height * width * (inputs + outputs))), weights.shape)


class _Trainer(NamedTuple):
    """The compiled model that trains every member, with the state to reset it to."""

    model: keras.Model
    backbone: keras.Model
    heads: dict[str, layers.Dense]
    first_weights: list[Floats]  # of the backbone
    first_state: list[Floats]  # of the optimiser

    def member(self, ensemble: str) -> Inception:
        """Return the backbone as it is now, with one ensemble's head."""
        pooled = keras.Input(self.backbone.output.shape[-1:])
        return Inception(self.backbone, keras.Model(pooled, self.heads[ensemble](pooled)))


@cache
def _trainer(recipe: Recipe, like: Path | None) -> _Trainer:
    """Build one compiled model for all members, since TensorFlow never frees a graph.

    It has the heads of both ensembles. The one that is not being trained gets no weight in the loss.
    """
    backbone = (Inception.load(like) if like else first_weights(recipe)).backbone
    heads = {
        name: layers.Dense(classes, "softmax", kernel_initializer="zeros")
        for name, classes in ENSEMBLE_CLASSES.items()
    }
    features = layers.GlobalAveragePooling2D()(backbone.output)
    model = keras.Model(backbone.inputs[0], [head(features) for head in heads.values()])
    model.compile(optimiser(recipe), [partial_label_loss] * len(heads))
    model.optimizer.build(model.trainable_variables)
    first_state = [variable.numpy() for variable in model.optimizer.variables]
    return _Trainer(model, backbone, heads, backbone.get_weights(), first_state)
