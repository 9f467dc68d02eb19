"""Some of a slide's tiles once more, as another lab and scanner might have made them.

The other recipes draw new crops at each step. Here each costs a pass through the encoder, so there are few,
and they depend on the slide alone: every run finds them in the cache.
"""

import zlib
from dataclasses import replace

import numpy as np

from models.base.arrays import Ints, Rgb
from models.networks.encoder.tiles import Encode, Encoded
from models.networks.recipe import Recipe
from models.slide.tissue import Segmentation
from training.fit.networks.augment import from_another_lab

_LEAST_TILES, _SHARE_OF_TILES = 24, 1 / 3  # in one view
_MOST_VIEWS, _TILES_IN_ALL_VIEWS = 4, 8  # a small field is seen several times


def view_count(tiles: int) -> int:
    """Return how many views to make of a slide with so many tiles."""
    return max(min(_TILES_IN_ALL_VIEWS // tiles, _MOST_VIEWS), 1)


def in_view(masks: Segmentation, places: Ints, recipe: Recipe) -> Segmentation:
    """Return the segmentation with only the tissue of a stretch of neighbouring tiles."""
    count = min(max(_LEAST_TILES, round(_SHARE_OF_TILES * len(places))), len(places))
    start, side = (len(places) - count) // 2, 2 * recipe.cell_side
    kept = np.zeros_like(masks.tissue)
    for row, column in (side * places[start : start + count]).tolist():
        kept[row : row + side, column : column + side] = True
    return replace(masks, tissue=masks.tissue & kept)


def viewing(encode: Encode, view: int) -> Encode:
    """Wrap an encoder so that it sees each batch restained, turned and mirrored as one.

    Its maps are turned back, to lie on the tissue.
    """

    def encode_view(tiles: Rgb) -> Encoded:
        rng = np.random.default_rng([view, zlib.crc32(tiles.tobytes())])
        turns, step = int(rng.integers(4)), int(rng.choice([-1, 1]))
        changed = from_another_lab(np.vstack(list(tiles)), rng).reshape(tiles.shape)
        *maps, pooled = encode(np.rot90(changed, turns, (1, 2))[:, ::step])
        fine, tokens = (np.rot90(turned[:, ::step], -turns, (1, 2)) for turned in maps)
        return Encoded(fine, tokens, pooled)

    return encode_view
