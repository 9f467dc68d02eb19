"""Counts each core once, however many levels, slides and scans show it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from models.case.blocks import match_cores
from models.case.cores import CaseCore
from models.case.corrections import combined
from models.case.slides import CaseSlide
from models.case.tally import Tally, added, greatest
from models.grading.core_findings import merge_cores, severity

_Cores = Sequence[CaseCore]


class Count(NamedTuple):
    """The tally of a specimen's cores, and whether it is sure that none counts twice."""

    tally: Tally
    is_sure: bool  # that no core counts twice


def count_cores(slides: Sequence[CaseSlide]) -> Count:
    """Count the cores on the assessed slides of one specimen, or of one block that has no known specimen."""
    blocks = grouped_by_block(slides)
    by_hand = [
        block for block in blocks if any(combined(slide.corrections).changes_numbers for slide in block)
    ]
    tallies = [_as_corrected(block) for block in by_hand]
    is_sure = not by_hand or len(blocks) == 1 or all(slide.block for slide in slides)
    apart: list[_Cores] = []
    loose: list[_Cores] = []
    for block in (block for block in blocks if not any(block is other for other in by_hand)):
        cores, is_block_sure = _distinct([slide.cores for slide in block], are_levels=True)
        (apart if block[0].block else loose).append(cores)
        is_sure &= is_block_sure
    if loose:  # they may be levels of each other, or of a named block
        cores, is_loose_sure = _distinct(
            [*loose, [core for block in apart for core in block]], are_levels=False
        )
        apart, is_sure = [cores], is_sure and is_loose_sure
    return Count(added([*tallies, *map(Tally.of, apart)]), is_sure)


def grouped_by_block(slides: Sequence[CaseSlide]) -> list[list[CaseSlide]]:
    """Group slides by their block. Without a known block, the scans of one slide go together."""
    groups = defaultdict(list)
    for place, slide in enumerate(slides):
        groups[slide.block or slide.slide_key or place].append(slide)
    return list(groups.values())


def _as_corrected(block: Sequence[CaseSlide]) -> Tally:
    """Tally a block in which a pathologist gave numbers for a whole slide. Its other levels can only add."""
    corrections = [combined(slide.corrections) for slide in block]
    levels, uncorrected = [], []
    for slide, correction in zip(block, corrections, strict=True):
        if correction.changes_numbers:
            levels.append(Tally.as_corrected(slide.cores, correction, _as_a_whole(slide)))
        else:
            uncorrected.append(slide.cores)
    if uncorrected:
        levels.append(Tally.of(_distinct(uncorrected, are_levels=True)[0]))
    tally = greatest(levels)
    total = max(correction.total_cores or 0 for correction in corrections) or tally.total_cores
    positive = min(tally.positive_cores, total)
    # A core that is cancer on one level is not counted again for being suspicious on another.
    suspicious = sorted(tally.suspicious, key=severity, reverse=True)[
        : total - positive if positive else None
    ]
    return replace(tally, total_cores=total, positive_cores=positive, suspicious=tuple(suspicious))


def _as_a_whole(slide: CaseSlide) -> CaseCore:
    """Return an entry that stands for a whole slide, for a pathologist's grade that names no core."""
    return CaseCore(
        slide=slide.name,
        slide_number=slide.number,
        isup=0,
        possible_isup=(0,),
        gleason_score=None,
        pattern_percentages=None,
        has_length=False,
        cancer_length_mm=0,
        tissue_length_mm=0,
        is_corrected=True,
    )


def _distinct(slides: Sequence[_Cores], are_levels: bool) -> tuple[_Cores, bool]:
    """Merge the cores that several slides share, and tell whether the matching is sure."""
    if len(slides := [cores for cores in slides if cores]) < 2:
        return [core for cores in slides for core in cores], True
    matching = match_cores(slides, are_levels)
    cores = [merge_cores([slides[slide][core] for slide, core in group]) for group in matching.groups]
    return cores, matching.is_sure
