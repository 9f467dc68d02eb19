"""A prediction holds a model's findings beside a pathologist's."""

import csv
import io
import math
from collections.abc import Callable, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from enum import StrEnum
from pathlib import Path
from typing import Any

import numpy as np

from dicom_io.tables.cells import as_cell
from models.base.errors import DataError
from models.case.diagnoses import Grade, Ungraded
from models.grading.decision import GRADES, DecisionRule, Limits, ModelIdentity, decide_isup, rescaled
from models.grading.findings import Findings, Status

GRADE_PROBABILITY_COLUMNS = [f"isup_{grade}_probability" for grade in GRADES]
RULE_COLUMNS = "cancer_threshold", "lower_limit", "upper_limit"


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
    close_ups: Sequence[tuple[str, Callable[[], bytes]]] = ()  # a caption and a JPEG for each top focus


@dataclass(frozen=True)
class _Diagnosed:
    """What is known of a row whether or not the model assessed it."""

    slide: str
    patient: str
    isup: int  # 0 where the pathologist gives no grade group
    _: KW_ONLY
    is_asap: bool = False
    ungraded: Ungraded | None = None
    source: str = ""
    scanner: str = ""
    is_learned: bool = False  # the model was trained or calibrated on it, so it is no test
    shown: tuple[ShownSlide, ...] = field(default=(), compare=False)  # the most suspicious first

    @property
    def has_cancer(self) -> bool:
        """Whether the pathologist found an invasive cancer, with or without a grade."""
        return bool(self.isup) or self.ungraded == Ungraded.CANCER

    @property
    def is_set_apart(self) -> bool:
        """Whether the diagnosis is neither benign prostate nor invasive cancer."""
        return self.is_asap or self.ungraded not in (None, Ungraded.CANCER)

    @property
    def diagnosis(self) -> int | str:
        """The pathologist's grade group, with 0 for benign, or else the diagnosis in words."""
        return "ASAP" if self.is_asap else self.ungraded or self.isup


@dataclass(frozen=True)
class Prediction(_Diagnosed):
    """The pathologist's and the model's findings for one slide, specimen or case.

    `status` is what the node reports. `predicted_isup` serves the paper's figures, so a suspicious row has
    the grade group that the paper's one threshold gives it, or None if that is not known.
    """

    cancer_probability: float
    predicted_isup: int | None
    cancer_length_mm: float | None = None
    predicted_length_mm: float | None = None
    grade_probabilities: tuple[float, ...] | None = None
    raters: dict[str, int] = field(default_factory=dict)
    unfamiliarity: float | None = None
    is_suspicious: bool = False

    @property
    def status(self) -> Status:
        """Whether the model calls it benign, suspicious or cancer."""
        if self.is_suspicious:
            return Status.SUSPICIOUS
        return Status.CANCER if self.predicted_isup else Status.BENIGN

    @property
    def is_flagged(self) -> bool:
        """Whether the model calls it suspicious or cancer."""
        return self.status.is_flagged

    def decided_anew(self, old: DecisionRule, new: DecisionRule) -> tuple["Prediction", tuple[int, ...]]:
        """Return this row as the `new` rule decides it after the `old`, and its possible grade groups."""
        grades = rescaled(np.array(self.grade_probabilities), np.divide(new.grade_scalars, old.grade_scalars))
        # Only a confident area on the heat map makes a core suspicious under the lower limit.
        has_confident_area = self.is_suspicious and self.cancer_probability < old.limits.lower
        isup, possible = new.decide(self.cancer_probability, grades, has_confident_area)
        row = replace(
            self,
            predicted_isup=decide_isup(self.cancer_probability, grades, new.cancer_threshold),
            grade_probabilities=tuple(grades.tolist()),
            is_suspicious=isup is None,
        )
        if row.status != self.status:
            row = replace(row, predicted_length_mm=None if row.is_flagged else 0)
        return row, possible


@dataclass(frozen=True)
class Declined(_Diagnosed):
    """A slide, specimen or case that the pathologist diagnosed and the model did not assess."""

    reason: str


