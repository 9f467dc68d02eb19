"""On a GPU, all members' weights stay on the card, and pictures reach them in batches of three shapes."""

import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import keras
import numpy as np

from models.base.arrays import Floats
from models.base.errors import DeviceMemoryError
from models.base.threads import side_by_side
from models.networks.interface import Members, PictureT, Precision, processor_cores
from models.networks.keras_runtime import KerasRuntime, load_model, naming_lack_of_memory
from models.slide.levels import WHITE

_logger = logging.getLogger(__name__)
_Shape = tuple[int, int]

_MOST_DECODING_THREADS = 16
_BATCH_SHARE = 1 / 32  # of a card's memory, which also holds the weights and serves several workers
_NUMBERS_PER_PX = 64  # at most, in the activations and scratch space of an Inception V3 or a ResNet-18
_STRIP_SHARE = 9 / 16  # of a region's side; a needle core that lies along the region is no wider
_SHAPE_STEP_PX = 32


@dataclass(frozen=True)
class GpuRuntime(KerasRuntime):
    """This runtime runs Keras files on a GPU, in few shapes, since each shape is compiled anew."""

    has_fixed_shapes: bool = True
    batch_px: int = 0

    @classmethod
    def for_card(cls, name: str, memory_bytes: int, precision: Precision) -> "GpuRuntime":
        """Return the runtime for a card with so much memory. `auto` runs in mixed float16."""
        policy, number_bytes = ("mixed_float16", 2) if precision == Precision.AUTO else ("float32", 4)
        threads = min(max(processor_cores(), 2), _MOST_DECODING_THREADS)
        batch_px = int(memory_bytes * _BATCH_SHARE / (_NUMBERS_PER_PX * number_bytes))
        return cls(name, policy, threads=threads, batch_px=batch_px)

    def load_members(self, ensembles: Sequence[Sequence[Path]], side_px: int) -> Members:
        """Put every member's weights on the card, for pictures of up to `side_px` a side."""
        with naming_lack_of_memory():
            members = [member for paths in ensembles for member in _load_ensemble(paths, self.policy)]
        return _ResidentMembers(members, side_px, self.batch_px)


class _Stateless(keras.Model):  # type: ignore[misc]
    """This model takes a network's weights as inputs, so that one compiled function serves all members."""

    def __init__(self, network: keras.Model) -> None:
        super().__init__(name="stateless")
        self._run = network.stateless_call  # not the network itself, whose weights Keras would pass too
        self.built = True

    def call(self, inputs: dict[str, Any]) -> Any:
        """Return the network's output for the pixels and weights among the inputs."""
        pixels = keras.ops.cast(inputs["pixels"], "float32")
        return self._run(inputs["trainable"], inputs["fixed"], pixels, training=False)[0]


@dataclass(frozen=True)
class _Member:
    """A member is its ensemble's compiled function, and weights of its own on the card."""

    function: _Stateless
    weights: dict[str, list[Any]]


def _load_ensemble(paths: Sequence[Path], policy: str) -> Iterator[_Member]:
    """Yield the members in some files that have the same layers, reading each file once."""
    network = load_model(paths[0])
    for layer in network.layers:
        layer.dtype_policy = policy
    function = _Stateless(network)
    if policy == "float32":
        function.jit_compile = False  # XLA's own kernels would round float32 to 10 bits on a GPU
    variables = {"trainable": network.trainable_variables, "fixed": network.non_trainable_variables}
    for number, path in enumerate(paths):
        if number:
            network.load_weights(path)
        weights = {kind: [keras.ops.copy(one.value) for one in some] for kind, some in variables.items()}
        yield _Member(function, weights)


@dataclass
class _ResidentMembers:
    """These members all run over one batch, while the next is being read."""

    members: list[_Member]
    side_px: int
    batch_px: int  # halved for good whenever the card runs out of memory

    def maps(self, pictures: Iterable[PictureT]) -> Iterator[tuple[PictureT, int, Floats]]:
        """Yield each picture with each member's number and that member's map of it."""
        for found in side_by_side(self._run, self._batches(pictures), 1):
            for picture, number, output in found:
                yield picture, number, np.asarray(output, np.float32)

    def _shape(self, picture: PictureT) -> _Shape:
        """Return the first that holds a picture of a lying strip, a standing strip and a square."""
        (height, width), side = picture.pixels.shape[:2], self.side_px
        narrow = min(-int(-side * _STRIP_SHARE // _SHAPE_STEP_PX) * _SHAPE_STEP_PX, side)
        if height <= narrow:
            return narrow, side
        return side, narrow if width <= narrow else side

    def _batch_size(self, shape: _Shape) -> int:
        """Count the pictures of this shape that make a batch."""
        return max(self.batch_px // (shape[0] * shape[1]), 1)

    def _batches(self, pictures: Iterable[PictureT]) -> Iterator[list[PictureT]]:
        """Sort pictures by shape, and yield each batch as soon as it is full, and then the rest."""
        waiting: dict[_Shape, list[PictureT]] = defaultdict(list)
        for picture in pictures:
            waiting[shape := self._shape(picture)].append(picture)
            if len(waiting[shape]) >= self._batch_size(shape):
                yield waiting.pop(shape)
        yield from waiting.values()

    def _run(self, pictures: list[PictureT]) -> list[tuple[PictureT, int, Floats]]:
        """Run all members over pictures of one shape, in smaller batches if the card's memory runs out."""
        shape, found = self._shape(pictures[0]), []
        while pictures:
            size = self._batch_size(shape)
            try:
                found += self._run_batch(pictures[:size], (size, *shape, 3))
                pictures = pictures[size:]
            except DeviceMemoryError:
                if size == 1:
                    raise
                self.batch_px //= 2
                _logger.warning("The GPU ran out of memory. Going on with batches of half the size")
        return found

    def _run_batch(
        self, pictures: list[PictureT], shape: tuple[int, ...]
    ) -> list[tuple[PictureT, int, Floats]]:
        """Fill a batch up with white, send it to the card once as bytes, and run all members over it."""
        batch = np.full(shape, WHITE, np.uint8)
        for place, picture in zip(batch, pictures, strict=False):
            place[: picture.pixels.shape[0], : picture.pixels.shape[1]] = picture.pixels
        with naming_lack_of_memory():
            on_card = {"pixels": keras.ops.copy(batch)}
            outputs = [member.function.predict_on_batch(member.weights | on_card) for member in self.members]
        return [
            (picture, number, output[place])
            for number, output in enumerate(outputs)
            for place, picture in enumerate(pictures)
        ]
