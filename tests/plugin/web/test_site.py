"""From pathologists' grades to a calibrated model, and what that changes."""

import csv
import io
import json
import shutil
from contextlib import closing

import openpyxl
import pytest

from models.bundle import STARTER_BUNDLE, Bundle, Calibration
from models.grading.decision import ConformalLimits, DecisionRule
from models.quality.drift import LEAST_CASES
from plugin.config.settings import Settings
from plugin.pipeline.active_model import ActiveModel
from plugin.store.folder.data_folder import DataFolder
from plugin.store.store import JobStore
from tests.support import analysed, benign_tissue, gleason_node, identity_with, small_slide

STARTER = Bundle.open(STARTER_BUNDLE).manifest


@pytest.fixture(scope="module")
def slides(node, tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    cancer = identity_with("=1+1", PatientID="007", PatientName="Ström^Åke", AccessionNumber="100%")
    benign = identity_with("BENIGN", PatientID="B", AccessionNumber="A-2")
    return (
        analysed(node, small_slide(folder / "cancer", cancer)),
        analysed(node, small_slide(folder / "benign", benign, benign_tissue())),
    )


@pytest.fixture
def calibrated(node):
    """Its calibration set was far more familiar than any slide is, and it has few doubts."""
    folder = shutil.copytree(STARTER_BUNDLE, node.data / "bundles/ours", dirs_exist_ok=True)
    calibration = Calibration(name="ours", figures={}, unfamiliarity=(0.001,) * 50)
    limits = ConformalLimits(highest_for_benign=0.3, lowest_for_cancer=0.3, lowest_for_grade=(0,) * 5)
    rule = DecisionRule(cancer_threshold=0.3, conformal=limits)
    STARTER.model_copy(update={"calibration": calibration, "rule": rule, "familiar_distance": 99.0}).save(
        folder
    )
    page = node.admin.post("/node/model", choice="bundles/ours").text
    assert ("Switch back to starter" in page, "(calibration ours)" in page) == (True, True)
    yield Bundle.open(folder).manifest.identity.id
    assert STARTER.identity.id in node.admin.post("/node/model", choice="starter").text


def names(node, **query):
    return [row["slide"] for row in node.admin.worklist(**query)]


def test_the_most_suspicious_come_first_and_text_stays_text(node, slides):
    assert [row["status"] for row in slides] == ["cancer", "benign"]
    assert names(node) == ["'=1+1", "BENIGN"] == names(node, order="newest")[::-1]
    assert slides[0]["patient_id"] == "'007"
    for query in ({"q": "strom, AKE"}, {"q": "%"}, {"show": "cancer"}):
        assert names(node, **query) == ["'=1+1"]
    assert "No case matches" in node.admin.get(q="' OR 1=1 --").text


def test_grades_export_as_the_table_that_evaluate_and_calibrate_read(node, slides, tmp_path):
    assert node.admin.get("/site/grades.csv").status_code == 404
    assert node.admin.post("/slides/1/grade", grade="benign", length_mm="2").status_code == 400
    for slide, grade, length_mm in zip(slides, ("4+3", "benign"), ("0,7 mm", ""), strict=True):
        node.admin.post(
            f"/slides/{slide['number']}/grade", grade=grade, length_mm=length_mm
        ).raise_for_status()
    assert "kappa" in node.admin.get("/site").text
    (table := tmp_path / "grades.csv").write_bytes(node.admin.get("/site/grades.csv").content)
    rows = csv.DictReader(io.StringIO(table.read_text("utf-8-sig")))
    assert [(row["patient"], row["isup"]) for row in rows] == [("'007", "3"), ("B", "0")]
    (workbook := tmp_path / "grades.xlsx").write_bytes(node.admin.get("/site/grades.xlsx").content)
    headings, first, _ = openpyxl.load_workbook(workbook).active.values
    cells = dict(zip(headings, first, strict=True))
    assert [cells[name] for name in ("slide", "patient", "isup", "cancer_length_mm")] == [
        "=1+1 (No. 1)",
        "007",
        3,
        0.7,
    ]
    run = gleason_node("evaluate", workbook, "--out", tmp_path / "report")
    assert "2 slides of 2 patients" in run.stdout, run.stderr
    confusion = json.loads((tmp_path / "report/metrics.json").read_text())["confusion"]
    assert confusion[0][0] == confusion[3][int(slides[0]["isup"])] == 1
    assert "5 patients or more" in gleason_node("calibrate", table, "--out", tmp_path / "new").stderr


def test_likely_benign_is_not_offered_without_a_calibration(node, slides):
    assert "Likely benign" not in node.admin.get().text
    assert node.admin.get(show="likely_benign").status_code == 409


def test_likely_benign_holds_only_what_the_calibrated_model_judged(node, slides, calibrated, tmp_path):
    assert names(node, show="likely_benign") == []
    row = analysed(node, small_slide(tmp_path, identity_with("LATER"), benign_tissue()))
    assert row["model"] == f"starter {calibrated}"
    assert names(node, show="likely_benign") == ["LATER"]
    node.admin.post(f"/slides/{row['number']}/grade", grade="3+3")
    assert names(node, show="likely_benign") == []


@pytest.mark.long
def test_slides_unlike_the_calibration_set_raise_the_alarm(node, calibrated, tmp_path):
    assert f"It takes {LEAST_CASES} cases" in node.admin.get("/site").text
    for number in range(LEAST_CASES):
        analysed(node, small_slide(tmp_path / str(number), identity_with(f"DRIFT-{number}")))
    assert "no longer resemble" in node.admin.get("/site").text
    assert "gleason_drift 1.0" in node.get("/metrics")[1]


def test_a_damaged_bundle_is_not_switched_to(node):
    (shutil.copytree(STARTER_BUNDLE, node.data / "bundles/cut") / "trunk.keras").write_bytes(b"")
    for choice in ("bundles/cut", "bundles/../../elsewhere"):
        assert "The model stays as it was" in node.admin.post("/node/model", choice=choice).text


def test_the_removal_of_the_active_bundle_shows_until_another_is_chosen(node, calibrated):
    shutil.rmtree(node.data / "bundles/ours")
    assert "is gone" in node.admin.get("/node").text
    assert "is gone" not in node.admin.post("/node/model", choice="starter").text


def test_the_complaint_about_a_bundle_that_was_gone_at_the_start_can_be_cleared(tmp_path):
    folder = DataFolder(tmp_path)
    with closing(JobStore(folder.job_store)) as store:
        store.site.note_switch("bundles/ours", "")
        model = ActiveModel(Settings(), folder, store.site)
        assert "bundles/ours is not in" in model.problem
        model.switch(model.choice)
        assert model.problem is ActiveModel(Settings(), folder, store.site).problem is None
