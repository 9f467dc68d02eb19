"""Reads the tables of labelled tissue: a lab's slides, the PANDA download, and fields."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path

from training.data.folds import patient_groups
from training.data.grades import parse_score, row_grade
from training.data.labels import Label, TrainingError
from training.data.sample import PEN, Sample
from training.data.slide_folder import SlideFolder
from training.data.tables import Row, millimetres, patient_key, positive_number, read_table

COHORT_LAYOUTS = (
    {"slide", "patient", "gleason_score"},
    {"slide", "patient", "isup"},
    {"image_id", "data_provider", "gleason_score"},
    {"image", "source", "patient", "um_per_px", "label"},
    {"image", "source", "patient", "um_per_px", "mask"},
)
_TABLE_NAMES = ("slides.csv", "slides.xlsx", "fields.csv", "train.csv")
_FIELD_LABELS = {"benign": Label.BENIGN, "cancer": Label.CANCER} | {str(n): Label(n) for n in (3, 4, 5)}
_IS_TEST = {"train": False, "training": False, "test": True, "validation": True, "valid": True, "val": True}


def read_cohort(inputs: Sequence[Path], slides: Path | None = None) -> list[Sample]:
    """Each input is a table, or a folder with tables in it or one folder down."""
    folders = cache(SlideFolder)
    readers = _slide, _slide, _panda_slide, _field, _field
    samples: list[Sample] = []
    row_of_slide: dict[str, Row] = {}
    for table in (table for path in inputs for table in _tables(path)):
        for row in read_table(table, *COHORT_LAYOUTS):
            read = next(
                reader
                for reader, layout in zip(readers, COHORT_LAYOUTS, strict=True)
                if layout <= row.cells.keys()
            )
            default = table.parent / "train_images" if read is _panda_slide else table.parent
            samples.append(sample := read(row, folders(slides or default)))
            if (twin := row_of_slide.setdefault(sample.fingerprint(), row)) is not row:
                raise row.error(f"{sample.name} is listed twice: {_place(twin, row)} has the same image")
    first_of_patient: dict[str, tuple[Row, bool]] = {}
    for row, sample, who in zip(row_of_slide.values(), samples, patient_groups(samples), strict=True):
        other, is_test = first_of_patient.setdefault(who, (row, sample.is_test))
        if is_test != sample.is_test:
            raise row.error(f"a leak: {who} is in both training and test; see {_place(other, row)}")
    return samples


def _place(row: Row, seen_from: Row) -> str:
    return f"row {row.number}" + (f" of {row.table}" if row.table != seen_from.table else "")


def _tables(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]
    tables = sorted(
        table for depth in ("", "*/") for name in _TABLE_NAMES for table in path.glob(depth + name)
    )
    if not tables:
        raise TrainingError(f"{path} holds none of {', '.join(_TABLE_NAMES)}; name the table itself")
    return tables


def _slide(row: Row, folder: SlideFolder) -> Sample:
    grade = row_grade(row)
    length_mm = row.optional("cancer_length_mm", millimetres)
    if length_mm and not grade.isup:
        raise row.error(f"the core is benign, but has {length_mm:g} mm of cancer")
    return Sample(
        row["slide"],
        folder.find(row, "slide"),
        row["source"].lower() or "site",
        patient_key(row.required("patient")),
        grade.label,
        grade,
        row.optional("um_per_px", positive_number),
        PEN if row["annotation"].lower() == PEN else _annotation(row, "annotation", folder),
        length_mm,
        _is_test(row),
    )


def _panda_slide(row: Row, folder: SlideFolder) -> Sample:
    """PANDA names no patients, and not every slide has a mask. The score overrules `isup_grade`."""
    name, grade = row.required("image_id"), row.parsed("gleason_score", parse_score)
    mask = folder.folder.absolute().parent / "train_label_masks" / f"{name}_mask.tiff"
    return Sample(
        name,
        folder.find(row, "image_id"),
        row.required("data_provider").lower(),
        patient_key(row["patient"] or name),
        grade.label,
        grade,
        annotation=mask if mask.is_file() else None,
        is_test=_is_test(row),
    )


def _field(row: Row, folder: SlideFolder) -> Sample:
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
        is_test=_is_test(row),
    )


def _field_label(text: str) -> Label:
    if (label := _FIELD_LABELS.get(text.lower().removesuffix(".0").replace("negative", "benign"))) is None:
        raise ValueError(f"must be one of {', '.join(_FIELD_LABELS)}")
    return label


def _annotation(row: Row, column: str, folder: SlideFolder) -> Path | None:
    if not row.has(column):
        return None
    for place in (folder, SlideFolder(row.table.parent)):
        if (path := place.path_of(row[column])).is_file():
            return path
    raise row.error(f"there is no file {path}")


def _is_test(row: Row) -> bool:
    if "split" in row.cells and row["split"].lower() not in _IS_TEST:
        raise row.error(f"split must be train or test, not {row['split']!r}")
    return _IS_TEST.get(row["split"].lower(), False)
