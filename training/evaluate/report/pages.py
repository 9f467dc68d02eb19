"""The `evaluate` command writes its analyses as JSON, and as one page with the plots."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from dicom_io.tables.cells import write_csv
from training.data.pages import write_page
from training.data.predictions import Predictions
from training.evaluate.archive.join import Joined, Unmatched
from training.evaluate.evaluation import Metrics, by_patient, evaluate, with_length
from training.evaluate.practice import measured_cancers
from training.evaluate.report import plots
from training.evaluate.report.answers import answers, limits_text, no_test_warning, share_text, status_lines
from training.evaluate.report.discordance import (
    DISCORDANT_FILE,
    GALLERY_PAGE,
    Disagreement,
    discordant,
    write_discordance,
)

REPORT_PAGE, UNMATCHED_FILE = "report.html", "unmatched.csv"
_MOST_LISTED = 20  # on the terminal, of each side


def write_evaluation(
    predictions: Predictions, out: Path, joined: Joined | None = None, cautions: Sequence[str] = ()
) -> list[str]:
    """Write the report, metrics.json and the disagreements, and return a summary for the terminal."""
    metrics, unit = evaluate(predictions), predictions.unit
    cautions = [*filter(None, [no_test_warning(metrics.learned_from, unit)]), *cautions]
    found = discordant(predictions.judged)
    out.mkdir(parents=True, exist_ok=True)
    write_discordance(found, unit, out)
    (out / UNMATCHED_FILE).unlink(missing_ok=True)
    if joined:
        sides = [
            entry._asdict() | {"side": "table" if entry.row else "results"} for entry in joined.unmatched
        ]
        write_csv(out / UNMATCHED_FILE, ("side", "row", "name", "why"), sides)
    write_page(
        "evaluation.html",
        out / REPORT_PAGE,
        metrics=metrics,
        unit=unit,
        answers=answers(metrics, unit),
        limits=limits_text(metrics.limits),
        suspicious=[row for row in predictions.judged if row.is_suspicious],
        cautions=cautions,
        share=share_text,
        missed=found[Disagreement.MISSED_CANCER],
        disagreements=sum(map(len, found.values())),
        declined=predictions.declined,
        set_apart=predictions.set_apart,
        joined=joined or Joined(),
        **_plots(predictions, metrics),
    )
    (out / "metrics.json").write_text(metrics.model_dump_json(indent=2) + "\n", "utf-8")
    return [
        *cohort_lines(predictions, joined),
        limits_text(metrics.limits),
        *status_lines(metrics, unit),
        *(f"{question.removesuffix('?')}: {answer}" for question, answer in answers(metrics, unit)),
        *(
            f"{title}: {f'{figure:.3f}' if figure else 'not defined'}"
            for title, figure in (
                ("AUC for cancer", metrics.core_auc),
                ("Linear kappa at the paper's one threshold", metrics.kappa_linear),
            )
        ),
        *cautions,
        f"The report is {out / REPORT_PAGE}. {DISCORDANT_FILE} and {GALLERY_PAGE} have the disagreements.",
    ]


def cohort_lines(predictions: Predictions, joined: Joined | None) -> list[str]:
    """Return lines that count what is in the figures, and list what was left out."""
    judged, patients = predictions.judged, {row.patient for row in predictions.judged}
    counts = [f"{len(judged)} {predictions.unit}s of {len(patients)} patients"]
    counts.append(f"{len(predictions.declined)} not assessed")
    apart = Counter(row.diagnosis for row in predictions.set_apart)
    counts += (f"{count} with {diagnosis}" for diagnosis, count in apart.items())
    if joined and joined.other_stains:
        counts.append(f"{len(joined.other_stains)} not H&E")
    return [*_unmatched_lines(joined.unmatched if joined else ()), "; ".join(counts)]


def _unmatched_lines(unmatched: Sequence[Unmatched]) -> list[str]:
    """Return lines that list the first rows without a result, and results without a row."""
    lines = []
    for title, is_row in (("Rows without a result", True), ("Results without a row", False)):
        if entries := [entry for entry in unmatched if bool(entry.row) == is_row]:
            lines.append(f"{title}: {len(entries)}")
            for entry in entries[:_MOST_LISTED]:
                lines.append(f"  {f'row {entry.row}, ' if is_row else ''}{entry.name}: {entry.why}")
            if len(entries) > _MOST_LISTED:
                lines.append(
                    f"  and {len(entries) - _MOST_LISTED} more; evaluate lists all in {UNMATCHED_FILE}"
                )
    return lines


def _plots(predictions: Predictions, metrics: Metrics) -> dict[str, object]:
    """Return the report's plots by their names in the template. One that lacks data is empty or None."""
    rows, patients = predictions.judged, by_patient(predictions.judged)
    title = f"{predictions.unit.capitalize()}s"
    measured = {title: with_length(rows), "Patients": with_length(patients)}
    panels = {"ISUP grades": metrics.panel, "Grouped: 1, 2 to 3, 4 to 5": metrics.panel_grouped}
    ranked = {name: panel for name, panel in panels.items() if panel}
    agreement = metrics.length_agreement
    return {
        "panels": ranked,
        "roc": metrics.core_auc and plots.roc({title: rows, "Patients": patients}, metrics.operating_points),
        "lengths": measured[title] and plots.lengths(measured),
        "bland_altman": agreement and plots.bland_altman(measured_cancers(rows), agreement),
        "confusion": plots.confusion(metrics.confusion),
        "ranks": ranked and plots.ranks(ranked),
    }
