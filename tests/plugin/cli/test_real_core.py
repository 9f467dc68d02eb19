"""The whole core, which no model is trained on: 4+3, with 3.1 of 3.4 mm of cancer by its mask."""

import shutil
import subprocess
import sys
from pathlib import Path

import highdicom as hd
import numpy as np
import openslide
import pytest
from pydicom import dcmread

from conformance.report_text import report_groups
from conformance.validators import dciodvfy_errors
from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.scanner_file import open_scanner_file
from tests.support import ROOT, identity_with, require, whole_core, without_network


@pytest.fixture(scope="module")
def received(tmp_path_factory):
    require(Path("/usr/bin/storescu").exists() and shutil.which("ip"), "DCMTK and iproute2")
    folder = tmp_path_factory.mktemp("core")
    with open_scanner_file(whole_core()) as slide:
        write_slide(slide, identity_with("CORE"), folder / "slide")
    (folder / "received").mkdir()
    script = sys.executable, "-m", "tests.plugin.dcmtk_round_trip", folder / "slide", folder / "received"
    subprocess.run([*without_network(), *script], check=True, cwd=ROOT)
    return {dcmread(path).SeriesDescription.split(",")[0]: path for path in (folder / "received").iterdir()}


def test_it_comes_back_through_dcmtk_as_cancer_of_the_right_size(received):
    report = dict(report_groups(dcmread(received["Prostate biopsy findings"]))["Slide"])
    assert report["Finding"] == "Adenocarcinoma"
    assert (
        report["ISUP grade group"] == "Grade group 3 (Gleason score 4 + 3 = 7)"
    )  # as the pathologist graded it
    assert float(report["Total linear mm of carcinoma"].removesuffix(" mm")) == pytest.approx(3.1, abs=0.4)
    assert 3.0 <= float(report["Length of tissue core"].removesuffix(" mm")) <= 3.9


def test_all_eight_objects_are_valid(received):
    assert [dciodvfy_errors(path) for path in received.values()] == [[]] * 8


def test_the_heat_is_on_the_masks_cancer(received):
    heat_map = hd.seg.segread(received["Cancer heat map"])
    heat = heat_map.get_total_pixel_matrix()[..., 0]
    pixel_um = 1000 * heat_map.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing[0]
    with openslide.OpenSlide(whole_core(is_mask=True)) as file:
        labels = np.asarray(file.read_region((0, 0), 0, file.dimensions))[..., 0]
    centres = [
        np.minimum((np.arange(n) + 0.5) * pixel_um / 0.486, size - 1)
        for n, size in zip(heat.shape, labels.shape, strict=True)
    ]
    labels = labels[np.ix_(*(axis.astype(int) for axis in centres))]
    assert (heat[labels >= 3] > 0).mean() > 0.97
    assert heat[labels >= 3].mean() > max(0.5, heat[labels == 1].mean())
