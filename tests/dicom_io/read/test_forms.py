"""One core gives the same findings in every form: the real one where it is at hand, else a drawing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from pydicom import dcmread, uid

from conformance.phantom import draw_core
from conformance.validators import PIXELMED, dciodvfy_errors
from dicom_io.read.formats import open_any_slide
from dicom_io.read.scanner_file import open_scanner_file
from models.slide.levels import Box, grading_level
from models.slide.reading import read_scaled
from tests.slide_forms import FORMS, plain, unequal_spacing
from tests.support import ROOT, assess, gleason_node, require, results_in, shared, whole_core


@pytest.fixture(scope="module")
def pixels():
    if not os.environ.get("CI") and not (ROOT.parent / "shared").exists():
        return draw_core([4], 2)
    with open_scanner_file(whole_core()) as slide:
        return read_scaled(slide[0], Box(0, 0, 1100, 4140), 0.9)


@pytest.fixture(scope="module")
def expected(pixels, tmp_path_factory):
    folder = tmp_path_factory.mktemp("plain")
    return assess(plain(pixels, folder / "in"), folder / "out")


def assert_same_findings(found, expected):
    assert_cancer_of_the_same_lengths(found, expected)
    assert (found.isup, len(found.cores)) == (expected.isup, len(expected.cores))


def assert_cancer_of_the_same_lengths(found, expected):
    assert found.status == "cancer", found.reason
    assert found.cancer_length_mm == pytest.approx(expected.cancer_length_mm, rel=0.03)
    assert found.tissue_length_mm == pytest.approx(expected.tissue_length_mm, rel=0.03)


def read_back(paths, pixels):
    with open_any_slide(paths) as slide:
        read = read_scaled(grading_level(slide.levels), Box(0, 0, *pixels.shape[1::-1]), 0.9)
    assert np.abs(read.astype(int) - pixels)[pixels.min(axis=-1) < 230].mean() < 6
    return read


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_pixels_grade_and_length(name, pixels, expected, tmp_path):
    paths = FORMS[name](pixels, tmp_path / "in")
    read_back(paths, pixels)
    assert_same_findings(assess(paths, tmp_path / "out"), expected)


def test_unequal_spacing_gives_the_findings_of_the_same_picture_in_square_pixels(pixels, expected, tmp_path):
    """Stretching blurs one axis, which moves the real core across the line between ISUP 3 and 4."""
    paths = unequal_spacing(pixels, tmp_path / "in")
    square = plain(read_back(paths, pixels), tmp_path / "square", uid.ExplicitVRLittleEndian)
    found, twin = assess(paths, tmp_path / "a"), assess(square, tmp_path / "b")
    assert_cancer_of_the_same_lengths(found, expected)
    assert found.grade_probabilities == pytest.approx(twin.grade_probabilities, abs=0.04)
    assert (found.isup, found.gleason_score) == (twin.isup, twin.gleason_score)
    assert expected.isup in found.possible_isup


@pytest.mark.long
def test_a_scanners_file_gives_the_same_converted_or_not(expected, tmp_path):
    assert gleason_node("convert", whole_core(), "--out", tmp_path / "dicom").returncode == 0
    assert [dciodvfy_errors(path) for path in (tmp_path / "dicom").iterdir()] == [[]] * 3
    converted = assess(sorted((tmp_path / "dicom").iterdir()), tmp_path / "a")
    # Conversion compresses the pixels again, which moves the edge of a focus by up to a patch.
    assert (converted.status, converted.isup, len(converted.cores)) == ("cancer", expected.isup, 1)
    assert converted.cancer_length_mm == pytest.approx(expected.cancer_length_mm, abs=0.2)
    assert converted.tissue_length_mm == pytest.approx(expected.tissue_length_mm, rel=0.03)
    assert gleason_node("analyze", whole_core(), "--out", tmp_path / "b").returncode == 0
    ((folder, direct),) = results_in(tmp_path / "b").items()
    assert_same_findings(type(converted)(**direct), expected)
    source = dcmread(folder / "cancer.dcm").ReferencedSeriesSequence[0].ReferencedInstanceSequence[0]
    assert source.ReferencedSOPInstanceUID == dcmread(tmp_path / "dicom/level-0.dcm").SOPInstanceUID
    assert "is not empty" in gleason_node("convert", whole_core(), "--out", tmp_path / "dicom").stderr


def by_orthanc(svs, out):
    require(shutil.which("OrthancWSIDicomizer"), "orthanc-wsi")
    dataset = subprocess.run(
        ["OrthancWSIDicomizer", "--sample-dataset"], capture_output=True, check=True
    ).stdout
    out.with_suffix(".json").write_bytes(dataset)
    size = "--imaged-width", str(2967 * 0.000499), "--imaged-height", str(2220 * 0.000499)
    return ["OrthancWSIDicomizer", "--dataset", out.with_suffix(".json"), *size, "--folder", out, svs]


def by_pixelmed(svs, out):
    require(PIXELMED.exists() and shutil.which("TIFFToDicom"), "pixelmed-apps")
    out.with_suffix(".json").write_text('{"top": {"ContainerIdentifier": "SKIN"}}')
    return [
        "TIFFToDicom",
        out.with_suffix(".json"),
        svs,
        out / "slide",
        "SM",
        "1.2.840.10008.5.1.4.1.1.77.1.6",
    ]


def by_wsidicomizer(svs, out):
    program = Path(sys.prefix, "peers/wsidicomizer/bin/wsidicomizer")
    require(program.exists(), "wsidicomizer (make peers)")
    out.rmdir()
    return [program, "-i", svs, "-o", out]


@pytest.mark.parametrize("converter", [by_orthanc, by_pixelmed, by_wsidicomizer])
def test_outside_converters(converter, tmp_path):
    svs = next(shared("dicom/skin-svs").glob("*.svs"))
    (tmp_path / "in").mkdir()
    subprocess.run(converter(svs, tmp_path / "in"), check=True)
    with open_any_slide([tmp_path / "in"]) as slide:
        level = grading_level(slide.levels)
        assert level.read(Box(0, 0, 2220, 2967)).mean(axis=(0, 1)) == pytest.approx((214, 195, 208), abs=3)
    found = assess(sorted((tmp_path / "in").iterdir()), tmp_path / "out")
    assert found.tissue_length_mm == pytest.approx(1.5, abs=0.2), found.reason
    assert "report.dcm" in found.files
