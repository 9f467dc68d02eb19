"""Defines what is reported of a core and of its sections. A core counts once, with its worst finding."""

from collections.abc import Sequence
from typing import Annotated, Any, TypeVar

import numpy as np
from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, computed_field, field_serializer

from models.grading.decision import Status, without_gaps
from models.grading.gleason import ALL_SCORES, GleasonScore, score_of, seen_percentages
from models.networks.scores import PATTERNS
from models.slide.sections.repeats import Signature

Lines = tuple[tuple[tuple[float, float], ...], ...]  # x and y in mm from the image's top left
_Length = Annotated[float, BeforeValidator(lambda length_mm: length_mm or 0)]
_CANCER_LENGTHS = "cancer_length_mm", "cancer_length_with_gaps_mm"
_LEAST_GAP_MM = 0.5
GROUPS_WITH_PATTERN_4_SHARE = 2, 3


class SectionFindings(BaseModel):
    """What was found in one cut through a core. A suspicious one has no grade and no length of cancer."""

    model_config = ConfigDict(frozen=True)

    cancer_probability: float
    grade_probabilities: tuple[float, ...]  # of ISUP 1 to 5, given cancer
    isup: int | None  # 0 if it is benign, and None if it is suspicious
    possible_isup: tuple[int, ...]  # the conformal set and the grade by area; 0 is benign
    gleason_score: GleasonScore | None  # also None if the grade group needs a pattern that was not seen
    score_by_area: GleasonScore | None = None
    pattern_percentages: dict[int, int] | None  # None where they would contradict the grade
    has_length: bool = True  # if not, it is no needle core: its lengths add 0 to a sum, and are null in JSON
    cancer_length_mm: _Length
    tissue_length_mm: _Length
    cancer_length_with_gaps_mm: _Length = 0
    cancer_area_mm2: float | None = None  # the first release stored no areas
    tissue_area_mm2: float | None = None
    midline_mm: Lines = ()  # one line for each fragment

    @computed_field  # type: ignore[prop-decorator]
    @property
    def status(self) -> Status:
        """Whether it is benign, suspicious or cancer."""
        return Status.SUSPICIOUS if self.isup is None else Status.CANCER if self.isup else Status.BENIGN

    @computed_field  # type: ignore[prop-decorator]
    @property
    def involved_percent(self) -> int:
        """The share of its length that is cancer."""
        return percent_involved(self.cancer_length_mm, self.tissue_length_mm) or 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def involved_with_gaps_percent(self) -> int:
        """The share of its length from the first cancer to the last."""
        return percent_involved(self.extent_mm, self.tissue_length_mm) or 0

    @computed_field  # type: ignore[prop-decorator]
    @property
    def is_discontinuous(self) -> bool:
        """Whether half a millimetre or more of benign tissue lies between its foci of cancer."""
        return self.is_measured and self.extent_mm - self.cancer_length_mm >= _LEAST_GAP_MM

    @property
    def extent_mm(self) -> float:
        """The length of cancer with its benign gaps, also where no gaps were stored."""
        return max(self.cancer_length_with_gaps_mm, self.cancer_length_mm)

    @property
    def is_measured(self) -> bool:
        """Whether its length of cancer is known. It is not if a pathologist gave a grade and no length."""
        return self.has_length and (self.isup == 0 or self.cancer_length_mm > 0)

    @property
    def shares(self) -> dict[int, int] | None:
        """The per cent of each pattern, if they give its Gleason score.

        Earlier releases stored shares that may not, so everything that shows them comes here.
        """
        if not self.pattern_percentages:
            return None
        seen = seen_percentages(np.array([self.pattern_percentages[pattern] for pattern in PATTERNS]))
        return dict(zip(PATTERNS, seen, strict=True)) if score_of(seen) == self.gleason_score else None

    @property
    def pattern_4_percent(self) -> int | None:
        """The per cent of pattern 4, which ISUP asks for with grade groups 2 and 3 alone."""
        shares = self.shares
        return shares[4] if shares and self.isup in GROUPS_WITH_PATTERN_4_SHARE else None

    @field_serializer("tissue_length_mm")
    def _if_needle_core(self, value: Any) -> Any:
        return value if self.has_length else None

    @field_serializer(*_CANCER_LENGTHS, "involved_percent", "involved_with_gaps_percent")
    def _if_measured(self, value: Any) -> Any:
        return value if self.is_measured else None


class Section(SectionFindings):
    """One of a core's serial sections on a slide, with its place."""

    level: int  # which serial section on the slide, from 1
    outline_mm: Lines  # one polygon for each fragment


class CoreFindings(SectionFindings):
    """What is reported of a core: the worst finding and the greatest lengths of its sections."""

    sections: tuple[Section, ...] = ()  # the first release stored none
    signature: Signature | None = Field(None, repr=False)  # of its longest section


_Core = TypeVar("_Core", bound=CoreFindings)


def percent_involved(cancer_mm: float | None, tissue_mm: float | None) -> int | None:
    """Return the whole per cent of the tissue that is cancer. Any cancer is at least 1%."""
    if cancer_mm is None or not tissue_mm:
        return None
    return min(max(round(100 * cancer_mm / tissue_mm), 1), 100) if cancer_mm else 0


def grade_rank(core: SectionFindings) -> tuple[int, int]:
    """Return what orders cancers by grade: the grade group, and then the Gleason score."""
    return core.isup or 0, ALL_SCORES.index(core.gleason_score) if core.gleason_score else -1


def severity(core: SectionFindings) -> tuple[float, ...]:
    """Return what orders cores from benign to worst: status, grade, length of cancer and probability."""
    return core.status.severity, *grade_rank(core), core.cancer_length_mm, core.cancer_probability


def possible_highest(cores: Sequence[SectionFindings]) -> tuple[int, ...]:
    """Return every grade group that could be the highest. Beside a cancer, no suspicious core counts."""
    if any(core.isup for core in cores):
        cores = [core for core in cores if core.isup is not None]
    at_least = max(min(core.possible_isup) for core in cores)
    possible = {isup for core in cores for isup in core.possible_isup if isup >= at_least}
    by_area = max(cores, key=severity).score_by_area
    return without_gaps(possible | ({by_area.isup} if by_area else set()))


def merge_cores(cores: Sequence[_Core]) -> _Core:
    """Make one core of several sightings of it, with the worst finding and the greatest sizes."""
    sizes = *_CANCER_LENGTHS, "tissue_length_mm", "cancer_area_mm2", "tissue_area_mm2", "cancer_probability"
    greatest = {
        name: max((getattr(core, name) for core in cores), key=lambda size: size or 0) for name in sizes
    }
    longest = max(cores, key=lambda core: (core.signature is not None, core.tissue_length_mm))
    worst = max(cores, key=severity)
    shared = {
        "possible_isup": possible_highest(cores),
        "has_length": any(core.has_length for core in cores),
        "signature": longest.signature,
        "cancer_area_mm2": None if worst.isup is None else greatest["cancer_area_mm2"],
    }
    return worst.model_copy(update=greatest | shared)
