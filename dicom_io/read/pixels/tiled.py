"""A level is put together here from tiles, which may be absent, overlap, or come in several focal planes."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path

import cv2
import numpy as np
from numpy.typing import ArrayLike

from dicom_io.read.faults import unreadable_on_failure
from models.base.arrays import Floats, Ints, Rgb
from models.slide.levels import WHITE, Box, Spacing

_CACHE_BYTES = 32 * 2**20  # for each level; enough for the tiles that neighbouring boxes share
_FOCUS_TILE_PX = 256
_REDUCTIONS = 8, 4, 2  # those of a JPEG decoder


@dataclass(frozen=True)
class Tiles:
    """The tiles of a level: where each lies, and how to decode it.

    Tiles with the same corner are the focal planes of that place.
    """

    size_px: tuple[int, int]
    corners_px: Ints  # left and top
    byte_counts: Ints
    decode: Callable[[int], Rgb | None]  # None for a tile without bytes
    # Gives a tile at a half, a quarter or an eighth of its size, if that is quicker than to decode it whole.
    decode_reduced: Callable[[int, int], Rgb | None] | None = None


class SharedFile:
    """An open file that several threads can read from."""

    def __init__(self, path: Path, closer: ExitStack) -> None:
        self.stream, self._lock = closer.enter_context(path.open("rb")), threading.Lock()

    def read(self, start: int, count: int) -> bytes:
        """Return `count` bytes from the offset `start`."""
        with self._lock:
            self.stream.seek(start)
            return self.stream.read(count)


@dataclass(frozen=True, eq=False)
class TiledLevel:
    """A level that is read tile by tile. Its files are opened at the first read, and closed by `closer`."""

    spacing: Spacing
    width_px: int
    height_px: int
    find_tiles: Callable[[], Tiles]
    to_srgb: Callable[[Rgb], Rgb]
    closer: ExitStack
    cache_bytes: int = _CACHE_BYTES
    _opening: threading.Lock = field(default_factory=threading.Lock)
    _reduced: dict[int, "TiledLevel"] = field(default_factory=dict)

    def has_tiles_in(self, box: Box) -> bool:
        """Tell whether any tile touches this box. None is decoded."""
        with unreadable_on_failure(), self._opening:
            return bool(self._index.places_in(box))

    def reduced(self, most: float) -> "TiledLevel":
        """Return this level made smaller by 2, 4 or 8, but by no more than `most`.

        It is the level itself if no such factor fits its tiles.
        """
        if most < min(_REDUCTIONS):
            return self
        with unreadable_on_failure(), self._opening:
            index = self._index
            factor = next((n for n in _REDUCTIONS if n <= most and index.grid_px % n == 0), 1)
            if factor > 1 and factor not in self._reduced:
                self._reduced[factor] = TiledLevel(
                    Spacing(self.spacing.x_um * factor, self.spacing.y_um * factor),
                    self.width_px // factor,
                    self.height_px // factor,
                    lambda: index.reduced(factor),
                    self.to_srgb,
                    self.closer,
                    self.cache_bytes // 2,
                )
        return self._reduced.get(factor, self)

    def read(self, box: Box) -> Rgb:
        """Return the pixels of a box in sRGB. Where there is no tile, they are white."""
        pixels = np.full((box.height, box.width, 3), WHITE, np.uint8)
        with unreadable_on_failure():
            with self._opening:
                index = self._index
            for left, top, tile in index.within(box):
                place = Box(left - box.left, top - box.top, tile.shape[1], tile.shape[0])
                shown = place.clipped(box.width, box.height)
                pixels[shown.slices] = tile[shown.moved(-place.left, -place.top).slices]
        return self.to_srgb(pixels)

    def forget_tiles(self) -> None:
        """Free the decoded tiles that this level and its reduced ones keep."""
        for level in (self, *self._reduced.values()):
            if index := vars(level).get("_index"):
                index.sharpest.cache_clear()

    def tile_weights(self) -> Floats:
        """Return for each tile its left, top, right and bottom in µm, and its size in bytes."""
        with unreadable_on_failure(), self._opening:
            tiles = self._index.tiles
        return weights_of(tiles.corners_px, tiles.size_px, tiles.byte_counts, self.spacing)

    @cached_property
    def _index(self) -> "_Index":
        """Find the level's tiles, and return their index."""
        index = _Index(self.find_tiles(), self.cache_bytes)
        # The index and its cache refer to each other, so the tiles would stay until Python looks for cycles.
        self.closer.callback(index.sharpest.cache_clear)
        return index


