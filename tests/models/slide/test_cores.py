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


def test_a_crumb_is_judged_and_adds_no_length():
    mask = mask_of([strip(0, 6), strip(3, 3.1, beside=3, width=0.1)], 0)
    layout = find_cores(mask, UM_PER_PX)
    assert lengths_mm(layout) == [pytest.approx(6, rel=0.03)]
    assert (layout.core_of[mask] == 1).all()
