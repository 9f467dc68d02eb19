"""What counts as tissue, on real overviews."""

import cv2
import numpy as np
import pytest

from models.slide.morphology import erode, share
from models.slide.tissue import segment
from tests.models.slide.overviews import (
    UM_PER_PX,
    as_pixels,
    as_scanned,
    listed,
    overview,
    overview_of,
    stronger,
    with_stroke,
)

INKS = [
    (120, 60, 170),
    (150, 80, 200),
    (210, 50, 60),
    (240, 110, 180),
    (120, 80, 50),
    (245, 150, 60),
    (80, 80, 90),
]


@pytest.fixture(scope="module", params=["prostate-e", "pancreas-c"])
def core(request):
    """A core with a free strip of glass above it, its tissue, and a point deep in that."""
    pixels = overview(f"overviews/{request.param}")
    pixels = np.vstack([np.broadcast_to(pixels[2, 2], (80, *pixels.shape[1:])), pixels])
    tissue = segment(pixels, UM_PER_PX).tissue
    inner = np.argwhere(erode(tissue, 10))
    return pixels, tissue, inner[len(inner) // 5].tolist()


def changed_share(masks, tissue):
    return (masks.tissue ^ tissue).sum() / tissue.sum()


@pytest.mark.parametrize("width_px", [10, 40])
@pytest.mark.parametrize("ink", INKS)
def test_a_pen_beside_the_core_is_ink(core, ink, width_px):
    pixels, tissue, _ = core
    masks = segment(with_stroke(pixels, (40, 30), (400, 45), width_px, ink), UM_PER_PX)
    assert not masks.tissue[:75].any()
    assert not masks.hidden.any()
    assert changed_share(masks, tissue) < 0.02
    assert masks.pen[37, 220] or masks.debris[37, 220]


@pytest.mark.parametrize("ink", [(250, 215, 235), (240, 160, 200), (228, 210, 245), (180, 140, 210)])
@pytest.mark.parametrize("runs_into_tissue", [False, True])
def test_pale_ink_is_no_tissue(core, ink, runs_into_tissue):
    pixels, tissue, (row, column) = core
    start, end = ((column, 10), (column, row)) if runs_into_tissue else ((40, 30), (400, 45))
    masks = segment(as_scanned(with_stroke(pixels, start, end, 30, ink)), UM_PER_PX)
    assert not masks.tissue[:75].any()
    assert share(masks.tissue | masks.hidden, tissue) > 0.97


@pytest.mark.parametrize("name", ["liver-a", "liver-bent", "prostate-d"])
def test_tissue_far_out_of_focus_is_no_ink(name):
    sharp = overview(f"overviews/{name}")
    blurred = cv2.GaussianBlur(sharp, (0, 0), 20 / UM_PER_PX)
    assert not any(segment(pixels, UM_PER_PX).pen.any() for pixels in (blurred, np.vstack([sharp, blurred])))


@pytest.mark.parametrize("ink", INKS[:3])
def test_a_pen_across_the_core_hides_tissue(core, ink):
    pixels, _, (row, column) = core
    masks = segment(with_stroke(pixels, (column, 10), (column, row + 120), 30, ink), UM_PER_PX)
    assert masks.hidden[row, column]
    assert not masks.tissue[:75].any()


@pytest.mark.parametrize(
    "light", [(0.62, 0.62, 0.62), (0.97, 0.85, 0.92), (0.98, 0.93, 0.76), (0.78, 0.85, 0.97)]
)
@pytest.mark.parametrize("is_uneven", [False, True])
def test_dark_or_tinted_glass_is_background(core, light, is_uneven):
    pixels, tissue, _ = core
    strength = np.linspace(0, 1, pixels.shape[1])[:, None] ** 2 if is_uneven else 1
    masks = segment(as_pixels(pixels * np.array(light) ** strength), UM_PER_PX)
    assert changed_share(masks, tissue) < 0.05
    assert not (masks.pen | masks.hidden).any()
    assert np.abs(masks.picture[tissue].mean(axis=0) - pixels[tissue].mean(axis=0)).max() < 8


def test_the_coverslips_edge_and_bubbles_are_neither_tissue_nor_ink(core):
    pixels, tissue, (row, column) = core
    rims = np.zeros(tissue.shape, np.float32)
    cv2.line(rims, (0, 10), (pixels.shape[1], 25), 1, 4)
    cv2.circle(rims, (60, 55), 14, 1, 2)
    cv2.circle(rims, (column, row - 30), 70, 1, 3)
    dimming = cv2.GaussianBlur(rims, (0, 0), 0.6)[..., None] * (0.5, 0.55, 0.48)
    masks = segment(as_pixels(pixels * (1 - dimming)), UM_PER_PX)
    assert changed_share(masks, tissue) < 0.02
    assert not (masks.pen | masks.hidden).any()


@pytest.mark.parametrize("fill", [(0, 0, 0), (128, 128, 128), (200, 200, 200), (0, 135, 0)])
def test_what_was_not_scanned_is_neither_ink_nor_missing(core, fill):
    pixels, tissue, _ = core
    scanned = np.zeros_like(tissue)
    for row, column in np.unique(np.argwhere(tissue) // 16, axis=0) * 16:
        scanned[row : row + 16, column : column + 16] = True
    masks = segment(np.where(scanned[..., None], pixels, np.uint8(fill)), UM_PER_PX)
    assert changed_share(masks, tissue) < 0.04
    assert not (masks.pen | masks.hidden).any()


@pytest.mark.parametrize("grey", [0, 128, 240, 255])
def test_a_blank_tile_in_tissue_is_hidden(core, grey):
    pixels, _, (row, column) = core
    holed = pixels.copy()
    holed[row - 5 : row + 5, column - 5 : column + 5] = grey
    masks = segment(holed, UM_PER_PX)
    assert masks.blank[row, column]
    assert 100 <= masks.hidden.sum() < 200


@pytest.mark.parametrize("grey", [0, 128, 255])
def test_a_blank_band_through_a_core_is_hidden(grey):
    pixels = overview("overviews/prostate-e")
    tissue, middle = segment(pixels, UM_PER_PX).tissue, pixels.shape[1] // 2
    pixels[:, middle - 16 : middle + 16] = grey
    masks = segment(pixels, UM_PER_PX)
    assert share(masks.blank, tissue & ~masks.tissue) > 0.6


def test_dark_and_bloody_tissue_is_no_ink():
    for row in listed("foreign/pictures.csv"):
        if row["stain"] == "H&E":
            pixels = overview_of(row)
            assert not any(segment(stronger(pixels, n), UM_PER_PX).pen.any() for n in (1, 1.4)), row["image"]


@pytest.mark.parametrize("name", ["overviews/pale-touching", "overviews/three-cores", "foreign/fat"])
def test_pale_and_fatty_tissue_is_tissue(name):
    pixels = overview(name)
    green = cv2.blur(pixels[..., 1], (5, 5))
    assert share(segment(pixels, UM_PER_PX).tissue, green < np.percentile(green, 80) - 15) > 0.9


@pytest.mark.parametrize("um_per_px", [3.3, 8, 25, 50])
def test_the_area_is_much_the_same_at_any_scale(um_per_px):
    usual, masks = (segment(overview("overviews/prostate-d", um), um) for um in (UM_PER_PX, um_per_px))
    assert masks.area_mm2(masks.tissue) == pytest.approx(usual.area_mm2(usual.tissue), rel=0.2)
    assert not (masks.pen | masks.hidden).any()
