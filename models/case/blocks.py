"""Tells which cores on the slides of one block are the same core. It works from stored results alone."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from models.grading.core_findings import CoreFindings
from models.grading.core_findings import merge_cores as merge_cores
from models.slide.sections.repeats import LEAST_REPEATED_SHARE, repeated_share

_Place = tuple[int, int]  # a slide's index, and the core's on it
_Known = Sequence[Sequence[CoreFindings]]  # each core so far, as the slides show it


@dataclass(frozen=True)
class Matching:
    """The cores of several slides, grouped by which are the same, and whether that grouping is sure."""

    groups: list[list[_Place]]  # one for each core, and at most one place on each slide
    is_sure: bool


def match_cores(slides: Sequence[Sequence[CoreFindings]], are_levels: bool) -> Matching:
    """Group the cores that several slides show, so that each counts once.

    With `are_levels` the slides are known to be of one block. If not, only the tissue can show it.
    """
    groups: list[list[_Place]] = []
    is_sure = True
    for slide in sorted(range(len(slides)), key=lambda slide: -len(slides[slide])):
        cores, known = slides[slide], [[slides[at][index] for at, index in group] for group in groups]
        partner_of = _pair_by_tissue(cores, known)
        if len(partner_of) < min(len(cores), len(known)):
            # Where some cores are plainly the same, the others would be too if they were.
            is_sure &= are_levels and len(cores) == len(known) and not partner_of
            if are_levels and not partner_of:
                partner_of = _pair_by_length(cores, known)
        for index in range(len(cores)):
            if index in partner_of:
                groups[partner_of[index]].append((slide, index))
            else:
                groups.append([(slide, index)])
    return Matching(sorted(map(sorted, groups)), is_sure)


def share_tissue(cores: Sequence[CoreFindings], others: Sequence[CoreFindings]) -> bool:
    """Tell whether the texture of one of these cores is plainly that of one of the others."""
    return any(_repeated_share(core, others) >= LEAST_REPEATED_SHARE for core in cores)


def _pair_by_tissue(cores: Sequence[CoreFindings], known: _Known) -> dict[int, int]:
    """Pair a slide's cores with the known ones whose texture they repeat."""
    shares = (
        (_repeated_share(core, seen), index, partner)
        for index, core in enumerate(cores)
        for partner, seen in enumerate(known)
    )
    return _pairs(
        (-share, index, partner) for share, index, partner in shares if share >= LEAST_REPEATED_SHARE
    )


def _pair_by_length(cores: Sequence[CoreFindings], known: _Known) -> dict[int, int]:
    """Pair a slide's cores with the known ones that are most alike in length and order."""
    return _pairs(
        (_difference(core, merge_cores(seen)) + 0.01 * abs(index - partner), index, partner)
        for index, core in enumerate(cores)
        for partner, seen in enumerate(known)
    )


def _pairs(costs: Iterable[tuple[float, int, int]]) -> dict[int, int]:
    """Return each core's partner among the known ones. The most alike are paired first."""
    partner_of: dict[int, int] = {}
    for _, index, partner in sorted(costs):
        if index not in partner_of and partner not in partner_of.values():
            partner_of[index] = partner
    return partner_of


def _repeated_share(core: CoreFindings, seen: Sequence[CoreFindings]) -> float:
    """Return how much of a core's texture is also in the best-matching sighting of another."""
    if not core.signature:
        return 0
    return max(
        (repeated_share(core.signature, other.signature) for other in seen if other.signature), default=0
    )


def _difference(core: CoreFindings, other: CoreFindings) -> float:
    """Return how unlike two cores are, by their lengths and by whether they hold cancer."""
    shorter, longer = sorted((core.tissue_length_mm, other.tissue_length_mm))
    return (1 - shorter / longer if longer else 0) + 0.15 * (bool(core.isup) != bool(other.isup))
