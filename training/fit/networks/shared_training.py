"""Trains the `fast` recipe: fine-tunes the backbone, then fits both ensembles' members on its features."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from models.base.arrays import Floats
from models.networks.patches import Progress
from models.networks.recipe import FEATURE_STRIDE_PX, Recipe
from training.fit.networks.optimisation import optimiser, partial_label_loss, random_weights
from training.fit.networks.sampler import Sampler

_HEAD_UNITS = 24
_HEAD_EPOCHS = 12
_HEAD_CONTEXT_PX = 32


def fine_tune(
    backbone: keras.Model, sampler: Sampler, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> None:
    pixels, tissue = keras.Input((None, None, 3)), keras.Input((None, None))
    features = _dropout(rng)(_mean_over_tissue(backbone(pixels), tissue))
    outputs = [layers.Dense(classes, "softmax", kernel_initializer="zeros")(features) for classes in (2, 3)]
    model = keras.Model([pixels, tissue], outputs)
    model.compile(optimiser(recipe), [partial_label_loss] * 2)
    batches = sampler.batches(recipe.steps, recipe.batch_size, recipe.crop_px, rng)
    for step, batch in enumerate(batches):
        model.train_on_batch([batch.pixels.astype(np.float32), batch.tissue], list(batch.targets.values()))
        progress((step + 1) / recipe.steps)


def fit_members(
    backbone: keras.Model, sampler: Sampler, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> list[keras.Model]:
    """Both ensembles' heads. Members differ in their first weights and in a bootstrap of the samples."""
    features, detection, patterns, samples = [], [], [], []
    context = _HEAD_CONTEXT_PX // FEATURE_STRIDE_PX
    patch = np.s_[:, context:-context, context:-context]
    batches = -(-min(recipe.head_windows, recipe.steps * recipe.batch_size) // recipe.batch_size)
    side_px = recipe.window_px + 2 * _HEAD_CONTEXT_PX
    for number, batch in enumerate(sampler.batches(batches, recipe.batch_size, side_px, rng)):
        feature_map = backbone.predict_on_batch(batch.pixels.astype(np.float32))
        features.append(ops.convert_to_numpy(_mean_over_tissue(feature_map[patch], batch.tissue[patch])))
        detection.append(batch.targets["detection"])
        patterns.append(batch.targets["pattern"])
        samples.append(batch.origins)
        progress((number + 1) / batches)
    sample_of = np.concatenate(samples)
    heads = []
    for targets in (detection, patterns):
        bootstrap = rng.exponential(size=(sample_of.max() + 1, recipe.members))[sample_of]
        heads.append(_fit_heads(np.concatenate(features), np.concatenate(targets), bootstrap, rng))
    return heads


def _fit_heads(features: Floats, targets: Floats, bootstrap: Floats, rng: np.random.Generator) -> keras.Model:
    members, classes = bootstrap.shape[1], targets.shape[1] - 1
    member_targets = np.repeat(targets[:, None], members, axis=1)
    member_targets[..., -1] *= bootstrap
    scale = 1 / (features.std(axis=0) + 0.1 * features.std())
    inputs = keras.Input(features.shape[1:])
    hidden = layers.Rescaling(scale.tolist(), (-features.mean(axis=0) * scale).tolist())(inputs)
    hidden = layers.EinsumDense(
        "bf,mfh->bmh",
        (members, _HEAD_UNITS),
        "relu",
        "mh",
        random_weights(features.shape[1], rng),
    )(_dropout(rng)(hidden))
    outputs = layers.EinsumDense(
        "bmh,mhc->bmc", (members, classes), "softmax", "mc", random_weights(_HEAD_UNITS, rng)
    )(_dropout(rng)(hidden))
    model = keras.Model(inputs, outputs)
    model.compile(keras.optimizers.AdamW(1e-3, weight_decay=0.1), partial_label_loss)
    model.fit(features, member_targets, batch_size=64, epochs=_HEAD_EPOCHS, verbose=0)
    return keras.Model(inputs, outputs)  # without the optimiser and the loss


def _dropout(rng: np.random.Generator) -> layers.Dropout:
    return layers.Dropout(0.2, seed=int(rng.integers(2**31)))


def _mean_over_tissue(feature_maps: Any, tissue: Any) -> Any:
    weights = ops.expand_dims(tissue, -1)
    return ops.sum(feature_maps * weights, (1, 2)) / (ops.sum(weights, (1, 2)) + 1e-3)
