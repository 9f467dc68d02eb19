"""With the starter model, on real tissue that it never saw."""

import re

import cv2
import numpy as np
import pytest
from pydicom import dcmread

from conformance.phantom import as_pyramid
from conformance.report_text import report_groups
from dicom_io.read.scanner_file import open_scanner_file
from models.analysis import Model, assess_scan
from models.base.errors import NotAssessableError
from models.bundle import STARTER_BUNDLE, Bundle
from models.slide.levels import Box
from models.slide.reading import read_scaled
from tests.models.slide.overviews import as_scanned
from tests.support import gleason_node, results_in, shared, whole_core

HAEMATOXYLIN, EOSIN, DAB, ANILINE_BLUE = (
    (0.65, 0.70, 0.29),
    (0.07, 0.99, 0.11),
    (0.27, 0.57, 0.78),
    (0.8, 0.55, 0.15),
)


@pytest.fixture(scope="module")
def core():
    with open_scanner_file(whole_core()) as slide:
        return read_scaled(slide[0], Box(0, 0, 1100, 4140), 0.9)


@pytest.fixture(scope="module")
def doubts():
    model = Model.load(Bundle.open(STARTER_BUNDLE))

    def doubts(pixels):
        """The warnings' texts by their codes."""
        findings, _ = assess_scan(as_pyramid(pixels), model)
        assert findings.status == "cancer"
        return {warning.code: warning.text for warning in findings.warnings}

    return doubts


def restained(pixels, dyes):
    amounts = -np.log((pixels + 1.0) / 256) @ np.linalg.pinv([HAEMATOXYLIN, EOSIN])
    return np.clip(256 * np.exp(-amounts @ np.array(dyes)) - 1, 0, 255).astype(np.uint8)


@pytest.mark.parametrize("strengths", [(1, 1), (0.6, 0.6), (1.3, 0.7), (0.8, 1.4)])
def test_prostate_in_another_labs_h_and_e_gets_none(core, doubts, strengths):
    assert doubts(restained(core, np.array([HAEMATOXYLIN, EOSIN]) * np.array(strengths)[:, None])) == {}


@pytest.mark.parametrize("dyes", [(HAEMATOXYLIN, DAB), (HAEMATOXYLIN, (0, 0, 0)), (EOSIN, ANILINE_BLUE)])
def test_another_stain_is_declined(core, doubts, dyes):
    with pytest.raises(NotAssessableError) as raised:
        doubts(restained(core, dyes))
    assert raised.value.code == "other_stain"


def test_blur_on_a_part_of_the_core(core, doubts):
    blurred = core.copy()
    blurred[3100:] = cv2.GaussianBlur(core[3100:], (0, 0), 3)
    assert re.search("about [234]0% ", doubts(blurred)["blur"])


@pytest.mark.parametrize("blur_um", [2, 6, 12, 20])
def test_a_slide_blurred_by_any_amount_is_out_of_focus(core, doubts, blur_um):
    blurred = cv2.GaussianBlur(core[1200:2600], (0, 0), blur_um / 0.9)
    with pytest.raises(NotAssessableError) as raised:
        doubts(as_scanned(blurred, noise=2, quality=70))
    assert raised.value.code == "out_of_focus"


def test_ink_across_the_core(core, doubts):
    assert "ink" in doubts(cv2.line(core.copy(), (0, 2000), (1100, 2000), (30, 60, 170), 120))


@pytest.mark.parametrize("folder", ["skin-jpeg", "skin-jpeg2000"])
def test_skin_is_unfamiliar_in_the_result_and_the_report(tmp_path, folder):
    gleason_node("analyze", shared(f"dicom/{folder}"), "--out", tmp_path)
    ((path, result),) = results_in(tmp_path).items()
    (warning,) = (text for text in result["warnings"] if text.startswith("Unfamiliar tissue"))
    assert result["tissue_length_mm"] > 0
    assert ("Warning", warning) in report_groups(dcmread(path / "report.dcm"))["Slide"]
