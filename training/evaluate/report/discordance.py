"""This module lists the slides on which model and pathologist disagree, the missed cancers first."""

import shutil
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path

from dicom_io.tables.cells import write_csv
from models.grading.decision import Status
from training.data.pages import write_page
from training.data.predictions import Prediction, Unit

DISCORDANT_FILE, GALLERY_PAGE, _PICTURES = "discordant.csv", "gallery.html", "gallery-pictures"
_MOST_PICTURES = 4  # of one specimen or case
_COLUMNS = (
    *("slide", "patient", "disagreement", "isup", "predicted_isup", "cancer_probability"),
    *("cancer_length_mm", "predicted_length_mm", "slides_to_review", "results", "status"),
)


class Disagreement(StrEnum):
    """The ways in which the model can differ from the pathologist, the most severe first."""

    MISSED_CANCER = "missed cancer"
    ONLY_SUSPICIOUS = "cancer called suspicious"
    BENIGN_FLAGGED = "benign flagged"
    GRADED_LOWER = "graded lower"
    GRADED_HIGHER = "graded higher"

    @classmethod
    def of(cls, row: Prediction) -> "Disagreement | None":
        """Return how the model differs in this row, or None if the grade groups agree."""
        if row.status == Status.SUSPICIOUS:
            return cls.ONLY_SUSPICIOUS if row.has_cancer else cls.BENIGN_FLAGGED
        if row.ungraded:
            return None if row.is_flagged else cls.MISSED_CANCER
        if row.isup == row.predicted_isup:
            return None
        if not row.predicted_isup:
            return cls.MISSED_CANCER
        if not row.isup:
            return cls.BENIGN_FLAGGED
        return cls.GRADED_LOWER if row.predicted_isup < row.isup else cls.GRADED_HIGHER


def discordant(rows: Sequence[Prediction]) -> dict[Disagreement, list[Prediction]]:
    """Return the rows that disagree, by kind. Within a kind, the largest difference comes first."""
    ordered = sorted(rows, key=lambda row: (-abs(row.isup - _reported_isup(row)), -row.cancer_probability))
    return {kind: [row for row in ordered if Disagreement.of(row) == kind] for kind in Disagreement}


def _reported_isup(row: Prediction) -> int:
    """Return the grade group that the model reports, or 0 if it reports none."""
    return 0 if row.is_suspicious else row.predicted_isup or 0


def write_discordance(found: dict[Disagreement, list[Prediction]], unit: Unit, out: Path) -> None:
    """Write the disagreements as a CSV file, and as a gallery with heat maps and close-ups."""
    cells = [
        vars(row)
        | {
            "disagreement": kind,
            "status": row.status,
            "isup": row.diagnosis,
            "slides_to_review": "; ".join(slide.name for slide in row.shown),
            "results": "; ".join(str(slide.folder) for slide in row.shown if slide.folder),
        }
        for kind, rows in found.items()
        for row in rows
    ]
    write_csv(out / DISCORDANT_FILE, _COLUMNS, cells)
    shutil.rmtree(out / _PICTURES, ignore_errors=True)  # an earlier report's would show other slides
    entries = {
        kind: [
            (row, _save_pictures(row, out, f"{kind.name.lower()}-{number}"))
            for number, row in enumerate(rows, 1)
        ]
        for kind, rows in found.items()
        if rows
    }
    write_page("gallery.html", out / GALLERY_PAGE, entries=entries, unit=unit)


def _save_pictures(row: Prediction, out: Path, name: str) -> list[tuple[str, str | None, dict[str, str]]]:
    """Save the pictures of a row's first slides.

    Return each slide's name, the file of its heat map if it has one, and its close-ups' captions by file.
    """

    def saved(jpeg: bytes, suffix: str) -> str:
        """Write one picture, and return its address in the gallery."""
        (out / _PICTURES).mkdir(exist_ok=True)
        (out / (file := f"{_PICTURES}/{name}-{suffix}.jpg")).write_bytes(jpeg)
        return file

    return [
        (
            slide.name,
            saved(jpeg, str(number)) if (jpeg := slide.heat_map_jpeg()) else None,
            {
                saved(close_up(), f"{number}-focus-{rank}"): caption
                for rank, (caption, close_up) in enumerate(slide.close_ups, 1)
            },
        )
        for number, slide in enumerate(row.shown[:_MOST_PICTURES], 1)
    ]
