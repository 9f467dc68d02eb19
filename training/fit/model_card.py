"""Writes the model card: the page that says what a model learned from and how well it did."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dicom_io.tables.cells import write_csv
from models.base.markdown import markdown_table
from models.bundle import Manifest
from models.grading.findings import RESEARCH_USE_ONLY
from training.data.sample import Sample
from training.fit.card_figures import Figure
from training.fit.limits import MOST_BENIGN_PASSING, limits_wording
from training.fit.trees.boosting import SENSITIVITY

MODEL_CARD_FILE = "MODEL_CARD.md"
FIGURES_FILE = "figures.csv"
# The card shows these measures of these tissues, and leaves the rest to the file of figures.
_MAIN_TISSUES = "Real cores", "Composite cores, full length"
_MAIN_MEASURES = {
    "AUC for cancer",
    "Sensitivity",
    "Specificity",
    "Cancer called benign",
    "Benign called cancer",
    "Linear kappa for ISUP grade, cancers only",
    "Mean error of length in mm, cancers only",
}


def count_samples(samples: Sequence[Sample]) -> dict[str, dict[str, int]]:
    """Count the samples with each label, by source and kind."""
    counts: dict[str, Counter[str]] = {}
    for sample in samples:
        if sample.grade:
            label = str(sample.grade)
        else:
            label = "with a mask" if sample.annotation else sample.label.name.lower().replace("_", " ")
        tissue = "not prostate" if sample.organ else "cores" if sample.is_core else "fields"
        kind = f"{sample.source}, {tissue}"
        counts.setdefault(kind, Counter())[label] += 1
    return {kind: dict(sorted(labels.items())) for kind, labels in sorted(counts.items())}


def write_model_card(folder: Path, manifest: Manifest, notes: str) -> None:
    """Write the card of a newly trained model, and beside it a CSV file with all its figures."""
    figures = [Figure.model_validate(figure) for figure in manifest.training["figures"]]
    rows = (figure.model_dump() | figure.estimate.model_dump() for figure in figures)
    write_csv(folder / FIGURES_FILE, ("tissue", "measure", "count", "value", "low", "high"), rows)
    (folder / MODEL_CARD_FILE).write_text(_model_card(manifest, figures, notes), "utf-8")


def _model_card(manifest: Manifest, figures: Sequence[Figure], notes: str) -> str:
    """Return a model's card in Markdown, with the main ones of its figures."""
    training = manifest.training
    data = (
        (kind, ", ".join(f"{label}: {count}" for label, count in labels.items()))
        for kind, labels in training["samples"].items()
    )
    start = f"`{manifest.recipe.first_weights}`"
    networks = f"heads on a backbone fine-tuned from {start}"
    if not manifest.recipe.shared_trunk:
        in_folds = manifest.recipe.fold_members
        networks = f"Inception V3 networks ({in_folds} in each fold) that started from {start} weights"
    if encoder := manifest.recipe.pretrained:
        networks = (
            f"heads on the frozen {encoder.library} encoder {start} ({encoder.parameters / 1e6:.0f} million "
            f"weights, SHA-256 {encoder.sha256[:12]}; its licence, which also binds this bundle: "
            f"{encoder.licence})"
        )
    rows = (
        (figure.tissue, figure.measure, str(figure.count), str(figure.estimate))
        for figure in figures
        if figure.tissue.startswith(_MAIN_TISSUES) and figure.measure in _MAIN_MEASURES
    )
    return (
        (Path(__file__).parents[1] / "templates" / "model_card.md")
        .read_text("utf-8")
        .format(
            model=manifest.identity,
            recipe=manifest.recipe,
            networks=networks,
            notice=RESEARCH_USE_ONLY,
            seed=training["seed"],
            data=markdown_table(("Source", "Labels"), data),
            doubted=training["doubted_samples"],
            untaught="".join(
                f"\n**Nothing taught pattern {pattern}.** The model cannot find it, and warns of that.\n"
                for pattern in training.get("untaught_patterns", ())
            ),
            composite_cores=training["composite_cores"],
            figures=markdown_table(("Tissue", "Measure", "n", "Value (95% interval)"), rows),
            figures_file=FIGURES_FILE,
            sensitivity=SENSITIVITY,
            limits=limits_wording(manifest.rule.limits),
            most_passing=MOST_BENIGN_PASSING,
            fold_thresholds=", ".join(f"{threshold:g}" for threshold in training["fold_thresholds"]),
            notes=notes.strip(),
        )
    )
