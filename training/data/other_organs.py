"""This module reads a table of pictures of other organs, which teach a model what is not prostate."""

from collections.abc import Sequence
from pathlib import Path

from dicom_io.tables.rows import Row, patient_key, positive_number
from models.case.identity.stain_names import is_other_stain
from training.data.labels import Label
from training.data.sample import Sample
from training.data.slide_folder import SlideFolder

ORGAN_LAYOUT = {"image", "um_per_px", "organ", "finding"}
_FINDINGS = {
    "no carcinoma": Label.BENIGN,
    "benign": Label.BENIGN,
    "carcinoma": Label.CANCER,
    "cancer": Label.CANCER,
    "unknown": Label.UNKNOWN,
}


def is_other_organ(row: Row) -> bool:
    """Tell whether a row is from a table of other organs, going by its columns."""
    return row.cells.keys() >= ORGAN_LAYOUT


def without_idle_pictures(rows: Sequence[Row]) -> list[Row]:
    """Drop the rows of other organs that teach nothing: repeated ones, and other stains.

    Other stains never reach the networks.
    """
    kept, pictures = [], set()
    for row in rows:
        if is_other_organ(row):
            picture = row.table, *row.cells.values()
            if picture in pictures or is_other_stain(row["stain"]):
                continue
            pictures.add(picture)
        kept.append(row)
    return kept


def other_organ(row: Row, folder: SlideFolder) -> Sample:
    """Return the training sample that a row of the table of other organs describes."""
    organ = " ".join(row.required("organ").lower().split())
    if "prostat" in organ:
        raise row.error("this table is for other organs; list prostate as slides or fields")
    files = folder.find(row, "image")
    label, annotation = _finding(row, folder, files[0])
    return Sample(
        row["image"],
        files,
        organ,
        patient_key(row["patient"] if row.has("patient") else files[0].stem),
        label,
        um_per_px=row.parsed("um_per_px", positive_number),
        annotation=annotation,
        organ=organ,
    )


def _finding(row: Row, folder: SlideFolder, picture: Path) -> tuple[Label, Path | None]:
    """Return a picture's label, and the file of its mask or outlines if it has one.

    A finding is a word or a file's name. An unknown one is never taken as benign.
    """
    text = row["finding"] if row.has("finding") else "unknown"
    label = _FINDINGS.get(" ".join(text.lower().split()))
    annotation = picture.with_suffix(".geojson") if label == Label.UNKNOWN else folder.path_of(text)
    if not label and annotation.is_file():
        return Label.CANCER, annotation  # as for a field, the annotation says where, if anywhere
    if label is None:
        raise row.error(f"finding is {text!r}, but must be {', '.join(_FINDINGS)} or the file of a mask")
    return label, None
