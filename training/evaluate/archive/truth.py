"""This module reads the lab's table of diagnoses, for slides, specimens or cases."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from dicom_io.tables.grades import GRADE_COLUMNS, cancer_length, row_diagnosis, specimen_name
from dicom_io.tables.headings import Chosen
from dicom_io.tables.rows import Row, patient_key, read_table
from models.base.errors import DataError
from models.case.diagnoses import Grade
from training.data.cohort import is_test_row
from training.data.predictions import Unit
from training.evaluate.prediction_tables import raters_of


@dataclass(frozen=True)
class Truth:
    """The pathologist's diagnosis in one row of the lab's table."""

    row: int
    name: str
    patient: str  # empty if the table does not say
    grade: Grade
    cancer_length_mm: float | None
    source: str
    scanner: str
    is_test: bool
    raters: dict[str, int] = field(default_factory=dict)


def read_truth_table(path: Path, columns: Chosen, unit: Unit | None) -> tuple[list[Row], Unit]:
    """Return the table's rows, and whether they are about slides, specimens or cases.

    Unless `unit` says which, they are about the finest thing that they name.
    """
    units = [unit] if unit else list(Unit)
    layouts = [{str(named)} | grades for named in units for grades in GRADE_COLUMNS]
    rows = read_table(path, *layouts, columns=columns)
    if "cancer_probability" in rows[0].cells:
        raise DataError(f"{path} holds a model's findings; with --results, give the lab's own diagnoses")
    return rows, next(named for named in units if named in rows[0].cells)


def names_in(row: Row, unit: Unit) -> list[str]:
    """Return the names that a row gives its slide, specimen or case.

    A slide may be named by several columns, such as its barcode and its file.
    """
    if unit == Unit.SPECIMEN and "case" in row.cells:
        row.required("case")  # every case has a specimen A
    columns = [unit, *row.header.synonyms.get(unit, ())] if unit == Unit.SLIDE else [unit]
    names = list(dict.fromkeys(row[column] for column in columns if row.has(column))) or [row.required(unit)]
    return list(map(specimen_name, names)) if unit == Unit.SPECIMEN else names


def truth_of(row: Row, name: str) -> Truth:
    """Read the diagnosis in a row, or raise RowError."""
    grade = row_diagnosis(row)
    return Truth(
        row.number,
        name,
        patient_key(row["patient"]) if row.has("patient") else "",
        grade,
        cancer_length(row, grade) if grade.is_carcinoma or row.has("cancer_length_mm") else 0,
        row["source"].lower(),
        row["scanner"],
        is_test_row(row),
        raters_of(row),
    )


def highest(truths: Sequence[Truth]) -> Truth:
    """Return the diagnosis with the highest grade, of several rows for one specimen or case.

    Their lengths may be of the same cores, so the length is dropped if several have cancer.
    """
    worst = max(truths, key=lambda truth: truth.grade.severity)
    if len(truths) == 1:
        return worst
    is_alone = sum(truth.grade.is_carcinoma for truth in truths) <= 1
    return replace(worst, cancer_length_mm=worst.cancer_length_mm if is_alone else None, raters={})
