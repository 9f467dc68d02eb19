"""Inception V3 as timm computes it, in plain Keras layers under timm's names, and the reading of its weights.

It differs from Keras's own in that its normalisations have a scale, and its mean pools count their padding.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np
from keras import layers

from models.networks.embeddings import FINE_LAYER
from models.networks.separate_networks import DEEP_LAYER

_WEIGHTS_FILE, _CONFIG_FILE = "model.safetensors", "config.json"
_EPSILON = 1e-3  # timm sets it for this network; PyTorch's default is 1e-5
_MOMENTUM = 0.9  # PyTorch's; with Keras's 0.99, a short run would keep ImageNet's statistics
_NORMALISATION_PARTS = "weight", "bias", "running_mean", "running_var"  # in Keras's order
_ROW, _COLUMN = (1, 7), (7, 1)


@dataclass(frozen=True)
class Checkpoint:
    """A file of timm's weights for Inception V3, with the normalisation that they expect."""

    weights_file: Path
    mean: Sequence[float] = (0.5, 0.5, 0.5)
    std: Sequence[float] = (0.5, 0.5, 0.5)

    @classmethod
    def find(cls, name: str) -> "Checkpoint":
        """Find a model on Hugging Face, a copy of its folder, or its safetensors file."""
        path = Path(name)
        if path.is_file():
            weights, config = path, path.with_name(_CONFIG_FILE)
            if not config.exists():
                return cls(weights)
        elif path.is_dir():
            weights, config = path / _WEIGHTS_FILE, path / _CONFIG_FILE
        else:
            from huggingface_hub import hf_hub_download  # noqa: PLC0415 - of the train extra

            repository = name.removeprefix("hf://")
            config, weights = (
                Path(hf_hub_download(repository, file)) for file in (_CONFIG_FILE, _WEIGHTS_FILE)
            )
        settings = json.loads(config.read_bytes())
        if settings.get("architecture") != "inception_v3":
            raise ValueError("it is not timm's inception_v3")
        return cls(weights, settings["pretrained_cfg"]["mean"], settings["pretrained_cfg"]["std"])

    def backbone(self) -> keras.Model:
        """Build the network in Keras with these weights."""
        from safetensors.numpy import load_file  # noqa: PLC0415 - of the train extra

        backbone, tensors = timm_backbone(self.mean, self.std), load_file(self.weights_file)
        for layer in backbone.layers:
            if isinstance(layer, layers.Conv2D):
                layer.set_weights([tensors[f"{layer.name}.weight"].transpose(2, 3, 1, 0)])
            elif isinstance(layer, layers.BatchNormalization):
                layer.set_weights([tensors[f"{layer.name}.{part}"] for part in _NORMALISATION_PARTS])
        return backbone


def timm_backbone(mean: Sequence[float], std: Sequence[float]) -> keras.Model:
    """Build timm's Inception V3, which here takes RGB values from 0 to 255.

    Its kernels are zero, since drawing them would take seconds.
    """
    pixels = keras.Input((None, None, 3))
    x = layers.Rescaling((1 / 255 / np.array(std)).tolist(), (-np.array(mean) / std).tolist())(pixels)
    x = _unit(x, "Conv2d_1a_3x3", 32, 3, stride=2)
    x = _unit(x, "Conv2d_2a_3x3", 32, 3, padding="valid")
    x = _unit(x, "Conv2d_2b_3x3", 64, 3)
    x = layers.MaxPooling2D(3, 2, name=FINE_LAYER)(x)
    x = _unit(x, "Conv2d_3b_1x1", 80, 1)
    x = _unit(x, "Conv2d_4a_3x3", 192, 3, padding="valid")
    x = layers.MaxPooling2D(3, 2)(x)
    for block, pooled in (("Mixed_5b", 32), ("Mixed_5c", 64), ("Mixed_5d", 64)):
        x = _joined(
            _unit(x, f"{block}.branch1x1", 64, 1),
            _chain(x, f"{block}.branch5x5", (48, 1), (64, 5)),
            _chain(x, f"{block}.branch3x3dbl", (64, 1), (96, 3), (96, 3)),
            _pooled(x, block, pooled),
        )
    x = _joined(
        _unit(x, "Mixed_6a.branch3x3", 384, 3, stride=2),
        _chain(x, "Mixed_6a.branch3x3dbl", (64, 1), (96, 3), (96, 3, 2)),
        layers.MaxPooling2D(3, 2)(x),
    )
    for block, inner in (("Mixed_6b", 128), ("Mixed_6c", 160), ("Mixed_6d", 160), ("Mixed_6e", 192)):
        twice = (inner, _COLUMN), (inner, _ROW), (inner, _COLUMN), (192, _ROW)
        x = _joined(
            _unit(x, f"{block}.branch1x1", 192, 1),
            _chain(x, f"{block}.branch7x7", (inner, 1), (inner, _ROW), (192, _COLUMN)),
            _chain(x, f"{block}.branch7x7dbl", (inner, 1), *twice),
            _pooled(x, block, 192),
        )
    x = _joined(
        _chain(x, "Mixed_7a.branch3x3", (192, 1), (320, 3, 2)),
        _chain(x, "Mixed_7a.branch7x7x3", (192, 1), (192, _ROW), (192, _COLUMN), (192, 3, 2)),
        layers.MaxPooling2D(3, 2)(x),
    )
    for block, name in (("Mixed_7b", None), ("Mixed_7c", DEEP_LAYER)):
        x = _joined(
            _unit(x, f"{block}.branch1x1", 320, 1),
            *_forked(_chain(x, f"{block}.branch3x3", (384, 1)), f"{block}.branch3x3_2"),
            *_forked(_chain(x, f"{block}.branch3x3dbl", (448, 1), (384, 3)), f"{block}.branch3x3dbl_3"),
            _pooled(x, block, 192),
            name=name,
        )
    return keras.Model(pixels, x, name="inception_v3")


def _unit(
    x: Any, name: str, filters: int, kernel: int | tuple[int, int], stride: int = 1, padding: str = "same"
) -> Any:
    """Add a convolution, a batch normalisation and a ReLU."""
    padding = padding if stride == 1 else "valid"
    x = layers.Conv2D(
        filters, kernel, stride, padding, use_bias=False, kernel_initializer="zeros", name=f"{name}.conv"
    )(x)
    x = layers.BatchNormalization(momentum=_MOMENTUM, epsilon=_EPSILON, name=f"{name}.bn")(x)
    return layers.Activation("relu")(x)


def _chain(x: Any, branch: str, *units: tuple[Any, ...]) -> Any:
    """Add units one after another, each given as its filters, its kernel and perhaps its stride."""
    for number, unit in enumerate(units, 1):
        x = _unit(x, f"{branch}_{number}", *unit)
    return x


def _forked(x: Any, name: str) -> tuple[Any, Any]:
    """Add a 1 x 3 and a 3 x 1 unit side by side."""
    return _unit(x, f"{name}a", 384, (1, 3)), _unit(x, f"{name}b", 384, (3, 1))


def _pooled(x: Any, block: str, filters: int) -> Any:
    """Add a block's pooling branch, whose mean counts the padding."""
    return _unit(
        layers.AveragePooling2D(3, 1)(layers.ZeroPadding2D(1)(x)), f"{block}.branch_pool", filters, 1
    )


def _joined(*branches: Any, name: str | None = None) -> Any:
    """Concatenate a block's branches."""
    return layers.Concatenate(name=name)(list(branches))
