"""Fits the warning of unfamiliar tissue: what prostate looks like to a model, and how far it may stray."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np
from sklearn.linear_model import LogisticRegression

from models.base.arrays import Floats, Mask
from models.networks.embeddings import Embedder, Embeddings
from models.networks.patches import Progress
from models.networks.recipe import Recipe
from models.quality.organ import allowance, is_other_organ
from models.quality.out_of_distribution import (
    OrganClassifier,
    OrganScores,
    Reference,
    directions,
    signed_sqrt,
    whitening_of,
)
from training.fit import card_figures
from training.fit.card_figures import Figure
from training.fit.held_out import HeldOut
from training.fit.networks.patches import PatchSet
from training.fit.networks.sampler import Sampler

_LEAST_TISSUE = 0.3
_LEAST_ORGANS = 4  # fewer would make a poorer classifier than the starter's
_INVERSE_PENALTY = 0.003
_PASSING_SHARE = 0.9  # of each source
_LEAST_SOURCE = 10  # smaller ones are taken together
# The distance answers to the lab, so it is left for tissue that is like nothing known.
_DISTANCE_MARGIN = 1.05
_LEAST_ORGAN_LIMIT = 0.9  # one lab's tissue alone would set a limit that the next lab's exceeds


def stacked(parts: Sequence[Embeddings]) -> Embeddings:
    """Return the patches of all these parts as one."""
    return Embeddings(np.vstack([part.fine for part in parts]), np.vstack([part.deep for part in parts]))


def describe(
    sets: Sequence[PatchSet], embedder: Embedder, recipe: Recipe, rng: np.random.Generator, progress: Progress
) -> Reference:
    """Embed a sample of the training patches, and fit an organ classifier if there are enough organs.

    The crops are restained and rescanned as in training, so that another lab alone raises no warning.
    """
    sampler = Sampler(sets)
    wanted = min(recipe.reference_windows, recipe.steps * recipe.batch_size * 8)
    count = round(wanted / float(sampler.chances @ ~sampler.is_foreign) / recipe.batch_size) or 1
    parts, origins = [], []
    for done, batch in enumerate(sampler.batches(count, recipe.batch_size, recipe.window_px, rng), 1):
        shares = batch.tissue.mean(axis=(1, 2))
        kept = shares >= min(_LEAST_TISSUE, shares.max())
        parts.append(embedder(list(batch.pixels[kept]), list(batch.tissue[kept])))
        origins += batch.origins[kept].tolist()
        progress(done / count)
    patches = stacked(parts)
    is_foreign, labels = sampler.is_foreign[origins], np.array([sets[origin].label for origin in origins])
    organs = {sets[origin].sample.organ for origin in origins} - {""}
    classifier = fit_organ_classifier(patches.deep, is_foreign) if len(organs) >= _LEAST_ORGANS else None
    return Reference(patches[~is_foreign], labels[~is_foreign], classifier)


def fit_organ_classifier(deep: Floats, is_foreign: Mask) -> OrganClassifier:
    """Fit a logistic regression for other organs, and the spread of prostate's features."""
    features = signed_sqrt(deep)
    mean, spread = features.mean(axis=0), features.std(axis=0) + 1e-3 * features.std() + 1e-12
    fitted = LogisticRegression(C=_INVERSE_PENALTY, class_weight="balanced", max_iter=1000)
    fitted.fit((features - mean) / spread, is_foreign)
    weights = fitted.coef_[0] / spread
    prostate = directions(deep[~is_foreign])
    centre, whitening = prostate.mean(axis=0), whitening_of(prostate)
    typical = np.median(np.linalg.norm((prostate - centre) @ whitening, axis=1))
    return OrganClassifier(weights, fitted.intercept_ - mean @ weights, centre, whitening / (typical + 1e-12))


@dataclass(frozen=True)
class Likeness:
    """How like the other folds' prostate one sample is."""

    fold: int
    title: str
    patient: str
    organ: str
    area_mm2: float
    distance: float
    organ_scores: OrganScores | None

    @classmethod
    def of(cls, held_out: HeldOut, recipe: Recipe) -> "Likeness":
        """Take a held-out sample's distance and organ scores, with an allowance for little tissue."""
        sample = held_out.sample
        area_mm2 = float(held_out.patches.judged.sum() * (recipe.mask_um_per_px / 1000) ** 2)
        return cls(
            held_out.fold,
            card_figures.title_of(sample),
            sample.patient or sample.name,
            sample.organ,
            area_mm2,
            held_out.distance / allowance(area_mm2),
            held_out.organ_scores,
        )

    @property
    def organ_score(self) -> float:
        """The median patch's organ score after that allowance, or 0 if there is none."""
        return self.organ_scores.median / allowance(self.area_mm2) if self.organ_scores else 0


@dataclass(frozen=True)
class Limits:
    """The distance and the organ score beyond which tissue is unfamiliar."""

    distance: float
    organ_score: float

    @classmethod
    def fit(cls, samples: Sequence[Likeness]) -> "Limits":
        """Set the limits so that nine tenths of each source of prostate pass."""
        prostate = [sample for sample in samples if not sample.organ]
        return cls(
            _DISTANCE_MARGIN * _passing(prostate, lambda sample: sample.distance) + 1e-6,
            max(_passing(prostate, lambda sample: sample.organ_score), _LEAST_ORGAN_LIMIT),
        )

    def applied_to(self, reference: Reference) -> Reference:
        """Return the reference with these limits.

        A classifier is scaled to a limit of 1, so that borrowers' limits hold with a new starter.
        """
        if not (classifier := reference.organ_classifier):
            return replace(reference, organ_scale=self.distance / self.organ_score)
        scaled = replace(classifier, whitening=classifier.whitening / self.organ_score)
        return replace(reference, organ_classifier=scaled, organ_scale=self.distance)

    def warns(self, sample: Likeness) -> bool:
        """Tell whether a sample would get the warning of unfamiliar tissue."""
        return sample.distance > self.distance or sample.organ_score > self.organ_score

    def declines(self, sample: Likeness) -> bool:
        """Tell whether a sample would be declined as another organ."""
        found, distance = sample.organ_scores, sample.distance * allowance(sample.area_mm2) / self.distance
        return found is not None and is_other_organ(found, self.organ_score, distance, sample.area_mm2)


def familiarity_figures(samples: Sequence[Likeness]) -> Iterator[Figure]:
    """Yield the shares of each source that are warned of, and that are declined.

    The shipped limits were fitted to this same prostate, so each fold is also put to the other folds' limits.
    """
    shipped = Limits.fit(samples)
    folds = {sample.fold for sample in samples}
    without = {fold: Limits.fit([sample for sample in samples if sample.fold != fold]) for fold in folds}
    measures: dict[str, Callable[[Likeness], bool]] = {
        "Warned of as unfamiliar": lambda sample: without[sample.fold].warns(sample),
        "Warned of at the shipped limits": shipped.warns,
        "Declined as another organ at the shipped limits": shipped.declines,
    }
    for measure, counts in measures.items():
        yield from card_figures.of_shares(
            measure, [(sample.title, sample.patient, counts(sample)) for sample in samples]
        )


def _passing(samples: Sequence[Likeness], value: Callable[[Likeness], float]) -> float:
    """Return the value that nine tenths of every source stay within."""
    by_source = defaultdict(list)
    for sample in samples:
        by_source[sample.title].append(value(sample))
    groups = [values for values in by_source.values() if len(values) >= _LEAST_SOURCE]
    groups.append(list(map(value, samples)))
    return max(float(np.quantile(values, _PASSING_SHARE, method="higher")) for values in groups)
