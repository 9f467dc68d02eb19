"""Settles an adaptation before it starts: its schedule, and which cores may serve as a test."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from models.base.errors import DataError
from models.bundle import Bundle
from models.networks.recipe import Recipe
from training.data.labels import CANCER_LABELS, Label
from training.data.sample import Sample
from training.data.seen import Seen
from training.fit.run import Run

# Our choices, for members of the paper recipe.
_MOST_STEPS, _LEARNING_RATE_SHARE = 500, 0.3
_REFERENCE_SHARE = 0.25  # of a first training's patches, where they are added to the old ones


def adapting_recipe(old: Bundle, steps: int | None, batch_size: int | None) -> Recipe:
    """Return the old model's recipe with a shorter and gentler schedule."""
    recipe = old.manifest.recipe
    share = _REFERENCE_SHARE if recipe.shared_trunk else 1
    changes = {
        "steps": steps or min(recipe.steps, _MOST_STEPS),
        "passes": 0 if steps else 1,
        "batch_size": batch_size or recipe.batch_size,
        "learning_rate": _LEARNING_RATE_SHARE * recipe.learning_rate,
        "pure_cores_only": not recipe.shared_trunk,  # the first bundles do not say so
        "reference_windows": max(round(share * recipe.reference_windows), 1),
        "composite_cores": 1,
        "altered_cores": 0,
        "other_lab_samples": 0,
    }
    return recipe.model_copy(update=changes)


@dataclass(frozen=True)
class Plan:
    """A plan says which cores set the new decision rule, and on which the models are compared."""

    out_of_fold: dict[int, list[Sample]]  # cores that the old networks never learned from; they set the rule
    held_out: list[Sample]  # cores that neither model, nor a calibration, has learned from
    is_test_split: bool
    cautions: list[str]

    @property
    def folds(self) -> list[int | None]:
        """The folds to leave out in turn, and last None for the model on all the data."""
        return [*self.out_of_fold, None]

    @classmethod
    def of(cls, run: Run, tests: Sequence[Sample], old: Bundle) -> "Plan":
        """Sort the cores by what the old model has already learned from."""
        seen, everyone = Seen.load(old.folder), [*run.samples, *tests]
        learned, known = (_known_to(seen, everyone, calibration_too) for calibration_too in (False, True))
        out_of_fold = {
            fold: cores
            for fold in range(run.recipe.folds)
            if (cores := _cores([run.samples[number] for number in run.in_fold(fold)], but=learned))
        }
        new_tests = _cores(tests, but=known)
        held_out = new_tests or _cores(run.samples, but=known)
        cautions = seen.cautions
        if not seen.images:
            cautions.append(
                "The old model has no seen.json. If it learned from any of these patients, the comparison "
                "is no test, and nothing here can tell."
            )
        if count := sum(sample.is_core for sample in known):
            cautions.append(
                f"The old model was trained or calibrated on {count} of the slides, or on their patients, so "
                "they are not held out. If those are other people with the same numbers, give them a prefix."
            )
        if not _cores(everyone, but=()):
            cautions.append("The tables list fields alone, and the models are compared on graded slides.")
        return cls(out_of_fold, held_out, bool(new_tests), cautions)


def require_both_kinds(labels: Sequence[Collection[Label]], run: Run, folds: Sequence[int | None]) -> None:
    """Raise DataError unless benign and cancerous tissue remain without any one fold.

    `labels` are those of each sample's patches.
    """
    for fold in folds:
        kept = (of_sample for of_sample, its_fold in zip(labels, run.folds, strict=True) if its_fold != fold)
        present = {label for of_sample in kept for label in of_sample}
        for kind, kinds in (("benign", [Label.BENIGN]), ("cancerous", CANCER_LABELS)):
            if present.isdisjoint(kinds):
                raise DataError(f"adapting needs {kind} tissue from two patients or more")


def _known_to(seen: Seen, samples: Sequence[Sample], calibration_too: bool) -> set[Sample]:
    """Return the samples whose image or patient the old model learned from.

    One known image gives its patient away, whatever he is called now.
    """
    known = {
        sample for sample in samples if seen.holds([sample.patient], [sample.fingerprint()], calibration_too)
    }
    patients = {sample.patient for sample in known if sample.patient}
    return known | {sample for sample in samples if sample.patient in patients}


def _cores(samples: Sequence[Sample], but: Collection[Sample]) -> list[Sample]:
    """Return the graded cores among the samples, less those in `but`."""
    return [sample for sample in samples if sample.is_core and sample not in but]
