"""Whether tissue is of another organ. A model that was shown no other organs borrows the starter's test."""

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
from models.quality.organ_classifier import OrganClassifier, OrganScores
from models.quality.out_of_distribution import Reference
from models.quality.patch_sample import PatchSample

_PATCH_MM2, _PATCH_ALLOWANCE = 0.025, 0.5
_CLEAR_EXCESS = 1.2  # times the score that gives a warning
_FARTHEST_KNOWN = 1.6  # times the distance that does
_CLEAR_LOG_ODDS = 1.0
_CLEAR_SHARE = 0.9
_LEAST_CLEAR_MM2 = 0.25


@dataclass(frozen=True)
class OrganTest:
    classifier: OrganClassifier
    embedder: Embedder
    is_borrowed: bool = False

    @classmethod
    def borrowed(cls, reference_file: Path, runtime: Runtime) -> "OrganTest | None":
        """From a bundle of the fast recipe, if it has a classifier."""
        if not (classifier := Reference.load(reference_file).organ_classifier):
            return None
        return cls(classifier, Embedder.load(reference_file.with_name("trunk.keras"), FAST, runtime), True)

    def __call__(self, sample: PatchSample, recipe: Recipe, known: Embeddings | None = None) -> OrganScores:
        """`recipe` is the one that the patches were read by, and `known` what its networks made of them."""
        if not self.is_borrowed:
            return self.classifier((known or self.embedder(sample.pixels, sample.tissue)).deep)
        share = min(FAST.window_px * FAST.um_per_px / (recipe.window_px * recipe.um_per_px), 1)
        side_px = round(share * recipe.window_px * recipe.um_per_px / FAST.um_per_px)
        pixels = [_resized(patch[_middle(len(patch), share)], side_px) for patch in sample.pixels]
        tissue = [weights[_middle(len(weights), share)] for weights in sample.tissue]
        return self.classifier(self.embedder(pixels, tissue).deep)


def allowance(area_mm2: float) -> float:
    """How much further a little tissue may stray. It shows one kind, where a core's median evens out."""
    return 1 + _PATCH_ALLOWANCE * _PATCH_MM2 / max(area_mm2, _PATCH_MM2)


def is_other_organ(found: OrganScores, limit: float, distance: float, area_mm2: float) -> bool:
    """Nearly all of the tissue is recognised as another organ's. Far from all tissue, odds mean nothing."""
    if area_mm2 < _LEAST_CLEAR_MM2 or distance > _FARTHEST_KNOWN:
        return False
    is_clear = (found.scores > _CLEAR_EXCESS * limit) & (found.log_odds > _CLEAR_LOG_ODDS)
    return bool(is_clear.mean() >= _CLEAR_SHARE)


def require_prostate(found: OrganScores, limit: float, distance: float, area_mm2: float) -> None:
    """`distance` is from the training tissue, and its limit is 1."""
    if is_other_organ(found, limit, distance, area_mm2):
        raise NotAssessableError(
            ReasonCode.OTHER_ORGAN, "nearly all of the tissue looks like another organ. Check the specimen"
        )


def _middle(side: int, share: float) -> tuple[slice, slice]:
    margin = round(side * (1 - share) / 2)
    return (slice(margin, side - margin),) * 2


def _resized(pixels: Rgb, side_px: int) -> Rgb:
    return np.asarray(cv2.resize(pixels, (side_px, side_px), interpolation=cv2.INTER_AREA), np.uint8)
