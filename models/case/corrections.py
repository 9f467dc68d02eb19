"""Applies what a pathologist changes of a slide. The model's own findings stay as they are."""

from collections.abc import Sequence
from typing import Literal

from pydantic import BaseModel, ConfigDict

from models.base.errors import GleasonError
from models.case.cores import CaseCore, case_cores
from models.grading.core_findings import merge_cores
from models.grading.findings import Findings, Status
from models.grading.gleason import GleasonScore

BENIGN: Literal["benign"] = "benign"
_MOST_CORES = 99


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
    core: int | None = None  # its number on the slide
    is_excluded: bool = False
    specimen: str | None = None
    grade: Literal["benign"] | GleasonScore | None = None
    cancer_length_mm: float | None = None
    positive_cores: int | None = None
    total_cores: int | None = None

    @property
    def changes_numbers(self) -> bool:
        """Whether it gives a grade, a length or a count."""
        values = self.grade, self.cancer_length_mm, self.positive_cores, self.total_cores
        return any(value is not None for value in values)

    def __str__(self) -> str:
        changes = (
            "excluded" if self.is_excluded else None,
            self.specimen and f"moved to specimen {self.specimen}",
            f"graded {self.grade}" if self.grade else None,
            None if self.cancer_length_mm is None else f"{self.cancer_length_mm:g} mm of cancer",
            None if self.positive_cores is None else f"positive cores: {self.positive_cores}",
            None if self.total_cores is None else f"cores: {self.total_cores}",
        )
        subject = f"core {self.core} " if self.core else ""
        return f"{subject}{', '.join(filter(None, changes))} ({self.user}: {self.reason})"


def combined(corrections: Sequence[Correction], core: int | None = None) -> Correction:
    """Merge the corrections of one core, or of the slide, into one. A later value replaces an earlier one."""
    standing = Correction(user="", reason="", core=core)
    for correction in corrections:
        if correction.core == core:
            if correction.grade and BENIGN in (correction.grade, standing.grade):
                standing = standing.model_copy(update={"cancer_length_mm": None, "positive_cores": None})
            given = {name: value for name, value in correction if value is not None and value is not False}
            standing = standing.model_copy(update=given)
    return standing


def corrected_cores(
    findings: Findings, corrections: Sequence[Correction], cores: Sequence[CaseCore] | None = None
) -> Sequence[CaseCore]:
    """Return the cores that count on a slide, after the corrections of single cores."""
    kept = [
        _corrected(core, correction)
        for core in cores or case_cores(findings, "", None, None)
        if not (correction := combined(corrections, core.core)).is_excluded
    ]
    return [merge_cores(kept)] if findings.serial_sections and kept else kept


def _corrected(core: CaseCore, correction: Correction) -> CaseCore:
    """Return the core with a pathologist's grade and length in place of the model's."""
    changes: dict[str, object] = {}
    length_mm = correction.cancer_length_mm
    if correction.grade == BENIGN:
        changes, length_mm = {"isup": 0, "possible_isup": (0,), "gleason_score": None}, 0
    elif isinstance(score := correction.grade, GleasonScore):
        changes = {"isup": score.isup, "possible_isup": (score.isup,), "gleason_score": score}
    if changes:
        changes["score_by_area"] = None
        if correction.grade != core.gleason_score:  # the measured shares are of patterns that were misread
            changes["pattern_percentages"] = None
    if length_mm is not None:
        changes |= {"cancer_length_mm": length_mm, "cancer_length_with_gaps_mm": length_mm}
    return core.model_copy(update=changes | {"is_corrected": True}) if changes else core


def check_correction(correction: Correction, findings: Findings, earlier: Sequence[Correction]) -> None:
    """Raise CorrectionError for a correction that is empty, or that contradicts itself or the slide."""
    if not correction.reason.strip():
        raise CorrectionError("reason", "Give a reason. It goes into the report.")
    if not (correction.is_excluded or correction.specimen or correction.changes_numbers):
        raise CorrectionError("grade", "Say what is to change.")
    if correction.core is not None:
        if not 1 <= correction.core <= len(findings.cores):
            raise CorrectionError("core", f"The slide has no core {correction.core}.")
        if correction.specimen or (correction.positive_cores, correction.total_cores) != (None, None):
            raise CorrectionError("core", "The specimen and the counts of cores are the whole slide's.")
    if correction.changes_numbers:
        _check_numbers(combined([*earlier, correction], correction.core), findings, earlier)


def _check_numbers(standing: Correction, findings: Findings, earlier: Sequence[Correction]) -> None:
    """Raise CorrectionError unless the grade, length and counts that would stand can all be true."""
    cores = (findings.cores[standing.core - 1],) if standing.core else corrected_cores(findings, earlier)
    if not findings.cores and not (standing.grade and standing.total_cores):
        field = "total_cores" if standing.grade else "grade"
        raise CorrectionError(field, "The model did not judge this slide, so give its grade and its cores.")
    is_suspicious = not standing.grade and {core.status for core in cores} - {Status.BENIGN} == {
        Status.SUSPICIOUS
    }
    if is_suspicious and (standing.cancer_length_mm, standing.positive_cores) != (None, None):
        raise CorrectionError("grade", "It is only suspicious so far. Give a grade too.")
    is_cancer = standing.grade != BENIGN if standing.grade else any(core.isup for core in cores)
    for field, noun in (("cancer_length_mm", "length of cancer"), ("positive_cores", "positive cores")):
        if (value := getattr(standing, field)) is not None and bool(value) != is_cancer:
            problem = f"With cancer, the {noun} cannot be 0" if is_cancer else f"Benign tissue has no {noun}"
            raise CorrectionError(field, f"{problem}. Change this, or the grade.")
    total = len(cores) if standing.total_cores is None else standing.total_cores
    if not 1 <= total <= _MOST_CORES:
        raise CorrectionError("total_cores", f"Give 1 to {_MOST_CORES} cores, or exclude the slide.")
    if not 0 <= (standing.positive_cores or 0) <= total:
        raise CorrectionError("positive_cores", f"That is more than the {total} on the slide.")
    tissue_mm = sum(core.tissue_length_mm for core in cores)
    if cores and all(core.has_length for core in cores):
        if (standing.cancer_length_mm or 0) > max(tissue_mm, round(tissue_mm, 1)):
            raise CorrectionError("cancer_length_mm", f"That is more than the {tissue_mm:.1f} mm of tissue.")
    elif standing.core and standing.cancer_length_mm:
        raise CorrectionError("cancer_length_mm", "This is no needle core. Give the whole slide's length.")
