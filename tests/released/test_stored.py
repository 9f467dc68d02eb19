"""All that ../shared/released/README.md lists opens whole. The expected values are release 87964da's."""

import csv
import re

import pytest
from pydicom import dcmread

from conformance.pacs import CASE_SUMMARY
from conformance.report_text import report_groups
from conformance.visitor import Visitor
from plugin.config.settings_file import load_settings
from tests.support import gleason_node, results_in, shared, wait_until

STORED_MODEL = "759b82b0f4af"
CALIBRATED_MODEL = {"id": "cbddb8ed2ba4", "calibration": "fixture", "cancer_threshold": 0.4564}
# Status, Gleason score, probability of cancer, and the lengths of cancer and of tissue in mm.
CALIBRATED_FINDINGS = {
    "S26-1-A1": ("cancer", "4+4", 0.9603, 1.07, 1.1),
    "S26-1-B1": ("benign", None, 0.0227, 0, 1.85),
    "S26-2-A1": ("benign", None, 0.0233, 0, 1.84),
    "S26-3-A1": ("cancer", "4+4", 0.9603, 1.07, 1.1),
}


@pytest.fixture(scope="module")
def stored():
    """The folder of each stored result, by its slide."""
    results = results_in(shared("released/v1/data/results"))
    return {result["container_id"]: folder for folder, result in results.items()}


@pytest.fixture(scope="module")
def studies():
    headers = (dcmread(path, stop_before_pixels=True) for path in shared("released/v1/data/spool").iterdir())
    return {header.AccessionNumber: header.StudyInstanceUID for header in headers}


@pytest.fixture(scope="module")
def worklist(node, pacs, studies):
    """Once the node has done all that was left to do."""

    def settled():
        rows = {row["slide"]: row for row in node.admin.worklist()}
        is_sent = 'gleason_undelivered_objects{destination="pacs"} 0.0' in node.get("/metrics")[1]
        return is_sent and all(row["state"] == "delivered" for row in rows.values()) and rows

    assert pacs.reports(studies["S26-3"], 1, 300, CASE_SUMMARY), node.log
    return wait_until(settled)


def page(node, path):
    answer = node.admin.get(path)
    assert (answer.status_code, answer.history) == (200, []), path
    return answer.text


def test_the_settings_file_loads(v1):
    settings = load_settings(v1 / "node.toml")
    assert (settings.quiet_seconds, settings.keep_days, settings.serial_sections) == (1, 36500, False)
    assert str(settings.destinations["pacs"].address) == "PACS@127.0.0.1:11113"
    assert gleason_node("user", "list", "--config", v1 / "node.toml").stdout.split() == ["admin", "admin"]


def test_only_the_stored_password_lets_the_admin_in(node):
    assert "added the admin" in page(node, "/audit")
    assert Visitor(node.url).log_in("admin", "released-fixturE").status_code == 401


def test_the_three_cases_keep_their_numbers_patients_and_findings(worklist):
    def cells(slide, *columns):
        return [worklist[slide][column] for column in columns]

    assert {slide: cells(slide, "case", "number", "accession", "patient_id") for slide in worklist} == {
        "S26-1-A1": ["1", "1", "S26-1", "P-S26-1"],
        "S26-1-B1": ["1", "2", "S26-1", "P-S26-1"],
        "S26-2-A1": ["2", "3", "S26-2", "P-S26-2"],
        "S26-3-A1": ["3", "4", "S26-3", "P-S26-3"],
    }
    findings = "status", "isup", "gleason_score", "cancer_probability", "model"
    assert cells("S26-1-A1", *findings) == ["cancer", "4", "4+4", "0.9603", f"starter {STORED_MODEL}"]
    assert cells("S26-1-B1", *findings) == ["benign", "0", "", "0.0227", f"starter {STORED_MODEL}"]
    assert cells("S26-2-A1", *findings) == ["benign", "0", "", "0.0234", f"starter {STORED_MODEL}"]
    assert "Very little tissue" in worklist["S26-1-B1"]["warnings"]


