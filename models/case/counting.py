"""Counts each core once, however many levels, slides and scans show it."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

from models.case.blocks import match_cores, share_tissue
from models.case.cores import CaseCore
from models.case.slides import CaseSlide
from models.case.tally import Tally, added, greatest
from models.grading.core_findings import merge_cores

_Cores = Sequence[CaseCore]


class Count(NamedTuple):
    """The tally of a specimen's cores, and whether it is sure that none counts twice."""

    tally: Tally
    is_sure: bool


def count_cores(slides: Sequence[CaseSlide]) -> Count:
    """Count the cores on the assessed slides of one specimen, or of one block that has no known specimen."""
    blocks, by_hand = grouped_by_block(slides), []
    while block := next((block for block in blocks if any(one.state.has_totals for one in block)), None):
        levels = [other for other in blocks if other is block or _are_levels(block, other)]
        blocks = [other for other in blocks if not any(other is level for level in levels)]
        by_hand.append(_with_totals([slide for level in levels for slide in level]))
    is_sure = not by_hand or len(by_hand) + len(blocks) == 1 or all(slide.block for slide in slides)
    apart: list[_Cores] = []
    loose: list[_Cores] = []
    for block in blocks:
        cores, is_block_sure = _distinct([slide.cores for slide in block], are_levels=True)
        (apart if block[0].block else loose).append(cores)
        is_sure &= is_block_sure
    if loose:  # they may be levels of each other, or of a named block
        cores, is_loose_sure = _distinct(
            [*loose, [core for block in apart for core in block]], are_levels=False
        )
        apart, is_sure = [cores], is_sure and is_loose_sure
    return Count(added([*by_hand, *map(Tally.of, apart)]), is_sure)


def grouped_by_block(slides: Sequence[CaseSlide]) -> list[list[CaseSlide]]:
    """Group slides by their block, moved or not. Without one, the scans of a slide go together."""
    groups = defaultdict(list)
    for place, slide in enumerate(slides):
        groups[slide.block or slide.former_block or slide.slide_key or place].append(slide)
    return list(groups.values())


def _are_levels(block: Sequence[CaseSlide], other: Sequence[CaseSlide]) -> bool:
    """Tell whether the tissue shows that two groups of slides, not both of a named block, are one block."""
    cores, others = ([core for slide in slides for core in slide.cores] for slides in (block, other))
    return not (block[0].block and other[0].block) and share_tissue(cores, others)


def _with_totals(block: Sequence[CaseSlide]) -> Tally:
    """Tally a block in which a slide has numbers that name no core. The latest total holds for all levels."""
    states = [slide.state for slide in block]
    cores, _ = _distinct([slide.cores for slide in block if slide.state.is_told_by_cores], are_levels=True)
    unmatched = [Tally.of_slide(state) for state in states if not state.is_told_by_cores]
    tally = greatest([*unmatched, *([Tally.of(cores)] if cores else [])])
    totals = [(one.counting.number, one.total_cores) for one in states if one.counting and one.total_cores]
    return tally.within(max(totals)[1] if totals else tally.total_cores)


def _distinct(slides: Sequence[_Cores], are_levels: bool) -> tuple[_Cores, bool]:
    """Merge the cores that several slides share, and tell whether the matching is sure."""
    if len(slides := [cores for cores in slides if cores]) < 2:
        return [core for cores in slides for core in cores], True
    matching = match_cores(slides, are_levels)
    cores = [merge_cores([slides[slide][core] for slide, core in group]) for group in matching.groups]
    return cores, matching.is_sure
