"""This module works out which patterns a slide's grade teaches, and whether a cohort teaches enough."""

from collections.abc import Collection, Sequence

from models.base.errors import DataError
from models.grading.gleason import GleasonScore
from models.networks.recipe import Recipe
from models.networks.scores import PATTERNS
from training.data.labels import CANCER_LABELS, Label
from training.data.sample import Sample

Shares = tuple[float, ...]  # of PATTERNS; all 0 where nothing is known
NO_PATTERN: Shares = (0.0,) * len(PATTERNS)

# Our choices. The primary pattern takes over half of a cancer, and the secondary one the rest.
_PRIMARY_SHARE = 0.7
_TERTIARY_SHARE = 0.05
_SCORES_OF_GRADE = {
    1: {(3, 3): 1.0},
    2: {(3, 4): 1.0},
    3: {(4, 3): 1.0},
    4: {(4, 4): 0.9, (3, 5): 0.065, (5, 3): 0.035},
    5: {(4, 5): 0.7, (5, 4): 0.2, (5, 5): 0.1},
}

_LEAST_TEACHING_SHARE = 0.25  # so ISUP 4, which is seldom 3+5, does not pass for pattern 5


def pattern_shares(sample: Sample, label: Label, pure_cores_only: bool = False) -> Shares:
    """Return the expected share of each Gleason pattern in a sample's tissue with this label."""
    if pure_cores_only and sample.label not in PATTERNS:
        return NO_PATTERN
    if label in PATTERNS:
        return tuple(float(label == pattern) for pattern in PATTERNS)
    if label != Label.CANCER or not (grade := sample.grade):
        return NO_PATTERN
    scores = {_patterns(grade.score): 1.0} if grade.score else _SCORES_OF_GRADE[grade.isup]
    shares = dict.fromkeys(PATTERNS, _TERTIARY_SHARE * grade.has_tertiary)
    for (primary, secondary), chance in scores.items():
        shares[primary] += chance * _PRIMARY_SHARE
        shares[secondary] += chance * (1 - _PRIMARY_SHARE)
    return tuple(share / sum(shares.values()) for share in shares.values())


def _patterns(score: GleasonScore) -> tuple[int, int]:
    """Return a score's primary and secondary pattern."""
    return score.primary, score.secondary


def possible_labels(sample: Sample) -> set[Label]:
    """Return every label that a sample's tissue could have, going by the table alone.

    With these, a hopeless cohort is refused before any slide is read.
    """
    if not sample.annotation:
        return {sample.label}
    return {sample.label, Label.BENIGN, *(CANCER_LABELS if sample.label == Label.CANCER else ())}


def untaught_patterns(
    samples: Sequence[Sample], labels: Sequence[Collection[Label]], recipe: Recipe
) -> list[int]:
    """Return the Gleason patterns of which no sample has enough to teach them.

    `labels` are those of each sample's patches.
    """
    taught = {
        pattern
        for sample, of_sample in zip(samples, labels, strict=True)
        for label in of_sample
        for pattern, share in zip(
            PATTERNS, pattern_shares(sample, label, recipe.pure_cores_only), strict=True
        )
        if share >= _LEAST_TEACHING_SHARE
    }
    return [pattern for pattern in PATTERNS if pattern not in taught]


def require_teachable(
    samples: Sequence[Sample], labels: Sequence[Collection[Label]], folds: Sequence[int], recipe: Recipe
) -> list[str]:
    """Raise DataError unless every fold has benign tissue, cancer and enough patterns to learn.

    Return a warning for each pattern that nothing teaches.
    """
    for fold in (None, *range(recipe.folds)):
        kept = [number for number, its_fold in enumerate(folds) if its_fold != fold]
        where = "the tables have" if fold is None else "a fold has"
        present = {label for number in kept for label in labels[number]}
        for kind, kinds in (("benign", {Label.BENIGN}), ("cancerous", set(CANCER_LABELS))):
            if not present & kinds:
                raise DataError(
                    f"{where} no {kind} tissue to learn from; it must come from two patients or more"
                )
        lacking = untaught_patterns([samples[n] for n in kept], [labels[n] for n in kept], recipe)
        if lacking and recipe.pure_cores_only:
            raise DataError(
                f"{where} no pattern {lacking[0]} to learn from. The {recipe.name} recipe needs cores with "
                f"the pure gleason_score {lacking[0]}+{lacking[0]}, or fields with that label, from two "
                "patients or more; the other recipes learn from mixed scores and ISUP grades too"
            )
        if len(lacking) > 1:
            raise DataError(
                f"{where} no pattern {' or '.join(map(str, lacking))} to learn from; two patterns at least "
                "must each come from two patients or more"
            )
    return [
        f"Nothing teaches pattern {pattern}, so the model will not find it, and says so with each cancer."
        for pattern in untaught_patterns(samples, labels, recipe)
    ]
