"""A member of the `paper` recipe, as Keras builds, saves and explains it."""

from dataclasses import dataclass
from pathlib import Path

import keras
from keras import layers

from models.networks.embeddings import FINE_LAYER
from models.networks.keras_runtime import load_model
from models.networks.separate_networks import DEEP_LAYER


@dataclass(frozen=True)
class Inception:
    trunk: keras.Model  # takes RGB values from 0 to 255
    head: keras.Model  # takes the mean of its feature map

    @classmethod
    def build(cls, classes: int, weights: str | None = None) -> "Inception":
        scaled = layers.Rescaling(1 / 127.5, -1)(keras.Input((None, None, 3)))
        trunk = keras.applications.InceptionV3(include_top=False, weights=weights, input_tensor=scaled)
        next(layer for layer in trunk.layers if isinstance(layer, layers.MaxPooling2D)).name = FINE_LAYER
        return cls(trunk, _head(trunk, classes))

    @classmethod
    def load(cls, path: Path) -> "Inception":
        member = load_model(path)
        trunk = keras.Model(member.inputs[0], member.get_layer(DEEP_LAYER).output)
        kernel, bias = member.layers[-1].get_weights()
        (head := _head(trunk, len(bias))).set_weights([kernel[0, 0], bias])
        return cls(trunk, head)

    def save(self, path: Path) -> None:
        """With the head as a convolution, so that the file gives a map of logits."""
        kernel, bias = self.head.get_weights()
        logits = layers.Conv2D(len(bias), 1)
        member = keras.Model(self.trunk.inputs[0], logits(self.trunk.output))
        logits.set_weights([kernel[None, None], bias])
        member.save(path)


def _head(trunk: keras.Model, classes: int) -> keras.Model:
    pooled = keras.Input(trunk.output.shape[-1:])
    return keras.Model(pooled, layers.Dense(classes, "softmax")(pooled))
