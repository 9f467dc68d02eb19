"""The numbers of some cores: a slide's, a block's, a specimen's or a whole case's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from models.case.corrections import BENIGN, Correction
from models.grading.core_findings import CoreFindings
from models.grading.gleason import ALL_SCORES, GleasonScore, score_of
from models.networks.scores import PATTERNS

_TYPICAL_WIDTH_MM = 0.7
_TRACE_PERCENT = 5
_ASSUMED_PRIMARY_PERCENT = 70  # where no shares were measured; it only weighs the overall grade


class Cancer(NamedTuple):
    """Of one positive core, or of a slide as a pathologist has graded it."""

    isup: int
    score: GleasonScore | None
    percentages: dict[int, int] | None  # as measured
    weight: float
    possible_isup: tuple[int, ...]

    @property
    def rank(self) -> tuple[int, int]:
        return self.isup, ALL_SCORES.index(self.score) if self.score else -1

    def area_of(self, pattern: int) -> float:
        """A trace that the score leaves out stays out."""
        score = self.score
        if self.percentages:
            percent = self.percentages[pattern]
            is_named = score and pattern in (score.primary, score.secondary)
            return self.weight * percent if is_named or percent >= _TRACE_PERCENT else 0
        assert score
        primary = _ASSUMED_PRIMARY_PERCENT
        return self.weight * (
            primary * (pattern == score.primary) + (100 - primary) * (pattern == score.secondary)
        )


@dataclass(frozen=True)
class Tally:
    """A number is None if a part of it was not measured."""

    total_cores: int = 0
    positive_cores: int = 0
    cancers: tuple[Cancer, ...] = ()
    cancer_length_mm: float | None = 0
    tissue_length_mm: float | None = 0
    greatest_involvement_percent: float | None = 0
    is_judged: bool = False  # also without cores, if the tissue is no needle biopsy

    @classmethod
    def of(cls, cores: Sequence[CoreFindings]) -> "Tally":
        positive = [core for core in cores if core.isup]
        is_measured = all(core.has_length and core.cancer_length_mm for core in positive)
        involvement = min(max((core.involved_percent for core in positive), default=0), 100)
        return cls(
            sum(core.has_length for core in cores),
            sum(core.has_length for core in positive),
            tuple(map(_cancer_of, positive)),
            sum(core.cancer_length_mm for core in positive) if is_measured else None,
            sum(core.tissue_length_mm for core in cores) if all(core.has_length for core in cores) else None,
            involvement if is_measured else None,
            bool(cores),
        )

    @classmethod
    def as_corrected(cls, cores: Sequence[CoreFindings], correction: Correction) -> "Tally":
        """Of one slide, with a pathologist's numbers for the whole of it."""
        tally = cls.of(cores) if cores else cls(tissue_length_mm=None)
        if correction.grade == BENIGN:
            tally = cls(tally.total_cores, tissue_length_mm=tally.tissue_length_mm)
        elif isinstance(correction.grade, GleasonScore):
            tally = tally._graded(correction.grade)
        total = correction.total_cores or max(tally.total_cores, tally.positive_cores)
        positive = min(correction.positive_cores or tally.positive_cores, total) if tally.cancers else 0
        if positive != tally.positive_cores:  # the model's length is of other cores
            tally = replace(tally, cancer_length_mm=None, greatest_involvement_percent=None)
        if tally.cancers and (length_mm := correction.cancer_length_mm):
            holding = [core for core in cores if core.isup] or cores
            is_clear = positive == len(holding) == 1 and length_mm <= round(holding[0].tissue_length_mm, 1)
            percent = min(max(100 * length_mm / holding[0].tissue_length_mm, 1), 100) if is_clear else None
            tally = replace(tally, cancer_length_mm=length_mm, greatest_involvement_percent=percent)
        return replace(tally, total_cores=total, positive_cores=positive, is_judged=True)

    def _graded(self, score: GleasonScore) -> "Tally":
        if (highest := self.highest) and highest.score == score:
            sure = (cancer._replace(possible_isup=(cancer.isup,)) for cancer in self.cancers)
            return replace(self, cancers=tuple(sure))
        weight = sum(cancer.weight for cancer in self.cancers) or 1
        graded = replace(self, cancers=(Cancer(score.isup, score, None, weight, (score.isup,)),))
        if self.cancers:
            return graded
        return replace(graded, positive_cores=1, cancer_length_mm=None, greatest_involvement_percent=None)

    @property
    def highest(self) -> Cancer | None:
        return max(self.cancers, key=lambda cancer: cancer.rank, default=None)

    @property
    def overall(self) -> tuple[int, GleasonScore | None] | None:
        """The grade group and score of all cancer taken together. It lies within the cores' own grades."""
        if not (highest := self.highest):
            return None
        lowest = min(self.cancers, key=lambda cancer: cancer.rank)
        score = score_of([sum(cancer.area_of(pattern) for cancer in self.cancers) for pattern in PATTERNS])
        rank = score.isup, ALL_SCORES.index(score)
        bound = highest if rank >= highest.rank else lowest if rank < lowest.rank else None
        return (bound.isup, bound.score) if bound else (score.isup, score)

    def percent_of(self, pattern: int) -> int | None:
        if not self.cancers or not all(cancer.percentages for cancer in self.cancers):
            return None
        weighted = sum(cancer.weight * (cancer.percentages or {})[pattern] for cancer in self.cancers)
        return round(weighted / sum(cancer.weight for cancer in self.cancers))


def added(tallies: Sequence[Tally]) -> Tally:
    """Of different cores."""
    return Tally(
        sum(tally.total_cores for tally in tallies),
        sum(tally.positive_cores for tally in tallies),
        tuple(cancer for tally in tallies for cancer in tally.cancers),
        _of_measured(sum, (tally.cancer_length_mm for tally in tallies)),
        _of_measured(sum, (tally.tissue_length_mm for tally in tallies)),
        _of_measured(max, (tally.greatest_involvement_percent for tally in tallies)),
        any(tally.is_judged for tally in tallies),
    )


def greatest(levels: Sequence[Tally]) -> Tally:
    """Of the same cores, where they cannot be matched one by one."""
    tissue_mm = [tally.tissue_length_mm for tally in levels if tally.tissue_length_mm is not None]
    return Tally(
        max(tally.total_cores for tally in levels),
        max(tally.positive_cores for tally in levels),
        max(levels, key=lambda tally: tally.highest.rank if tally.highest else (0, 0)).cancers,
        _of_measured(max, (tally.cancer_length_mm for tally in levels)),
        max(tissue_mm, default=None),
        _of_measured(max, (tally.greatest_involvement_percent for tally in levels)),
        is_judged=True,
    )


def _of_measured(combine: Callable[[list[float]], float], values: Iterable[float | None]) -> float | None:
    given = list(values)
    return None if None in given else combine([0, *filter(None, given)])


def _cancer_of(core: CoreFindings) -> Cancer:
    weight = core.cancer_length_mm or (core.cancer_area_mm2 or 0) / _TYPICAL_WIDTH_MM or 1
    return Cancer(core.isup, core.gleason_score, core.pattern_percentages, weight, core.possible_isup)
