"""Networks run on Keras's backend on a GPU, and wherever they have no OpenVINO graph."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import keras
import numpy as np
from keras import layers as keras_layers

from models.base.arrays import Floats, Rgb
from models.base.errors import DeviceMemoryError
from models.networks.cuda import prepare_cuda, visible_cards
from models.networks.interface import LAST_LAYER, Members
from models.networks.members_in_turn import MembersInTurn
from models.slide.levels import WHITE

_OUT_OF_MEMORY = "ResourceExhausted", "RESOURCE_EXHAUSTED"  # TensorFlow's class, and JAX's text


def load_model(path: Path) -> keras.Model:
    """Read a Keras file, refusing any that holds code."""
    return keras.saving.load_model(path, compile=False, safe_mode=True)


def with_outputs(model: keras.Model, layers: Sequence[str]) -> keras.Model:
    """Return a model with the same input, whose outputs are those of the named layers."""
    outputs = [model.outputs[0] if name == LAST_LAYER else model.get_layer(name).output for name in layers]
    return keras.Model(model.inputs[0], outputs)


def gpu_name() -> str | None:
    """Return the name of the device on which the backend puts a new tensor, if that is a GPU."""
    if visible_cards():
        prepare_cuda()
    device = keras.ops.ones(1).device
    is_gpu = any(kind in str(device).lower() for kind in ("gpu", "cuda"))
    return str(getattr(device, "device_kind", "GPU")) if is_gpu else None


@contextmanager
def naming_lack_of_memory() -> Iterator[None]:
    """Raise DeviceMemoryError in place of the backend's own error when the GPU's memory runs out."""
    try:
        yield
    except Exception as error:
        if any(sign in repr(error) + str(error) for sign in _OUT_OF_MEMORY):
            raise DeviceMemoryError("the GPU has too little free memory") from error
        raise


@dataclass(frozen=True)
class KerasRuntime:
    """This runtime runs Keras files as they are, by default in float32 on the processor."""

    name: str = "CPU"
    policy: str = "float32"
    has_fixed_shapes: bool = False  # a GPU compiles anew for each shape
    threads: int = 1

    @property
    def device(self) -> str:
        """Name the device, the precision and the backend for people."""
        return f"{self.name}, {self.policy.replace('_', ' ')}, Keras on {keras.backend.backend()}"

    def load(self, path: Path, largest: tuple[int, ...], layers: Sequence[str] = (LAST_LAYER,)) -> "_Network":
        """Return a network that gives the outputs of `layers`, for batches up to the shape `largest`."""
        whole = load_model(path)
        model = with_outputs(whole, layers)
        if len(largest) == 4:
            for layer in model.layers:
                layer.dtype_policy = self.policy
            # Bytes cross to the card four times as fast as floats.
            pixels = keras.Input((None, None, 3), dtype="uint8")
            model = keras.Model(pixels, model(keras_layers.Lambda(_as_floats)(pixels)))
        if len(largest) != 4 or self.policy == "float32":
            model.jit_compile = False  # XLA's own kernels would round float32 to 10 bits on a GPU
        return _Network(whole, model, largest if self.has_fixed_shapes else None)

    def load_members(self, ensembles: Sequence[Sequence[Path]], side_px: int) -> Members:
        """Return the networks in some files, which take turns over pictures of up to `side_px` a side."""
        return MembersInTurn(self, ensembles, side_px)


@dataclass(frozen=True)
class _Network:
    """This is a loaded Keras model, which runs one batch at a time."""

    whole: keras.Model
    model: keras.Model
    fixed_shape: tuple[int, ...] | None
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def __call__(self, batch: Rgb | Floats) -> list[Floats]:
        """Return one array for each output, or raise DeviceMemoryError if the GPU's memory runs out."""
        padded: np.ndarray = batch
        if self.fixed_shape:
            padding = [(0, most - size) for most, size in zip(self.fixed_shape, batch.shape, strict=True)]
            padded = np.pad(batch, padding, constant_values=WHITE)
        with self._turn, naming_lack_of_memory():
            outputs = self.model.predict_on_batch(padded)
        return [np.asarray(output[: len(batch)], np.float32) for output in keras.tree.flatten(outputs)]

    def free_activations(self) -> None:
        """Do nothing, since the backend frees activations by itself."""

    def release(self) -> None:
        """Do nothing, so that the compiled graph stays for the next weights."""

    def with_weights(self, path: Path) -> "_Network":
        """Load another file's weights into this network, and return it."""
        self.whole.load_weights(path)
        return self


def _as_floats(pixels: keras.KerasTensor) -> keras.KerasTensor:
    """Return bytes as the floats that a network takes."""
    return keras.ops.cast(pixels, "float32")
