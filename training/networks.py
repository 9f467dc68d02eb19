"""Fine-tunes the trunk, then fits both ensembles' members on its features."""

from typing import Any

import keras
import numpy as np
from keras import layers, ops

from models.arrays import Floats
from models.ensembles import Ensembles
from models.recipe import FEATURE_STRIDE_PX, Recipe
from models.windows import Progress
from training.labels import TrainingError
from training.sampler import Batch, Sampler

_HEAD_UNITS = 24
_HEAD_EPOCHS = 12
_HEAD_CONTEXT_PX = 32


def imagenet_trunk(recipe: Recipe) -> keras.Model:
    """The preset up to the recipe's output, in plain Keras layers, so that bundles need no keras-hub."""
    import keras_hub

    try:
        backbone = keras_hub.models.Backbone.from_preset(recipe.trunk_preset)
        converter = keras_hub.layers.ImageConverter.from_preset(recipe.trunk_preset)
    except (OSError, ValueError) as error:
        raise TrainingError(f"cannot fetch the ImageNet weights {recipe.trunk_preset}: {error}") from error
    body = keras.Model(backbone.input, backbone.pyramid_outputs[recipe.trunk_output], name="body")
    for layer in body.layers:
        layer.trainable = not layer.name.startswith(recipe.frozen_layer_prefixes)
    pixels = keras.Input((None, None, 3))
    return keras.Model(
        pixels, body(layers.Rescaling(converter.scale, converter.offset)(pixels)), name="trunk"
    )


def fine_tune(
    trunk: keras.Model, sampler: Sampler, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> None:
    pixels, tissue = keras.Input((None, None, 3)), keras.Input((None, None))
    features = layers.Dropout(0.2)(_pool(trunk(pixels), tissue))
    outputs = [layers.Dense(classes, "softmax", kernel_initializer="zeros")(features) for classes in (2, 3)]
    model = keras.Model([pixels, tissue], outputs)
    warmup = recipe.trunk_steps // 20
    schedule = keras.optimizers.schedules.CosineDecay(
        0.0, recipe.trunk_steps - warmup, warmup_target=recipe.learning_rate, warmup_steps=max(warmup, 1)
    )
    model.compile(keras.optimizers.AdamW(schedule, weight_decay=0.02), [_loss, _loss])
    batches = sampler.batches(recipe.trunk_steps, recipe.batch_size, recipe.trunk_crop_px, rng)
    for step, batch in enumerate(batches):
        model.train_on_batch(
            [batch.pixels.astype(np.float32), batch.tissue], _weighted_targets(batch, sampler)
        )
        progress((step + 1) / recipe.trunk_steps)


def fit_members(
    trunk: keras.Model, sampler: Sampler, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> Ensembles:
    """Members differ in their first weights and in a bootstrap of the samples."""
    features, detection, patterns, samples = [], [], [], []
    context = _HEAD_CONTEXT_PX // FEATURE_STRIDE_PX
    window = np.s_[:, context:-context, context:-context]
    batches = -(-recipe.head_windows // recipe.batch_size)
    side_px = recipe.window_px + 2 * _HEAD_CONTEXT_PX
    for number, batch in enumerate(sampler.batches(batches, recipe.batch_size, side_px, rng)):
        feature_map = trunk.predict_on_batch(batch.pixels.astype(np.float32))
        features.append(ops.convert_to_numpy(_pool(feature_map[window], batch.tissue[window])))
        detection_targets, pattern_targets = _weighted_targets(batch, sampler)
        detection.append(detection_targets)
        patterns.append(pattern_targets)
        samples.append(batch.samples)
        progress((number + 1) / batches)
    sample_of = np.concatenate(samples)
    heads = []
    for targets in (detection, patterns):
        bootstrap = rng.exponential(size=(sample_of.max() + 1, recipe.members))[sample_of]
        heads.append(_fit_heads(np.concatenate(features), np.concatenate(targets), bootstrap))
    return Ensembles(trunk, *heads)


def _fit_heads(features: Floats, targets: Floats, bootstrap: Floats) -> keras.Model:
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
        keras.initializers.RandomNormal(stddev=features.shape[1] ** -0.5),
    )(layers.Dropout(0.2)(hidden))
    outputs = layers.EinsumDense("bmh,mhc->bmc", (members, classes), "softmax", "mc")(
        layers.Dropout(0.2)(hidden)
    )
    model = keras.Model(inputs, outputs)
    model.compile(keras.optimizers.AdamW(1e-3, weight_decay=0.1), _loss)
    model.fit(features, member_targets, batch_size=64, epochs=_HEAD_EPOCHS, verbose=0)
    return keras.Model(inputs, outputs)  # without the optimiser and the loss


def _weighted_targets(batch: Batch, sampler: Sampler) -> list[Floats]:
    """Each target with its weight as a last column."""
    has_tissue = batch.tissue.mean(axis=(1, 2)) > 0.1
    pattern_weights = batch.pattern_targets @ sampler.pattern_weights
    return [
        np.column_stack([batch.detection_targets, has_tissue]).astype(np.float32),
        np.column_stack([batch.pattern_targets, pattern_weights * has_tissue]).astype(np.float32),
    ]


def _pool(feature_map: Any, tissue: Any) -> Any:
    weights = ops.expand_dims(tissue, -1)
    return ops.sum(feature_map * weights, (1, 2)) / (ops.sum(weights, (1, 2)) + 1e-3)


def _loss(targets: Any, probabilities: Any) -> Any:
    """Cross-entropy for labels that allow more than one class."""
    return -targets[..., -1] * ops.log(ops.sum(targets[..., :-1] * probabilities, -1) + 1e-4)