@dataclass(frozen=True)
class Predictions:
    """A cohort's rows, sorted into those assessed, those not assessed and those that are set apart."""

    judged: Sequence[Prediction]
    declined: Sequence[Declined] = ()
    model_id: str | None = None
    set_apart: Sequence[Prediction | Declined] = field(default_factory=list)  # in neither of the above
    unit: Unit = Unit.SLIDE
    cancer_threshold: float | None = None
    limits: Limits | None = None

    @classmethod
    def of(
        cls, rows: Sequence[Prediction | Declined], model_id: str | None, unit: Unit = Unit.SLIDE
    ) -> "Predictions":
        """Sort the rows, or raise DataError if no benign or cancerous one was assessed."""
        judged = [row for row in rows if isinstance(row, Prediction) and not row.is_set_apart]
        declined = [row for row in rows if isinstance(row, Declined) and not row.is_set_apart]
        if not judged:
            example = "".join(f"; {row.slide}: {row.reason}" for row in declined[:1])
            raise DataError(f"no benign {unit} and no cancer was assessed{example}")
        return cls(judged, declined, model_id, [row for row in rows if row.is_set_apart], unit)

    @property
    def asap(self) -> list[Prediction | Declined]:
        """The rows that are set apart for atypical small acinar proliferation."""
        return [row for row in self.set_apart if row.is_asap]

    def made_by(self, model: ModelIdentity) -> "Predictions":
        """Return the same rows, with the id, the threshold and the limits of the model that made them."""
        return replace(self, model_id=model.id, cancer_threshold=model.cancer_threshold, limits=model.limits)


def column(rows: Sequence[Prediction], name: str) -> np.typing.NDArray[Any]:
    """Return one field of all the rows as an array, with NaN for None."""
    return np.array([math.nan if (value := getattr(row, name)) is None else value for row in rows])


def papers_isup(findings: Findings, cancer_threshold: float) -> int | None:
    """Return a slide's grade group, or for a suspicious slide the one that the paper's threshold gives."""
    if findings.status != Status.SUSPICIOUS:
        return findings.isup
    grades = np.array(findings.grade_probabilities)
    return decide_isup(findings.cancer_probability or 0, grades, cancer_threshold)


def circumstances_of(grade: Grade) -> dict[str, Any]:
    """Return the keyword arguments that give a row what its diagnosis says beside the grade group."""
    return {"is_asap": grade.is_asap, "ungraded": grade.ungraded}


def prediction_of(
    slide: str,
    patient: str,
    grade: Grade | int,
    length_mm: float | None,
    findings: Findings,
    cancer_threshold: float,
) -> Prediction | Declined:
    """Pair a pathologist's grade and length of cancer with the model's findings for the same slide."""
    grade = grade if isinstance(grade, Grade) else Grade(grade)
    known, circumstances = (slide, patient, grade.isup), circumstances_of(grade)
    if findings.cancer_probability is None or findings.status == Status.NOT_ASSESSED:
        return Declined(*known, str(findings.reason or ""), **circumstances)
    lengths_mm = length_mm if grade.is_carcinoma else 0, findings.cancer_length_mm
    return Prediction(
        *known,
        findings.cancer_probability,
        papers_isup(findings, cancer_threshold),
        *lengths_mm,
        findings.grade_probabilities,
        unfamiliarity=findings.unfamiliarity or None,  # it is 0 where it was not measured
        is_suspicious=findings.status == Status.SUSPICIOUS,
        **circumstances,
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
    rows = *predictions.judged, *predictions.declined, *predictions.set_apart
    raters = dict.fromkeys(name for row in predictions.judged for name in row.raters)
    names = ["slide", "patient", "isup", "status", "cancer_probability", "predicted_isup", "cancer_length_mm"]
    names += ["predicted_length_mm", *GRADE_PROBABILITY_COLUMNS, "unfamiliarity", "reason", "model"]
    names += ["source", "scanner", "truth_for", "learned_from", *raters, *RULE_COLUMNS]
    limits = predictions.limits
    rule = predictions.cancer_threshold, limits and limits.lower, limits and limits.upper
    # With a word before it, a spreadsheet cannot take the identifier for a number.
    model = predictions.model_id and f"id {predictions.model_id}"
    table: list[list[object]] = []
    for row in rows:
        cells = {**vars(row), "status": Status.NOT_ASSESSED, "model": model, "truth_for": predictions.unit}
        cells |= {
            "isup": row.diagnosis,
            "learned_from": "yes" if row.is_learned else "",
        }
        cells |= zip(RULE_COLUMNS, rule, strict=True)
        if isinstance(row, Prediction):
            cells["status"] = row.status
            cells |= zip(GRADE_PROBABILITY_COLUMNS, row.grade_probabilities or (), strict=False)
            cells |= row.raters
        table.append([None if cells.get(name) == "" else cells.get(name) for name in names])
    return names, table
