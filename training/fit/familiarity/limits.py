"""The limits of the warning of unfamiliar tissue, from prostate that was held out, and how they do."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from models.networks.recipe import Recipe
from models.quality.organ import allowance, is_other_organ
from models.quality.organ_classifier import OrganScores
from models.quality.out_of_distribution import Reference
from training.fit import card_figures
from training.fit.card_figures import Figure
from training.fit.held_out import HeldOut

_PASSING_SHARE = 0.9  # of each source
_LEAST_SOURCE = 10  # smaller ones are taken together
_DISTANCE_MARGIN = (
    1.15  # the distance answers to the lab, so it is left for tissue that is like nothing known
)
_LEAST_ORGAN_LIMIT = 1.0  # one lab's tissue alone would set a limit that the next lab's exceeds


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
        return self.organ_scores.median / allowance(self.area_mm2) if self.organ_scores else 0


@dataclass(frozen=True)
class Limits:
    distance: float
    organ_score: float

    @classmethod
    def fit(cls, samples: Sequence[Likeness]) -> "Limits":
        prostate = [sample for sample in samples if not sample.organ]
        return cls(
            _DISTANCE_MARGIN * _passing(prostate, lambda sample: sample.distance) + 1e-6,
            max(_passing(prostate, lambda sample: sample.organ_score), _LEAST_ORGAN_LIMIT),
        )

    def applied_to(self, reference: Reference) -> Reference:
        """A classifier is scaled to a limit of 1, so that borrowers' limits hold with a new starter."""
        if not (classifier := reference.organ_classifier):
            return replace(reference, organ_scale=self.distance / self.organ_score)
        scaled = replace(classifier, whitening=classifier.whitening / self.organ_score)
        return replace(reference, organ_classifier=scaled, organ_scale=self.distance)

    def warns(self, sample: Likeness) -> bool:
        return sample.distance > self.distance or sample.organ_score > self.organ_score

    def declines(self, sample: Likeness) -> bool:
        found, distance = sample.organ_scores, sample.distance * allowance(sample.area_mm2) / self.distance
        return found is not None and is_other_organ(found, self.organ_score, distance, sample.area_mm2)


def familiarity_figures(samples: Sequence[Likeness]) -> Iterator[Figure]:
    """The shipped limits were fitted to this same prostate, so each fold is also put to the others'."""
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
    """What nine tenths of every source stay within."""
    by_source = defaultdict(list)
    for sample in samples:
        by_source[sample.title].append(value(sample))
    groups = [values for values in by_source.values() if len(values) >= _LEAST_SOURCE]
    groups.append(list(map(value, samples)))
    return max(float(np.quantile(values, _PASSING_SHARE, method="higher")) for values in groups)
