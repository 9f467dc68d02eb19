"""Scores are what the ensembles say of each patch."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from models.base.arrays import Floats, Ints, Mask
from models.base.errors import GleasonError

if TYPE_CHECKING:  # the listener needs no OpenCV
    from models.networks.embeddings import Embeddings

PATTERNS = (3, 4, 5)
HEAT_MAP_NAMES = ("cancer", *(f"pattern-{pattern}" for pattern in PATTERNS))


@dataclass(frozen=True)
class Scores:
    """These are each member's probabilities of cancer, and of each pattern, for each patch."""

    cancer: Floats  # patches x members
    patterns: Floats  # patches x members x PATTERNS, given that the patch is cancer
    embeddings: "Embeddings | None" = None  # of each patch, where the encoder gives them anyway

    def __post_init__(self) -> None:
        # The trees would take NaN for a missing value, and grade the core all the same.
        if not (np.isfinite(self.cancer).all() and np.isfinite(self.patterns).all()):
            raise GleasonError(
                'the scores are not numbers; if they came from 16 bits, try precision = "float32"'
            )

    @classmethod
    def none(cls) -> "Scores":
        """Return the scores of no patches."""
        return cls(np.zeros((0, 0)), np.zeros((0, 0, len(PATTERNS))))

    def __getitem__(self, patches: Ints | Mask) -> "Scores":
        """Return the scores of some of the patches."""
        return Scores(self.cancer[patches], self.patterns[patches])
