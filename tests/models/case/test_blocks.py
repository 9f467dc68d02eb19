from functools import cache

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from models.case.blocks import match_cores, merge_cores
from models.grading.core_findings import CoreFindings
from models.slide.cores import find_cores
from models.slide.tissue import segment
from tests.serial_sections import UM_PER_PX, laid_out, next_section, real_core


def core(isup=0, cancer_mm=0, tissue_mm=10, signature=None):
    return CoreFindings(
        cancer_probability=0.9 if isup else 0.01,
        grade_probabilities=(0.2,) * 5,
        isup=isup,
        possible_isup=[isup],
        gleason_score=[None, "3+3", "3+4", "4+3", "4+4", "4+5"][isup],
        pattern_percentages=None,
        cancer_length_mm=cancer_mm,
        tissue_length_mm=tissue_mm,
        signature=signature,
    )


@cache
def stored(letter, level):
    """A section of a real core, as it comes back from JSON. All claim one length."""
    pixels = laid_out([next_section(real_core(f"prostate-{letter}"), np.random.default_rng(level))])
    (section,) = find_cores(segment(pixels, UM_PER_PX).tissue, UM_PER_PX, pixels).sections
    return CoreFindings.model_validate_json(core(signature=section.signature).model_dump_json())


def matched(*slides, are_levels):
    cores = [[stored(letter, level) for letter in slide] for level, slide in enumerate(slides)]
    matching = match_cores(cores, are_levels)
    return ["".join(slides[at][index] for at, index in group) for group in matching.groups], matching.is_sure


def test_cores_are_known_by_their_tissue_in_any_order_and_though_one_drops_out():
    assert matched("acf", "fa", "cfa", are_levels=True) == (["aaa", "cc", "fff"], True)
    assert matched("ac", "ca", are_levels=False) == (["aa", "cc"], True)


def test_different_cores_are_counted_apart_with_a_doubt():
    assert matched("ac", "fa", are_levels=True) == (["aa", "c", "f"], False)
    assert matched("a", "f", are_levels=False) == (["a", "f"], False)


def test_results_without_signatures_are_paired_by_length_within_a_block_only():
    slides = [[core(1, 2, 8), core(0, 0, 14)], [core(0, 0, 13), core(0, 0, 8.5)]]
    assert match_cores(slides, are_levels=True).groups == [[(0, 0), (1, 1)], [(0, 1), (1, 0)]]
    assert len(match_cores(slides, are_levels=False).groups) == 4


any_core = st.builds(core, st.integers(0, 5), st.floats(0, 3), st.floats(3, 20))


@given(st.lists(st.lists(any_core, max_size=4), max_size=4), st.booleans())
def test_each_core_is_in_one_group_and_no_two_of_a_slide_share_one(slides, are_levels):
    groups = match_cores(slides, are_levels).groups
    places = [(at, index) for at, slide in enumerate(slides) for index in range(len(slide))]
    assert sorted(place for group in groups for place in group) == places
    assert all(len(dict(group)) == len(group) for group in groups)
    assert len(groups) == (max(map(len, slides), default=0) if are_levels else len(places))


def test_a_merged_core_has_its_highest_grade_and_its_greatest_lengths():
    merged = merge_cores([core(1, 6, 9), core(4, 1, 8), core(0, 0, 12)])
    assert (merged.isup, str(merged.gleason_score), merged.possible_isup) == (4, "4+4", (4,))
    assert (merged.cancer_length_mm, merged.tissue_length_mm, merged.involved_percent) == (6, 12, 50)
