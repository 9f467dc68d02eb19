"""What `train --from` says of the new model, in the terminal and in its card."""

from collections.abc import Sequence

from models.base.markdown import markdown_table
from models.bundle import Manifest
from models.grading.findings import RESEARCH_USE_ONLY
from training.adapt.comparison import LEAST_PATIENTS, Comparison, Verdict
from training.fit.model_card import data_table

COMPARISON_HEADER = "Measure", "Old", "New", "Difference (95% interval)"
_INTERVALS = "Intervals come from 1,000 bootstrap samples of patients; both models are assessed on each."
_VERDICTS = {
    Verdict.BETTER: "The new model is better on held-out patients.",
    Verdict.WORSE: "The new model is worse on held-out patients. Keep the old one.",
    Verdict.MIXED: "The new model is better in one respect and worse in another. Weigh the two.",
    Verdict.UNCLEAR: "There is no clear difference between the old and the new model on held-out patients.",
    Verdict.UNKNOWN: (
        f"Whether the new model is better is not known: that takes {LEAST_PATIENTS} held-out patients with "
        f"cancer and {LEAST_PATIENTS} with a benign slide, whom both models assess. Test it with evaluate."
    ),
}


def comparison_rows(comparison: Comparison) -> list[tuple[str, ...]]:
    """Return the table of both models' figures.

    It is empty with so few patients that the intervals would mislead.
    """
    return [
        (measure.name, f"{measure.old:.3f}", f"{measure.new:.3f}", f"{measure.difference:+.3f}")
        for measure in comparison.measures
        if comparison.verdict != Verdict.UNKNOWN
    ]


def pattern_cautions(lacking: Sequence[int], trained: Sequence[str]) -> list[str]:
    """Say which patterns the new slides lack, and what was done about that."""
    if not lacking:
        return []
    kept = (
        "The model keeps what it knew by rehearsing its old patches"
        if "pattern" in trained
        else "The pattern ensemble therefore stays as it was"
    )
    return [
        f"The new slides teach too little of pattern {' and '.join(map(str, lacking))}. {kept}. "
        "Check such cancers before you trust the new model with them."
    ]


def conclusions(comparison: Comparison, is_test_split: bool) -> list[str]:
    """Say what was held out, which cancers the models differ on, and the verdict."""
    how = "the table's test rows" if is_test_split else "each assessed by a model adapted to the other folds"
    held_out = [
        f"Held out: {comparison.slides} slides of {comparison.patients} patients, "
        f"{comparison.cancer_patients} with cancer; {how}.",
        f"Cancers that only the new model calls benign: {len(comparison.newly_missed)}. "
        f"Cancers that it finds and the old one calls benign: {len(comparison.newly_found)}.",
    ]
    return [*(held_out if comparison.slides else ()), _VERDICTS[comparison.verdict]]


def adapted_card(
    new: Manifest, old: Manifest, comparison: Comparison, lines: Sequence[str], notes: str, old_card: str
) -> str:
    """Write the new model's card, which ends with the old one.

    `lines` are the conclusions and the cautions.
    """
    rows, rule = comparison_rows(comparison), new.rule
    parts = (
        f"# Model card: {new.identity.title}",
        RESEARCH_USE_ONLY,
        f"Adapted from {old.identity.title}, of recipe `{old.recipe.name}`. Seed {new.training['seed']}. "
        f"Ensembles that were trained further: {', '.join(new.training['adapted_ensembles'])}. "
        "The boosted trees are the old model's.",
        "## New data",
        data_table(new.training["samples"]),
        "## Old against new",
        markdown_table(COMPARISON_HEADER, rows) if rows else "",
        *lines,
        _INTERVALS if rows else "",
        f"The old limits were {old.rule.limits.lower:g} and {old.rule.limits.upper:g}. "
        f"The paper's one threshold is {rule.cancer_threshold:g}, and was {old.rule.cancer_threshold:g}. "
        "The scalars for grade groups 1 to 5 are "
        f"{', '.join(f'{scalar:.2f}' for scalar in rule.grade_scalars)}.",
        notes.strip(),
        "## What it inherits",
        "These weights are derived from the old model's. **Its licence, its credits and its limits hold for "
        "this model too.** "
        + ("Its card follows; the figures there are its own." if old_card else "It came without a card."),
        old_card.strip(),
    )
    return "\n\n".join(filter(None, parts)) + "\n"
