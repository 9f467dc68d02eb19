"""Adds up the numbers of some cores: a slide's, a block's, a specimen's or a whole case's."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import numpy as np

from models.base.arrays import Floats
from models.case.cores import CaseCore
from models.case.history import SlideState
from models.grading.core_findings import grade_rank, severity
from models.grading.findings import Status
from models.grading.gleason import ALL_SCORES, GleasonScore, measured_percentages, score_of
from models.networks.scores import PATTERNS

_Number = TypeVar("_Number", int, float)
_TYPICAL_WIDTH_MM = 0.7
_ASSUMED_PRIMARY_SHARE = 0.7  # where no shares were measured; it only weighs the overall grade
_USUAL_SCORES = dict(enumerate(map(GleasonScore.parse, ("3+3", "3+4", "4+3", "4+4", "4+5")), 1))


class Overall(NamedTuple):
    """The grade of all cancer taken together, with the patterns' shares if they give that score."""

    isup: int
    score: GleasonScore | None
    shares: dict[int, int] | None = None


class Extent(NamedTuple):
    """How much cancer some cores hold, without and with the benign gaps within each core."""

    mm: float | None = 0
    with_gaps_mm: float | None = 0
    greatest_percent: int | None = 0  # of one core
    greatest_with_gaps_percent: int | None = 0


_NOT_MEASURED = Extent(None, None, None, None)


@dataclass(frozen=True)
class Tally:
    """The counts, lengths and flagged cores of some tissue. A number is None unless all was measured."""

    total_cores: int = 0
    positive_cores: int = 0
    cancers: tuple[CaseCore, ...] = ()
    suspicious: tuple[CaseCore, ...] = ()
    extent: Extent = Extent()  # noqa: RUF009 - a tuple
    tissue_length_mm: float | None = 0
    is_assessed: bool = False  # also without cores, if the tissue is no needle biopsy

    @classmethod
    def of(cls, cores: Sequence[CaseCore]) -> "Tally":
        """Add up cores that are all different ones."""
        positive = [core for core in cores if core.isup]
        extent = Extent(
            sum(core.cancer_length_mm for core in positive),
            sum(core.extent_mm for core in positive),
            max((core.involved_percent for core in positive), default=0),
            max((core.involved_with_gaps_percent for core in positive), default=0),
        )
        return cls(
            sum(core.has_length for core in cores),
            sum(core.has_length for core in positive),
            tuple(positive),
            tuple(core for core in cores if core.status == Status.SUSPICIOUS),
            extent if all(core.is_measured for core in positive) else _NOT_MEASURED,
            sum(core.tissue_length_mm for core in cores) if all(core.has_length for core in cores) else None,
            bool(cores),
        )

    @classmethod
    def of_slide(cls, state: SlideState) -> "Tally":
        """Add up one slide, with the counts and lengths that a pathologist gave for the whole of it."""
        flagged, own = cls.of(state.findings), cls.of(state.distinct_cores)
        (positive, total), extent = state.counts, flagged.extent
        if length_mm := state.cancer_length_mm:
            extent = Extent(length_mm, length_mm, None, None)
        elif state.positive_cores and positive != own.positive_cores:  # the lengths are of other cores
            extent = _NOT_MEASURED
        tissue_mm = own.tissue_length_mm if state.cores else state.tissue_length_mm
        return cls(total, positive, flagged.cancers, flagged.suspicious, extent, tissue_mm, is_assessed=True)

    def within(self, total_cores: int) -> "Tally":
        """Return the tally of so many cores, with no more findings than they can hold."""
        positive, cancers, extent = min(self.positive_cores, total_cores), self.cancers, self.extent
        if self.highest and total_cores and len(cancers) > positive:  # it is not known which belong together
            unnamed = {"core": None, "has_length": False, "is_corrected": True}
            cancers = (self.highest.model_copy(update=unnamed),)
        if cancers and (total_cores != self.total_cores or cancers != self.cancers):
            extent = extent._replace(greatest_percent=None, greatest_with_gaps_percent=None)
        # A core that is cancer on one level is not counted again for being suspicious on another.
        room = total_cores - positive if total_cores else None
        suspicious = tuple(sorted(self.suspicious, key=severity, reverse=True)[:room])
        tissue_mm = self.tissue_length_mm and max(self.tissue_length_mm, extent.with_gaps_mm or 0)
        return Tally(total_cores, positive, cancers, suspicious, extent, tissue_mm, is_assessed=True)

    @property
    def highest(self) -> CaseCore | None:
        """The cancer of the highest grade."""
        return max(self.cancers, key=grade_rank, default=None)

    @property
    def overall(self) -> Overall | None:
        """The grade of all cancer taken together.

        It lies within the cores' own grades, and names only patterns that their scores name.
        """
        if not (highest := self.highest):
            return None
        lowest = min(self.cancers, key=grade_rank)
        areas = np.sum([_weight(core) * _pattern_shares(core) for core in self.cancers], axis=0)
        percentages = measured_percentages(np.where(areas > 0, np.maximum(areas, areas.sum() / 99), 0))
        named = [any(_names(_score(core), pattern) for core in self.cancers) for pattern in PATTERNS]
        score = score_of(np.multiply(percentages, named).tolist())
        rank = score.isup, ALL_SCORES.index(score)
        bound = highest if rank > grade_rank(highest) else lowest if rank < grade_rank(lowest) else None
        if bound:
            return Overall(bound.isup or 0, bound.gleason_score)
        patterns = score.primary, score.secondary
        if not all(any(_names(core.gleason_score, one) for core in self.cancers) for one in patterns):
            return Overall(score.isup, None)
        is_borne_out = all(core.shares for core in self.cancers) and score_of(percentages) == score
        return Overall(
            score.isup, score, dict(zip(PATTERNS, percentages, strict=True)) if is_borne_out else None
        )


