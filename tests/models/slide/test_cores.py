import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from models.slide.cores import find_cores

UM_PER_PX = 14.4
degrees = st.floats(0, 180)


def mask_of(polygons_mm, turn_degrees):
    angle = np.radians(turn_degrees)
    turn = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    polygons = [np.asarray(polygon) @ turn * 1000 / UM_PER_PX for polygon in polygons_mm]
    corner = np.vstack(polygons).min(axis=0) - 10
    mask = np.zeros((np.vstack(polygons).max(axis=0) - corner + 10).astype(int)[::-1], np.uint8)
    for polygon in polygons:
        cv2.fillPoly(mask, [np.rint(polygon - corner).astype(np.int32)], 1)
    return mask > 0


def lengths_mm(layout):
    return [section.length_mm for section in layout.sections]


def strip(start, end, beside=0.0, width=0.7):
    return [(start, beside), (end, beside), (end, beside + width), (start, beside + width)]


@settings(max_examples=15)
@given(st.floats(2, 16), degrees)
def test_a_straight_core_has_its_length_at_any_angle(length_mm, turn):
    lengths = lengths_mm(find_cores(mask_of([strip(0, length_mm)], turn), UM_PER_PX))
    assert lengths == [pytest.approx(length_mm, rel=0.03)]


@settings(max_examples=15)
@given(st.floats(3, 6), st.floats(1.5, 3.5), degrees)
def test_a_bent_core_is_measured_along_its_midline(radius_mm, radians, turn):
    angles = np.linspace(0, radians, 60)
    arc = np.column_stack([np.cos(angles), np.sin(angles)])
    outline = np.vstack([arc * (radius_mm + 0.35), arc[::-1] * (radius_mm - 0.35)])
    lengths = lengths_mm(find_cores(mask_of([outline], turn), UM_PER_PX))
    assert lengths == [pytest.approx(radius_mm * radians, rel=0.03)]


@settings(max_examples=15)
@given(degrees)
def test_fragments_in_line_are_one_core_and_a_piece_beside_them_is_another(turn):
    mask = mask_of([strip(0, 4), strip(4.8, 7.8), strip(0, 5, beside=2)], turn)
    layout = find_cores(mask, UM_PER_PX)
    assert sorted(lengths_mm(layout)) == pytest.approx([5, 7], rel=0.03)
    assert ((layout.core_of > 0) == mask).all()


def test_a_speck_is_assessed_and_adds_no_length():
    mask = mask_of([strip(0, 6), strip(3, 3.1, beside=3, width=0.1)], 0)
    layout = find_cores(mask, UM_PER_PX)
    assert lengths_mm(layout) == [pytest.approx(6, rel=0.03)]
    assert (layout.core_of[mask] == 1).all()


@settings(max_examples=15)
@given(st.floats(0, 100), degrees)
def test_a_core_that_broke_at_a_bend_is_one(bend_degrees, turn):
    angle = np.radians(bend_degrees)
    bend = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]])
    mask = mask_of([strip(-5, 0), np.array(strip(0.2, 4.2)) @ bend], turn)
    assert lengths_mm(find_cores(mask, UM_PER_PX)) == [pytest.approx(9, rel=0.07)]


@settings(max_examples=10)
@given(st.floats(0.85, 2), degrees)
def test_cores_side_by_side_stay_two_though_a_speck_lies_at_their_ends(beside_mm, turn):
    mask = mask_of([strip(0, 8), strip(0, 6.5, beside_mm), strip(8.8, 9.3, beside_mm / 2, 0.5)], turn)
    assert find_cores(mask, UM_PER_PX).cores == 2


def test_cores_that_touch_at_a_point_are_two():
    mask = mask_of([strip(0, 8), strip(1, 7, beside=0.9), strip(4, 4.1, beside=0.6, width=0.4)], 20)
    assert sorted(lengths_mm(find_cores(mask, UM_PER_PX))) == pytest.approx([6, 8], rel=0.05)


@pytest.mark.parametrize(
    "strips",
    [
        [strip(0, 10), strip(3, 9, beside=0.69)],
        [strip(0, 10), strip(5, 5.7, beside=0.6, width=2.2)],
        [strip(0, 12), strip(12.3, 24)],
    ],
    ids=["without a seam", "in a T", "longer than a needle's notch"],
)
def test_cores_that_cannot_be_parted_raise_a_doubt(strips):
    assert [warning.code for warning in find_cores(mask_of(strips, 20), UM_PER_PX).warnings] == [
        "touching_cores"
    ]


def test_specks_around_a_core_are_no_cores():
    specks = [strip(x, x + 0.3, beside, 0.3) for x in range(10) for beside in (-2, 2.5)]
    layout = find_cores(mask_of([strip(0, 10), *specks], 0), UM_PER_PX)
    assert (lengths_mm(layout), layout.warnings) == ([pytest.approx(10, rel=0.03)], [])


@pytest.mark.parametrize(
    ("turn", "strips"),
    [
        (0, [strip(2, 6), strip(0, 5, beside=2), strip(1, 7, beside=4)]),
        (90, [strip(2, 6, beside=4), strip(0, 5, beside=2), strip(1, 7)]),
        (0, [strip(0, 4, beside=0.3), strip(8, 13), strip(0, 6, beside=3)]),
    ],
)
def test_cores_are_numbered_in_reading_order(turn, strips):
    assert lengths_mm(find_cores(mask_of(strips, turn), UM_PER_PX)) == pytest.approx([4, 5, 6], rel=0.03)


@pytest.mark.parametrize(
    "pieces",
    [
        [strip(0, 15, width=10)],
        [strip(0, 4, width=4)],
        [strip(0, 8, beside, 3) for beside in (0, 4, 8)],
        [strip(x * 0.4, x * 0.4 + 0.14, y * 0.4, 0.14) for x in range(50) for y in range(40)],
        [strip(x * 1.5, x * 1.5 + 0.7, y * 1.5) for x in range(8) for y in range(8)],
    ],
    ids=["block", "small block", "chips", "2,000 specks", "grit"],
)
def test_what_is_no_needle_biopsy_is_assessed_whole_and_gets_no_length(pieces):
    mask = mask_of(pieces, 0)
    layout = find_cores(mask, UM_PER_PX)
    assert lengths_mm(layout) == [None]
    assert [warning.code for warning in layout.warnings] == ["not_a_needle_biopsy"]
    assert ((layout.section_of == 1) == mask).all()


def test_a_core_from_a_wide_needle_has_its_length():
    layout = find_cores(mask_of([strip(0, 20, width=1.8)], 0), UM_PER_PX)
    assert (lengths_mm(layout), layout.warnings) == ([pytest.approx(20, rel=0.03)], [])
