"""Occlusion (Zeiler and Fergus 2014) covers each part of a patch, and sees how far the odds of cancer fall.

It stands in for deep Taylor decomposition on a frozen encoder, whose layers a bundle cannot open.
"""

from dataclasses import astuple

import numpy as np

from models.base.arrays import Floats, Rgb
from models.base.threads import side_by_side
from models.networks.encoder.frozen_encoder import FrozenEncoder
from models.networks.encoder.tiles import over_tissue
from models.networks.recipe import FEATURE_STRIDE_PX
from models.slide.levels import Box, tiles

_SQUARE_PX = 32


def occlusion_map(ensembles: FrozenEncoder, pixels: Rgb, tissue: Floats | None) -> tuple[float, Floats]:
    """Return a patch's probability of cancer, and each pixel's part of it by occlusion.

    `tissue` has the mask's resolution, and None takes the whole patch.
    """
    side = len(pixels)
    weights = np.ones((side // FEATURE_STRIDE_PX,) * 2, np.float32) if tissue is None else tissue
    colour = pixels[weights.repeat(FEATURE_STRIDE_PX, 0).repeat(FEATURE_STRIDE_PX, 1) > 0].mean(axis=0)
    squares = [
        square
        for square in tiles(side, side, _SQUARE_PX)
        if weights[Box(*(px // FEATURE_STRIDE_PX for px in astuple(square))).slices].any()
    ]

    def features(covered: Box) -> Floats:
        """Return the encoder's features of the patch with this box painted over."""
        tile = pixels.copy()
        tile[covered.slices] = colour
        pooled, _, _, tokens = over_tissue(ensembles.encode(tile[None]), weights[None])
        return np.hstack([pooled, tokens])

    rows = side_by_side(features, [Box(0, 0, 0, 0), *squares], ensembles.runtime.threads)
    detection = ensembles.probabilities(np.vstack(list(rows)))[0]
    log_odds = (np.log(detection + 1e-30) @ [-1, 1]).mean(axis=1)
    # The small addition spreads the probability evenly where no square matters.
    falls = np.maximum(log_odds[0] - log_odds[1:], 0) + 1e-9
    probability, relevance = float(detection[0, :, 1].mean()), np.zeros((side, side), np.float32)
    for square, share in zip(squares, falls / falls.sum(), strict=True):
        relevance[square.slices] = probability * share / _SQUARE_PX**2
    return probability, relevance
