"""A shard: the labelled tissue of one sample in one file, from which any of its patches is quickly read.

It is an SQLite database. Pixels are kept as JPEG tiles, each once, however many patches overlap there.
"""

import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import imagecodecs
import numpy as np

from models.base.arrays import Ints, Rgb
from models.networks.recipe import FEATURE_STRIDE_PX
from models.slide.levels import Box

_TILE_SIDE = 8  # like all boxes here, in the label map's pixels
_TILE_PX = _TILE_SIDE * FEATURE_STRIDE_PX
_BLOCK_TILES = 8  # a slide is read in squares of so many
_JPEG_QUALITY = 92
_SCHEMA = """
PRAGMA user_version = 1;
PRAGMA journal_mode = OFF;
PRAGMA synchronous = OFF;
CREATE TABLE summary (json TEXT);
CREATE TABLE patches (
    label INT, number INT, x INT, y INT, width INT, height INT, PRIMARY KEY (label, number)
);
CREATE TABLE tiles (y INT, x INT, labels BLOB, jpeg BLOB, PRIMARY KEY (y, x));
"""


def write_shard(
    path: Path, summary: str, patches: Mapping[int, Sequence[Box]], labels: Ints, read: Callable[[Box], Rgb]
) -> None:
    """Write the tiles under a sample's patches, which are given by label.

    `read` gives the pixels under a box.
    """
    padded = np.pad(labels.astype(np.uint8), (0, _TILE_SIDE))
    with closing(sqlite3.connect(path)) as shard, shard:
        shard.executescript(_SCHEMA)
        shard.execute("INSERT INTO summary VALUES (?)", [summary])
        for label, boxes in patches.items():
            rows = ((int(label), number, *astuple(box)) for number, box in enumerate(boxes))
            shard.executemany("INSERT INTO patches VALUES (?, ?, ?, ?, ?, ?)", rows)
        for tiles in _blocks(box for boxes in patches.values() for box in boxes):
            (top, left), (bottom, right) = np.min(tiles, axis=0).tolist(), np.max(tiles, axis=0).tolist()
            pixels = read(Box(left, top, right - left + 1, bottom - top + 1).scaled(_TILE_SIDE))
            for y, x in tiles:
                tile = np.ascontiguousarray(pixels[Box(x - left, y - top, 1, 1).scaled(_TILE_PX).slices])
                jpeg = imagecodecs.jpeg8_encode(tile, _JPEG_QUALITY, subsampling="444")
                of_tile = padded[Box(x, y, 1, 1).scaled(_TILE_SIDE).slices].tobytes()
                shard.execute("INSERT INTO tiles VALUES (?, ?, ?, ?)", (y, x, of_tile, jpeg))


def read_summary(path: Path) -> str:
    """Return the text that was stored with a shard."""
    with _opened(path) as shard:
        return str(shard.execute("SELECT json FROM summary").fetchone()[0])


def read_patch(path: Path, label: int, number: int) -> tuple[Rgb, Ints]:
    """Return a patch's pixels, and a label for each square of FEATURE_STRIDE_PX."""
    with _opened(path) as shard:
        place = "SELECT x, y, width, height FROM patches WHERE label = ? AND number = ?"
        box = Box(*shard.execute(place, (int(label), number)).fetchone())
        rows, columns = _tiles_under(box)
        query = "SELECT y, x, labels, jpeg FROM tiles WHERE y = ? AND x >= ? AND x < ?"
        tiles = [tile for y in rows for tile in shard.execute(query, (y, columns.start, columns.stop))]
    pixels = np.empty((len(rows) * _TILE_PX, len(columns) * _TILE_PX, 3), np.uint8)
    labels = np.empty((len(rows) * _TILE_SIDE, len(columns) * _TILE_SIDE), np.uint8)
    for y, x, of_tile, jpeg in tiles:
        tile = Box(x - columns.start, y - rows.start, 1, 1)
        pixels[tile.scaled(_TILE_PX).slices] = imagecodecs.jpeg8_decode(jpeg)
        labels[tile.scaled(_TILE_SIDE).slices] = np.frombuffer(of_tile, np.uint8).reshape(_TILE_SIDE, -1)
    inner = box.moved(-columns.start * _TILE_SIDE, -rows.start * _TILE_SIDE)
    return pixels[inner.scaled(FEATURE_STRIDE_PX).slices], labels[inner.slices]


def _opened(path: Path) -> closing[sqlite3.Connection]:
    """Open a shard as immutable, so that it needs no locks, which a cluster's shared folder may lack."""
    return closing(sqlite3.connect(f"{path.absolute().as_uri()}?immutable=1", uri=True))


def _tiles_under(box: Box) -> tuple[range, range]:
    """Return the rows and the columns of the tiles that a box touches."""
    rows, columns = (range(span.start // _TILE_SIDE, -(-span.stop // _TILE_SIDE)) for span in box.slices)
    return rows, columns


def _blocks(boxes: Iterable[Box]) -> list[list[tuple[int, int]]]:
    """Return the rows and columns of the tiles under these boxes, with neighbours together."""
    blocks = defaultdict(set)
    for rows, columns in map(_tiles_under, boxes):
        for y in rows:
            for x in columns:
                blocks[y // _BLOCK_TILES, x // _BLOCK_TILES].add((y, x))
    return [sorted(blocks[block]) for block in sorted(blocks)]
