"""This module puts a calibration into words and tables, for the terminal and the model's card."""

from pathlib import Path

from training.evaluate.calibration.fitting import CalibrationReport
from training.fit.limits import limits_wording

COMPARISON_HEADER = "On held-out patients", "Before", "Fitted", "After"
OPERATING_POINT_HEADER = "Lower limit", "Sensitivity", "Specificity", "Set by"
_MEASURE_TITLES = {
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "cancers_called_cancer": "Cancers called cancer",
    "benign_called_cancer": "Benign called cancer",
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
    marks = {report.fitted_threshold: " (fitted)", report.old_limits.lower: " (now)"}
    return [
        (
            f"{point.threshold:.4g}{marks.get(point.threshold, '')}",
            f"{point.cancers_found / point.cancers:.2f} ({point.cancers_found}/{point.cancers})",
            f"{point.benign_cleared / point.benign:.2f} ({point.benign_cleared}/{point.benign})",
            _named(point.set_by),
        )
        for point in report.trade
    ]


def limit_setters(report: CalibrationReport) -> list[str]:
    """Return sentences that name the slides which set the fitted limits, if any do.

    They should be looked at again, since one wrong label can move a limit far.
    """
    names = [
        name for point in report.trade if point.threshold <= report.fitted_threshold for name in point.set_by
    ]
    setters = {"lower limit is set by the lowest cancers": names}
    setters["upper limit is set by the highest benign slides"] = report.upper_set_by
    return [
        f"The fitted {how}. Check their diagnoses: {_named(some)}" for how, some in setters.items() if some
    ]


def verdicts(report: CalibrationReport) -> list[str]:
    """Return sentences on what became of each limit and of the grades, and one with the new limits."""
    old, new = report.old_limits, report.limits
    moves = f"goes from {old.lower:.4g} to {report.fitted_threshold:.4g}"
    if report.fitted_threshold == old.lower:
        lower = f"stays at {old.lower:.4g}"
        lower += ", which is better as the paper's one threshold too" if report.is_threshold_better else ""
    elif report.is_threshold_better:
        lower = f"{moves}, which is better on held-out patients"
    elif new.lower == old.lower:
        lower = f"stays at {old.lower:.4g}: {report.fitted_threshold:.4g} is no better on held-out patients"
    else:
        lower = f"{moves} as you chose, but that is no better"
    upper = (
        f"stays at {old.upper:.4g}"
        if new.upper == old.upper
        else f"goes from {old.upper:.4g} to {new.upper:.4g}"
    )
    if new.upper != old.upper and report.is_upper_better:
        upper += ", which is better on held-out patients"
    return [
        f"The lower limit {lower}.",
        f"The upper limit {upper}.",
        "The grades are rescaled, which agrees better on held-out patients."
        if report.are_grades_better
        else "The grades stay as they are: rescaling them is no better on held-out patients.",
        f"Limits: {limits_wording(new)}.",
    ]


def advice(report: CalibrationReport, out: Path) -> str:
    """Return a sentence on whether to use the calibrated bundle in `out`."""
    if report.is_recommended:
        return f"Use the calibrated model with --model {out}"
    if report.limits == report.old_limits and not report.are_grades_better:
        return (
            f"Keep the model as it is. {out} decides just like it, and adds only what the drift alarm needs."
        )
    return f"Keep the model as it is: {out} has not been shown to be better."


def _named(names: list[str]) -> str:
    """Return the first five names, and the count of the others."""
    more = f" and {len(names) - _MOST_NAMED} more" if len(names) > _MOST_NAMED else ""
    return ", ".join(names[:_MOST_NAMED]) + more
