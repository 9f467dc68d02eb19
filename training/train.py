"""`train`: from tables of labelled tissue to a bundle."""

import shutil
from collections.abc import Sequence
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from models.bundle import MANIFEST_FILE, BundleName, Manifest, checksums
from models.files import new_folder
from models.recipe import Recipe
from training.boosting import fit_threshold, fit_trees
from training.cohort import read_cohort
from training.cross_validation import FoldModel, composite_figures, core_figures, field_figures
from training.examples import composite_examples, real_examples
from training.labels import TrainingError
from training.model_card import MODEL_CARD_FILE, count_samples, model_card
from training.run import Run, StageProgress


def train_bundle(
    data: Sequence[Path],
    out: Path,
    work: Path,
    recipe: Recipe,
    name: str,
    seed: int,
    notes: Path | None,
    progress: StageProgress,
) -> Path:
    """Returns the path of the model card."""
    _check_destination(out, work, name)
    notes_text = notes.read_text("utf-8-sig", "replace") if notes else ""
    run = Run(read_cohort(data), recipe, seed, work, progress)
    run.prepare()
    tissue = [one for fold in range(recipe.folds) for one in run.held_out(fold)]
    ensembles = run.ensembles(without_fold=None)

    progress("Trees and figures", 0)
    composites = composite_examples(tissue, recipe, seed)
    examples = real_examples(tissue, recipe) + [example for example, _ in composites]
    folds = [FoldModel.without(fold, examples, seed) for fold in range(recipe.folds)]
    figures = [
        *core_figures(tissue, folds, recipe),
        *field_figures(tissue),
        *composite_figures(composites, folds),
    ]
    scored = {one.sample for one in tissue}
    training = {
        "seed": seed,
        "data_sha256": run.data_sha256,
        "samples": count_samples([one.sample for one in tissue]),
        "without_tissue": [sample.image.name for sample in run.samples if sample not in scored],
        "composite_cores": len(composites),
        "fold_thresholds": [fold.cancer_threshold for fold in folds],
        "figures": [figure.model_dump() for figure in figures],
    }
    with new_folder(out) as draft:
        shutil.copytree(ensembles, draft, dirs_exist_ok=True)
        fit_trees(examples, seed).save(draft)
        threshold = fit_threshold(examples, seed)
        manifest = Manifest(
            name=name, recipe=recipe, cancer_threshold=threshold, sha256=checksums(draft), training=training
        )
        (draft / MANIFEST_FILE).write_text(manifest.model_dump_json(indent=2) + "\n", "utf-8")
        (draft / MODEL_CARD_FILE).write_text(model_card(manifest, figures, notes_text), "utf-8")
        _check_destination(out, work, name)
    progress("Trees and figures", 1)
    return out / MODEL_CARD_FILE


def _check_destination(out: Path, work: Path, name: str) -> None:
    if out.exists() and (not out.is_dir() or any(out.iterdir())):
        raise TrainingError(f"{out} exists already, and a model is never overwritten; name another folder")
    if work.resolve().is_relative_to(out.resolve()):
        raise TrainingError("the work folder must lie outside the new model's")
    try:
        TypeAdapter(BundleName).validate_python(name)
    except ValidationError:
        raise TrainingError(
            f"a model's name has up to 32 ASCII letters, digits, dots or dashes, unlike {name!r}"
        ) from None
