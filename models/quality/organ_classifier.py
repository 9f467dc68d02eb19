"""Tells prostate from other organs, by a backbone's deep features.

Distance alone answers to the lab more than to the organ, and a classifier alone knows only the organs that
it was shown. The score is made of both.
"""

from dataclasses import dataclass

import numpy as np

from models.base.arrays import Floats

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
        return OrganScores(evened(deep) @ self.weights + self.bias, distances)


def evened(features: Floats) -> Floats:
    """Return the features' signed square roots, which are nearer to a normal distribution."""
    return np.asarray(np.sign(features) * np.sqrt(np.abs(features), dtype=np.float64))


def directions(features: Floats) -> Floats:
    """Return the features' signed square roots as vectors of length 1.

    A vector's length follows the stain and the sharpness, so it is left out.
    """
    vectors = evened(features)
    return np.asarray(vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-12))


def whitening_of(vectors: Floats) -> Floats:
    """Return the matrix that turns the vectors' Mahalanobis distance into the Euclidean one."""
    variances, axes = np.linalg.eigh(np.cov(vectors.T, ddof=0))
    return np.asarray(axes / np.sqrt(variances + _RIDGE * variances.mean() + 1e-12))
