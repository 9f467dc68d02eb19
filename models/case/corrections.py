"""Defines one action in a slide's history: what a pathologist changes of the report, and why."""

from typing import Final, Literal

from pydantic import BaseModel, ConfigDict, Field

from models.base.errors import GleasonError
from models.case.features import Feature, presence
from models.grading.gleason import GleasonScore

BENIGN: Final = "benign"
ASAP: Final = "ASAP"  # a pathologist's `suspicious`
Diagnosis = Literal["benign", "ASAP"] | GleasonScore


class CorrectionError(GleasonError):
    """A correction cannot be accepted. `field` names the part of it that is at fault."""

    def __init__(self, field: str, message: str) -> None:
        super().__init__(message)
        self.field = field


class Correction(BaseModel):
    """A pathologist's change to one core, or else to the whole slide. What is None stays as it was."""

    model_config = ConfigDict(frozen=True)

    user: str
    reason: str
    number: int = Field(0, exclude=True)  # in the node; it orders the actions on different slides
    core: int | None = None  # its number on the slide
    is_excluded: bool = False
    specimen: str | None = None
    grade: Diagnosis | None = None
    cancer_length_mm: float | None = None
    tissue_length_mm: float | None = None
    positive_cores: int | None = None
    total_cores: int | None = None
    features: dict[Feature, bool] = {}  # whether each is present on the slide

    @property
    def changes_numbers(self) -> bool:
        """Whether it gives a grade, a length or a count."""
        sizes = self.cancer_length_mm, self.tissue_length_mm, self.positive_cores, self.total_cores
        return any(value is not None for value in (self.grade, *sizes))

    @property
    def touches_findings(self) -> bool:
        """Whether it does more than exclude or move the whole slide."""
        return self.changes_numbers or self.core is not None or bool(self.features)

    def __str__(self) -> str:
        changes = (
            "excluded" if self.is_excluded else None,
            self.specimen and f"moved to specimen {self.specimen}",
            f"graded {self.grade}" if self.grade else None,
            None if self.cancer_length_mm is None else f"{self.cancer_length_mm:g} mm of cancer",
            None if self.tissue_length_mm is None else f"{self.tissue_length_mm:g} mm of tissue",
            None if self.positive_cores is None else f"positive cores: {self.positive_cores}",
            None if self.total_cores is None else f"cores: {self.total_cores}",
            *(f"{feature.words} {presence(is_present)}" for feature, is_present in self.features.items()),
        )
        subject = f"core {self.core} " if self.core else ""
        remark = f"{self.user}: {self.reason}" if self.reason else self.user
        return f"{subject}{', '.join(filter(None, changes))} ({remark})"
