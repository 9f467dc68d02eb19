"""Defines what is reported of a case. The defaults are for summaries that earlier releases stored."""

from pydantic import BaseModel

from models.case.cores import CaseCore
from models.case.features import Entry
from models.case.slides import Role
from models.grading.core_findings import GROUPS_WITH_PATTERN_4_SHARE
from models.grading.decision import ModelIdentity
from models.grading.findings import Status
from models.grading.gleason import GleasonScore


class Summary(BaseModel):
    """What is reported of a case or a specimen.

    The numbers are of the slides that count, and None if not all was measured.
    """

    status: Status
    highest_isup: int | None
    highest_gleason_score: GleasonScore | None
    overall_isup: int | None
    overall_gleason_score: GleasonScore | None
    possible_isup: tuple[int, ...] | None = None  # of the highest cancer
    pattern_4_percent: int | None = None  # these two go with the overall score, and only if they give it
    pattern_5_percent: int | None = None
    positive_cores: int
    suspicious_cores: int = 0
    total_cores: int
    cores_submitted: int | None = None
    cancer_length_mm: float | None
    cancer_length_with_gaps_mm: float | None = None
    tissue_length_mm: float | None
    involved_percent: int | None = None
    involved_with_gaps_percent: int | None = None
    greatest_involvement_percent: int | None
    greatest_involvement_with_gaps_percent: int | None = None
    is_discontinuous: bool = False  # in one of its cores
    slides: int
    not_assessed: list[str]
    site: str | None = None
    is_corrected: bool = False  # by a pathologist; else the numbers are the model's
    models: list[ModelIdentity] = []  # that assessed its slides
    flagged_cores: list[CaseCore] = []  # those with cancer, the worst first, and then the suspicious by rank
    pathologist_findings: list[Entry] = []  # what the model does not look for

    @property
    def reported_pattern_4_percent(self) -> int | None:
        """The per cent of pattern 4 where a report gives it: with an overall grade group of 2 or 3."""
        return self.pattern_4_percent if self.overall_isup in GROUPS_WITH_PATTERN_4_SHARE else None


class ListedSlide(BaseModel):
    """One line in a case's list of slides: where the slide comes from, and whether it counts."""

    name: str
    number: int | None
    part: Role
    specimen: str | None
    block: str | None
    level: str | None
    stain: str | None
    model: str | None = None  # that assessed it


class CaseFindings(Summary):
    """What is reported of a whole case, with its specimens, its slides and its warnings."""

    accession: str | None = None
    is_partial: bool = False  # more slides may come
    has_conflict: bool = False  # its slides name different patients
    specimens: dict[str, Summary]
    without_specimen: dict[str, Summary] = {}  # by block or slide
    slide_list: list[ListedSlide] = []
    awaited: list[str] = []
    other_stains: list[str] = []
    corrections: list[str] = []
    uncorrected: Summary | None = None  # the model's own, once a pathologist has changed something
    warnings: list[str]

    def all_cores(self, part: Summary) -> int | None:
        """Return how many cores this case or one of its specimens has, assessed or not, if that is known."""
        if part.cores_submitted is not None:
            return part.cores_submitted if part.cores_submitted >= part.total_cores else None
        within = [part, *self.specimens.values()] if part is self else [part]
        has_unassessed = any(found.not_assessed or found.status == Status.NOT_ASSESSED for found in within)
        return None if has_unassessed or self.is_partial else part.total_cores or None
