"""Draws training crops so that no class, source or large slide outweighs the rest."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from models.base.arrays import Floats, Ints, Rgb
from models.networks.scores import PATTERNS
from training.data.labels import Label, TrainingError
from training.fit.networks.augment import random_crop
from training.fit.networks.patches import PatchSet

# A core's grade says that it contains cancer, not that each patch does. A benign-looking patch
# of such a core is taken as this likely, against 1 for a malignant-looking one.
_BENIGN_IN_CANCER_CORE = 0.5
_LEAST_TISSUE = 0.1


@dataclass(frozen=True)
class Batch:
    pixels: Rgb
    tissue: Floats
    targets: dict[str, Floats]  # by ensemble: how well each class would fit the label, then a weight
    labels: Ints
    origins: Ints  # the same number for crops with one label from one sample


class Sampler:
    """Half the crops are benign. With `patterns_only`, a third are of each pattern."""

    def __init__(self, sets: Sequence[PatchSet], patterns_only: bool = False) -> None:
        self._sets = sets
        labels = np.array([patch_set.label for patch_set in sets])
        for label in (Label.BENIGN, *map(Label, PATTERNS)):
            if label not in labels:
                raise TrainingError(
                    f"a fold has no {label.name.lower().replace('_', ' ')} tissue to learn from; benign "
                    "tissue and each pure score (3+3, 4+4, 5+5) must come from two patients or more"
                )
        benign = labels == Label.BENIGN
        classes = [labels == pattern for pattern in PATTERNS] if patterns_only else [benign, ~benign]
        chances = self._chances()
        self._chance = np.mean([chances * kept / chances[kept].sum() for kept in classes], axis=0)
        pattern_chances = np.array([self._chance[labels == pattern].sum() for pattern in PATTERNS])
        self._pattern_weights = pattern_chances.mean() / pattern_chances

    def _chances(self) -> Floats:
        """A sample counts as the square root of its size; a source's label as the cube root of its own."""
        counts = np.array([patch_set.count for patch_set in self._sets])
        chances = np.sqrt(counts)
        strata = defaultdict(list)
        for number, patch_set in enumerate(self._sets):
            strata[patch_set.source, patch_set.label].append(number)
        for numbers in strata.values():
            chances[numbers] *= counts[numbers].sum() ** (1 / 3) / chances[numbers].sum()
        return np.asarray(chances)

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
        origins = rng.choice(len(self._sets), size, p=self._chance)
        drawn = [self._sets[origin] for origin in origins]
        patches = (patch_set.read(int(rng.integers(patch_set.count))) for patch_set in drawn)
        crops = (random_crop(whole, mask, side_px, rng) for whole, mask in patches)
        pixels, tissue = map(np.stack, zip(*crops, strict=True))
        has_tissue = tissue.mean(axis=(1, 2)) > _LEAST_TISSUE
        labels = np.array([patch_set.label for patch_set in drawn])
        benign = np.where(
            labels == Label.BENIGN, 1, [_BENIGN_IN_CANCER_CORE * patch_set.is_core for patch_set in drawn]
        )
        patterns = labels[:, None] == PATTERNS
        targets = {
            "detection": np.column_stack([benign, labels != Label.BENIGN, has_tissue]),
            "pattern": np.column_stack([patterns, patterns @ self._pattern_weights * has_tissue]),
        }
        return Batch(
            pixels,
            tissue,
            {name: target.astype(np.float32) for name, target in targets.items()},
            labels,
            origins,
        )
