"""Reads the tables of labelled tissue: a lab's slides, the PANDA download, fields, and other organs."""

from collections.abc import Callable, Sequence
from functools import cache
from pathlib import Path

from dicom_io.tables.grades import (
    GRADE_COLUMNS,
    cancer_length,
    check_grade_cells,
    parse_score,
    row_diagnosis,
    row_grade,
    row_length,
)
from dicom_io.tables.headings import Chosen
from dicom_io.tables.rows import Row, patient_key, positive_number, read_rows, read_table
from models.base.errors import DataError
from models.case.diagnoses import ASAP
from training.data.folds import patient_groups
from training.data.labels import Label
from training.data.other_organs import ORGAN_LAYOUT, is_other_organ, other_organ, without_idle_pictures
from training.data.sample import PEN, Sample
from training.data.slide_folder import SlideFolder

_SLIDE_LAYOUTS = [{"slide", "patient"} | columns for columns in GRADE_COLUMNS]
_PANDA_LAYOUT = {"image_id", "data_provider", "gleason_score"}
_FIELD_LAYOUTS = [{"image", "source", "patient", "um_per_px", column} for column in ("label", "mask")]
COHORT_LAYOUTS = (*_SLIDE_LAYOUTS, _PANDA_LAYOUT, *_FIELD_LAYOUTS, ORGAN_LAYOUT)
_TABLE_NAMES = ("slides.csv", "slides.xlsx", "fields.csv", "train.csv", "pictures.csv")
_FIELD_LABELS = {"benign": Label.BENIGN, "cancer": Label.CANCER} | {str(n): Label(n) for n in (3, 4, 5)}
_IS_TEST = {"train": False, "training": False, "test": True, "validation": True, "valid": True, "val": True}


def read_cohort(
    inputs: Sequence[Path], slides: Path | None = None, columns: Chosen | None = None, to_assess: bool = False
) -> list[Sample]:
    """Read tables into samples, and refuse an image listed twice or a patient in both splits.

    Each input is a table, or a folder with tables in it or one folder down. Rows without a grade teach
    nothing: unless they are `to_assess`, those with ASAP are left out, and the others refused.
    """
    folders = cache(SlideFolder)
    row_of_image: dict[str, Row] = {}

    def read(row: Row) -> Sample:
        reader = _reader(row)
        if reader is _slide and not to_assess:
            row_grade(row)
        default = row.table.parent / "train_images" if reader is _panda_slide else row.table.parent
        sample = reader(row, folders(slides or default))
        if (twin := row_of_image.setdefault(sample.fingerprint(), row)) is not row:
            raise row.error(f"{sample.name} is listed twice: {_place(twin, row)} has the same image")
        return sample

    def on_slides(check: Callable[[Row], object]) -> Callable[[Row], object]:
        return lambda row: _reader(row) is _slide and check(row)

    tables = (table for path in inputs for table in _tables(path))
    rows = [row for table in tables for row in read_table(table, *COHORT_LAYOUTS, columns=columns or {})]
    rows = without_idle_pictures(rows)
    checks = (
        check_grade_cells,
        row_length,
        lambda row: row.required("patient"),
        lambda row: folders(slides or row.table.parent).find(row, "slide"),
    )
    samples = read_rows(rows, read, is_test_row, *map(on_slides, checks))
    _refuse_leaks(rows, samples)
    return [sample for sample in samples if to_assess or sample.grade != ASAP]


def _reader(row: Row) -> Callable[[Row, SlideFolder], Sample]:
    """Choose the function that reads a row, by its table's columns.

    PANDA's `image_id` and a field's `image` would also do as the heading of a lab's slides.
    """
    if "slide" not in row.cells or "slide" in row.header.renamed:
        if row.cells.keys() >= _PANDA_LAYOUT:
            return _panda_slide
        if any(layout <= row.cells.keys() for layout in _FIELD_LAYOUTS):
            return _field
        if is_other_organ(row):
            return other_organ
    return _slide


