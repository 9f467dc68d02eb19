"""Which cores on the slides of one block are the same core. It works from stored results alone."""

from collections.abc import Sequence
from dataclasses import dataclass

from models.grading.core_findings import CoreFindings
from models.grading.core_findings import merge_cores as merge_cores

_Place = tuple[int, int]  # a slide's index, and the core's on it


@dataclass(frozen=True)
class Matching:
    groups: list[list[_Place]]  # one for each core, and at most one place on each slide
    is_sure: bool


def match_cores(slides: Sequence[Sequence[CoreFindings]], are_levels: bool) -> Matching:
    """`are_levels`: the slides are known to be of one block. If not, only the tissue can show it."""
    groups: list[list[_Place]] = []
    for slide in sorted(range(len(slides)), key=lambda slide: -len(slides[slide])):
        known = [merge_cores([slides[at][index] for at, index in group]) for group in groups]
        partner_of = _pair(known, slides[slide]) if are_levels else {}
        for index in range(len(slides[slide])):
            if index in partner_of:
                groups[partner_of[index]].append((slide, index))
            else:
                groups.append([(slide, index)])
    is_sure = are_levels or sum(map(bool, slides)) < 2
    return Matching(sorted(map(sorted, groups)), is_sure)


def _pair(known: Sequence[CoreFindings], cores: Sequence[CoreFindings]) -> dict[int, int]:
    """For each core, its partner among the known ones. The most alike are paired first."""
    costs = [
        (_difference(core, other) + 0.01 * abs(index - partner), index, partner)
        for index, core in enumerate(cores)
        for partner, other in enumerate(known)
    ]
    partner_of: dict[int, int] = {}
    for _, index, partner in sorted(costs):
        if index not in partner_of and partner not in partner_of.values():
            partner_of[index] = partner
    return partner_of


def _difference(core: CoreFindings, other: CoreFindings) -> float:
    shorter, longer = sorted((core.tissue_length_mm, other.tissue_length_mm))
    return (1 - shorter / longer if longer else 0) + 0.15 * (bool(core.isup) != bool(other.isup))
