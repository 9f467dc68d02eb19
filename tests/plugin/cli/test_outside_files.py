"""Files that other people's software wrote, one at a time."""

import re

import pytest

from conformance.validators import dciodvfy_errors
from models.base.errors import GleasonError
from tests.slide_forms import analyse_in_process
from tests.support import shared

NO_SLIDES = (
    "highdicom/ct_image.dcm",
    "highdicom/seg_image_sm_dots_tiled_full.dcm",
    "highdicom/sm_annotations.dcm",
)
REASONS = {
    "google/multi_frame_jpeg2000_camelyon_challenge_image.dcm": "too_coarse",
    "google/multi_frame_jpeg_camelyon_challenge_image.dcm": "too_coarse",
    "google/test_jpeg_dicom.dcm": "too_coarse",
    "google/test_raw_dicom.dcm": "too_coarse",
    "google/test_slide_coordinates.dcm": "unsupported",
    "google/wsi_private_tags.dcm": "label_only",
    "highdicom/sm_image.dcm": "no_tissue",
    "highdicom/sm_image_grayscale.dcm": "greyscale",
    "highdicom/sm_image_jpegls.dcm": "no_tissue",
    "highdicom/sm_image_jpegls_nobot.dcm": "no_tissue",
    "panimg/full_no_bot.dcm": "too_coarse",
    "panimg/full_with_bot.dcm": "too_coarse",
    "panimg/sparse_no_bot.dcm": "too_coarse",
    "panimg/sparse_with_bot.dcm": "too_coarse",
    "skin-jpeg/label.dcm": "label_only",
    "skin-jpeg/overview.dcm": "label_only",
    "skin-jpeg/volume.dcm": None,
    "skin-jpeg2000/label.dcm": "label_only",
    "skin-jpeg2000/overview.dcm": "label_only",
    "skin-jpeg2000/volume.dcm": None,
    "skin-svs/CMU-1-Small-Region.svs": None,
}


def faults(path):
    """Without the sequences they lie in: a fault in the slide's own identity is copied unchanged."""
    return {re.sub(r"<\S*/", "", error, count=1) for error in dciodvfy_errors(path)}


def test_no_file_is_left_out():
    root = shared("dicom")
    assert {path.relative_to(root).as_posix() for path in root.glob("*/*")} == {*REASONS, *NO_SLIDES}


@pytest.mark.parametrize("name", NO_SLIDES)
def test_another_kind_of_object_is_no_slide(tmp_path, name):
    with pytest.raises(GleasonError, match="found no"):
        analyse_in_process(shared(f"dicom/{name}"), tmp_path)


@pytest.mark.parametrize("name", REASONS)
def test_a_slide_ends_in_its_reason_or_in_findings_with_no_new_fault(tmp_path, name):
    path = shared(f"dicom/{name}")
    ((folder, result),) = analyse_in_process(path, tmp_path).results.items()
    assert result.reason_code == REASONS[name]
    assert ("report.dcm" in result.files) == (REASONS[name] != "unsupported")
    inherited = faults(path) if path.suffix == ".dcm" else set()
    for file in result.files:
        new = faults(tmp_path / folder / file) - inherited
        # For this slide's own coding scheme, dciodvfy ends with status 1 and names no error.
        assert not [fault for fault in new if not ("(status 1)" in fault and "99_WHO" in fault)], file
