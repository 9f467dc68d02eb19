"""Tables that set a model's findings beside a pathologist's, one row for each slide."""

import csv
import io
import math
import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from models.base.spreadsheets import as_cell
from models.grading.decision import GRADES
from models.grading.findings import Findings, Status
from training.data.grades import parse_isup, row_grade
from training.data.labels import TrainingError
from training.data.tables import Row, millimetres, patient_key, positive_number, probability, read_table

_FOUND = {"slide", "patient", "cancer_probability", "predicted_isup"}
PREDICTION_LAYOUTS = (_FOUND | {"isup"}, _FOUND | {"gleason_score"})
_GRADE_COLUMNS = [f"isup_{grade}_probability" for grade in GRADES]
_RATER_COLUMN = r"rater_?\w+|pathologist_?\d+"


@dataclass(frozen=True)
class Prediction:
    slide: str
    patient: str
    isup: int
    cancer_probability: float
    predicted_isup: int
    cancer_length_mm: float | None = None
    predicted_length_mm: float | None = None
    grade_probabilities: tuple[float, ...] | None = None
    raters: dict[str, int] = field(default_factory=dict)
    unfamiliarity: float | None = None


@dataclass(frozen=True)
class Declined:
    slide: str
    patient: str
    isup: int
    reason: str


@dataclass(frozen=True)
class Predictions:
    judged: Sequence[Prediction]
    declined: Sequence[Declined] = ()
    model_id: str | None = None

    @classmethod
    def of(cls, rows: Sequence[Prediction | Declined], model_id: str | None) -> "Predictions":
        judged = [row for row in rows if isinstance(row, Prediction)]
        declined = [row for row in rows if isinstance(row, Declined)]
        if not judged:
            raise TrainingError(
                "no slide was judged" + "".join(f"; {row.slide}: {row.reason}" for row in declined[:1])
            )
        return cls(judged, declined, model_id)


def column(rows: Sequence[Prediction], name: str) -> np.typing.NDArray[Any]:
    return np.array([math.nan if (value := getattr(row, name)) is None else value for row in rows])


def prediction_of(
    slide: str, patient: str, isup: int, length_mm: float | None, findings: Findings
) -> Prediction | Declined:
    known = slide, patient, isup
    if findings.cancer_probability is None or findings.isup is None:
        return Declined(*known, str(findings.reason or ""))
    lengths_mm = length_mm if isup else 0, findings.cancer_length_mm
    return Prediction(
        *known,
        findings.cancer_probability,
        findings.isup,
        *lengths_mm,
        findings.grade_probabilities,
        unfamiliarity=findings.unfamiliarity,
    )


def read_predictions(path: Path) -> Predictions:
    rows = read_table(path, *PREDICTION_LAYOUTS)
    first_rows: dict[tuple[str, str], Row] = {}
    for row in rows:
        key = patient_key(row.required("patient")), row.required("slide")
        if (first := first_rows.setdefault(key, row)) is not row:
            raise row.error(f"slide {row['slide']} is in row {first.number} already")
    if len(models := {row["model"] for row in rows} - {""}) > 1:
        raise TrainingError(f"{path} mixes the results of several models: {', '.join(sorted(models))}")
    return Predictions.of([_prediction(row) for row in rows], models.pop().split()[-1] if models else None)


def _prediction(row: Row) -> Prediction | Declined:
    known = row["slide"], patient_key(row["patient"]), row_grade(row).isup
    if Status.NOT_ASSESSED in (row[name].lower().replace(" ", "_") for name in ("status", "predicted_isup")):
        return Declined(*known, row["reason"])
    grades = None
    if any(map(row.has, _GRADE_COLUMNS)):
        grades = tuple(row.parsed(name, probability) for name in _GRADE_COLUMNS)
        if not math.isclose(sum(grades), 1, abs_tol=0.03):
            raise row.error(f"the five grades' probabilities add up to {sum(grades):.2f}, not to 1")
    predicted = row.parsed("predicted_isup", parse_isup)
    true_mm, found_mm = (
        row.optional(name, millimetres) for name in ("cancer_length_mm", "predicted_length_mm")
    )
    raters = (name for name in row.cells if re.fullmatch(_RATER_COLUMN, name) and row.has(name))
    return Prediction(
        *known,
        row.parsed("cancer_probability", probability),
        predicted,
        true_mm if known[2] else true_mm or 0,  # people leave a benign core's blank
        found_mm if predicted else found_mm or 0,
        grades,
        {name: row.parsed(name, parse_isup) for name in raters},
        row.optional("unfamiliarity", positive_number),
    )


def write_predictions(predictions: Predictions, path: Path) -> None:
    path.write_text(predictions_csv(predictions), "utf-8-sig", newline="")


def predictions_csv(predictions: Predictions) -> str:
    names = ["slide", "patient", "isup", "status", "cancer_probability", "predicted_isup", "cancer_length_mm"]
    names += ["predicted_length_mm", *_GRADE_COLUMNS, "unfamiliarity", "reason", "model"]
    # With a word before it, a spreadsheet cannot take the identifier for a number.
    model = predictions.model_id and f"id {predictions.model_id}"
    table = csv.DictWriter(text := io.StringIO(), names, extrasaction="ignore")
    table.writeheader()
    for row in (*predictions.judged, *predictions.declined):
        cells = {**vars(row), "status": Status.NOT_ASSESSED, "model": model}
        if isinstance(row, Prediction):
            cells["status"] = Status.CANCER if row.predicted_isup else Status.BENIGN
            cells |= zip(_GRADE_COLUMNS, row.grade_probabilities or (), strict=False)
        table.writerow({name: as_cell(value) for name, value in cells.items()})
    return text.getvalue()
