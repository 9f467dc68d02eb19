"""Runs networks on Keras's backend: on a GPU, in training, and where a network has no OpenVINO graph."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import keras
import numpy as np
from keras import layers as keras_layers

from models.base.arrays import Floats, Rgb
from models.base.errors import DeviceMemoryError
from models.networks.cuda import prepare_cuda, visible_cards
from models.networks.interface import LAST_LAYER, Precision, processor_cores
from models.slide.levels import GLASS

_MOST_DECODING_THREADS = 16
_OUT_OF_MEMORY = "ResourceExhausted", "RESOURCE_EXHAUSTED"  # TensorFlow's class, and JAX's text


def load_model(path: Path) -> keras.Model:
    return keras.saving.load_model(path, compile=False, safe_mode=True)


def with_outputs(model: keras.Model, layers: Sequence[str]) -> keras.Model:
    outputs = [model.outputs[0] if name == LAST_LAYER else model.get_layer(name).output for name in layers]
    return keras.Model(model.inputs[0], outputs)


def gpu_name() -> str | None:
    """Of the device on which the backend puts a new tensor, if that is a GPU."""
    if visible_cards():
        prepare_cuda()
    device = keras.ops.ones(1).device
    is_gpu = any(kind in str(device).lower() for kind in ("gpu", "cuda"))
    return str(getattr(device, "device_kind", "GPU")) if is_gpu else None


@dataclass(frozen=True)
class KerasRuntime:
    name: str = "CPU"
    policy: str = "float32"
    has_fixed_shapes: bool = False  # a GPU compiles anew for each shape
    threads: int = 1

    @classmethod
    def on_gpu(cls, name: str, precision: Precision) -> "KerasRuntime":
        policy = "mixed_float16" if precision == Precision.AUTO else "float32"
        return cls(name, policy, True, min(max(processor_cores(), 2), _MOST_DECODING_THREADS))

    @property
    def device(self) -> str:
        return f"{self.name}, {self.policy.replace('_', ' ')}, Keras on {keras.backend.backend()}"

    def load(
        self, path: Path, largest: tuple[int, ...], layers: Sequence[str] = (LAST_LAYER,), margin: int = 0
    ) -> "_Network":
        whole = load_model(path)
        model = with_outputs(whole, layers)
        if len(largest) == 4:
            for layer in model.layers:
                layer.dtype_policy = self.policy
            # Bytes cross to the card four times as fast as floats.
            pixels = keras.Input((None, None, 3), dtype="uint8")
            model = keras.Model(pixels, model(keras_layers.Lambda(_as_floats)(pixels)))
        return _Network(whole, model, largest if self.has_fixed_shapes else None)


@dataclass(frozen=True)
class _Network:
    whole: keras.Model
    model: keras.Model
    fixed_shape: tuple[int, ...] | None
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, batch: Rgb | Floats) -> list[Floats]:
        padded: np.ndarray = batch
        if self.fixed_shape:
            padding = [(0, most - size) for most, size in zip(self.fixed_shape, batch.shape, strict=True)]
            padded = np.pad(batch, padding, constant_values=GLASS)
        try:
            with self._turn:
                outputs = self.model.predict_on_batch(padded)
        except Exception as error:
            if any(sign in repr(error) + str(error) for sign in _OUT_OF_MEMORY):
                raise DeviceMemoryError("the GPU has too little free memory") from error
            raise
        return [np.asarray(output[: len(batch)], np.float32) for output in keras.tree.flatten(outputs)]

    def rest(self) -> None:
        """The backend frees activations by itself."""

    def release(self) -> None:
        """The compiled graph stays, for the next weights."""

    def with_weights(self, path: Path) -> "_Network":
        self.whole.load_weights(path)
        return self


def _as_floats(pixels: keras.KerasTensor) -> keras.KerasTensor:
    return keras.ops.cast(pixels, "float32")
