"""Step 4 is the detection ensemble and the pattern ensemble, whichever recipe made them.

`ENCODERS` has the layouts in which a bundle stores its networks. A new encoder uses one of them, and is
registered in training/fit/trainers.py.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from models.base.errors import BundleError
from models.networks.embeddings import Embedder
from models.networks.encoder.frozen_encoder import FrozenEncoder
from models.networks.interface import Runtime
from models.networks.patches import Patches, Progress
from models.networks.recipe import FROZEN_ENCODER, Recipe
from models.networks.scores import Scores
from models.networks.separate_networks import SeparateNetworks
from models.networks.shared_backbone import SharedBackbone
from models.slide.levels import Level
from models.slide.tissue import Segmentation


class Ensembles(Protocol):
    """A bundle's two ensembles score patches: one for cancer, and one for its Gleason pattern."""

    folder: Path
    runtime: Runtime

    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Patches, Scores]:
        """Return the patches on a slide's tissue, and what each member says of them."""

    @property
    def embedder(self) -> Embedder:
        """Return the network that gives the features for the out-of-distribution score."""


# By `Recipe.encoder_name`.
ENCODERS: dict[str, Callable[[Path, Recipe, Runtime], Ensembles]] = {
    "shared_backbone": SharedBackbone,
    "separate_networks": SeparateNetworks,
    FROZEN_ENCODER: FrozenEncoder.on_processor,
}


def load_ensembles(folder: Path, recipe: Recipe, runtime: Runtime) -> Ensembles:
    """Return the ensembles in a folder, or raise BundleError if the recipe's encoder is unknown."""
    if recipe.encoder_name not in ENCODERS:
        raise BundleError(f"{folder} needs the encoder {recipe.encoder_name!r}, which this release lacks")
    return ENCODERS[recipe.encoder_name](folder, recipe, runtime)
