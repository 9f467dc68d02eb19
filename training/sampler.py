"""Draws training crops so that no class, source or large slide outweighs the rest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from models.arrays import Floats, Ints, Rgb
from models.scores import PATTERNS
from training.augment import random_crop
from training.cohort import Sample
from training.labels import Label, TrainingError
from training.patches import Patch

# A core's grade says that it contains cancer, not that each window does. A benign-looking window
# of such a core is taken as this likely, against 1 for a malignant-looking one.
_BENIGN_IN_CANCER_CORE = 0.15


@dataclass(frozen=True)
class Batch:
    """The targets say how well each class would fit the label; all zeros teach nothing."""

    pixels: Rgb
    tissue: Floats
    detection_targets: Floats
    pattern_targets: Floats
    samples: Ints


class Sampler:
    def __init__(self, samples: Sequence[Sample], patches: Sequence[Sequence[Patch]]) -> None:
        self._samples = samples
        self._patches = [(number, patch) for number, own in enumerate(patches) for patch in own]
        labels = np.array([patch.label for _, patch in self._patches])
        for label in (Label.BENIGN, *map(Label, PATTERNS)):
            if label not in labels:
                raise TrainingError(
                    f"a fold has no {label.name.lower().replace('_', ' ')} tissue to learn from; "
                    "benign tissue and each pattern must come from two patients or more"
                )
        chances = self._chances()
        benign = labels == Label.BENIGN
        self._chance = np.where(benign, chances / chances[benign].sum(), chances / chances[~benign].sum()) / 2
        pattern_chances = np.array([self._chance[labels == pattern].sum() for pattern in PATTERNS])
        self.pattern_weights = pattern_chances.mean() / pattern_chances

    def _chances(self) -> Floats:
        """A sample counts as the square root of its size; a source's label as the cube root of its own."""
        in_sample = Counter((number, patch.label) for number, patch in self._patches)
        strata = [(self._samples[number].source, patch.label) for number, patch in self._patches]
        chances = np.array([in_sample[number, patch.label] ** -0.5 for number, patch in self._patches])
        for stratum, count in Counter(strata).items():
            own = np.array([other == stratum for other in strata])
            chances[own] *= count ** (1 / 3) / chances[own].sum()
        return chances

    def batches(self, count: int, size: int, side_px: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Each is drawn while the one before it is in use."""
        with ThreadPoolExecutor(1) as background:
            coming = background.submit(self._batch, size, side_px, rng)
            for number in range(1, count + 1):
                batch = coming.result()
                if number < count:
                    coming = background.submit(self._batch, size, side_px, rng)
                yield batch

    def _batch(self, size: int, side_px: int, rng: np.random.Generator) -> Batch:
        drawn = [self._patches[index] for index in rng.choice(len(self._patches), size, p=self._chance)]
        patches = (patch.read() for _, patch in drawn)
        pixels, tissue = zip(
            *(random_crop(whole, mask, side_px, rng) for whole, mask in patches), strict=True
        )
        detection = [
            (1, 0)
            if patch.label == Label.BENIGN
            else (_BENIGN_IN_CANCER_CORE * self._samples[number].is_core, 1)
            for number, patch in drawn
        ]
        patterns = [[patch.label == pattern for pattern in PATTERNS] for _, patch in drawn]
        return Batch(
            np.stack(pixels),
            np.stack(tissue),
            np.array(detection, np.float32),
            np.array(patterns, np.float32),
            np.array([number for number, _ in drawn]),
        )
