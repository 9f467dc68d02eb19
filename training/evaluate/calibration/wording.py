"""This module puts a calibration into words and tables, for the terminal and the model's card."""

from pathlib import Path

from models.grading.decision import DecisionRule
from training.evaluate.calibration.fitting import CalibrationReport

COMPARISON_HEADER = "On held-out patients", "Before", "Fitted", "After"
OPERATING_POINT_HEADER = "Threshold", "Sensitivity", "Specificity", "Set by"
_MEASURE_TITLES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "kappa_linear": "Linear kappa",
    "kappa_linear_positive": "Linear kappa, cancers only",
    "true_grade_among_possible": "True grade among the possible",
    "marked_uncertain": "Marked as uncertain",
}
_MOST_NAMED = 5


def comparison(report: CalibrationReport) -> list[tuple[str, ...]]:
    """Return a table's rows with each measure before, as fitted, and after the calibration."""
    stages = report.before, report.fitted, report.after
    return [
        (title, *(str(figures[key] or "not defined") for figures in stages))
        for key, title in _MEASURE_TITLES.items()
    ]


def operating_point_rows(report: CalibrationReport) -> list[tuple[str, ...]]:
    """Return a table's rows with the sensitivity and specificity at each threshold."""
    marks = {report.fitted_threshold: " (fitted)", report.old_threshold: " (now)"}
    return [
        (
            f"{point.threshold:.4g}{marks.get(point.threshold, '')}",
            f"{point.cancers_found / point.cancers:.2f} ({point.cancers_found}/{point.cancers})",
            f"{point.benign_cleared / point.benign:.2f} ({point.benign_cleared}/{point.benign})",
            _named(point.set_by),
        )
        for point in report.trade
    ]


def threshold_setters(report: CalibrationReport) -> list[str]:
    """Return a sentence that names the cancers which set the fitted threshold, if any do.

    They should be looked at again, since one wrong label can move it far.
    """
    names = [
        name for point in report.trade if point.threshold <= report.fitted_threshold for name in point.set_by
    ]
    if not names:
        return []
    return [f"The fitted threshold is set by the lowest cancers. Check their diagnoses: {_named(names)}"]


def verdicts(report: CalibrationReport, rule: DecisionRule) -> list[str]:
    """Return one sentence on what became of the threshold, and one on the grades."""
    old, fitted = f"{report.old_threshold:.4g}", f"{report.fitted_threshold:.4g}"
    if report.fitted_threshold == report.old_threshold:
        threshold = f"The threshold stays at {old}."
    elif report.is_threshold_better:
        threshold = f"The threshold goes from {old} to {fitted}, which is better on held-out patients."
    elif rule.cancer_threshold == report.old_threshold:
        threshold = f"The threshold stays at {old}: {fitted} is no better on held-out patients."
    else:
        threshold = f"The threshold goes from {old} to {fitted} as you chose, but that is no better."
    if report.are_grades_better:
        return [threshold, "The grades are rescaled, which agrees better on held-out patients."]
    return [threshold, "The grades stay as they are: rescaling them is no better on held-out patients."]


def advice(report: CalibrationReport, rule: DecisionRule, out: Path) -> str:
    """Return a sentence on whether to use the calibrated bundle in `out`."""
    if report.is_recommended:
        return f"Use the calibrated model with --model {out}"
    if rule.cancer_threshold == report.old_threshold and not report.are_grades_better:
        return (
            f"Keep the model as it is. {out} judges just like it, and adds only what the drift alarm needs."
        )
    return f"Keep the model as it is: {out} has not been shown to be better."


def _named(names: list[str]) -> str:
    """Return the first five names, and the count of the others."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
