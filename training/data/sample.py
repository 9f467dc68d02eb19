"""A sample is one labelled core or field."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dicom_io.read.formats import OpenedSlide, open_any_slide
from models.base.errors import DataError, NotAssessableError
from models.base.files import fingerprint
from models.case.diagnoses import Grade
from training.data.labels import Label

PEN: Literal["pen"] = "pen"


@dataclass(frozen=True)
class Sample:
    """A row of a table: a slide or picture, its patient, and what is known of its tissue."""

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
        """Whether it is a graded slide, rather than a field."""
        return self.grade is not None

    @contextmanager
    def open(self) -> Iterator[OpenedSlide]:
        """Open its pixels, or raise DataError with the file's name."""
        try:
            with open_any_slide(self.files, self.um_per_px) as slide:
                yield slide
        except NotAssessableError as error:
            raise DataError(f"{self.files[0]}: {error}") from error

    def size_bytes(self) -> int:
        """Return the size of its files together."""
        return sum(path.stat().st_size for path in self.files)

    def fingerprint(self) -> str:
        """Return a hash of its files' content, which stays when they are renamed."""
        return fingerprint(self.files)
