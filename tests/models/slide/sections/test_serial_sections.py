import csv

import cv2
import numpy as np
import pytest
from scipy import ndimage

from models.slide.cores import find_cores
from models.slide.tissue import segment
from tests.serial_sections import (
    MM,
    SINGLE_CORES,
    UM_PER_PX,
    is_tissue,
    laid_out,
    look_alike,
    next_section,
    overlaid,
    overview,
    panda_core,
    pushed_together,
    random_glass,
    real_core,
    torn,
    turned,
)
from tests.support import shared


def layout_of(pixels):
    return find_cores(segment(pixels, UM_PER_PX).tissue, UM_PER_PX, pixels)


def counted(layout):
    return layout.cores, layout.levels, [warning.code for warning in layout.warnings]


@pytest.mark.long
def test_real_slides_have_their_levels_and_nine_in_ten_their_cores():
    with shared("overviews/pictures.csv").open() as file:
        rows = list(csv.DictReader(file))
    has_its_cores = []
    for row in rows:
        layout = layout_of(overview(row["image"].removesuffix(".jpg"), float(row["um_per_px"])))
        assert layout.levels == int(row["levels"]), row["image"]
        assert "not_a_needle_biopsy" not in counted(layout)[2], row["image"]
        if row["cores_sure"] == "yes":
            has_its_cores.append(layout.cores == int(row["cores"]))
            assert has_its_cores[-1] or row["cores"] != "1", row["image"]
    assert np.mean(has_its_cores) >= 0.9


@pytest.mark.parametrize("seed", range(1, 4))
def test_sections_that_are_bent_torn_turned_and_restained_count_once(seed):
    pixels, cores, levels = random_glass(seed)
    assert counted(layout_of(pixels)) == (cores, levels, [])


def test_sections_that_lie_end_to_end_are_not_one_long_core():
    core, rng = real_core("prostate-c"), np.random.default_rng(0)
    layout = layout_of(laid_out([core, torn(core, rng), core[::-1]], columns=3, gap_mm=0.3))
    assert counted(layout) == (1, 3, [])
    assert layout.core_lengths_mm == pytest.approx(layout_of(laid_out([core])).core_lengths_mm, rel=0.05)


@pytest.mark.parametrize(("prefix", "columns"), [("157d", 1), ("38c5", 3)])
def test_the_levels_of_a_core_in_bits_do_not_add_their_lengths(prefix, columns):
    core = panda_core(prefix)
    layout = layout_of(laid_out([core, turned(core, 188), turned(core[::-1], -5)], columns, gap_mm=3))
    assert counted(layout) == (1, 3, [])
    assert layout.core_lengths_mm == pytest.approx(layout_of(laid_out([core])).core_lengths_mm, rel=0.15)


def test_different_cores_in_bits_side_by_side_stay_apart():
    rows = [panda_core(prefix) for prefix in ("1f6a", "38c5", "480b")]
    assert counted(layout_of(laid_out(rows, gap_mm=0.1))) == (3, 1, [])


def test_rows_of_bits_that_cannot_be_told_apart_raise_a_doubt():
    rng = np.random.default_rng(0)
    bits = [look_alike(np.ones((35, 35), bool), "prostate-e", rng) for _ in range(9)]
    assert counted(layout_of(laid_out(bits, columns=3))) == (1, 1, ["unsure_levels"])


def test_a_piece_half_as_long_as_the_core_beside_it_raises_a_doubt():
    rng = np.random.default_rng(0)
    pieces = [look_alike(np.ones((40, round(mm * MM)), bool), "prostate-e", rng) for mm in (3.6, 1.8)]
    assert counted(layout_of(laid_out(pieces))) == (1, 1, ["unsure_levels"])


@pytest.mark.parametrize(
    "slide",
    [
        lambda first, second: pushed_together(first, second, 3, 0.1),
        lambda first, second: overlaid(first, turned(second, 50), 2, -3),
        lambda first, second: overlaid(first, turned(second[:, ::-1], -35), 0, 0.9),
        lambda first, second: laid_out([first[:, ::-1], first[::-1]], columns=2, gap_mm=0.1)[:, 30:],
    ],
    ids=["side by side", "crossed", "in a V", "end to end"],
)
def test_cores_that_touch_are_two_or_raise_a_doubt(slide):
    pixels = slide(real_core("prostate-a"), real_core("prostate-c"))
    layout = find_cores(segment(pixels, UM_PER_PX).tissue, UM_PER_PX)
    assert layout.cores == 2 or "touching_cores" in counted(layout)[2]
    assert layout.cores == 2 or "touching_cores" in counted(layout.as_sections_of_one_core())[2]


