"""A prediction holds a model's findings beside a pathologist's."""

import csv
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from dicom_io.tables.cells import as_cell
from models.base.errors import DataError
from models.grading.decision import GRADES
from models.grading.findings import Findings, Status

GRADE_PROBABILITY_COLUMNS = [f"isup_{grade}_probability" for grade in GRADES]


class Unit(StrEnum):
    """The thing that each of the pathologist's grades is given for."""

    SLIDE = "slide"
    SPECIMEN = "specimen"
    CASE = "case"


@dataclass(frozen=True)
class ShownSlide:
    """A slide behind a prediction, as the gallery of disagreements shows it."""

    name: str
    folder: Path | None  # of its results
    heat_map_jpeg: Callable[[], bytes | None]


@dataclass(frozen=True, kw_only=True)
class _Circumstances:
    """What is known of a row beside its grades, whether or not the model assessed it."""

    is_asap: bool = False
    source: str = ""
    scanner: str = ""
    is_learned: bool = False  # the model was trained or calibrated on it, so it is no test
    shown: tuple[ShownSlide, ...] = field(default=(), compare=False)  # the most suspicious first


@dataclass(frozen=True)
class Prediction(_Circumstances):
    """The pathologist's and the model's findings for one slide, specimen or case."""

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
class Declined(_Circumstances):
    """A slide, specimen or case that the pathologist diagnosed and the model did not assess."""

    slide: str
    patient: str
    isup: int
    reason: str


@dataclass(frozen=True)
class Predictions:
    """A cohort's rows, sorted into those assessed, those not assessed and those with ASAP."""

    judged: Sequence[Prediction]
    declined: Sequence[Declined] = ()
    model_id: str | None = None
    asap: Sequence[Prediction | Declined] = field(default_factory=list)  # in none of the above
    unit: Unit = Unit.SLIDE

    @classmethod
    def of(
        cls, rows: Sequence[Prediction | Declined], model_id: str | None, unit: Unit = Unit.SLIDE
    ) -> "Predictions":
        """Sort the rows, or raise DataError if no benign or cancerous one was assessed."""
        judged = [row for row in rows if isinstance(row, Prediction) and not row.is_asap]
        declined = [row for row in rows if isinstance(row, Declined) and not row.is_asap]
        if not judged:
            example = "".join(f"; {row.slide}: {row.reason}" for row in declined[:1])
            raise DataError(f"no benign {unit} and no cancer was judged{example}")
        return cls(judged, declined, model_id, [row for row in rows if row.is_asap], unit)


def column(rows: Sequence[Prediction], name: str) -> np.typing.NDArray[Any]:
    """Return one field of all the rows as an array, with NaN for None."""
    return np.array([math.nan if (value := getattr(row, name)) is None else value for row in rows])


def prediction_of(
    slide: str, patient: str, isup: int, length_mm: float | None, findings: Findings
) -> Prediction | Declined:
    """Pair a pathologist's grade and length of cancer with the model's findings for the same slide."""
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


def write_predictions(predictions: Predictions, path: Path) -> None:
    """Write the predictions as a CSV file that spreadsheets open as UTF-8."""
    path.write_text(predictions_csv(predictions), "utf-8-sig", newline="")


def predictions_csv(predictions: Predictions) -> str:
    """Return the predictions as the text of a CSV file."""
    names, rows = predictions_table(predictions)
    csv.writer(text := io.StringIO()).writerows([names, *(map(as_cell, row) for row in rows)])
    return text.getvalue()


def predictions_table(predictions: Predictions) -> tuple[list[str], list[list[object]]]:
    """Return the headings and rows of the table of predictions, with None for an empty cell."""
    rows = *predictions.judged, *predictions.declined, *predictions.asap
    raters = dict.fromkeys(name for row in predictions.judged for name in row.raters)
    names = ["slide", "patient", "isup", "status", "cancer_probability", "predicted_isup", "cancer_length_mm"]
    names += ["predicted_length_mm", *GRADE_PROBABILITY_COLUMNS, "unfamiliarity", "reason", "model"]
    names += ["source", "scanner", "truth_for", "learned_from", *raters]
    # With a word before it, a spreadsheet cannot take the identifier for a number.
    model = predictions.model_id and f"id {predictions.model_id}"
    table: list[list[object]] = []
    for row in rows:
        cells = {**vars(row), "status": Status.NOT_ASSESSED, "model": model, "truth_for": predictions.unit}
        cells |= {
            "isup": "ASAP" if row.is_asap else row.isup,
            "learned_from": "yes" if row.is_learned else "",
        }
        if isinstance(row, Prediction):
            cells["status"] = Status.CANCER if row.predicted_isup else Status.BENIGN
            cells |= zip(GRADE_PROBABILITY_COLUMNS, row.grade_probabilities or (), strict=False)
            cells |= row.raters
        table.append([None if cells.get(name) == "" else cells.get(name) for name in names])
    return names, table
