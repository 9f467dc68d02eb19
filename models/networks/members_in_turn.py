"""On a processor, an ensemble's members take turns over pictures that are read only once."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from pathlib import Path

from models.base.arrays import Floats
from models.base.threads import side_by_side
from models.networks.interface import Network, PictureT, Runtime

_LOT_PX = 120_000_000
_MOST_RESIDENT = 5  # members of an ensemble; a fold of the cross-validation has that many


class MembersInTurn:
    """These members run one after another over a lot of pictures.

    A few stay loaded from slide to slide. More would fill the memory, so they are loaded one at a time.
    """

    def __init__(self, runtime: Runtime, ensembles: Sequence[Sequence[Path]], side_px: int) -> None:
        self._runtime, self._ensembles, self._largest = runtime, ensembles, (1, side_px, side_px, 3)
        self._loaded: dict[Path, Network] = {
            path: runtime.load(path, self._largest)
            for paths in ensembles
            if len(paths) <= _MOST_RESIDENT
            for path in paths
        }

    def maps(self, pictures: Iterable[PictureT]) -> Iterator[tuple[PictureT, int, Floats]]:
        """Yield each picture with each member's number and that member's map of it."""
        is_alone = sum(map(len, self._ensembles)) == 1
        for lot in [pictures] if is_alone else _lots(pictures):
            for number, network in enumerate(self._networks()):
                yield from side_by_side(partial(_map, network, number), lot, self._runtime.threads)

    def _networks(self) -> Iterator[Network]:
        """Yield the members' networks in order, and free what each took once the next is asked for."""
        for paths in self._ensembles:
            for path in paths:
                if len(paths) <= _MOST_RESIDENT:
                    yield self._loaded[path]
                    self._loaded[path].free_activations()  # or they would lie under every later peak
                else:
                    last = self._loaded.pop(paths[0], None)
                    network = last.with_weights(path) if last else self._runtime.load(path, self._largest)
                    yield network
                    network.release()
                    self._loaded[paths[0]] = network


def _map(network: Network, number: int, picture: PictureT) -> tuple[PictureT, int, Floats]:
    """Return a picture with a member's number and that member's map of it."""
    return picture, number, network(picture.pixels[None])[0][0]


def _lots(pictures: Iterable[PictureT]) -> Iterator[list[PictureT]]:
    """Gather pictures into lots that fit in memory. A lot is emptied when the next is asked for."""
    lot: list[PictureT] = []
    for picture in pictures:
        lot.append(picture)
        if sum(held.pixels.size // 3 for held in lot) >= _LOT_PX:
            yield lot
            lot.clear()
    if lot:
        yield lot
