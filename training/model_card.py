"""The page that says what a model learned from and how well it did."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path

from models.bundle import Manifest
from models.findings import RESEARCH_USE_ONLY
from training.boosting import SENSITIVITY
from training.cohort import Sample
from training.cross_validation import Figure

MODEL_CARD_FILE = "MODEL_CARD.md"


def count_samples(samples: Sequence[Sample]) -> dict[str, dict[str, int]]:
    """By source and kind, the number with each label."""
    counts: dict[str, Counter[str]] = {}
    for sample in samples:
        if sample.score:
            label = "{}+{}".format(*sample.score) if any(sample.score) else "benign"
        else:
            label = "with a mask" if sample.mask else sample.label.name.lower().replace("_", " ")
        counts.setdefault(f"{sample.source}, {'cores' if sample.is_core else 'fields'}", Counter())[
            label
        ] += 1
    return {kind: dict(sorted(labels.items())) for kind, labels in sorted(counts.items())}


def model_card(manifest: Manifest, figures: Sequence[Figure], notes: str) -> str:
    training = manifest.training
    data = (
        (kind, ", ".join(f"{label}: {count}" for label, count in labels.items()))
        for kind, labels in training["samples"].items()
    )
    rows = ((one.tissue, one.measure, str(one.count), str(one.estimate)) for one in figures)
    return (
        Path(__file__)
        .with_name("model_card_template.md")
        .read_text("utf-8")
        .format(
            model=manifest.identity,
            recipe=manifest.recipe,
            notice=RESEARCH_USE_ONLY,
            seed=training["seed"],
            data=_table(("Source", "Labels"), data),
            left_out=", ".join(training["without_tissue"]) or "none",
            composite_cores=training["composite_cores"],
            figures=_table(("Tissue", "Measure", "n", "Value (95% interval)"), rows),
            sensitivity=SENSITIVITY,
            fold_thresholds=", ".join(f"{threshold:g}" for threshold in training["fold_thresholds"]),
            notes=notes.strip(),
        )
    )


def _table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)