class _Index:
    """A level's tiles sorted by their places, with a cache of the decoded ones."""

    def __init__(self, tiles: Tiles, cache_bytes: int) -> None:
        self.tiles, self._order = tiles, np.lexsort(tiles.corners_px.T)
        corners = tiles.corners_px[self._order]
        (firsts,) = np.nonzero(np.append(True, np.diff(corners, axis=0).any(axis=1)))
        self._lefts, self._tops = corners[firsts].T.copy()
        self._bounds = np.append(firsts, len(corners))
        width, height = tiles.size_px
        self.sharpest = lru_cache(max(cache_bytes // (3 * width * height), 1))(self._sharpest)

    def within(self, box: Box) -> Iterator[tuple[int, int, Rgb]]:
        """Yield the left, the top and the pixels of each tile that touches a box."""
        for place in self.places_in(box):
            if (tile := self.sharpest(place)) is not None:
                yield int(self._lefts[place]), int(self._tops[place]), tile

    def places_in(self, box: Box) -> list[int]:
        """Return the numbers of the places whose tiles touch a box."""
        width, height = self.tiles.size_px
        first, last = np.searchsorted(self._tops, (box.top - height + 1, box.top + box.height))
        lefts = self._lefts[first:last]
        return list(first + np.flatnonzero((lefts > box.left - width) & (lefts < box.left + box.width)))

    @cached_property
    def grid_px(self) -> int:
        """Return the largest step at whose multiples all edges of all tiles lie."""
        return int(np.gcd.reduce(np.append(self.tiles.corners_px, self.tiles.size_px)))

    def reduced(self, factor: int) -> Tiles:
        """Return one tile for each place, smaller by `factor`. Planes are compared at full size."""
        tiles, firsts = self.tiles, self._order[self._bounds[:-1]]

        def decode(place: int) -> Rgb | None:
            """Return a place's sharpest tile, made smaller."""
            if tiles.decode_reduced and self._bounds[place + 1] - self._bounds[place] == 1:
                return tiles.decode_reduced(int(firsts[place]), factor)
            return None if (tile := self._sharpest(place)) is None else reduce_tile(tile, factor)

        size_px = tiles.size_px[0] // factor, tiles.size_px[1] // factor
        return Tiles(size_px, tiles.corners_px[firsts] // factor, tiles.byte_counts[firsts], decode)

    def _sharpest(self, place: int) -> Rgb | None:
        """Decode the focal planes of a place and return the sharpest, or None if none has bytes."""
        numbers = self._order[self._bounds[place] : self._bounds[place + 1]].tolist()
        planes = [tile for tile in map(self.tiles.decode, numbers) if tile is not None]
        return max(planes, key=_detail) if len(planes) > 1 else next(iter(planes), None)


class _RefocusedLevel(TiledLevel):
    """A level whose tiles are cut from other levels, and so have no size in bytes."""

    def tile_weights(self) -> Floats:
        """Return no rows."""
        return np.empty((0, 5))


def sharpest_of(planes: Sequence[TiledLevel]) -> TiledLevel:
    """Join focal planes whose strips are too wide to have one best focus, square by square."""
    first, tile_px = planes[0], (_FOCUS_TILE_PX, _FOCUS_TILE_PX)
    corners = grid_corners((first.width_px, first.height_px), tile_px)

    def squares(plane: TiledLevel) -> Tiles:
        """Cut one plane into square tiles."""

        def decode(number: int) -> Rgb:
            """Read one square of the plane."""
            left, top = corners[number].tolist()
            return plane.read(Box(left, top, *tile_px).clipped(plane.width_px, plane.height_px))

        return Tiles(tile_px, corners, np.zeros(len(corners), int), decode)

    return _RefocusedLevel(
        first.spacing,
        first.width_px,
        first.height_px,
        lambda: joined(list(map(squares, planes))),
        lambda pixels: pixels,
        first.closer,
    )


def upright(level: TiledLevel, orientation: int) -> TiledLevel:
    """Return a level turned and mirrored as a TIFF's orientation tag says."""
    size_px = level.width_px, level.height_px
    flips_x, flips_y, is_transposed = (
        orientation in (2, 3, 7, 8),
        orientation in (3, 4, 6, 7),
        orientation > 4,
    )
    order = -1 if is_transposed else 1

    def find_tiles() -> Tiles:
        """Return the tiles at their upright places."""
        tiles = level.find_tiles()

        def decode(number: int) -> Rgb | None:
            """Return one tile, turned upright."""
            if (stored := tiles.decode(number)) is None:
                return None
            tile = np.full((*tiles.size_px[::-1], 3), WHITE, np.uint8)  # the last strip may be shorter
            tile[: stored.shape[0], : stored.shape[1]] = stored
            tile = tile[:: -1 if flips_y else 1, :: -1 if flips_x else 1]
            return np.ascontiguousarray(tile.swapaxes(0, 1) if is_transposed else tile)

        mirrored = np.subtract(size_px, tiles.size_px) - tiles.corners_px
        corners = np.where((flips_x, flips_y), mirrored, tiles.corners_px)
        tile_width, tile_height = tiles.size_px[::order]
        return Tiles((tile_width, tile_height), corners[:, ::order], tiles.byte_counts, decode)

    width_px, height_px = size_px[::order]
    spacing = Spacing(*(level.spacing.x_um, level.spacing.y_um)[::order])
    return type(level)(
        spacing, width_px, height_px, find_tiles, level.to_srgb, level.closer, level.cache_bytes
    )


def reduce_tile(tile: Rgb, factor: int) -> Rgb:
    """Return a tile made smaller by `factor`. Its sides need not be multiples of that."""
    size_px = [max(side // factor, 1) for side in tile.shape[1::-1]]
    whole = np.ascontiguousarray(tile[: size_px[1] * factor, : size_px[0] * factor])
    return np.asarray(cv2.resize(whole, size_px, interpolation=cv2.INTER_AREA), np.uint8)


def _detail(tile: Rgb) -> float:
    """Return Brenner's measure of a tile's focus. Its step of two pixels makes it less keen on noise."""
    green = tile[..., 1].astype(np.float32)
    return float(np.square(green[2:] - green[:-2]).sum() + np.square(green[:, 2:] - green[:, :-2]).sum())


def grid_corners(size_px: tuple[int, int], tile_px: tuple[int, int]) -> Ints:
    """Return the left and top of each tile that covers a picture, row by row."""
    lefts, tops = np.meshgrid(np.arange(0, size_px[0], tile_px[0]), np.arange(0, size_px[1], tile_px[1]))
    return np.column_stack([lefts.ravel(), tops.ravel()])


def weights_of(
    corners_px: Ints, tile_px: tuple[int, int], byte_counts: ArrayLike, spacing: Spacing
) -> Floats:
    """Return a row for each tile: its left, top, right and bottom in µm, and its size in bytes."""
    edges_px = np.hstack([corners_px, corners_px + tile_px])
    return np.column_stack([edges_px * ((spacing.x_um, spacing.y_um) * 2), byte_counts])


def joined(parts: list[Tiles]) -> Tiles:
    """Return the tiles of several focal planes as one set. All must have the same size."""
    if len(parts) == 1:
        return parts[0]
    starts = np.cumsum([0, *(len(part.corners_px) for part in parts)])

    def decode(number: int) -> Rgb | None:
        """Decode a tile of whichever plane has this number."""
        part = int(np.searchsorted(starts, number, "right")) - 1
        return parts[part].decode(number - int(starts[part]))

    corners, byte_counts = [part.corners_px for part in parts], [part.byte_counts for part in parts]
    return Tiles(parts[0].size_px, np.concatenate(corners), np.concatenate(byte_counts), decode)
