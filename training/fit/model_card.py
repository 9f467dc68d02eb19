"""Writes the model card: the page that says what a model learned from and how well it did."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

from dicom_io.tables.cells import write_csv
from models.base.markdown import markdown_table
from models.bundle import Manifest
from models.grading.findings import RESEARCH_USE_ONLY
from training.data.sample import Sample
from training.fit.card_figures import AT_SHIPPED_LIMITS, CALIBRATION, Figure
from training.fit.limits import limits_wording

MODEL_CARD_FILE = "MODEL_CARD.md"
FIGURES_FILE = "figures.csv"
_REAL, _FULL_LENGTH = "Real cores", "Composite cores, full length"
# The card's headings, with the tissue or measure under each. The file of figures has all the rest.
_COMPOSITES = {
    "Composite cores": _FULL_LENGTH,
    "The same, restained and rescanned": "Composite cores of other labs, full length",
}
_MAIN_MEASURES = {
    "Cancers called benign": "Cancer called benign" + AT_SHIPPED_LIMITS,
    "Benign cores called suspicious": "Benign called suspicious" + AT_SHIPPED_LIMITS,
    "Benign cores called cancer": "Benign called cancer" + AT_SHIPPED_LIMITS,
    "AUC for cancer": "AUC for cancer",
    "Linear kappa for the cancers' grade group": "Linear kappa for ISUP grade, cancers only",
}
_NOT_PROSTATE = "not prostate"


def count_samples(samples: Sequence[Sample]) -> dict[str, dict[str, int]]:
    """Count the samples with each label, by source and kind."""
    counts: dict[str, Counter[str]] = {}
    for sample in samples:
        if sample.grade:
            label = str(sample.grade)
        else:
            label = "with a mask" if sample.annotation else sample.label.name.lower().replace("_", " ")
        tissue = _NOT_PROSTATE if sample.organ else "cores" if sample.is_core else "fields"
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
    """Return a model's card in Markdown, with its main figures after the first section of the notes."""
    training = manifest.training
    sections = [f"{section.strip()}\n\n" for section in re.split(r"(?m)^(?=## )", notes) if section.strip()]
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
    return (
        (Path(__file__).parents[1] / "templates" / "model_card.md")
        .read_text("utf-8")
        .format(
            model=manifest.identity,
            recipe=manifest.recipe,
            networks=networks,
            notice=RESEARCH_USE_ONLY,
            seed=training["seed"],
            data=data_table(training["samples"]),
            doubted=training["doubted_samples"],
            untaught="".join(
                f"\n**Nothing taught pattern {pattern}.** The model cannot find it, and warns of that.\n"
                for pattern in training.get("untaught_patterns", ())
            ),
            composite_cores=training["composite_cores"],
            figures=_table(figures, "Measure", _MAIN_MEASURES),
            calibration=_table(figures, "Probability of cancer", CALIBRATION),
            figures_file=FIGURES_FILE,
            limits=limits_wording(manifest.rule.limits),
            further_figures=_further_figures(figures),
            purpose="".join(sections[:1]),
            notes="".join(sections[1:]),
        )
    )


def _table(figures: Sequence[Figure], corner: str, measures: Mapping[str, str]) -> str:
    """Return a table with a row for each of these measures, and a column for each main tissue."""
    found = {(figure.tissue, figure.measure): figure for figure in figures}
    tissues = _main_tissues(figures)

    def cell(tissue: str, measure: str) -> str:
        if not (figure := found.get((tissue, measure))):
            return ""
        if measure.startswith(("AUC", "Linear kappa")):
            return str(figure.estimate)
        share = figure.estimate.value
        return f"{round(share * figure.count)} of {figure.count} ({share:.0%})"

    rows = (
        (heading, *(cell(tissue, measure) for tissue in tissues.values()))
        for heading, measure in measures.items()
    )
    return markdown_table((corner, *tissues), rows)


def _further_figures(figures: Sequence[Figure]) -> str:
    """Say how the model fared under limits that had not seen a fold, and in labs that it had not seen."""
    shares = {figure.measure: figure.estimate.value for figure in figures if figure.tissue == _FULL_LENGTH}
    alarms, misses = shares.get("Benign called cancer"), shares.get("Cancer called benign")
    lines = [
        f"On fields of labs that were left out of training whole, the mean AUC was {figure.estimate}."
        for figure in figures
        if figure.measure == "Mean AUC for cancer"
    ]
    if alarms is not None and misses is not None:
        lines.append(
            f"Under limits fitted to the other folds alone, {alarms:.0%} of the benign composite cores were "
            f"called cancer, and {misses:.0%} of the cancers benign."
        )
    return "\n".join(lines)


def _main_tissues(figures: Sequence[Figure]) -> dict[str, str]:
    """Return the tissues that the card shows, by their headings.

    Real cores are shown for each source that has both benign ones and cancers. With all sources together, the
    stain could give the answer away.
    """
    with_both = [figure.tissue for figure in figures if figure.measure == "AUC for cancer"]
    real = [tissue for tissue in with_both if tissue.startswith(f"{_REAL}, ")] or [_REAL]
    tissues = dict(zip(real, real, strict=True)) | _COMPOSITES
    return {heading: tissue for heading, tissue in tissues.items() if tissue in with_both}


def data_table(samples: Mapping[str, Mapping[str, int]]) -> str:
    """Return a table of the samples' labels by source, with all other organs in one row."""
    others = {kind: labels for kind, labels in samples.items() if kind.endswith(_NOT_PROSTATE)}
    rows = [
        (kind, ", ".join(f"{label}: {count}" for label, count in labels.items()))
        for kind, labels in samples.items()
        if kind not in others
    ]
    if others:
        counts = (f"{kind.rpartition(', ')[0]}: {sum(labels.values())}" for kind, labels in others.items())
        rows.append((_NOT_PROSTATE, ", ".join(counts)))
    return markdown_table(("Source", "Samples"), rows)
