"""Draws training crops so that no class, source or large slide outweighs the rest."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import numpy as np

from models.base.arrays import Floats, Ints, Mask, Rgb
from models.base.threads import side_by_side
from models.networks.interface import processor_cores
from training.data.labels import CANCER_LABELS
from training.fit.networks.augment import random_crop
from training.fit.networks.patches import PatchSet

# A core's grade says that it contains cancer, not that each patch does. A benign-looking patch
# of such a core is taken as this likely, against 1 for a malignant-looking one.
_BENIGN_IN_CANCER_CORE = 0.5
_LEAST_TISSUE = 0.1
_MOST_FOREIGN_SHARE = 0.28  # of the crops
_SHARE_OF_AN_ORGAN = 0.06
_MOST_THREADS = 16
_Job = TypeVar("_Job")
_Made = TypeVar("_Made")


def generators(rng: np.random.Generator) -> Iterator[np.random.Generator]:
    """Return an endless row of random generators, which takes only one number from `rng`."""
    seed = int(rng.integers(2**63))
    return (np.random.default_rng([seed, number]) for number in itertools.count())


def fed(
    make: Callable[[_Job, np.random.Generator], _Made], jobs: Iterable[_Job], rng: np.random.Generator
) -> Iterator[_Made]:
    """Yield a batch for each job, in order, made on several threads ahead of the network that waits for it.

    Each job has a generator of its own, so the number of threads changes no batch.
    """
    seeded = zip(jobs, generators(rng), strict=False)
    return side_by_side(lambda pair: make(*pair), seeded, min(processor_cores(), _MOST_THREADS))


@dataclass(frozen=True)
class Batch:
    """The crops of one training step, with their labelled tissue and their targets."""

    pixels: Rgb
    tissue: Floats
    targets: dict[str, Floats]  # by ensemble: how well each class would fit the label, then a weight
    origins: Ints  # each crop's place in `Sampler.sets`


class Sampler:
    """Draws half the crops from benign tissue, or with `patterns_only` an equal share from each pattern.

    Other organs get a share of their own. Their carcinoma is cancer of no pattern, and never benign.
    """

    def __init__(self, sets: Sequence[PatchSet], patterns_only: bool = False) -> None:
        self.sets = sets
        labels = np.array([patch_set.label for patch_set in sets])
        self.pattern_shares: Floats = np.array([patch_set.pattern_shares for patch_set in sets])
        is_cancer = np.isin(labels, CANCER_LABELS)
        self.is_foreign: Mask = np.array([bool(patch_set.sample.organ) for patch_set in sets])
        classes = self.pattern_shares.T if patterns_only else np.array([~is_cancer, is_cancer])
        self.chances: Floats = self._balanced(classes * ~self.is_foreign)
        if (classes * self.is_foreign).any():
            organs = {patch_set.sample.organ for patch_set in sets} - {""}
            share = min(_SHARE_OF_AN_ORGAN * len(organs), _MOST_FOREIGN_SHARE)
            self.chances = (1 - share) * self.chances + share * self._balanced(classes * self.is_foreign)
        is_loose = [
            patch_set.sample.is_core or bool(patch_set.sample.organ and not patch_set.sample.annotation)
            for patch_set in sets
        ]
        benign = np.where(is_cancer, _BENIGN_IN_CANCER_CORE * np.array(is_loose), 1)
        # A row for each set.
        self.targets: dict[str, Floats] = {
            "detection": np.column_stack([benign, is_cancer, np.ones(len(sets))]).astype(np.float32),
            "pattern": _pattern_targets(self.pattern_shares, self.chances),
        }

    def _balanced(self, classes: Floats | Mask) -> Floats:
        """Return chances for the sets under which every class is drawn equally often.

        `classes` has a row for each class, with each set's share in it.
        """
        weighed = [self._chances() * kept for kept in classes if kept.any()]
        return np.asarray(np.mean([chances / chances.sum() for chances in weighed], axis=0))

    def _chances(self) -> Floats:
        """Return how likely each sample's patches are to be drawn, before the classes are balanced.

        A sample counts as the square root of its number of patches. All samples of one source and label
        together count as the cube root of theirs, so that no large source drowns out the small ones.
        """
        counts = np.array([patch_set.count for patch_set in self.sets])
        chances = np.sqrt(counts)
        strata = defaultdict(list)
        for number, patch_set in enumerate(self.sets):
            strata[patch_set.sample.source, patch_set.label, patch_set.pattern_shares].append(number)
        for numbers in strata.values():
            chances[numbers] *= counts[numbers].sum() ** (1 / 3) / chances[numbers].sum()
        return np.asarray(chances)

    def batches(self, count: int, size: int, side_px: int, rng: np.random.Generator) -> Iterator[Batch]:
        """Yield `count` batches of `size` random crops."""

        def draw(_: int, rng: np.random.Generator) -> Batch:
            origins = rng.choice(len(self.sets), size, p=self.chances)
            numbers = [rng.integers(self.sets[origin].count) for origin in origins]
            return self._batch(np.column_stack([origins, numbers]), side_px, rng)

        return fed(draw, range(count), rng)

    def _batch(self, patches: Ints, side_px: int, rng: np.random.Generator) -> Batch:
        """Crop some patches, each given as its set's place and its own number."""
        wholes = (self.sets[origin].read(number) for origin, number in patches.tolist())
        crops = (random_crop(whole, mask, side_px, rng) for whole, mask in wholes)
        pixels, tissue = map(np.stack, zip(*crops, strict=True))
        origins = patches[:, 0]
        targets = {name: of_sets[origins] for name, of_sets in self.targets.items()}
        for target in targets.values():
            target[:, -1] *= tissue.mean(axis=(1, 2)) > _LEAST_TISSUE
        return Batch(pixels, tissue, targets, origins)


def _pattern_targets(shares: Floats, chances: Floats) -> Floats:
    """Return for each set how likely a patch of each pattern is to come from it, then a weight.

    A patch of 4+5 fits pattern 5 best, since most of pattern 4 lies in other cores. So a network can tell the
    patterns apart without one pure core (Zhang, Wang and Scott 2022, learning from label proportions). The
    weights give a rare pattern as much say as a common one.
    """
    drawn = chances @ shares
    is_present = drawn > 0
    weights = shares @ np.divide(drawn.mean(), drawn, where=is_present, out=np.zeros_like(drawn))
    fits = shares / np.where(is_present, (chances * weights) @ shares, 1)
    fits /= np.maximum(fits.max(axis=1, keepdims=True), 1e-9)
    return np.column_stack([fits, weights]).astype(np.float32)
