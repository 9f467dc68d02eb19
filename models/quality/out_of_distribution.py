"""This check measures how far a slide's tissue lies from the training tissue, in the backbone's features."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from models.base.arrays import Floats, Ints
from models.base.reasons import SlideWarning, WarningCode
from models.networks.embeddings import Embeddings
from models.quality.evidence import Evidence

_LOG_ODDS_SCALE = 8  # so many raise a score by the factor e
_RIDGE = 0.01


@dataclass(frozen=True)
class OrganScores:
    """How unlike prostate each of some patches is, by an organ classifier and by distance."""

    log_odds: Floats  # that it is of another organ
    distances: Floats  # from prostate; in a bundle, scaled so that a score of 1 is its limit

    @property
    def scores(self) -> Floats:
        """Return each patch's out-of-distribution score: its distance, raised by its log odds."""
        return np.asarray(self.distances * np.exp(self.log_odds / _LOG_ODDS_SCALE))

    @property
    def median(self) -> float:
        """Return the median score, which a little rectal mucosa or fat does not move."""
        return float(np.median(self.scores))

    def split(self, counts: list[int]) -> list["OrganScores"]:
        """Split the patches into consecutive runs of these lengths."""
        starts = np.cumsum(counts)[:-1]
        return list(map(OrganScores, np.split(self.log_odds, starts), np.split(self.distances, starts)))


@dataclass(frozen=True)
class OrganClassifier:
    """A linear classifier that tells prostate from other organs, by a backbone's deep features.

    Distance alone answers to the lab more than to the organ, and a classifier alone knows only the organs
    that it was shown. The score is made of both.
    """

    weights: Floats
    bias: Floats
    centre: Floats  # of the directions of prostate patches
    whitening: Floats

    def __call__(self, deep: Floats) -> OrganScores:
        """Return each patch's log odds of another organ, and its distance from prostate."""
        distances = np.linalg.norm((directions(deep) - self.centre) @ self.whitening, axis=1)
        return OrganScores(signed_sqrt(deep) @ self.weights + self.bias, distances)


def signed_sqrt(features: Floats) -> Floats:
    """Return the features' signed square roots, which are nearer to a normal distribution."""
    return np.asarray(np.sign(features) * np.sqrt(np.abs(features), dtype=np.float64))


def directions(features: Floats) -> Floats:
    """Return the features' signed square roots as vectors of length 1.

    A vector's length follows the stain and the sharpness, so it is left out.
    """
    vectors = signed_sqrt(features)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))


def whitening_of(vectors: Floats) -> Floats:
    """Return the matrix that turns the vectors' Mahalanobis distance into the Euclidean one."""
    variances, axes = np.linalg.eigh(np.cov(vectors.T, ddof=0))
    return np.asarray(axes / np.sqrt(variances + _RIDGE * variances.mean() + 1e-12))


@dataclass(frozen=True)
class Reference:
    """The features and labels of training patches of prostate, with which slides are compared."""

    patches: Embeddings
    labels: Ints
    organ_classifier: OrganClassifier | None = None  # if the model was shown other organs
    # The distance that an organ score of 1 counts as. Earlier releases' bundles test for no organ.
    organ_scale: float | None = None

    @classmethod
    def load(cls, path: Path) -> "Reference":
        """Read a bundle's reference from its .npz file."""
        with np.load(path) as saved:
            parts = [saved.get(f"organ_{part.name}") for part in fields(OrganClassifier)]
            return cls(
                Embeddings(saved["fine"], saved["deep"]),
                saved["labels"],
                None if parts[0] is None else OrganClassifier(*parts),
                float(saved["organ_scale"]) if "organ_scale" in saved else None,
            )

    def save(self, path: Path) -> None:
        """Write the reference as an .npz file, with the features in half precision."""
        arrays = {name: features.astype(np.float16) for name, features in asdict(self.patches).items()}
        if self.organ_classifier:
            arrays |= {
                f"organ_{name}": part.astype(np.float32)
                for name, part in asdict(self.organ_classifier).items()
            }
        if self.organ_scale:
            arrays["organ_scale"] = np.array(self.organ_scale)
        np.savez_compressed(path, allow_pickle=False, labels=self.labels.astype(np.uint8), **arrays)

    def distance(self, patches: Embeddings) -> float:
        """Return the median patch's Mahalanobis distance from the reference.

        It is the geometric mean of the distances in the fine and the deep features.
        """
        fine, deep = (
            np.median(np.linalg.norm((signed_sqrt(features) - centre) @ whitening, axis=1))
            for features, (centre, whitening) in zip((patches.fine, patches.deep), self._spreads, strict=True)
        )
        return float(np.sqrt(fine * deep))

    @cached_property
    def _spreads(self) -> list[tuple[Floats, Floats]]:
        """Return the mean and the whitening matrix of the fine features, and of the deep ones."""
        both = map(signed_sqrt, (self.patches.fine, self.patches.deep))
        return [(features.mean(axis=0), whitening_of(features)) for features in both]


def warn_of_unfamiliar_tissue(evidence: Evidence) -> SlideWarning | None:
    """Return a warning if the out-of-distribution score is over its limit of 1."""
    if evidence.out_of_distribution <= 1:
        return None
    return WarningCode.UNFAMILIAR_TISSUE.saying(
        "Unfamiliar tissue: it is unlike the prostate tissue that the model learned from. "
        "Check the organ and the stain. The findings may be wrong."
    )
