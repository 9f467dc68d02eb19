"""This module reads a table of predictions, with one row for each slide, specimen or case."""

import math
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from dicom_io.tables.grades import (
    GRADE_COLUMNS,
    check_grade_cells,
    parse_grade_group,
    parse_isup,
    row_diagnosis,
    row_length,
)
from dicom_io.tables.headings import Chosen
from dicom_io.tables.rows import (
    Row,
    millimetres,
    patient_key,
    positive_number,
    probability,
    read_rows,
    read_table,
)
from models.base.errors import DataError
from models.grading.decision import Limits, Status
from training.data.predictions import (
    GRADE_PROBABILITY_COLUMNS,
    RULE_COLUMNS,
    Declined,
    Prediction,
    Predictions,
    Unit,
    circumstances_of,
)

PREDICTION_LAYOUTS = [
    {"slide", "patient", "cancer_probability", "predicted_isup"} | columns for columns in GRADE_COLUMNS
]
_RATER_COLUMN = r"rater_?\w+|pathologist_?\d+"


def read_predictions(path: Path, columns: Chosen | None = None) -> Predictions:
    """Read a table of one model's predictions, or raise an error that names every faulty row."""
    rows = read_table(path, *PREDICTION_LAYOUTS, columns=columns or {})
    first_rows: dict[tuple[str, str], Row] = {}

    def check_is_new(row: Row) -> None:
        key = patient_key(row.required("patient")), row.required("slide")
        if (first := first_rows.setdefault(key, row)) is not row:
            raise row.error(f"slide {row['slide']} is in row {first.number} already")

    def check_probability(row: Row) -> None:
        row.optional("cancer_probability", probability)

    checks = check_is_new, check_grade_cells, row_length, check_probability, _rule_of
    read = read_rows(rows, _prediction, *checks)
    if len(models := {row["model"] for row in rows} - {""}) > 1:
        raise DataError(f"{path} mixes the results of several models: {', '.join(sorted(models))}")
    unit = next((unit for unit in Unit if all(row["truth_for"] == unit for row in rows)), Unit.SLIDE)
    if len(rules := set(map(_rule_of, rows)) - {(None, None)}) > 1:
        raise DataError(f"{path} mixes several values of {', '.join(RULE_COLUMNS)}")
    threshold, limits = rules.pop() if rules else (None, None)
    predictions = Predictions.of(read, models.pop().split()[-1] if models else None, unit)
    return replace(predictions, cancer_threshold=threshold, limits=limits)


def _rule_of(row: Row) -> tuple[float | None, Limits | None]:
    """Return the threshold and the limits that a row was decided by, as far as it gives them."""
    threshold, lower, upper = (row.optional(name, probability) for name in RULE_COLUMNS)
    if lower is None and upper is None:
        return threshold, None
    if not lower or not upper or lower > upper:
        raise row.error("lower_limit and upper_limit must both be above 0, and in that order")
    return threshold, Limits(lower=lower, upper=upper)


def raters_of(row: Row) -> dict[str, int]:
    """Return the grade group that each rater of a panel gave in this row. ASAP, for one, is none."""
    grades = {name: row.parsed(name, parse_grade_group) for name in _rater_columns(row)}
    return {name: grade.isup for name, grade in grades.items() if not (grade.is_asap or grade.ungraded)}


def _rater_columns(row: Row) -> Iterator[str]:
    """Yield the names of the raters' columns that this row fills."""
    return (name for name in row.cells if re.fullmatch(_RATER_COLUMN, name) and row.has(name))


def _prediction(row: Row) -> Prediction | Declined:
    """Read the pathologist's and the model's findings in one row."""
    grade = row_diagnosis(row)
    known = row["slide"], patient_key(row["patient"]), grade.isup
    source, scanner = row["source"].lower(), row["scanner"]
    status, call = (row[name].lower().replace(" ", "_") for name in ("status", "predicted_isup"))
    if Status.NOT_ASSESSED in (status, call):
        return Declined(*known, row["reason"], source=source, scanner=scanner, **circumstances_of(grade))
    grades = None
    if any(map(row.has, GRADE_PROBABILITY_COLUMNS)):
        grades = tuple(row.parsed(name, probability) for name in GRADE_PROBABILITY_COLUMNS)
        if not math.isclose(sum(grades), 1, abs_tol=0.03):
            raise row.error(f"the five grades' probabilities add up to {sum(grades):.2f}, not to 1")
    is_suspicious = Status.SUSPICIOUS in (status, call)
    is_ungraded = is_suspicious and (call == Status.SUSPICIOUS or not row.has("predicted_isup"))
    predicted = None if is_ungraded else row.parsed("predicted_isup", parse_isup)
    true_mm, found_mm = row_length(row), row.optional("predicted_length_mm", millimetres)
    return Prediction(
        *known,
        row.parsed("cancer_probability", probability),
        predicted,
        true_mm if grade.is_carcinoma else true_mm or 0,  # people leave a benign core's blank
        None if is_suspicious else found_mm if predicted else found_mm or 0,
        grades,
        raters_of(row),
        row.optional("unfamiliarity", positive_number),
        is_suspicious,
        **circumstances_of(grade),
        source=source,
        scanner=scanner,
        is_learned=row["learned_from"].lower() == "yes",
    )
