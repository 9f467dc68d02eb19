"""What is reported of a slide and of its cores."""

from collections.abc import Sequence
from enum import StrEnum
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainSerializer, computed_field, model_validator

from models.base.reasons import Reason, ReasonCode
from models.base.warnings import SlideWarning, WarningCode
from models.grading.gleason import GleasonScore
from models.grading.stored_wording import with_types

LEAST_JUDGED_FOR_BENIGN = 0.95
NOT_LOOKED_FOR = (
    "Not assessed: perineural invasion, extraprostatic extension, cribriform and intraductal carcinoma, "
    "high-grade PIN, atypical small acinar proliferation."
)
RESEARCH_USE_ONLY = "Research use only. Not a medical device. Not verified by a pathologist."


class Status(StrEnum):
    BENIGN = "benign"
    CANCER = "cancer"
    NOT_ASSESSED = "not_assessed"


class CoreFindings(BaseModel):
    model_config = ConfigDict(frozen=True)

    cancer_probability: float
    grade_probabilities: tuple[float, ...]  # of ISUP 1 to 5, given cancer
    isup: int
    possible_isup: tuple[int, ...]  # the conformal set; 0 is benign
    gleason_score: GleasonScore | None
    pattern_percentages: dict[int, int] | None
    cancer_length_mm: float
    tissue_length_mm: float
    cancer_length_with_gaps_mm: float = 0
    midline_mm: tuple[tuple[tuple[float, float], ...], ...] = ()  # x and y along each fragment

    @computed_field  # type: ignore[prop-decorator]
    @property
    def involved_percent(self) -> int:
        return self._percent(self.cancer_length_mm)

    @computed_field  # type: ignore[prop-decorator]
    @property
    def involved_with_gaps_percent(self) -> int:
        return self._percent(self.cancer_length_with_gaps_mm)

    def _percent(self, length_mm: float) -> int:
        return max(round(100 * length_mm / self.tissue_length_mm), 1) if length_mm else 0


class Focus(BaseModel):
    """A spot of cancer. Its most suspicious point is counted from the image's top left."""

    model_config = ConfigDict(frozen=True)

    core: int
    x_mm: float
    y_mm: float
    probability: float
    area_mm2: float


class Findings(BaseModel):
    """The numbers are None unless the slide was judged."""

    model_config = ConfigDict(frozen=True)

    status: Status
    reason: Annotated[Reason, PlainSerializer(str, str)] | None = None
    warnings: tuple[Annotated[SlideWarning, PlainSerializer(str, str)], ...] = ()
    cancer_probability: float | None = None
    grade_probabilities: tuple[float, ...] | None = None
    isup: int | None = None
    possible_isup: tuple[int, ...] | None = None
    gleason_score: GleasonScore | None = None
    cancer_length_mm: float | None = None
    tissue_length_mm: float | None = None
    judged_share: float | None = None
    unfamiliarity: float | None = None  # over 1 gives a warning
    cores: tuple[CoreFindings, ...] = ()
    serial_sections: bool = False  # the cores are sections of one
    foci: tuple[Focus, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_json(cls, values: Any) -> Any:
        return with_types(values) if isinstance(values, dict) else values

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason_code(self) -> ReasonCode | None:
        return self.reason.code if self.reason else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warning_codes(self) -> tuple[WarningCode, ...]:
        return tuple(warning.code for warning in self.warnings)

    @property
    def piece(self) -> str:
        return "Section" if self.serial_sections else "Core"

    @property
    def distinct_cores(self) -> tuple[CoreFindings, ...]:
        return (max(self.cores, key=_severity),) if self.serial_sections and self.cores else self.cores

    def with_warnings(self, warnings: Sequence[SlideWarning]) -> "Findings":
        return self.model_copy(update={"warnings": (*self.warnings, *warnings)})


def grade_doubt(possible_isup: Sequence[int] | None) -> str | None:
    """In words, if more than one grade is possible."""
    if len(possible_isup or ()) < 2:
        return None
    grades = [str(isup) for isup in possible_isup or () if isup]
    names = ["benign"] * (0 in (possible_isup or ())) + [f"ISUP {grades[0]}", *grades[1:]]
    return f"Grade uncertain: it may be {', '.join(names[:-1])} or {names[-1]}."


def not_assessed(reason: Reason) -> Findings:
    return Findings(status=Status.NOT_ASSESSED, reason=reason)


def slide_findings(
    cores: Sequence[CoreFindings],
    judged_share: float,
    unfamiliarity: float = 0,
    serial_sections: bool = False,
) -> Findings:
    """A slide has its highest core's grade and the sum of their lengths. Of sections, the greatest counts."""
    total = max if serial_sections else sum
    judged_percent = int(judged_share * 100)
    is_whole = judged_share >= LEAST_JUDGED_FOR_BENIGN
    if not is_whole and not any(core.isup for core in cores):
        return not_assessed(
            ReasonCode.TOO_LITTLE_JUDGED.because(
                f"only {judged_percent}% of the tissue could be seen; "
                "the rest lies under ink or is missing from the graded level"
            )
        )
    highest = max(cores, key=_severity)
    at_least = max(min(core.possible_isup) for core in cores)
    possible = {isup for core in cores for isup in core.possible_isup if isup >= at_least}
    return Findings(
        status=Status.CANCER if highest.isup else Status.BENIGN,
        warnings=()
        if is_whole
        else (
            WarningCode.PARTLY_JUDGED.saying(
                f"Only {judged_percent}% of the tissue was judged; there may be more cancer."
            ),
        ),
        cancer_probability=max(core.cancer_probability for core in cores),
        grade_probabilities=highest.grade_probabilities,
        isup=highest.isup,
        possible_isup=tuple(sorted(possible)),
        gleason_score=highest.gleason_score,
        cancer_length_mm=round(total(core.cancer_length_mm for core in cores), 2),
        tissue_length_mm=round(total(core.tissue_length_mm for core in cores), 2),
        judged_share=round(judged_share, 4),
        unfamiliarity=round(unfamiliarity, 3),
        cores=tuple(cores),
        serial_sections=serial_sections,
    )


def _severity(core: CoreFindings) -> tuple[int, float, float]:
    return core.isup, core.cancer_length_mm, core.cancer_probability
