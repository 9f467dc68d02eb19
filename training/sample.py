"""One labelled core or field."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from dicom_io.any_slide import OpenedSlide, open_any_slide
from models.errors import NotAssessableError
from training.grades import Grade
from training.labels import Label, TrainingError

PEN: Literal["pen"] = "pen"
_PROBE_BYTES = 2**20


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

    @property
    def is_core(self) -> bool:
        return self.grade is not None

    @contextmanager
    def open(self) -> Iterator[OpenedSlide]:
        try:
            with open_any_slide(self.files, self.um_per_px) as slide:
                yield slide
        except NotAssessableError as error:
            raise TrainingError(f"{self.files[0]}: {error}") from error

    def fingerprint(self) -> str:
        """Tells slides apart without reading a terabyte: the size, start, middle and end of each file."""
        digests = []
        for path in self.files:
            size = path.stat().st_size
            digest = hashlib.sha256(str(size).encode())
            with path.open("rb") as file:
                for start in (0, size // 2, max(size - _PROBE_BYTES, 0)):
                    file.seek(start)
                    digest.update(file.read(_PROBE_BYTES))
            digests.append(digest.digest())
        return hashlib.sha256(b"".join(sorted(digests))).hexdigest()
