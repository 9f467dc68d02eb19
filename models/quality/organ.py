"""This check recognises tissue of another organ.

A model that was shown no other organs borrows the starter model's test.
"""

from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.networks.embeddings import Embedder, Embeddings
from models.networks.interface import Runtime
from models.networks.recipe import FAST, Recipe
from models.quality.evidence import PatchSample
from models.quality.out_of_distribution import OrganClassifier, OrganScores, Reference

_PATCH_MM2, _PATCH_ALLOWANCE = 0.025, 0.5
_CLEAR_EXCESS = 1.2  # times the score that gives a warning
_FARTHEST_KNOWN = 1.6  # times the distance that does
_CLEAR_LOG_ODDS = 1.0
_CLEAR_SHARE = 0.9
_LEAST_CLEAR_MM2 = 0.25


@dataclass(frozen=True)
class OrganTest:
    """A classifier of organs, with the backbone whose features it was fitted to."""

    classifier: OrganClassifier
    embedder: Embedder
    is_borrowed: bool = False

    @classmethod
    def borrowed(cls, reference_file: Path, runtime: Runtime) -> "OrganTest | None":
        """Load the test of another bundle of the fast recipe, or return None if that has no classifier."""
        if not (classifier := Reference.load(reference_file).organ_classifier):
            return None
        return cls(classifier, Embedder.load(reference_file.with_name("trunk.keras"), FAST, runtime), True)

    def __call__(self, sample: PatchSample, recipe: Recipe, known: Embeddings | None = None) -> OrganScores:
        """Return the organ scores of the sampled patches.

        `recipe` is the one that the patches were read by, and `known` holds their features if its networks
        have made them already.
        """
        if not self.is_borrowed:
            return self.classifier((known or self.embedder(sample.pixels, sample.tissue)).deep)
        share = min(FAST.window_px * FAST.um_per_px / (recipe.window_px * recipe.um_per_px), 1)
        side_px = round(share * recipe.window_px * recipe.um_per_px / FAST.um_per_px)
        pixels = [_resized(patch[_middle(len(patch), share)], side_px) for patch in sample.pixels]
        tissue = [weights[_middle(len(weights), share)] for weights in sample.tissue]
        return self.classifier(self.embedder(pixels, tissue).deep)


def allowance(area_mm2: float) -> float:
    """Return the factor, from 1 to 1.5, by which the limits are raised for a small area of tissue.

    A little tissue shows only one kind, where a whole core's median evens out.
    """
    return 1 + _PATCH_ALLOWANCE * _PATCH_MM2 / max(area_mm2, _PATCH_MM2)


def is_other_organ(found: OrganScores, limit: float, distance: float, area_mm2: float) -> bool:
    """Tell whether nearly all of the tissue is clearly recognised as another organ's.

    It never is if there is very little, or if it lies so far from all training tissue that the odds mean
    nothing.
    """
    if area_mm2 < _LEAST_CLEAR_MM2 or distance > _FARTHEST_KNOWN:
        return False
    is_clear = (found.scores > _CLEAR_EXCESS * limit) & (found.log_odds > _CLEAR_LOG_ODDS)
    return bool(is_clear.mean() >= _CLEAR_SHARE)


def require_prostate(found: OrganScores, limit: float, distance: float, area_mm2: float) -> None:
    """Raise NotAssessableError if the tissue is clearly of another organ.

    `distance` is from the training tissue, and its limit is 1.
    """
    if is_other_organ(found, limit, distance, area_mm2):
        raise NotAssessableError(
            ReasonCode.OTHER_ORGAN, "nearly all of the tissue looks like another organ. Check the specimen"
        )


def _middle(side: int, share: float) -> tuple[slice, slice]:
    """Return the rows and columns of the central square that has this share of the side."""
    margin = round(side * (1 - share) / 2)
    return (slice(margin, side - margin),) * 2


def _resized(pixels: Rgb, side_px: int) -> Rgb:
    """Return the patch resized to a square of this side."""
    return np.asarray(cv2.resize(pixels, (side_px, side_px), interpolation=cv2.INTER_AREA), np.uint8)
