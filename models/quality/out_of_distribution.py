"""This check measures how far a slide's tissue lies from the training tissue, in the backbone's features."""

from dataclasses import asdict, dataclass, fields
from functools import cached_property
from pathlib import Path

import numpy as np

from models.base.arrays import Floats, Ints
from models.base.warnings import SlideWarning, WarningCode
from models.networks.embeddings import Embeddings
from models.quality.evidence import Evidence
from models.quality.organ_classifier import OrganClassifier, evened, whitening_of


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
            np.median(np.linalg.norm((evened(features) - centre) @ whitening, axis=1))
            for features, (centre, whitening) in zip((patches.fine, patches.deep), self._spreads, strict=True)
        )
        return float(np.sqrt(fine * deep))

    @cached_property
    def _spreads(self) -> list[tuple[Floats, Floats]]:
        """Return the mean and the whitening matrix of the fine features, and of the deep ones."""
        both = map(evened, (self.patches.fine, self.patches.deep))
        return [(features.mean(axis=0), whitening_of(features)) for features in both]


def warn_of_unfamiliar_tissue(evidence: Evidence) -> SlideWarning | None:
    """Return a warning if the out-of-distribution score is over its limit of 1."""
    if evidence.out_of_distribution <= 1:
        return None
    return WarningCode.UNFAMILIAR_TISSUE.saying(
        "Unfamiliar tissue: it is unlike the prostate tissue that the model learned from. "
        "Check the organ and the stain. The findings may be wrong."
    )