@pytest.mark.parametrize("name", SINGLE_CORES)
def test_one_real_core_raises_no_doubt(name):
    assert counted(layout_of(laid_out([real_core(name)]))) == (1, 1, [])


@pytest.mark.parametrize("length_mm", [1.4, 2, 2.8, 4])
def test_a_short_core_beside_a_long_one_is_counted_or_raises_a_doubt(length_mm):
    short = real_core("prostate-e")[:, 300 : 300 + round(length_mm * MM)]
    layout = layout_of(overlaid(real_core("prostate-f"), short, 8, 2.5))
    assert counted(layout) == (2, 1, []) or "unsure_levels" in counted(layout)[2]


def test_a_level_that_is_longer_with_no_more_tissue_raises_a_doubt():
    core = real_core("prostate-c")[:, : round(5 * MM)]
    stretched = cv2.resize(core, None, fx=1.14, fy=0.88)
    assert counted(layout_of(laid_out([core, stretched, core]))) == (1, 3, ["unsure_length"])


def test_a_section_twice_as_long_as_the_others_raises_a_doubt():
    core = real_core("prostate-f")
    assert counted(layout_of(laid_out([core, core[:, : round(8 * MM)]]))) == (1, 2, ["unsure_levels"])


def test_two_cores_whose_ends_meet_on_one_level_stay_two():
    rng = np.random.default_rng(0)
    first, second = (look_alike(np.ones((50, 300), bool), name, rng) for name in ("prostate-e", "prostate-f"))
    levels = [laid_out([first, second], columns=columns, gap_mm=0.6) for columns in (1, 2)]
    assert counted(layout_of(laid_out(levels, gap_mm=3)))[:2] == (2, 2)


def test_a_section_whose_middle_has_dropped_out_is_one_level():
    whole = real_core("prostate-f")
    ends = whole.copy()
    ends[:, round(5 * MM) : round(10 * MM)] = 255
    layout = layout_of(laid_out([whole, ends]))
    assert counted(layout) == (1, 2, [])
    assert layout.sections[0].length_mm - layout.sections[1].length_mm == pytest.approx(5, abs=0.5)


def test_a_core_that_one_level_lacks_is_counted_with_a_doubt():
    first, second, rng = real_core("prostate-a"), real_core("prostate-e"), np.random.default_rng(0)
    pixels = laid_out([first, next_section(first, rng), turned(second, 10)], columns=2)
    assert counted(layout_of(pixels)) == (2, 2, ["unsure_levels"])


@pytest.mark.parametrize("name", ["prostate-a", "prostate-d", "prostate-e"])
@pytest.mark.parametrize("has_its_holes", [False, True])
def test_other_tissue_in_the_same_outline_is_another_core(name, has_its_holes):
    core = real_core(name)
    outline = is_tissue(core) if has_its_holes else ndimage.binary_closing(is_tissue(core), iterations=3)
    other = look_alike(outline, "prostate-f", np.random.default_rng(0))
    assert counted(layout_of(laid_out([core, other]))) == (2, 1, ["unsure_levels"])


def test_equal_straight_strips_are_told_by_their_tissue_alone():
    outline, rng = np.ones((round(0.8 * MM), round(9 * MM)), bool), np.random.default_rng(0)
    strips = [look_alike(outline, "prostate-e", rng) for _ in range(3)]
    assert counted(layout_of(laid_out(strips))) == (3, 1, ["unsure_levels"])
    assert counted(layout_of(laid_out(strips[:2] * 2)))[:2] == (2, 2)


def test_a_site_may_say_that_all_pieces_are_sections_of_one_core():
    outline, rng = np.ones((50, 300), bool), np.random.default_rng(0)
    layout = layout_of(laid_out([look_alike(outline, "prostate-e", rng) for _ in range(3)]))
    assert counted(layout.as_sections_of_one_core())[1:] == (3, [])
