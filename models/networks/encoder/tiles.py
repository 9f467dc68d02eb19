"""A frozen encoder sees a slide in tiles side by side, so that each pixel is encoded once.

A tile is two cells wide. A cell's features are its tile's pooled vector (the class token of a vision
transformer) and the mean of the tokens over the cell's own tissue. A patch is the mean of the cells under it.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.threads import side_by_side
from models.networks.embeddings import Embeddings
from models.networks.patches import Patches, Progress, cell_sums, mark_seen
from models.networks.recipe import Recipe
from models.networks.regions import Region, plan_regions, read_region, seen_tissue
from models.slide.levels import Level
from models.slide.tissue import Segmentation

_REGION_TILES = 4  # a region's side; its tiles are one batch
_UNDER_PATCH = (0.5, 1.0, 0.5)  # of a cell and its neighbours, along one axis


class Encoded(NamedTuple):
    """These are an encoder's outputs for each of some tiles. The maps have their channels last."""

    fine: Floats  # an early layer's map
    tokens: Floats  # the last layer's map
    pooled: Floats


Encode = Callable[[Rgb], Encoded]


@dataclass(frozen=True)
class TileFeatures:
    """These are the features of a slide's tiles, averaged over the tissue of each tile and each cell."""

    judged: Mask  # the tissue that the tiles showed
    places: Ints  # each tile's row and column
    pooled: Floats
    cells: Floats  # tiles x 2 x 2 x width
    fine: Floats
    deep: Floats

    def of_patches(self, patches: Patches) -> Floats:
        """Return each patch's features: the mean of the cells under it, weighted by their tissue."""
        tissue_px = np.pad(cell_sums(self.judged, patches.cell_side), 1)
        sums = np.zeros((len(patches.cells), self.pooled.shape[1] + self.cells.shape[-1]), np.float32)
        totals = np.zeros((len(sums), 1), np.float32)
        for down, right in np.ndindex(3, 3):
            cells = patches.cells + np.array([down - 1, right - 1])
            weights = _UNDER_PATCH[down] * _UNDER_PATCH[right] * tissue_px[tuple(cells.T + 1)][:, None]
            tiles = self._tiles_at(cells)
            sums += weights * np.hstack([self.pooled[tiles], self.cells[tiles, *(cells.T % 2)]])
            totals += weights
        return sums / totals

    def embeddings(self, patches: Patches) -> Embeddings:
        """Return, for each patch, the embeddings of the tile that its centre lies in."""
        tiles = self._tiles_at(patches.cells)
        return Embeddings(self.fine[tiles].astype(np.float32), self.deep[tiles].astype(np.float32))

    def _tiles_at(self, cells: Ints) -> Ints:
        """Return the number of the tile that each cell lies in.

        A cell outside all tiles gets the first; it has no tissue, and so no weight.
        """
        index = np.zeros(self.places.max(axis=0) + 2, int)  # -1 finds the spare row and column too
        index[tuple(self.places.T)] = np.arange(len(self.places))
        return np.asarray(index[tuple(cells.T // 2)])


def encode_tiles(
    level: Level, masks: Segmentation, encode: Encode, recipe: Recipe, progress: Progress, threads: int = 1
) -> TileFeatures:
    """Encode every tile that has tissue. The slide must have some."""
    side = 2 * recipe.cell_side
    has_tissue = cell_sums(masks.tissue, side) > 0

    def work(region: Region) -> tuple[Region, Mask, list[Floats]]:
        """Read and encode a region, and return it with the tissue seen and its tiles' features."""
        box = region.box.scaled(side)
        pixels = read_region(level, box, masks)
        seen = seen_tissue(pixels, box, masks)
        encoded = encode(_split(pixels, recipe.window_px)[region.cells])
        return region, seen, over_tissue(encoded, _split(seen, side)[region.cells])

    judged, places, parts, done = np.zeros_like(masks.tissue), [], [], 0
    for region, seen, features in side_by_side(work, plan_regions(has_tissue, _REGION_TILES, 0.5), threads):
        mark_seen(judged, region, seen, side)
        places.append(np.argwhere(region.cells) + np.array([region.box.top, region.box.left]))
        parts.append(features)
        progress((done := done + len(places[-1])) / has_tissue.sum())
    return TileFeatures(judged, np.vstack(places), *map(np.concatenate, zip(*parts, strict=True)))


def over_tissue(encoded: Encoded, tissue: Mask | Floats) -> list[Floats]:
    """Return each tile's `pooled`, `cells`, `fine` and `deep` features, averaged over its tissue.

    `tissue` weighs a tile's parts, at any even resolution.
    """
    halves = np.eye(2).repeat(tissue.shape[1] // 2, axis=1)
    in_cells = np.einsum("tyx,dy,rx->tdryx", tissue, halves, halves)
    return [
        encoded.pooled,
        _means(encoded.tokens, in_cells),
        _means(encoded.fine, tissue),
        _means(encoded.tokens, tissue),
    ]


def _means(maps: Floats, weights: Mask | Floats) -> Floats:
    """Return weighted means of each tile's map, where the last two axes of the weights span the map.

    A token counts by the area that it shares with the weights.
    """
    side, tokens = weights.shape[-1], maps.shape[1]
    overlap = np.eye(side).repeat(tokens, axis=1).reshape(side, tokens, side).sum(axis=2)
    on_tokens = (overlap.T @ (weights + 1e-6) @ overlap).reshape(len(maps), -1, tokens**2)
    shares = (on_tokens / on_tokens.sum(axis=2, keepdims=True)).astype(np.float32)
    return np.asarray(shares @ maps.reshape(len(maps), tokens**2, -1)).reshape(*weights.shape[:-2], -1)


def _split(picture: np.ndarray, side: int) -> np.ndarray:
    """Cut a picture into rows and columns of squares."""
    rows, columns = picture.shape[0] // side, picture.shape[1] // side
    return picture.reshape(rows, side, columns, side, *picture.shape[2:]).swapaxes(1, 2)