def added(tallies: Sequence[Tally]) -> Tally:
    """Add up the tallies of different cores."""
    extents = [tally.extent for tally in tallies]
    return Tally(
        sum(tally.total_cores for tally in tallies),
        sum(tally.positive_cores for tally in tallies),
        tuple(core for tally in tallies for core in tally.cancers),
        tuple(core for tally in tallies for core in tally.suspicious),
        _combined(extents, sum),
        _of_measured(sum, (tally.tissue_length_mm for tally in tallies)),
        any(tally.is_assessed for tally in tallies),
    )


def greatest(levels: Sequence[Tally]) -> Tally:
    """Take the greatest of each number among tallies of the same cores that cannot be matched."""
    tissue_mm = [tally.tissue_length_mm for tally in levels if tally.tissue_length_mm is not None]
    return Tally(
        max(tally.total_cores for tally in levels),
        max(tally.positive_cores for tally in levels),
        max(levels, key=lambda tally: grade_rank(tally.highest) if tally.highest else (0, 0)).cancers,
        max((tally.suspicious for tally in levels), key=len),
        _combined([tally.extent for tally in levels], max),
        max(tissue_mm, default=None),
        is_assessed=True,
    )


def _combined(extents: Sequence[Extent], combine_lengths: Callable[[list[float]], float]) -> Extent:
    """Combine the lengths as asked, and take the greatest of the percentages."""
    return Extent(
        _of_measured(combine_lengths, (extent.mm for extent in extents)),
        _of_measured(combine_lengths, (extent.with_gaps_mm for extent in extents)),
        _of_measured(max, (extent.greatest_percent for extent in extents)),
        _of_measured(max, (extent.greatest_with_gaps_percent for extent in extents)),
    )


def _of_measured(combine: Callable[[list[Any]], _Number], values: Iterable[_Number | None]) -> _Number | None:
    """Combine some numbers, or return None if one of them was not measured."""
    given: list[_Number | None] = list(values)
    return None if None in given else combine([0, *filter(None, given)])


def _weight(core: CaseCore) -> float:
    """Return how much a cancer counts in an overall grade: its length, or what its area suggests."""
    return core.cancer_length_mm or (core.cancer_area_mm2 or 0) / _TYPICAL_WIDTH_MM or 1


def _score(core: CaseCore) -> GleasonScore:
    """Return a cancer's score, or else the one that its areas give, or the usual one of its grade group."""
    return core.gleason_score or core.score_by_area or _USUAL_SCORES[core.isup or 0]


def _names(score: GleasonScore | None, pattern: int) -> bool:
    """Tell whether a score names this pattern."""
    return score is not None and pattern in (score.primary, score.secondary)


def _pattern_shares(core: CaseCore) -> Floats:
    """Return each pattern's share of a cancer: as measured, or else as its score suggests."""
    if shares := core.shares:
        return np.array([shares[pattern] / 100 for pattern in PATTERNS])
    score, patterns = _score(core), np.array(PATTERNS)
    primary, secondary = patterns == score.primary, patterns == score.secondary
    return np.asarray(_ASSUMED_PRIMARY_SHARE * primary + (1 - _ASSUMED_PRIMARY_SHARE) * secondary)
