import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from models.slide.resampling import BICUBIC, BOX, Axis, resample

# Pillow runs its two passes in another order, and clips between them. Mid greys are never clipped.
NOISE = np.random.default_rng(0).integers(70, 190, (200, 220, 3), np.uint8)
# Odd fractions: where a box's edge meets a pixel's centre, rounding decides.
axes = st.builds(
    Axis,
    st.integers(0, 50).map(lambda n: 10.0031 + n / 16),
    st.integers(10, 64).map(lambda n: n / 16),
    st.integers(1, 40),
)


@pytest.mark.parametrize(("kind", "same"), [(BICUBIC, Image.Resampling.BICUBIC), (BOX, Image.Resampling.BOX)])
@given(across=axes, down=axes)
def test_the_pixels_are_those_of_pillow(kind, same, across, down):
    right, bottom = (axis.start_px + axis.scale * axis.count for axis in (across, down))
    box = across.start_px, down.start_px, right, bottom
    expected = np.asarray(Image.fromarray(NOISE).resize((across.count, down.count), same, box), int)
    assert np.abs(resample(NOISE, across, down, kind) - expected).max() <= 2  # two roundings each


def test_ringing_at_an_edge_is_clipped():
    edge = np.zeros((20, 20, 3), np.uint8)
    edge[:, 10:] = 255
    axis = Axis(3.3, 0.7, 18)
    row = resample(edge, axis, axis, BICUBIC)[5, :, 0].astype(int)
    assert (row[0], row[-1]) == (0, 255)
    assert (np.diff(row) >= 0).all()
