"""Runs `train`: from samples of labelled tissue to a bundle."""

import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from models.base.errors import DataError
from models.base.files import new_folder
from models.bundle import REFERENCE_FILE, Manifest, checksums
from models.quality.out_of_distribution import Reference
from training.data.pattern_shares import possible_labels, require_teachable, untaught_patterns
from training.data.predictions import Predictions, write_predictions
from training.data.seen import Seen, require_patient_key
from training.fit.cross_validation import cross_validate
from training.fit.limits import limits_wording
from training.fit.model_card import MODEL_CARD_FILE, count_samples, write_model_card
from training.fit.needs import TimedProgress, estimate_needs
from training.fit.options import check_new_bundle
from training.fit.run import ALL_DATA_FOLDER, Run
from training.fit.trainers import trainer_for
from training.fit.trees.boosting import fit_threshold, fit_trees
from training.fit.trees.examples import examples_of

_PREDICTIONS_FILE = "cross_validation.csv"
_LAST_STAGE = "Trees and figures"


@contextmanager
def started(run: Run, out: Path, name: str, say: Callable[[str], None]) -> Iterator[Run]:
    """Claim a run's folder, check the disk and cut the patches. Yield the run with its recipe completed."""
    check_new_bundle(out, name)
    if run.folder.resolve().is_relative_to(out.resolve()):
        raise DataError("the work folder must lie outside the new model's")
    require_patient_key()
    trainer = trainer_for(run.recipe)
    recipe = run.recipe if run.old else trainer.prepare(run.recipe)
    with (run := replace(run, recipe=recipe)).claimed():
        needs = estimate_needs(run, trainer)
        say(str(needs))
        needs.require_disk(run.folder, out)
        run.cut_patches(trainer.cut)
        run = replace(run, progress=TimedProgress(run.progress, say))
        for doubt in run.doubts:
            say(doubt)
        yield run


@contextmanager
def new_bundle(run: Run, out: Path, name: str) -> Iterator[Path]:
    """Yield a bundle's draft, with the networks of all the data and the record of what they have seen."""
    with new_folder(out) as draft:
        shutil.copytree(run.folder / ALL_DATA_FOLDER, draft, dirs_exist_ok=True)
        (Seen.load(run.old.folder) if run.old else Seen()).save(draft, run.samples)
        yield draft
        check_new_bundle(out, name)


def train_bundle(planned: Run, out: Path, name: str, notes: str, say: Callable[[str], None]) -> Path:
    """Train networks, trees and limits anew, write the bundle, and return the path of its card."""
    require_teachable(
        planned.samples, [*map(possible_labels, planned.samples)], planned.folds, planned.recipe
    )
    with started(planned, out, name, say) as run:
        recipe, seed, trainer = run.recipe, run.seed, trainer_for(run.recipe)
        for warning in require_teachable(run.samples, run.patch_labels, run.folds, recipe):
            say(warning)
        trainer.train(run, [run.split(fold) for fold in (*range(recipe.folds), None)])
        trainer.score_folds(run)

        run.progress(_LAST_STAGE, 0)
        examples = examples_of(run)
        threshold = fit_threshold(examples, seed)
        validation = cross_validate(run, examples, threshold)
        if validation.cores:
            write_predictions(Predictions(validation.cores), run.folder / _PREDICTIONS_FILE)
        training = {
            "seed": seed,
            "samples": count_samples(run.samples),
            "untaught_patterns": untaught_patterns(run.samples, run.patch_labels, recipe),
            "doubted_samples": len(run.doubts),
            "composite_cores": sum(not example.is_real for example in examples),
            "fold_thresholds": validation.fold_thresholds,
            "figures": [figure.model_dump() for figure in validation.figures],
        }
        with new_bundle(run, out, name) as draft:
            fit_trees(examples, seed).save(draft)
            limits = validation.familiarity
            limits.applied_to(Reference.load(draft / REFERENCE_FILE)).save(draft / REFERENCE_FILE)
            manifest = Manifest(
                name=name,
                recipe=recipe,
                rule=validation.rule,
                familiar_distance=limits.distance,
                sha256=checksums(draft, recipe),
                training=training,
            )
            manifest.save(draft)
            write_model_card(draft, manifest, notes)
    run.progress(_LAST_STAGE, 1)
    say(f"Limits: {limits_wording(validation.rule.limits)}.")
    return out / MODEL_CARD_FILE
