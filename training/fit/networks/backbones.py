"""Makes a backbone of any convolutional keras-hub preset, in plain Keras layers."""

from typing import Any

import keras
import numpy as np
from keras import layers

from models.base.errors import DataError
from models.networks.embeddings import FINE_LAYER
from models.networks.recipe import FEATURE_STRIDE_PX
from training.fit.networks.graphs import is_mean, walk

_PROBE_PX = 256
_FROZEN_STRIDE_PX = 4  # layers this fine see edges and colours, which ImageNet has taught well enough
_LOCAL_MEAN_SIDE = 7
_CONTEXT_PROBE_PX = 2048
_NOTICEABLE_CHANGE = 1e-4


def preset_backbone(preset: str) -> keras.Model:
    """Return a preset up to its last layer with a stride of 16 px. It takes RGB values from 0 to 255."""
    import keras_hub  # noqa: PLC0415 - of the train extra

    try:
        backbone = keras_hub.models.Backbone.from_preset(preset)
        converter = keras_hub.layers.ImageConverter.from_preset(preset)
    except Exception as error:  # the hubs' clients and the converters have no common base exception
        raise DataError(f"cannot load the keras-hub preset {preset}: {error}") from error
    if len(getattr(backbone.output, "shape", ())) != 4:
        raise DataError(f"{preset} is not a convolutional network")

    def steps(pixels: Any, fine_step: int | None = None) -> list[tuple[Any, Any]]:
        rescale = layers.Rescaling(converter.scale or 1, converter.offset or 0)
        copier = _Copier(fine_step)
        walk(backbone, rescale(pixels), copier.visit)
        return copier.steps

    probed = steps(keras.Input((_PROBE_PX, _PROBE_PX, 3)))
    strides_px = [_PROBE_PX / output.shape[1] for _, output in probed]
    if FEATURE_STRIDE_PX not in strides_px:
        raise DataError(f"{preset} has no layer with a stride of {FEATURE_STRIDE_PX} px")
    last_with = {stride_px: number for number, stride_px in enumerate(strides_px)}
    fine_step = last_with[min(stride_px for stride_px in last_with if stride_px >= _FROZEN_STRIDE_PX)]
    copied = steps(pixels := keras.Input((None, None, 3)), fine_step)
    for (layer, _), stride_px in zip(copied, strides_px, strict=True):
        layer.trainable = stride_px > _FROZEN_STRIDE_PX
    return keras.Model(pixels, copied[last_with[FEATURE_STRIDE_PX]][1], name="trunk")


def context_px(backbone: keras.Model) -> int:
    """Measure how far a change in the picture is felt, rounded up to whole features."""
    half = _CONTEXT_PROBE_PX // 2
    strips = np.random.default_rng(0).uniform(0, 255, (3, 96, _CONTEXT_PROBE_PX, 3)).astype(np.float32)
    strips[1, :, :half], strips[2, :, half:] = strips[0, :, :half], strips[0, :, half:]
    features = np.asarray(backbone.predict_on_batch(strips))
    change = np.abs(features[1:] - features[0]).max(axis=(1, 3))
    right, left = (np.flatnonzero(strip > _NOTICEABLE_CHANGE * strip.max()) for strip in change)
    middle = half // FEATURE_STRIDE_PX
    return int(max(middle - right.min() + 1, left.max() - middle + 1)) * FEATURE_STRIDE_PX


class _Copier:
    """Copies layers with their weights, and opens keras-hub's own blocks.

    Squeeze-and-excitation would average over a whole region, so that a heat map depended on how regions
    are cut. Its mean is made a local one.
    """

    def __init__(self, fine_step: int | None) -> None:
        self._fine_step = fine_step
        self.steps: list[tuple[Any, Any]] = []

    def visit(self, layer: Any, *arguments: Any, **options: Any) -> Any:
        """Rebuild one layer so that it runs on pictures of any size, and return its output.

        A mean over the whole picture becomes a local one, and a layer of keras-hub is taken apart.
        """
        if type(layer).__module__.startswith("keras_hub"):
            inputs = keras.Input(arguments[0].shape[1:])
            return walk(keras.Model(inputs, layer.call(inputs)), arguments[0], self.visit)
        name = FINE_LAYER if len(self.steps) == self._fine_step else f"step_{len(self.steps)}"
        if is_mean(layer):
            copy = layers.AveragePooling2D(_LOCAL_MEAN_SIDE, 1, "same", name=name)
        elif isinstance(layer, layers.Reshape):  # gave that mean its axes back
            return arguments[0]
        else:
            copy = type(layer).from_config(layer.get_config() | {"name": name})
        options.pop("training", None)
        output = copy(*arguments, **options)
        if isinstance(layer, layers.Layer) and layer.weights:
            copy.set_weights(layer.get_weights())
        self.steps.append((copy, output))
        return output
