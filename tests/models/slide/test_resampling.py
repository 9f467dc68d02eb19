import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from models.slide.levels import ArrayLevel, Box, Spacing
from models.slide.reading import read_scaled
from models.slide.resampling import BICUBIC, BOX, resample

NOISE = np.random.default_rng(0).integers(70, 190, (400, 400, 3), np.uint8)
# Odd fractions: where a box's edge meets a pixel's centre, rounding decides.
scales = st.integers(10, 64).map(lambda n: n / 16 + 0.00031)
boxes = st.builds(Box, st.integers(4, 40), st.integers(4, 40), st.integers(1, 40), st.integers(1, 40))


@pytest.mark.parametrize("kind", [BICUBIC, BOX])
@given(across=scales, down=scales, box=boxes)
def test_a_box_has_the_pixels_of_the_whole_picture_resized(kind, across, down, box):
    whole = Image.fromarray(NOISE).resize((90, 90), kind.resampling, (0, 0, 90 * across, 90 * down))
    found = read_scaled(ArrayLevel(NOISE, Spacing(1 / across, 1 / down)), box, 1, kind)
    assert np.abs(found - np.asarray(whole, int)[box.slices]).max() <= 2  # two roundings each


def test_ringing_at_an_edge_is_clipped():
    edge = np.zeros((20, 20, 3), np.uint8)
    edge[:, 10:] = 255
    row = resample(edge, (3.3, 3.3, 15.9, 15.9), (18, 18), BICUBIC)[5, :, 0].astype(int)
    assert (row[0], row[-1]) == (0, 255)
    assert (np.diff(row) >= 0).all()
