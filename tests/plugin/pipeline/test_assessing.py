"""What a slide's name may say of its stain, and what its colours then decide."""

import shutil

import pytest

from tests.slide_forms import analyse_in_process, case_statuses
from tests.support import shared

PATTERN = r"(?P<accession>S\d+)-(?P<specimen>[A-Z])(?P<block>\d)-(?P<level>\d)(-(?P<stain>.+))?"
CANCER, BENIGN = "awkward/plain_tiff/plain_tiff.tif", "awkward/plain_benign/plain_benign.tif"


@pytest.mark.parametrize(
    ("picture", "suffix", "he_names", "status"),
    [
        (CANCER, "recut", [], "not_assessed"),
        (CANCER, "recut", ["recut"], "cancer"),
        (CANCER, "PIN4", [], "benign"),
        ("foreign/ihc-brown.jpg", "XY7", [], "benign"),
    ],
)
def test_an_unknown_word_in_a_barcode_sets_no_h_and_e_slide_aside(
    tmp_path, picture, suffix, he_names, status
):
    level = shutil.copy(shared(BENIGN), tmp_path / "S1-A1-1.tif")
    other = shutil.copy(source := shared(picture), tmp_path / f"S1-A1-2-{suffix}{source.suffix}")
    containers = {"pattern": PATTERN, "he_names": he_names}
    analyse_in_process([level, other], tmp_path / "out", 0.97238, containers=containers)
    assert case_statuses(tmp_path / "out") == [status]
