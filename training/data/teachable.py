"""This module checks that a cohort has what the networks need. `preview` and `train` both ask it."""

from collections.abc import Collection, Sequence

from models.base.errors import DataError
from models.networks.recipe import Recipe
from models.networks.scores import PATTERNS
from training.data.labels import CANCER_LABELS, Label
from training.data.pattern_shares import pattern_shares
from training.data.sample import Sample

_LEAST_TEACHING_SHARE = 0.25  # so ISUP 4, which is seldom 3+5, does not pass for pattern 5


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
