"""How far a slide's tissue lies from the training tissue, in the backbone's features."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np

from models.base.arrays import Floats, Ints
from models.base.warnings import SlideWarning, WarningCode
from models.networks.embeddings import Embeddings
from models.quality.evidence import Evidence

_RIDGE = 0.01


@dataclass(frozen=True)
class Reference:
    """Training patches, with their labels."""

    patches: Embeddings
    labels: Ints

    @classmethod
    def load(cls, path: Path) -> "Reference":
        with np.load(path) as saved:
            return cls(Embeddings(saved["fine"], saved["deep"]), saved["labels"])

    def save(self, path: Path) -> None:
        fine, deep = (features.astype(np.float16) for features in (self.patches.fine, self.patches.deep))
        np.savez_compressed(path, fine=fine, deep=deep, labels=self.labels.astype(np.uint8))

    def distance(self, patches: Embeddings) -> float:
        """The median patch's Mahalanobis distance, as the geometric mean of both kinds of feature."""
        fine, deep = (
            np.median(np.linalg.norm((_evened(features) - centre) @ whitening, axis=1))
            for features, (centre, whitening) in zip((patches.fine, patches.deep), self._spreads, strict=True)
        )
        return float(np.sqrt(fine * deep))

    @cached_property
    def _spreads(self) -> list[tuple[Floats, Floats]]:
        spreads = []
        for features in map(_evened, (self.patches.fine, self.patches.deep)):
            variances, axes = np.linalg.eigh(np.cov(features.T, ddof=0))
            spreads.append(
                (features.mean(axis=0), axes / np.sqrt(variances + _RIDGE * variances.mean() + 1e-12))
            )
        return spreads


def warn_of_unfamiliar_tissue(evidence: Evidence) -> SlideWarning | None:
    if evidence.out_of_distribution <= 1:
        return None
    return WarningCode.UNFAMILIAR_TISSUE.saying(
        "Unfamiliar tissue: it is unlike the prostate tissue that the model learned from. "
        "Check the organ and the stain. The findings may be wrong."
    )


def _evened(features: Floats) -> Floats:
    """Their square roots are nearer to a normal distribution."""
    return np.asarray(np.sign(features) * np.sqrt(np.abs(features), dtype=np.float64))
