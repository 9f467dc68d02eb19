"""These types say what every runtime offers.

`--help` imports this module, so it loads no NumPy.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Protocol, TypeVar

if TYPE_CHECKING:
    from models.base.arrays import Floats, Rgb

LAST_LAYER = "last_layer"  # stands for a network's output, whatever that layer's name is


class Precision(StrEnum):
    """A precision says how far the networks may round their numbers."""

    AUTO = "auto"  # 16 bits where the device has instructions for them
    FLOAT32 = "float32"


class Network(Protocol):
    """A network is a loaded graph that several threads may call at once."""

    def __call__(self, batch: "Rgb | Floats") -> "list[Floats]":
        """Return one array for each output.

        Feature maps may reach past the right and lower edge of the pixels.
        """

    def free_activations(self) -> None:
        """Free the memory of the network's activations. It stays ready."""

    def release(self) -> None:
        """Free what memory can be freed. Only `with_weights` may follow."""

    def with_weights(self, path: Path) -> "Network":
        """Return the same layers with another file's weights. This network must not be used afterwards."""


class Picture(Protocol):
    """A picture is some pixels for a network, with whatever its reader needs to know of them afterwards."""

    @property
    def pixels(self) -> "Rgb":
        """Return the pixels."""


PictureT = TypeVar("PictureT", bound=Picture)


class Members(Protocol):
    """Members are networks that all run over the same pictures, and each give a map of each."""

    def maps(self, pictures: Iterable[PictureT]) -> "Iterator[tuple[PictureT, int, Floats]]":
        """Yield each picture with each member's number and that member's map of it, in any order.

        Members are numbered through all ensembles. A map may reach past the picture's right and lower edge.
        """


class Runtime(Protocol):
    """A runtime loads networks on one device, in one precision."""

    @property
    def device(self) -> str:
        """Name the device, precision and library for people, as in "CPU, float32, OpenVINO"."""

    @property
    def threads(self) -> int:
        """Return how many threads should call a network side by side, to keep the device busy."""

    def load(self, path: Path, largest: tuple[int, ...], layers: Sequence[str] = (LAST_LAYER,)) -> Network:
        """Return a network that gives the outputs of some layers of a Keras file.

        It takes batches up to the shape `largest`. Only networks that take pictures run in 16 bits.
        """

    def load_members(self, ensembles: Sequence[Sequence[Path]], side_px: int) -> Members:
        """Return the networks in some Keras files, for pictures of up to `side_px` a side.

        The files of one ensemble differ only in their weights.
        """


def graph_files(keras_file: Path) -> tuple[Path, Path]:
    """Return where a network's OpenVINO graph lies, if it was exported: its structure and its weights."""
    return keras_file.with_suffix(".xml"), keras_file.with_suffix(".bin")


def processor_cores() -> int:
    """Count the processor cores that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
