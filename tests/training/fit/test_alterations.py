import numpy as np
import pytest

from models.slide.levels import ArrayLevel, Box, Spacing
from tests.support import small_drawing
from training.fit.alterations import altered

PIXELS = np.random.default_rng(0).integers(60, 250, (30, 50, 3), np.uint8)
SLIDE, BOX = [ArrayLevel(PIXELS, Spacing(0.5, 1))], Box(3, 5, 20, 11)


@pytest.mark.parametrize(("name", "whole"), [("turned", np.rot90(PIXELS)), ("mirrored", PIXELS[:, ::-1])])
def test_a_box_of_a_moved_slide_is_that_box_of_the_moved_picture(name, whole):
    (level,) = altered(SLIDE, name, 0)
    assert (level.height_px, level.width_px) == whole.shape[:2]
    assert (level.read(BOX) == whole[BOX.slices]).all()


def test_rescaling_goes_a_tenth_each_way():
    assert [altered(SLIDE, "rescaled", way)[0].spacing.y_um for way in (0, 1)] == pytest.approx([0.9, 1.1])


def test_restaining_changes_one_dye_and_leaves_the_glass():
    eosin = 256 * np.exp(-np.array([0.07, 0.99, 0.11]))
    slide = [ArrayLevel(np.array([[eosin, (255, 255, 255)]], np.uint8), Spacing(1, 1))]
    stained, glass = altered(slide, "restained", 1)[0].read(Box(0, 0, 2, 1))[0]
    assert stained == pytest.approx(256 * (eosin / 256) ** 1.3, abs=2)
    assert glass.min() == 255


def test_fading_leaves_the_background_and_overexposure_loses_the_palest_tissue_in_it():
    slide = [ArrayLevel(np.array([[(128,) * 3, (220,) * 3, (255,) * 3]], np.uint8), Spacing(1, 1))]
    faded, bright = (
        altered(slide, name, 1)[0].read(Box(0, 0, 3, 1))[0, :, 0] for name in ("faded", "overexposed")
    )
    assert faded.tolist() == pytest.approx([163, 232, 255], abs=1)
    assert bright.tolist() == pytest.approx([160, 255, 255], abs=1)


@pytest.mark.parametrize("name", ["blurred", "scanned coarser", "compressed"])
def test_a_worse_scan_loses_detail_in_place(name):
    pixels = np.ascontiguousarray(small_drawing()[100:300, 200:500])
    box = Box(37, 21, 200, 150)
    milder, stronger = (
        altered([ArrayLevel(pixels, Spacing(0.9, 0.9))], name, way)[0].read(box) for way in (0, 1)
    )

    def error(found, box):
        return np.abs(found.astype(int) - pixels[box.slices]).mean()

    assert 1 < error(milder, box) < error(stronger, box)
    assert all(
        error(stronger, box) < error(stronger, box.moved(*step)) for step in ((1, 0), (0, 1), (-1, -1))
    )


def test_cutting_into_squares_blanks_the_same_lanes_in_every_level():
    slide = [ArrayLevel(np.zeros((600 // n, 600 // n, 3), np.uint8), Spacing(n, n)) for n in (1, 4)]
    fine, coarse = (
        level.read(Box(0, 0, level.width_px, level.height_px))
        for level in altered(slide, "cut into squares", 0)
    )
    assert (fine[::4, ::4] == coarse).all()
    assert (fine == 0).mean() == pytest.approx(0.8**2)
