"""Tissue that nobody could judge must not come back as benign: too little of it, blurred, or under ink."""

import csv

import cv2
import numpy as np
import pytest

from conformance.phantom import as_pyramid
from models.analysis import Model, assess_scan
from models.base.errors import NotAssessableError
from models.bundle import STARTER_BUNDLE, Bundle
from tests.models.test_awkward_slides import pixels_of
from tests.slide_forms import analyse_in_process
from tests.support import shared


@pytest.mark.parametrize(("name", "code"), [("scrap", "too_little_tissue"), ("blurred_far", "out_of_focus")])
def test_a_scrap_and_a_blurred_slide_are_not_assessed(name, code, tmp_path):
    (result,) = analyse_in_process(shared(f"reports/{name}"), tmp_path).results.values()
    assert (result.status, result.reason_code) == ("not_assessed", code)


@pytest.mark.parametrize("name", ["zurich/im183.jpg", "zurich/im192.jpg", "zurich/im87.jpg"])
def test_a_lone_field_of_cancer_is_not_called_benign(name, tmp_path):
    with shared("prostate/fields.csv").open() as table:
        (row,) = (row for row in csv.DictReader(table) if row["image"] == name)
    batch = analyse_in_process(shared(f"prostate/{name}"), tmp_path, float(row["um_per_px"]))
    (result,) = batch.results.values()
    assert result.status.is_flagged or result.reason_code == "too_little_tissue"


@pytest.fixture(scope="module")
def assessed():
    """Return a function that assesses real tissue, beside which something was drawn on the background."""
    model = Model.load(Bundle.open(STARTER_BUNDLE))

    def assessed(name, draw):
        pixels = pixels_of(name)
        beside = np.full((1200, pixels.shape[1], 3), 244, np.uint8)
        return assess_scan(as_pyramid(np.vstack([pixels, draw(beside)])), model)[0]

    return assessed


@pytest.mark.parametrize(
    "draw",
    [
        lambda pixels: cv2.circle(pixels, (550, 600), 450, (15, 15, 20), -1),
        lambda pixels: cv2.circle(pixels, (550, 600), 450, (10, 30, 90), -1),
        lambda pixels: cv2.rectangle(pixels, (200, 200), (950, 950), (0, 0, 0), -1),
    ],
    ids=["black", "navy", "square"],
)
def test_ink_that_could_hide_a_piece_withholds_benign(assessed, draw):
    with pytest.raises(NotAssessableError, match="opaque ink") as raised:
        assessed("plain_benign", draw)
    assert raised.value.code == "too_little_judged"


@pytest.mark.parametrize("ink", [(15, 15, 20), (30, 130, 70)])
def test_ink_that_could_hide_a_piece_makes_count_and_length_unsure(assessed, ink):
    findings = assessed("plain_half", lambda pixels: cv2.circle(pixels, (550, 600), 450, ink, -1))
    assert (findings.status, findings.warning_codes) == ("cancer", ("partly_judged",))


def test_a_thin_black_stroke_hides_no_piece(assessed):
    findings = assessed(
        "plain_benign", lambda pixels: cv2.line(pixels, (200, 600), (2000, 700), (15, 15, 20), 300)
    )
    assert findings.status == "benign"
    assert "partly_judged" not in findings.warning_codes


def test_pale_ink_is_left_out_with_a_warning(assessed):
    plain = assessed("plain_benign", lambda pixels: pixels)
    inked = assessed(
        "plain_benign", lambda pixels: cv2.line(pixels, (300, 600), (2200, 700), (240, 205, 228), 400)
    )
    assert (inked.status, inked.tissue_length_mm) == ("benign", plain.tissue_length_mm)
    assert set(inked.warning_codes) - set(plain.warning_codes) == {"ink"}
