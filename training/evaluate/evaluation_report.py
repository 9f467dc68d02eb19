"""`evaluate`: the analyses as JSON, and as one page with the plots."""

from pathlib import Path

from training.data.pages import write_page
from training.data.predictions import Predictions
from training.evaluate import plots
from training.evaluate.evaluation import Metrics, by_patient, evaluate, with_length

REPORT_PAGE = "report.html"


def write_evaluation(predictions: Predictions, out: Path) -> Metrics:
    metrics = evaluate(predictions)
    cores, patients = predictions.judged, by_patient(predictions.judged)
    measured = {"Cores": with_length(cores), "Patients": with_length(patients)}
    panels = {"ISUP grades": metrics.panel, "Grouped: 1, 2 to 3, 4 to 5": metrics.panel_grouped}
    ranked = {title: panel for title, panel in panels.items() if panel}
    out.mkdir(parents=True, exist_ok=True)
    write_page(
        "evaluation.html",
        out / REPORT_PAGE,
        metrics=metrics,
        declined=predictions.declined,
        panels=ranked,
        roc=metrics.core_auc and plots.roc(cores, patients, metrics.operating_points),
        lengths=measured["Cores"] and plots.lengths(measured),
        confusion=plots.confusion(metrics.confusion),
        ranks=ranked and plots.ranks(ranked),
    )
    (out / "metrics.json").write_text(metrics.model_dump_json(indent=2) + "\n", "utf-8")
    return metrics
