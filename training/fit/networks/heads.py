"""Fits both ensembles' members on patches' features, by multiple-instance learning.

A step takes some bags, each with patches of one sample. A bag's label speaks of its patches together: the
most suspicious one has cancer, and their cancer is made up as the score says.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Any

import keras
import numpy as np
from keras import layers, ops

from models.base.arrays import Floats, Ints
from models.networks.patches import Progress
from models.networks.recipe import ENSEMBLE_CLASSES, Recipe
from training.fit.networks.optimisation import cancer_given_label, dropout, partial_label_loss, random_weights
from training.fit.networks.patches import PatchSet
from training.fit.networks.sampler import Sampler, generators

_UNITS = 24
_BAGS, _BAG_PATCHES = 24, 24  # in one step
_LEAST_STEPS, _PASSES = 600, 4
_FEWEST_STEPS_PER_PATCH = 0.2  # a few dozen patches do not need the least steps
_SCALING_STEPS = 20
_LEARNING_RATE, _ADAPTING_RATE = 5e-3, 1e-3
_BAG_WEIGHT = 0.5
_MISSED_FOCUS = 0.1  # how likely a bag from a cancer is to hold none of it


@dataclass(frozen=True)
class _Bags:
    """The bags of one step, with the number of the patch set that each is from."""

    features: Floats  # bags x patches x features
    origins: Ints


def _steps(patches: int) -> int:
    """Return how many steps the heads get for so many patches."""
    least = min(_LEAST_STEPS, round(_FEWEST_STEPS_PER_PATCH * patches) + 100)
    return max(least, _PASSES * patches // (_BAGS * _BAG_PATCHES))


def fit_heads(
    sets: Sequence[PatchSet],
    features: Callable[[PatchSet], Floats],
    recipe: Recipe,
    rng: np.random.Generator,
    progress: Progress,
    start: Sequence[keras.Model] = (),
) -> list[keras.Model]:
    """Train the detection heads and the pattern heads, and return one network for each ensemble.

    `features` gives a set's rows. Members differ in their first weights and in a bootstrap of the samples.
    Heads in `start` are trained further.
    """
    sampler = Sampler(sets)

    def drawn(count: int) -> Iterator[_Bags]:
        # Not on threads: `np.load` parses a header as Python, and two parses at once can raise SystemError in
        # Python 3.11 (CPython's issue 106905).
        for of_step in islice(generators(rng), count):
            origins = of_step.choice(len(sets), _BAGS, p=sampler.chances)
            rows = (features(sets[origin]) for origin in origins)
            bags = [of_set[np.resize(of_step.permutation(len(of_set)), _BAG_PATCHES)] for of_set in rows]
            yield _Bags(np.array(bags, np.float32), origins)

    if not (heads := list(start)):
        typical = np.vstack([np.vstack(list(bags.features)) for bags in drawn(_SCALING_STEPS)])
        heads = [new_heads(typical, recipe.members, classes, rng) for classes in ENSEMBLE_CLASSES.values()]
    steps = _steps(sum(patch_set.count for patch_set in sets))
    model = _on_bags(heads, steps, _ADAPTING_RATE if start else _LEARNING_RATE)
    bootstrap = rng.exponential(size=(len(sets), recipe.members, 1)).astype(np.float32)
    of_sets = np.hstack([*sampler.targets.values(), sampler.pattern_shares], dtype=np.float32)
    for step, bags in enumerate(drawn(steps), 1):
        targets = np.repeat(of_sets[bags.origins, None], recipe.members, axis=1)
        model.train_on_batch(bags.features, np.concatenate([targets, bootstrap[bags.origins]], axis=-1))
        progress(step / steps)
    return heads


def new_heads(typical: Floats, members: int, classes: int, rng: np.random.Generator) -> keras.Model:
    """Build an untrained ensemble, scaled to the typical features, that gives patches x members x classes."""
    width = typical.shape[1]
    scale = 1 / (typical.std(axis=0) + 0.1 * typical.std() + 1e-9)
    inputs = keras.Input((width,))
    hidden = layers.Rescaling(scale.tolist(), (-typical.mean(axis=0) * scale).tolist())(inputs)
    first = layers.EinsumDense("bf,mfh->bmh", (members, _UNITS), "relu", "mh", random_weights(width, rng))
    last = layers.EinsumDense(
        "bmh,mhc->bmc", (members, classes), "softmax", "mc", random_weights(_UNITS, rng)
    )
    return keras.Model(inputs, last(dropout(rng)(first(dropout(rng)(hidden)))))


def _on_bags(heads: Sequence[keras.Model], steps: int, learning_rate: float) -> keras.Model:
    """Join both ensembles into one compiled model that takes a step's bags."""
    bags = keras.Input((_BAG_PATCHES, heads[0].inputs[0].shape[1]), _BAGS)
    patches = ops.reshape(bags, (_BAGS * _BAG_PATCHES, -1))
    both = ops.concatenate([head(patches) for head in heads], axis=-1)
    model = keras.Model(bags, ops.reshape(both, (_BAGS, _BAG_PATCHES, *both.shape[1:])))
    schedule = keras.optimizers.schedules.CosineDecay(learning_rate, steps, alpha=0.1)
    model.compile(keras.optimizers.AdamW(schedule, weight_decay=0.1), _bag_loss)
    return model


def _bag_loss(targets: Any, probabilities: Any) -> Any:
    """Add each bag's losses for its patches, its most suspicious patch and its make-up of patterns.

    Targets are bags x members x columns, and probabilities bags x patches x members x classes.
    """
    of_detection, of_pattern, shares, bootstrap = ops.split(targets[:, None], [3, 7, 10], axis=-1)
    detection, patterns = ops.split(probabilities, [2], axis=-1)
    cancer = cancer_given_label(of_detection, detection)
    of_patches = partial_label_loss(of_detection, detection) + cancer * partial_label_loss(
        of_pattern, patterns
    )

    highest = ops.max(detection[..., 1], axis=1)
    of_highest = -of_detection[:, 0, :, 1] * ops.log(highest + _MISSED_FOCUS * (1 - highest))
    make_up = ops.sum(cancer[..., None] * patterns, axis=1) / (ops.sum(cancer, axis=1)[..., None] + 1e-6)
    of_make_up = -of_pattern[:, 0, :, -1] * ops.sum(shares[:, 0] * ops.log(make_up + 1e-4), axis=-1)
    return bootstrap[:, 0, :, 0] * (ops.mean(of_patches, axis=1) + _BAG_WEIGHT * (of_highest + of_make_up))
