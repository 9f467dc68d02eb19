"""Every kind of object, before outside validators."""

import json
import shutil

import highdicom as hd
import numpy as np
import pytest
from pydicom import dcmread

from conformance import validators
from conformance.phantom import draw_core
from conformance.report_text import report_groups
from conformance.statement import statement
from dicom_io.write.codes import parse_site_codes
from dicom_io.write.kinds import RESULT_KINDS, Kind
from plugin.pipeline.assessment import SiteChoices
from plugin.pipeline.case_summary import write_case_summary
from tests.slide_forms import edit
from tests.support import ROOT, assess, cut_from, require, small_slide

REPORTS = "report.dcm", "regions.dcm", "case-summary.dcm"


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Two cores with cancer, in a case with a slide that was not assessed."""
    folder, identity = (
        tmp_path_factory.mktemp("objects"),
        cut_from("A", "A-1", "A-1-Ü", ImageOrientationSlide=[0, 1, 0, 1, 0, 0]),
    )
    pixels = np.vstack([draw_core([3, 3, 4], 0.7), draw_core([4, 4, 4], 0.7)])
    first = assess(small_slide(folder / "in", identity, pixels), folder / "out")
    other = cut_from("B", "B-1", "B-1-1", StudyInstanceUID=identity.StudyInstanceUID)
    second = assess(small_slide(folder / "coarse", other, downsamples=[4]), folder / "declined")
    write_case_summary(
        [(first, folder / "out"), (second, folder / "declined")], folder / "out/case-summary.dcm", {}
    )
    return folder / "out"


def test_every_kind_passes_dciodvfy_and_dcentvfy(folder):
    objects = [*folder.glob("*.dcm"), *folder.parent.glob("declined/*.dcm")]
    assert {Kind.of_file(path.name) for path in objects} == set(RESULT_KINDS)
    assert {path.name: errors for path in objects if (errors := validators.dciodvfy_errors(path))} == {}
    assert validators.dcentvfy_errors(*objects, *folder.parent.glob("*/level-*.dcm")) == []


@pytest.mark.parametrize("name", REPORTS)
def test_reports_pass_dcmtk_and_pixelmed(folder, name):
    require(validators.DSRDUMP.exists() and validators.PIXELMED.exists(), "DCMTK and PixelMed")
    assert validators.dsrdump_errors(folder / name) == []
    assert validators.pixelmed_errors(folder / name) == []


def test_each_validator_rejects_a_broken_object(folder, tmp_path):
    require(validators.DSRDUMP.exists() and validators.PIXELMED.exists(), "DCMTK and PixelMed")
    broken = shutil.copy(folder / "report.dcm", tmp_path / "broken.dcm")
    assert validators.dcentvfy_errors(edit(broken, PatientID="OTHER"), folder / "cancer.dcm")
    content = dcmread(broken).ContentSequence
    assert any(
        "Missing" in line for line in validators.pixelmed_errors(edit(broken, ContentSequence=content[:1]))
    )
    content[0].RelationshipType = "SELECTED FROM"
    assert validators.dsrdump_errors(edit(broken, ContentSequence=content))
    assert validators.dciodvfy_errors(edit(broken, CompletionFlag=None))


def test_each_core_has_its_cap_items_and_the_case_its_specimens(folder):
    slide, case = (
        {title: dict(items) for title, items in report_groups(dcmread(folder / name)).items()}
        for name in REPORTS[::2]
    )
    cores = json.loads((folder / "result.json").read_text("utf-8"))["cores"]
    assert list(slide) == ["Slide", "Core 1", "Core 2"]
    for group, core in zip((slide["Core 1"], slide["Core 2"]), cores, strict=True):
        assert group["Percent of the core involved, with gaps"] == f"{core['involved_with_gaps_percent']} %"
        assert group["Gleason score"].startswith(core["gleason_score"])
    assert [core["gleason_score"] for core in cores] == ["3+4", "4+4"]
    assert slide["Core 1"]["Percent of Gleason pattern 4"] == f"{cores[0]['pattern_percentages']['4']} %"
    assert "Percent of Gleason pattern 4" not in slide["Core 2"]
    assert list(case) == ["Case", "Specimen A", "Specimen B"]
    assert (case["Case"]["Cores with carcinoma"], case["Case"]["Slides not assessed"]) == ("2 1", "1 1")
    assert case["Specimen B"]["Finding"] == "Not assessed"


def test_outlines_and_regions_enclose_the_same_tissue(folder):
    (group,) = hd.ann.annread(folder / "outlines.dcm").get_annotation_groups()
    outlines = group.get_graphic_data("2D")
    assert np.vstack(outlines)[:, 0].min() == pytest.approx(250, abs=40)  # the drawing's margin
    to_pixels = hd.spatial.ReferenceToImageTransformer.for_image(
        dcmread(folder.parent / "in/level-0.dcm"), for_total_pixel_matrix=True
    )
    regions = hd.sr.srread(folder / "regions.dcm").content.get_planar_roi_measurement_groups()
    for region, outline in zip(regions, outlines, strict=True):
        np.testing.assert_allclose(to_pixels(region.roi.value)[:-1, :2], outline, atol=1)
    probabilities = [region.get_measurements()[0].value for region in regions]
    assert len(probabilities) >= 2
    assert probabilities[0] >= max(probabilities) - 1  # per cent; within one, the larger is first


def test_slides_of_two_patients_make_no_summary_of_either(folder, tmp_path):
    first = assess(
        small_slide(tmp_path / "in", cut_from("A", "A-1", "1", PatientID="OTHER"), downsamples=[4]),
        tmp_path / "a",
    )
    second = type(first).model_validate_json((folder / "result.json").read_bytes())
    case = write_case_summary([(first, tmp_path / "a"), (second, folder)], tmp_path / "case.dcm", {})
    assert (case.status, case.total_cores, case.specimens) == ("not_assessed", 0, {})
    assert "different patients" in case.not_assessed[0]


def test_a_site_can_replace_a_code(tmp_path):
    codes = parse_site_codes({"99GLEASONNODE:NOT-ASSESSED": "99LAB:X1:No answer"})
    assess(small_slide(tmp_path / "in", downsamples=[4]), tmp_path / "out", SiteChoices(codes=codes))
    assert ("Finding", "No answer") in report_groups(dcmread(tmp_path / "out/report.dcm"))["Slide"]


def test_the_conformance_statement_is_that_of_the_code():
    assert (ROOT / "docs/conformance.md").read_text("utf-8") == statement()
