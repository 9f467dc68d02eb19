import json
import shutil

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, examples

from conformance.report_text import report_groups
from conformance.validators import dciodvfy_errors
from tests.slide_forms import analyse_in_process, benign_field, cancer_field
from tests.support import gleason_node, identity_with, results_in, small_drawing, small_slide

NUMBERS = "cancer_probability", "isup", "cancer_length_mm", "tissue_length_mm"
CAUSES = {
    "glass": "no tissue",
    "coarse": "too coarse",
    "grey": "greyscale",
    "cut": "unreadable",
    "label": "label only",
}
HOSTILE = "../../[red]x:smile:"


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    small_slide(folder / "glass", identity_with("glass"), np.full((600, 600, 3), 243, np.uint8))
    small_slide(folder / "coarse", identity_with("coarse"), downsamples=[2])
    small_slide(folder / "grey", identity_with("grey"), small_drawing()[..., [1, 1, 1]])
    small_slide(folder / "label", identity_with("label", ImageType=["ORIGINAL", "PRIMARY", "LABEL", "NONE"]))
    cut, _ = small_slide(folder / "cut", identity_with("cut"))
    cut.write_bytes(cut.read_bytes()[:40_000])
    for name in ("twin-1", "twin-2"):
        small_slide(folder / name, identity_with(HOSTILE))
    shutil.copytree(folder / "twin-1", folder / "a copy")
    (folder / "empty.dcm").touch()
    (folder / "notes.txt").write_text("no slide")
    examples.ct.save_as(folder / "ct.dcm")
    run = gleason_node("analyze", folder, "--out", folder / "out")
    return run, results_in(folder / "out")


@pytest.mark.parametrize("container", CAUSES)
def test_a_slide_that_cannot_be_judged_says_why_in_result_and_report(mixed, container):
    run, results = mixed
    ((folder, result),) = [pair for pair in results.items() if pair[1]["container_id"] == container]
    assert result["status"] == "not_assessed"
    assert result["reason"].startswith(CAUSES[container])
    assert result["reason"] in run.stdout
    assert [result[name] for name in NUMBERS] == [None] * 4
    assert {path.name for path in folder.iterdir()} == {
        "result.json",
        "report.dcm",
        "picture.dcm",
        "source.json",
        "outlines.geojson",
    }
    report = dict(report_groups(dcmread(folder / "report.dcm"))["Slide"])
    assert report["Finding"] == "Not assessed"
    assert report["Reason not assessed"].startswith(CAUSES[container])
    assert dciodvfy_errors(folder / "report.dcm") == []


def test_the_other_slides_are_judged_each_in_its_own_folder(mixed):
    run, results = mixed
    judged = [result for result in results.values() if result["status"] != "not_assessed"]
    assert [result["container_id"] for result in judged] == [HOSTILE] * 2
    assert all(result[name] is not None for result in judged for name in NUMBERS)
    assert len(results) == len(CAUSES) + 3
    assert run.returncode == 1
    assert "Traceback" not in run.stderr


def test_files_that_are_no_slides_are_named_with_the_cause(mixed):
    output = mixed[0].stdout
    assert "ct.dcm: not a whole-slide image but CT Image Storage" in output
    assert "notes.txt: not a DICOM file" in output
    assert "no DICOM header (empty.dcm)" in output


def test_a_folder_without_slides_is_an_error(tmp_path):
    run = gleason_node("analyze", tmp_path, "--out", tmp_path / "out")
    assert (run.returncode, "no DICOM whole-slide image" in run.stderr) == (2, True)


def test_a_folder_that_is_no_model_is_an_error(tmp_path):
    run = gleason_node("analyze", tmp_path, "--out", tmp_path / "out", "--model", tmp_path)
    assert (run.returncode, "not a whole model bundle" in run.stderr) == (2, True)


def test_a_later_run_adds_to_its_case_and_names_the_summary_before(tmp_path):
    study, summaries = identity_with().StudyInstanceUID, []
    for name, pixels, status in (("first", cancer_field(), "cancer"), ("late", benign_field(), "benign")):
        small_slide(tmp_path / name, identity_with(name, StudyInstanceUID=study), pixels)
        (result,) = analyse_in_process(tmp_path / name, tmp_path / "out").results.values()
        assert result.status == status
        summaries += map(dcmread, tmp_path.glob("out/*.case-summary.dcm"))
    (case,) = (json.loads(path.read_text("utf-8")) for path in tmp_path.glob("out/*.case-summary.json"))
    assert (case["status"], case["slides"]) == ("cancer", 2)
    assert summaries[0].SOPInstanceUID in str(summaries[1].PredecessorDocumentsSequence[0])


def test_a_file_that_names_no_study_shows_in_every_case(mixed):
    out = next(iter(mixed[1])).parent
    cases = [json.loads(path.read_text("utf-8")) for path in out.glob("*.case-summary.json")]
    assert len(cases) == len(CAUSES) + 2
    assert all("empty.dcm" in case["not_assessed"][-1] for case in cases)


def test_a_picture_is_judged_at_the_scale_that_is_given(tmp_path):
    Image.fromarray(cancer_field()).save(tmp_path / "field 1.jpg", quality=95)
    run = gleason_node("analyze", tmp_path / "field 1.jpg", "--um-per-px", "0.9", "--out", tmp_path / "out")
    (result,) = results_in(tmp_path / "out").values()
    assert (run.returncode, result["container_id"], result["status"]) == (0, "field 1", "cancer")
    assert result["tissue_length_mm"] == pytest.approx(960 * 0.0009, abs=0.15)
