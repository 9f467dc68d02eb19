"""The method with the starter model, on drawings."""

import cv2
import numpy as np
import pytest

from conformance.phantom import as_pyramid, draw_core
from models.analysis import Model, assess_scan
from models.base.errors import NotAssessableError
from models.bundle import STARTER_BUNDLE, Bundle
from models.slide.levels import ArrayLevel, Spacing
from models.slide.reading import read_overview
from models.slide.tissue import segment
from tests.support import small_drawing


@pytest.fixture(scope="module")
def model():
    return Model.load(Bundle.open(STARTER_BUNDLE))


def masks_of(slide):
    return segment(read_overview(slide, 14.4), 14.4)


def test_both_ensembles_have_thirty_members_that_differ(model):
    slide = as_pyramid(small_drawing())
    _, scores = model.ensembles.score(slide[0], masks_of(slide), lambda done: None)
    assert len(np.unique(scores.cancer, axis=1).T) == len(np.unique(scores.patterns[..., 0], axis=1).T) == 30


def test_only_the_tissue_of_a_large_slide_is_read(model):
    drawing, boxes = small_drawing(), []
    glass = np.full((6000, 9000, 3), 243, np.uint8)
    glass[2000:2700, 6000:7100] = drawing

    class Watched(ArrayLevel):
        def read(self, box):
            boxes.append(box)
            return super().read(box)

    findings, _ = assess_scan([Watched(glass, Spacing(0.9, 0.9)), *as_pyramid(glass, downsamples=[8])], model)
    assert findings.judged_share == 1
    assert 0 < sum(box.width * box.height for box in boxes) < 0.05 * 6000 * 9000


@pytest.mark.parametrize("ink", [(30, 60, 170), (30, 130, 70), (20, 20, 25)])
def test_a_pen_mark_beside_the_core_is_no_tissue(ink):
    clean = draw_core([3, 4])
    marked = cv2.line(clean.copy(), (300, 80), (2000, 80), ink, 130)
    with_pen, without = masks_of(as_pyramid(marked)), masks_of(as_pyramid(clean))
    assert with_pen.pen.any()
    assert not without.pen.any()
    assert (with_pen.tissue ^ without.tissue).sum() < 0.02 * without.tissue.sum()


def test_tissue_under_ink_counts_as_not_judged(model):
    inked = cv2.line(draw_core([5], 3), (1900, 0), (1900, 1500), (30, 60, 170), 600)
    findings, _ = assess_scan(as_pyramid(inked), model)
    assert findings.status == "cancer"
    assert findings.judged_share == pytest.approx(1 - 600 * 0.9 / 3000, abs=0.05)
    assert {"ink", "partly_judged"} <= set(findings.warning_codes)


def test_tissue_that_the_graded_level_lacks_is_not_judged(model):
    fine, coarse = as_pyramid(small_drawing())
    with pytest.raises(NotAssessableError, match="incomplete"):
        assess_scan([ArrayLevel(np.full_like(fine.pixels, 255), fine.spacing), coarse], model)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda pixels: np.full_like(pixels, 243), "no tissue"),
        (lambda pixels: np.zeros_like(pixels), "no tissue|greyscale"),
        (lambda pixels: pixels[..., [1, 1, 1]], "greyscale"),
        (lambda pixels: cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]], "wrong colours"),
        (lambda pixels: cv2.cvtColor(pixels[..., [0, 2, 1]], cv2.COLOR_YCrCb2RGB), "wrong colours"),
    ],
)
def test_pixels_that_show_no_stained_tissue_get_no_grade(model, spoil, cause):
    with pytest.raises(NotAssessableError, match=cause):
        assess_scan(as_pyramid(np.ascontiguousarray(spoil(small_drawing()))), model)
