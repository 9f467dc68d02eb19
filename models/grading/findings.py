"""Defines a slide's findings, and how they follow from those of its cores."""

from collections.abc import Sequence
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, PlainSerializer, computed_field, model_validator

from models.base.reasons import Reason, ReasonCode, SlideWarning, WarningCode
from models.grading.core_findings import CoreFindings as CoreFindings
from models.grading.core_findings import merge_cores, possible_highest, severity
from models.grading.decision import Status as Status
from models.grading.gleason import GleasonScore
from models.grading.stored_wording import with_types

LEAST_JUDGED_FOR_BENIGN = 0.95
NOT_LOOKED_FOR = (
    "Not assessed: perineural invasion, extraprostatic extension, cribriform and intraductal carcinoma, "
    "high-grade PIN, atypical small acinar proliferation."
)
RESEARCH_USE_ONLY = "Research use only. Not a medical device. Not verified by a pathologist."


class Focus(BaseModel):
    """A spot of cancer, or a suspicious one. Its hottest point is counted from the image's top left."""

    model_config = ConfigDict(frozen=True)

    status: Status = Status.CANCER
    rank: int | None = None  # on its slide, from 1; earlier releases gave it by the order alone
    core: int
    level: int = 1  # which of its serial sections
    x_mm: float
    y_mm: float
    probability: float
    area_mm2: float
    looks_foreign: bool = False  # unlike prostate; only the largest foci are looked at


class Findings(BaseModel):
    """What is reported of a slide.

    The numbers are None if it was not assessed. A suspicious slide has no grade and no length of cancer.
    """

    model_config = ConfigDict(frozen=True)

    status: Status
    reason: Annotated[Reason, PlainSerializer(str, str)] | None = None
    warnings: tuple[Annotated[SlideWarning, PlainSerializer(str, str)], ...] = ()
    cancer_probability: float | None = None
    grade_probabilities: tuple[float, ...] | None = None
    isup: int | None = None
    possible_isup: tuple[int, ...] | None = None
    gleason_score: GleasonScore | None = None
    score_by_area: GleasonScore | None = None  # of the highest core
    cancer_length_mm: float | None = None  # the lengths are also None for what is no needle biopsy
    cancer_length_with_gaps_mm: float | None = None
    tissue_length_mm: float | None = None
    judged_share: float | None = None
    unfamiliarity: float | None = None  # over 1 gives a warning
    cores: tuple[CoreFindings, ...] = ()  # each once, in reading order
    levels: int | None = None  # serial sections on the slide; the first release did not count them
    serial_sections: bool = False  # by the site's setting, `cores` holds the sections of one core
    foci: tuple[Focus, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _from_json(cls, values: Any) -> Any:
        """Give a stored result's reason and warnings their codes again."""
        return with_types(values) if isinstance(values, dict) else values

    @computed_field  # type: ignore[prop-decorator]
    @property
    def reason_code(self) -> ReasonCode | None:
        """Why it was not assessed, for programs."""
        return self.reason.code if self.reason else None

    @computed_field  # type: ignore[prop-decorator]
    @property
    def warning_codes(self) -> tuple[WarningCode, ...]:
        """The kind of each warning, for programs."""
        return tuple(warning.code for warning in self.warnings)

    @property
    def is_blurred(self) -> bool:
        """Whether so much of the scan is out of focus that it was declined, or got a warning."""
        return self.reason_code == ReasonCode.OUT_OF_FOCUS or WarningCode.BLUR in self.warning_codes

    @property
    def piece(self) -> str:
        """The word for one entry of `cores`."""
        return "Section" if self.serial_sections else "Core"

    def title_of(self, number: int) -> str:
        """Name one of its cores, such as "Core 2". What is no needle core is "Tissue 2"."""
        return f"{self.piece if self.cores[number - 1].has_length else 'Tissue'} {number}"

    @property
    def distinct_cores(self) -> tuple[CoreFindings, ...]:
        """The cores that count: all, or one if the site says that they are sections of one core."""
        return (merge_cores(self.cores),) if self.serial_sections and self.cores else self.cores

    def with_warnings(self, warnings: Sequence[SlideWarning]) -> "Findings":
        """Return a copy with these warnings added."""
        return self.model_copy(update={"warnings": (*self.warnings, *warnings)})


def untaught_warnings(findings: Findings, untaught_patterns: Sequence[int]) -> list[SlideWarning]:
    """Warn a slide with cancer of each Gleason pattern that the model never learned."""
    return [
        WarningCode.UNTAUGHT_PATTERN.saying(
            f"This model never learned pattern {pattern}, so the grade may be wrong."
        )
        for pattern in untaught_patterns
        if findings.status == Status.CANCER
    ]


def not_assessed(reason: Reason) -> Findings:
    """Return the findings of a slide that was declined."""
    return Findings(status=Status.NOT_ASSESSED, reason=reason)


def slide_findings(
    cores: Sequence[CoreFindings],
    judged_share: float,
    unfamiliarity: float = 0,
    serial_sections: bool = False,
) -> Findings:
    """Sum up a slide from its cores: the worst one's status and grade, and the sum of their lengths.

    With `serial_sections` the greatest length counts. A slide that was seen only in part is never benign.
    """
    total = max if serial_sections else sum
    judged_percent = int(judged_share * 100)
    is_whole = judged_share >= LEAST_JUDGED_FOR_BENIGN
    if not is_whole and not any(core.status.is_flagged for core in cores):
        return not_assessed(
            ReasonCode.TOO_LITTLE_JUDGED.because(
                f"only {judged_percent}% of the tissue could be seen; "
                "the rest lies under ink or is missing from the graded level"
            )
        )
    highest = max(cores, key=severity)
    has_length = all(core.has_length for core in cores)
    is_measured = has_length and highest.status != Status.SUSPICIOUS
    found_levels = max((section.level for core in cores for section in core.sections), default=1)
    return Findings(
        status=highest.status,
        warnings=()
        if is_whole
        else (
            WarningCode.PARTLY_JUDGED.saying(
                f"Only {judged_percent}% of the tissue was assessed; there may be more cancer."
            ),
        ),
        cancer_probability=max(core.cancer_probability for core in cores),
        grade_probabilities=highest.grade_probabilities,
        isup=highest.isup,
        possible_isup=possible_highest(cores),
        gleason_score=highest.gleason_score,
        score_by_area=highest.score_by_area,
        cancer_length_mm=round(total(core.cancer_length_mm for core in cores), 2) if is_measured else None,
        cancer_length_with_gaps_mm=round(total(core.extent_mm for core in cores), 2) if is_measured else None,
        tissue_length_mm=round(total(core.tissue_length_mm for core in cores), 2) if has_length else None,
        judged_share=round(judged_share, 4),
        unfamiliarity=round(unfamiliarity, 3),
        cores=tuple(cores),
        levels=len(cores) if serial_sections else found_levels,
        serial_sections=serial_sections,
    )
