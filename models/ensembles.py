"""Step 4: the detection ensemble and the pattern ensemble, whichever recipe made them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

import keras

from models.recipe import Recipe
from models.scores import Scores
from models.separate_networks import SeparateNetworks
from models.shared_trunk import SharedTrunk
from models.slide import Level
from models.tissue import Segmentation
from models.windows import Progress, Windows


class Ensembles(Protocol):
    def score(self, level: Level, masks: Segmentation, progress: Progress) -> tuple[Windows, Scores]:
        """The windows, and what each member says of them."""

    def describer(self) -> keras.Model:
        """From a window's pixels to a fine and a deep feature map."""

    def detectors(self) -> Iterator[tuple[keras.Model, keras.Model]]:
        """Each trunk that looks for cancer, with the head that takes the mean of its feature map."""


def load_ensembles(folder: Path, recipe: Recipe) -> Ensembles:
    return SharedTrunk.load(folder, recipe) if recipe.shared_trunk else SeparateNetworks(folder, recipe)