def _refuse_leaks(rows: Sequence[Row], samples: Sequence[Sample]) -> None:
    """Raise an error that names every row whose patient is in both training and test."""
    patient_of = dict(zip(map(id, rows), patient_groups(samples), strict=True))
    first_of_patient: dict[str, Row] = {}

    def check(row: Row) -> None:
        first = first_of_patient.setdefault(who := patient_of[id(row)], row)
        if is_test_row(first) != is_test_row(row):
            raise row.error(f"a leak: {who} is in both training and test; see {_place(first, row)}")

    read_rows(rows, check)


def _place(row: Row, seen_from: Row) -> str:
    """Name a row for a message about another, with its table if that differs."""
    return f"row {row.number}" + (f" of {row.table}" if row.table != seen_from.table else "")


def _tables(path: Path) -> list[Path]:
    """Return the tables that a path stands for."""
    if not path.is_dir():
        return [path]
    tables = sorted(
        table for depth in ("", "*/") for name in _TABLE_NAMES for table in path.glob(depth + name)
    )
    if not tables:
        raise DataError(f"{path} holds none of {', '.join(_TABLE_NAMES)}; name the table itself")
    return tables


def _slide(row: Row, folder: SlideFolder) -> Sample:
    """Read a row of a lab's table of slides."""
    grade = row_diagnosis(row)
    length_mm = cancer_length(row, grade)
    return Sample(
        row["slide"],
        folder.find(row, "slide"),
        row["source"].lower() or "site",
        patient_key(row.required("patient")),
        Label.of(grade),
        grade,
        row.optional("um_per_px", positive_number),
        PEN if row["annotation"].lower() == PEN else _annotation(row, "annotation", folder),
        length_mm,
        is_test_row(row),
    )


def _panda_slide(row: Row, folder: SlideFolder) -> Sample:
    """Read a row of PANDA's train.csv, in which the score overrules `isup_grade`.

    PANDA names no patients, and not every slide has a mask.
    """
    name, grade = row.required("image_id"), row.parsed("gleason_score", parse_score)
    mask = folder.folder.absolute().parent / "train_label_masks" / f"{name}_mask.tiff"
    return Sample(
        name,
        folder.find(row, "image_id"),
        row.required("data_provider").lower(),
        patient_key(row["patient"] or name),
        Label.of(grade),
        grade,
        annotation=mask if mask.is_file() else None,
        is_test=is_test_row(row),
    )


def _field(row: Row, folder: SlideFolder) -> Sample:
    """Read a row of a table of labelled fields."""
    mask = _annotation(row, "mask", folder)
    # Beside a mask, a label can only add the cancer's pattern.
    is_pattern = row["label"] in ("3", "4", "5")
    label = Label.CANCER if mask and not is_pattern else row.parsed("label", _field_label)
    return Sample(
        row["image"],
        folder.find(row, "image"),
        row.required("source").lower(),
        patient_key(row["patient"]) if row.has("patient") else "",
        label,
        um_per_px=row.parsed("um_per_px", positive_number),
        annotation=mask,
        is_test=is_test_row(row),
    )


def _field_label(text: str) -> Label:
    if (label := _FIELD_LABELS.get(text.lower().removesuffix(".0").replace("negative", "benign"))) is None:
        raise ValueError(f"must be one of {', '.join(_FIELD_LABELS)}")
    return label


def _annotation(row: Row, column: str, folder: SlideFolder) -> Path | None:
    """Find the file that a cell names, among the slides or beside the table."""
    if not row.has(column):
        return None
    for place in (folder, SlideFolder(row.table.parent)):
        if (path := place.path_of(row[column])).is_file():
            return path
    raise row.error(f"there is no file {path}")


def is_test_row(row: Row) -> bool:
    """Tell whether a row's `split` keeps it for testing."""
    if "split" in row.cells and row["split"].lower() not in _IS_TEST:
        raise row.error(f"split must be train or test, not {row['split']!r}")
    return _IS_TEST.get(row["split"].lower(), False)
