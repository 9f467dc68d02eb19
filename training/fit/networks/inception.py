"""A member of the `paper` recipe, as Keras builds, saves and explains it."""

from dataclasses import dataclass
from pathlib import Path

import keras
from keras import layers

from models.networks.embeddings import FINE_LAYER
from models.networks.keras_runtime import load_model
from models.networks.separate_networks import DEEP_LAYER
from training.fit.networks.timm_inception import Checkpoint


@dataclass(frozen=True)
class Inception:
    """An Inception V3 and its classifier."""

    backbone: keras.Model  # takes RGB values from 0 to 255
    head: keras.Model  # takes the mean of its feature map

    @classmethod
    def build(cls, classes: int, weights: str | None = None) -> "Inception":
        """Build a member with an untrained head.

        `weights` are timm's, or Keras's: "imagenet" or a file. Without any, they are random.
        """
        if weights is None or _is_from_keras(weights):
            backbone = _keras_backbone(weights)
        else:
            backbone = Checkpoint.find(weights).backbone()
        return cls(backbone, _head(backbone, classes))

    @classmethod
    def load(cls, path: Path) -> "Inception":
        """Read a member from a bundle's file."""
        member = load_model(path)
        backbone = keras.Model(member.inputs[0], member.get_layer(DEEP_LAYER).output)
        kernel, bias = member.layers[-1].get_weights()
        (head := _head(backbone, len(bias))).set_weights([kernel[0, 0], bias])
        return cls(backbone, head)

    def save(self, path: Path) -> None:
        """Write the member with its head as a convolution, so that the file gives a map of logits."""
        kernel, bias = self.head.get_weights()
        logits = layers.Conv2D(len(bias), 1)
        member = keras.Model(self.backbone.inputs[0], logits(self.backbone.output))
        logits.set_weights([kernel[None, None], bias])
        member.save(path)


def _is_from_keras(weights: str) -> bool:
    """Tell whether these weights are for Keras's Inception V3, rather than timm's."""
    return weights == "imagenet" or (Path(weights).is_file() and Path(weights).suffix != ".safetensors")


def _keras_backbone(weights: str | None) -> keras.Model:
    """Build Keras's own Inception V3, without its classifier."""
    scaled = layers.Rescaling(1 / 127.5, -1)(keras.Input((None, None, 3)))
    backbone = keras.applications.InceptionV3(include_top=False, weights=weights, input_tensor=scaled)
    next(layer for layer in backbone.layers if isinstance(layer, layers.MaxPooling2D)).name = FINE_LAYER
    return backbone


def _head(backbone: keras.Model, classes: int) -> keras.Model:
    """Build a classifier for the mean of a backbone's feature map."""
    pooled = keras.Input(backbone.output.shape[-1:])
    return keras.Model(pooled, layers.Dense(classes, "softmax")(pooled))
