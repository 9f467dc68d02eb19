"""One labelled core or field."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dicom_io.read.formats import OpenedSlide, open_any_slide
from models.base.errors import DataError, NotAssessableError
from models.base.files import fingerprint
from training.data.grades import Grade
from training.data.labels import Label

PEN: Literal["pen"] = "pen"


@dataclass(frozen=True)
class Sample:
    name: str
    files: tuple[Path, ...]
    source: str
    patient: str  # empty when unknown
    label: Label
    grade: Grade | None = None  # None for a field
    um_per_px: float | None = None
    annotation: Path | Literal["pen"] | None = None
    cancer_length_mm: float | None = None
    is_test: bool = False
    organ: str = ""  # empty for prostate

    @property
    def is_core(self) -> bool:
        return self.grade is not None

    @contextmanager
    def open(self) -> Iterator[OpenedSlide]:
        try:
            with open_any_slide(self.files, self.um_per_px) as slide:
                yield slide
        except NotAssessableError as error:
            raise DataError(f"{self.files[0]}: {error}") from error

    def fingerprint(self) -> str:
        return fingerprint(self.files)
