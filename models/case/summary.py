"""A case's findings from its slides'. Levels of one block, and rescans of one glass, count once."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

import numpy as np
from pydantic import BaseModel

from models.grading.findings import Findings, Status
from models.grading.gleason import GleasonScore, score_of
from models.networks.scores import PATTERNS

UNKNOWN_GROUPING = "Not every slide names its block. Those are counted one by one, so levels may count twice."


@dataclass(frozen=True)
class CaseSlide:
    name: str
    findings: Findings
    specimen: str | None = None
    block: str | None = None
    glass: str | None = None


class Summary(BaseModel):
    """The numbers are of the slides that were judged."""

    status: Status
    highest_isup: int | None
    highest_gleason_score: GleasonScore | None
    overall_isup: int | None
    overall_gleason_score: GleasonScore | None
    positive_cores: int
    total_cores: int
    cancer_length_mm: float
    tissue_length_mm: float
    greatest_involvement_percent: int
    slides: int
    not_assessed: list[str]


class CaseFindings(Summary):
    specimens: dict[str, Summary]
    warnings: list[str]


def case_findings(slides: Sequence[CaseSlide]) -> CaseFindings:
    rescans = _grouped(slides, lambda one: one.glass and (one.specimen, one.block, one.glass))
    glasses = [max(scans, key=_severity) for scans in rescans]
    warnings = [f"{one.name}: {warning}" for one in glasses for warning in one.findings.warnings]
    for scans, counted in zip(rescans, glasses, strict=True):
        if len(scans) > 1:
            reasons = (one.findings.reason for one in scans if one is not counted and one.findings.reason)
            warnings.append(
                f"{counted.name}: {len(scans)} scans have this identifier, and count as one glass."
                + "".join(f" One was not assessed ({reason})." for reason in reasons)
            )
    if len(glasses) > 1 and not all(one.block for one in glasses):
        warnings.insert(0, UNKNOWN_GROUPING)
    named = sorted({one.specimen for one in glasses if one.specimen})
    specimens = {name: _summary([one for one in glasses if one.specimen == name]) for name in named}
    return CaseFindings(**dict(_summary(glasses)), specimens=specimens, warnings=warnings)


def _summary(glasses: Sequence[CaseSlide]) -> Summary:
    judged = [one for one in glasses if one.findings.status != Status.NOT_ASSESSED]
    blocks = _grouped(judged, lambda one: one.block and (one.specimen, one.block))
    worst = [max(levels, key=_severity).findings for levels in blocks]
    highest = max(worst, key=lambda one: (one.isup, one.cancer_length_mm), default=None)

    def total(value_of: Callable[[Findings], float | None]) -> float:
        return round(sum(max(value_of(one.findings) or 0 for one in levels) for levels in blocks), 2)

    positive = [core for findings in worst for core in findings.distinct_cores if core.pattern_percentages]
    areas = [
        [core.cancer_length_mm * (core.pattern_percentages or {})[n] for n in PATTERNS] for core in positive
    ]
    overall = score_of(np.sum(areas, axis=0).tolist()) if positive else None
    status = (
        Status.CANCER if positive else Status.BENIGN if len(judged) == len(glasses) else Status.NOT_ASSESSED
    )
    unless_cancer = 0 if status == Status.BENIGN else None
    return Summary(
        status=status,
        highest_isup=highest.isup if highest and positive else unless_cancer,
        highest_gleason_score=highest.gleason_score if highest else None,
        overall_isup=overall.isup if overall else unless_cancer,
        overall_gleason_score=overall,
        positive_cores=int(total(lambda one: sum(core.isup > 0 for core in one.distinct_cores))),
        total_cores=int(total(lambda one: len(one.distinct_cores))),
        cancer_length_mm=total(lambda one: one.cancer_length_mm),
        tissue_length_mm=total(lambda one: one.tissue_length_mm),
        greatest_involvement_percent=max(
            (core.involved_percent for one in judged for core in one.findings.cores), default=0
        ),
        slides=len(glasses),
        not_assessed=[f"{one.name}: {one.findings.reason}" for one in glasses if one.findings.reason],
    )


def _severity(slide: CaseSlide) -> tuple[int, float]:
    """A scan that was judged outranks one that was not, and cancer outranks benign."""
    findings = slide.findings
    return -1 if findings.isup is None else findings.isup, findings.cancer_length_mm or 0


def _grouped(slides: Iterable[CaseSlide], key_of: Callable[[CaseSlide], object]) -> list[list[CaseSlide]]:
    """A slide without a key is alone."""
    groups = defaultdict(list)
    for number, slide in enumerate(slides):
        groups[key_of(slide) or number].append(slide)
    return list(groups.values())