def test_the_admins_grade_is_kept_beside_the_models(node):
    export = node.admin.get("/site/grades.csv", model=STORED_MODEL).content.decode("utf-8-sig")
    (row,) = csv.DictReader(export.splitlines())
    assert "S26-1-A1" in row["slide"]
    assert (row["isup"], float(row["cancer_length_mm"]), row["predicted_isup"]) == ("3", 1.0, "4")
    assert "4+3" in page(node, "/cases/1")
    assert "gave the grade 4+3" in page(node, "/audit")


def test_the_pages_show_every_case_and_slide(node, worklist):
    assert all(accession in page(node, "/") for accession in ("S26-1", "S26-2", "S26-3"))
    for slide, row in worklist.items():
        assert slide in page(node, f"/cases/{row['case']}")
        assert f"{float(row['cancer_probability']):.3f}" in page(node, f"/slides/{row['number']}")
    assert "4+4" in page(node, "/cases/1")
    assert STORED_MODEL in page(node, f"/site?model={STORED_MODEL}")
    assert "TESTPACS" in page(node, "/node")
    assert "Traceback" not in node.log


def test_the_stored_pixels_heat_maps_and_files_are_served(node, stored):
    (tiles,) = set(re.findall(r"/slides/1/\d+/tiles/", page(node, "/slides/1")))
    assert node.admin.get(f"{tiles}8/0/0.jpg").content.startswith(b"\xff\xd8")
    assert node.admin.get("/slides/1/results/1/cancer.png").content.startswith(b"\x89PNG")
    for name in ("result.json", "report.dcm", "cancer.dcm", "outlines.dcm"):
        assert (
            node.admin.get(f"/slides/1/results/1/{name}").content == (stored["S26-1-A1"] / name).read_bytes()
        )


@pytest.mark.usefixtures("worklist")
def test_what_waited_is_delivered_as_it_was_stored_and_nothing_is_sent_twice(pacs, studies):
    objects = map(dcmread, shared("released/v1/data/results").glob("*/*.dcm"))
    waiting = {dataset.SOPInstanceUID: dataset for dataset in objects if dataset.AccessionNumber == "S26-2"}
    arrived = pacs.objects(studies["S26-2"])
    assert len(arrived) == len(waiting) == 6
    assert {dataset.SOPInstanceUID: dataset for dataset in arrived} == waiting
    assert pacs.objects(studies["S26-1"]) == []


def test_the_slide_that_was_only_received_is_analysed(worklist, pacs, studies):
    assert worklist["S26-3-A1"]["status"] == "cancer"
    (report,) = pacs.reports(studies["S26-3"])
    assert report.PatientID == "P-S26-3"
    assert dict(report_groups(report)["Slide"])["Finding"] == "Adenocarcinoma"


@pytest.mark.usefixtures("worklist")
def test_every_stored_file_is_still_there_unchanged(node):
    original = shared("released/v1/data")
    paths = [path for path in original.glob("*/**/*") if path.is_file()]
    assert len(paths) == 35
    for path in paths:
        assert (node.data / path.relative_to(original)).read_bytes() == path.read_bytes()


def test_the_calibrated_bundle_keeps_its_id_and_its_findings(analysed):
    results = {result["container_id"]: result for result in results_in(analysed).values()}
    for slide, (status, score, probability, *lengths_mm) in CALIBRATED_FINDINGS.items():
        result = results[slide]
        assert CALIBRATED_MODEL.items() <= result["model"].items()
        assert (result["status"], result["gleason_score"]) == (status, score), slide
        # Processors differ in their precision, and releases in where they see the tissue's edge.
        assert result["cancer_probability"] == pytest.approx(probability, abs=0.02), slide
        assert [result["cancer_length_mm"], result["tissue_length_mm"]] == pytest.approx(lengths_mm, abs=0.1)
