import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from models.base.errors import NotAssessableError
from models.slide.levels import ArrayLevel, Box, Spacing, grading_spacing
from models.slide.reading import read_scaled

# Pillow clips between its two passes, in an order that depends on the box. Mid greys are never clipped.
NOISE = np.random.default_rng(0).integers(90, 160, (200, 260, 3), np.uint8)
spacings = st.builds(Spacing, st.floats(0.25, 1.25), st.floats(0.25, 1.25))


@given(spacings, st.integers(3, 30), st.integers(3, 30))
def test_a_pixel_does_not_depend_on_the_box_it_is_read_in(spacing, left, top):
    level = ArrayLevel(NOISE, spacing)
    whole = read_scaled(level, Box(0, 0, 50, 50), 0.9)
    part = Box(left, top, 20, 15)
    assert np.abs(whole[part.slices].astype(int) - read_scaled(level, part, 0.9)).max() <= 2


@given(spacings)
def test_a_mark_keeps_its_place_in_micrometres(spacing):
    pixels = np.full((200, 260, 3), 255, np.uint8)
    pixels[40:60, 100:130] = 0
    ink = 255.0 - read_scaled(ArrayLevel(pixels, spacing), Box(0, 0, 200, 100), 0.9)[..., 0]
    y_um, x_um = (np.average(axis + 0.5, weights=ink) * 0.9 for axis in np.indices(ink.shape))
    assert (x_um, y_um) == pytest.approx((115 * spacing.x_um, 50 * spacing.y_um), abs=0.2)


@pytest.mark.parametrize(("levels", "graded"), [((0.25, 0.5, 1, 2), 1), ((0.3, 1.2), 0.3), ((1.25, 5), 1.25)])
def test_the_level_that_is_graded(levels, graded):
    assert grading_spacing([Spacing(um, um) for um in levels]) == Spacing(graded, graded)


def test_a_level_is_too_coarse_if_either_side_of_its_pixels_is():
    with pytest.raises(NotAssessableError, match="too coarse"):
        grading_spacing([Spacing(0.5, 1.3)])
