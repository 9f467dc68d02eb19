"""What every runtime offers. `--help` imports this, so it loads no NumPy."""

import os
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

if TYPE_CHECKING:
    from models.base.arrays import Floats, Rgb

LAST_LAYER = "last_layer"  # stands for a network's output, whatever that layer's name is


class Precision(StrEnum):
    AUTO = "auto"  # int8 where the bundle has a graph for that; else 16 bits where the device has them
    FLOAT32 = "float32"


class Network(Protocol):
    def __call__(self, batch: "Rgb | Floats") -> "list[Floats]":
        """One array for each output. Feature maps may reach past the right and lower edge of the pixels."""

    def rest(self) -> None:
        """Frees the memory of its activations. It stays ready."""

    def release(self) -> None:
        """Frees what memory it can. Only `with_weights` may follow."""

    def with_weights(self, path: Path) -> "Network":
        """The same layers with another file's weights. This one must not be used afterwards."""


class Runtime(Protocol):
    @property
    def device(self) -> str:
        """For people to read."""

    @property
    def threads(self) -> int:
        """How many should call a network side by side, to keep the device busy."""

    def load(
        self, path: Path, largest: tuple[int, ...], layers: Sequence[str] = (LAST_LAYER,), margin: int = 0
    ) -> Network:
        """The outputs of some layers of a Keras file, for batches up to the shape `largest`.

        Only networks that take pictures run in 16 bits. With a margin, it is a backbone that gets regions:
        so many features along each edge are only context, and may hold anything.
        """


def graph_files(keras_file: Path) -> tuple[Path, Path]:
    """Where the network's OpenVINO graph lies, if it was exported: the structure, and the weights."""
    return keras_file.with_suffix(".xml"), keras_file.with_suffix(".bin")


def int8_files(keras_file: Path) -> tuple[Path, Path]:
    """The same for its graph in 8-bit integers."""
    return keras_file.with_suffix(".int8.xml"), keras_file.with_suffix(".int8.bin")


def processor_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
