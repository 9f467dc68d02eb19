"""Deep Taylor decomposition (Montavon et al. 2017) traces a patch's probability of cancer to its pixels.

Each layer gets a gradient that hands relevance down instead: by the z+ rule, and the zB rule at the pixels.
"""

from collections.abc import Callable
from typing import Any

import keras
import numpy as np
import tensorflow as tf
from keras import layers, ops

from models.base.arrays import Floats, Rgb
from models.base.errors import DataError
from training.fit.networks.graphs import walk

_Rule = Callable[[list[Any], Any], list[Any]]  # from a layer's inputs and its relevance to the inputs'
_PASSING = (
    layers.Activation,
    layers.ReLU,
    layers.BatchNormalization,
    layers.Rescaling,
    layers.Dropout,
    layers.Identity,
)
_ROUTING = (layers.ZeroPadding2D, layers.Concatenate, layers.MaxPooling2D)  # their own gradients conserve it


def relevance_map(
    backbone: keras.Model, head: keras.Model, pixels: Rgb, pooling: Floats | None
) -> tuple[float, Floats]:
    """Return a patch's probability of cancer, and each pixel's part of it by deep Taylor decomposition.

    `pooling` weighs the feature map, and None takes all of it.
    """
    inputs = tf.constant(pixels[None], tf.float32)
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        features = walk(backbone, inputs, _Rules(backbone).visit)
    weights = np.ones(features.shape[1:3], np.float32) if pooling is None else pooling
    weighted = features * (weights / weights.sum())[..., None].astype(np.float32)
    pooled = tf.reduce_sum(weighted, (1, 2))
    with tf.GradientTape() as head_tape:
        head_tape.watch(pooled)
        probabilities = head(pooled, training=False)
        log_odds = tf.reduce_mean(tf.math.log(probabilities + 1e-30) * [-1.0, 1.0])
    # The head is taken as linear around this patch.
    parts = tf.nn.relu(weighted * head_tape.gradient(log_odds, pooled))
    probability = float(tf.reduce_mean(probabilities[..., 1]))
    relevance = tape.gradient(features, inputs, tf.math.divide_no_nan(parts, tf.reduce_sum(parts)))
    return probability, probability * np.asarray(relevance)[0].sum(axis=-1)


class _Rules:
    """The rules by which each layer of one backbone hands relevance down to its inputs."""

    def __init__(self, backbone: keras.Model) -> None:
        """Walk the backbone once to find each convolution's normalisation, which can turn its sign."""
        self._signs: dict[int, Any] = {}
        self._first: Any = None
        makers: dict[int, tuple[Any, Any]] = {}

        def note(layer: Any, inputs: Any, **options: Any) -> Any:
            """Apply a layer, and record the pixels' bounds, the first convolution and the signs."""
            if isinstance(layer, layers.Rescaling):
                self._bounds = [layer(np.full((1, 1, 1, 3), value, np.float32)) for value in (0, 255)]
            if isinstance(layer, layers.Conv2D) and self._first is None:
                self._first = layer
            if isinstance(layer, layers.BatchNormalization) and layer.scale and id(inputs) in makers:
                self._signs[id(makers[id(inputs)][0])] = ops.sign(layer.gamma)
            output = layer(inputs, **options)
            makers[id(output)] = layer, output
            return output

        walk(backbone, keras.Input(backbone.inputs[0].shape[1:]), note)

    def visit(self, layer: Any, inputs: Any, **options: Any) -> Any:
        """Apply a layer, with its rule for relevance in place of its gradient."""
        if isinstance(layer, _ROUTING):
            return layer(inputs)
        rule, are_many = self._rule(layer), isinstance(inputs, list | tuple)
        output = tf.stop_gradient(layer(inputs, **options))

        def handing_down(*tensors: Any) -> tuple[Any, Any]:
            return output, lambda relevance: rule(list(tensors), relevance)

        return tf.custom_gradient(handing_down)(*(inputs if are_many else [inputs]))

    def _rule(self, layer: Any) -> _Rule:
        """Return the rule for a layer, or raise DataError if its kind has none."""
        if isinstance(layer, _PASSING):
            return lambda inputs, relevance: [relevance]
        if isinstance(layer, layers.Add):
            return lambda inputs, relevance: _share(
                lambda *parts: sum(map(tf.nn.relu, parts)), inputs, relevance
            )
        if isinstance(layer, layers.AveragePooling2D):
            return lambda inputs, relevance: _share(lambda part: layer(tf.nn.relu(part)), inputs, relevance)
        if not isinstance(layer, layers.Conv2D):
            raise DataError(
                f"this model's backbone has {type(layer).__name__} layers, for which there is no rule"
            )
        kernel = layer.kernel * self._signs.get(id(layer), 1)
        above, below = tf.nn.relu(kernel), -tf.nn.relu(-kernel)
        convolve = layer.convolution_op
        if layer is not self._first:
            return lambda inputs, relevance: _share(
                lambda x: convolve(tf.nn.relu(x), above) + convolve(-tf.nn.relu(-x), below), inputs, relevance
            )

        def within_bounds(inputs: list[Any], relevance: Any) -> list[Any]:
            """Hand relevance down to the pixels by the zB rule."""
            distances = [inputs[0] - bound for bound in self._bounds]
            return [sum(_share(lambda x, y: convolve(x, above) + convolve(y, below), distances, relevance))]

        return within_bounds


def _share(total_of: Callable[..., Any], inputs: list[Any], relevance: Any) -> list[Any]:
    """Divide the relevance among the inputs, by the share that each has of the total."""
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        total = total_of(*inputs)
    gradients = tape.gradient(total, inputs, tf.math.divide_no_nan(relevance, total))
    return [values * gradient for values, gradient in zip(inputs, gradients, strict=True)]
