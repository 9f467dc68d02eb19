"""`train`: from tables of labelled tissue to a bundle."""

import shutil
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from models.base.errors import DataError
from models.base.files import new_folder
from models.bundle import REFERENCE_FILE, Manifest, checksums
from models.grading.decision import DecisionRule
from models.quality.out_of_distribution import Reference
from training.data.predictions import Predictions, write_predictions
from training.data.seen import Seen, require_patient_key
from training.data.teachable import possible_labels, require_teachable, untaught_patterns
from training.fit.cross_validation import cross_validate
from training.fit.destination import check_new_bundle
from training.fit.model_card import MODEL_CARD_FILE, count_samples, model_card
from training.fit.needs import estimate_needs
from training.fit.run import Run
from training.fit.trainers import TRAINERS
from training.fit.trees.boosting import fit_threshold, fit_trees
from training.fit.trees.examples import composite_examples, real_examples

_PREDICTIONS_FILE = "cross_validation.csv"
_LAST_STAGE = "Trees and figures"


def train_bundle(run: Run, out: Path, name: str, notes: str, warn: Callable[[str], None]) -> Path:
    """Returns the path of the model card."""
    check_new_bundle(out, name)
    if run.folder.resolve().is_relative_to(out.resolve()):
        raise DataError("the work folder must lie outside the new model's")
    require_teachable(run.samples, list(map(possible_labels, run.samples)), run.folds, run.recipe)
    require_patient_key()
    run = replace(run, recipe=TRAINERS[run.recipe.encoder_name].prepare(run.recipe))
    recipe, seed = run.recipe, run.seed
    with run.claimed():
        needs = estimate_needs(run)
        warn(str(needs))
        needs.require_disk(run.folder, out)
        doubts = run.cut_patches()
        for doubt in (*doubts, *require_teachable(run.samples, run.patch_labels, run.folds, recipe)):
            warn(doubt)
        run.train_networks()
        run.export_graphs()
        run.score_folds()

        run.progress(_LAST_STAGE, 0)
        composites = [
            example
            for fold in range(recipe.folds)
            for example in composite_examples(run.held_out(fold), fold, recipe, seed)
        ]
        examples = real_examples(run.held_out(), recipe) + composites
        threshold = fit_threshold(examples, seed)
        validation = cross_validate(run, examples, threshold)
        if validation.cores:
            write_predictions(Predictions(validation.cores), run.folder / _PREDICTIONS_FILE)
        training = {
            "seed": seed,
            "samples": count_samples(run.samples),
            "untaught_patterns": untaught_patterns(run.samples, run.patch_labels, recipe),
            "doubted_samples": len(doubts),
            "composite_cores": len(composites),
            "fold_thresholds": validation.fold_thresholds,
            "figures": [figure.model_dump() for figure in validation.figures],
        }
        with new_folder(out) as draft:
            shutil.copytree(run.ensembles(without_fold=None), draft, dirs_exist_ok=True)
            fit_trees(examples, seed).save(draft)
            limits = validation.familiarity
            limits.applied_to(Reference.load(draft / REFERENCE_FILE)).save(draft / REFERENCE_FILE)
            Seen().save(draft, run.samples)
            manifest = Manifest(
                name=name,
                recipe=recipe,
                rule=DecisionRule(cancer_threshold=threshold, conformal=validation.conformal),
                familiar_distance=limits.distance,
                sha256=checksums(draft, recipe),
                training=training,
            )
            manifest.save(draft)
            (draft / MODEL_CARD_FILE).write_text(model_card(manifest, validation.figures, notes), "utf-8")
            check_new_bundle(out, name)
    run.progress(_LAST_STAGE, 1)
    return out / MODEL_CARD_FILE
