"""Writes the model card: the page that says what a model learned from and how well it did."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from models.base.markdown import markdown_table
from models.bundle import Manifest
from models.grading.findings import RESEARCH_USE_ONLY
from training.data.sample import Sample
from training.fit.card_figures import Figure
from training.fit.limits import LEAST_BENIGN, MOST_BENIGN_PASSING, limits_wording
from training.fit.trees.boosting import SENSITIVITY

MODEL_CARD_FILE = "MODEL_CARD.md"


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


def model_card(manifest: Manifest, figures: Sequence[Figure], notes: str) -> str:
    """Return the card of a newly trained model, in Markdown."""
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
    rows = ((figure.tissue, figure.measure, str(figure.count), str(figure.estimate)) for figure in figures)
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
            sensitivity=SENSITIVITY,
            limits=limits_wording(manifest.rule.limits),
            most_passing=MOST_BENIGN_PASSING,
            least_benign=LEAST_BENIGN,
            fold_thresholds=", ".join(f"{threshold:g}" for threshold in training["fold_thresholds"]),
            notes=notes.strip(),
        )
    )
