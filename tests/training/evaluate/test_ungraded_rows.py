"""A diagnosis without a grade stops neither `evaluate` nor `calibrate`, and never passes for benign."""

import json
from dataclasses import replace

import pytest

from models.base.errors import DataError
from models.case.diagnoses import Ungraded
from tests.support import small_slide
from tests.training.evaluate.test_calibration import OLD, site
from training.data.cohort import read_cohort
from training.data.predictions import write_predictions
from training.evaluate.calibration.fitting import calibrate
from training.evaluate.prediction_tables import read_predictions
from training.evaluate.report.pages import write_evaluation

TABLE = """slide,patient,diagnosis,cancer_probability,predicted_isup
a,1,benign,0.05,0
b,2,4+4,0.9,4
found,3,cancer that cannot be graded,0.8,2
missed,p,cancer that cannot be graded,0.01,0
e,5,intraductal carcinoma,0.7,4
f,6,no prostatic tissue,0.01,0
"""


def test_an_ungraded_cancer_counts_for_detection_alone_and_the_others_are_set_apart(tmp_path):
    (tmp_path / "t.csv").write_text(TABLE)
    predictions = read_predictions(tmp_path / "t.csv")
    assert write_evaluation(predictions, tmp_path)[0].endswith(
        "1 with intraductal carcinoma; 1 with no prostatic tissue"
    )
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    shares = {"cancers_missed": (1, 3), "benign_flagged": (0, 1), "same_grade": (1, 1)}
    assert {name: (metrics[name]["count"], metrics[name]["total"]) for name in shares} == shares
    assert metrics["core_auc"]["value"] == metrics["patient_auc"]["value"] == pytest.approx(2 / 3)
    assert (metrics["kappa_linear"]["value"], sum(map(sum, metrics["confusion"]))) == (1, 2)
    assert (metrics["cores_by_isup"]["0"], metrics["ungraded"][Ungraded.CANCER]) == (1, 2)
    lines = (tmp_path / "discordant.csv").read_text("utf-8-sig").splitlines()
    assert [line.split(",")[:4] for line in lines[1:]] == [["missed", "p", "missed cancer", Ungraded.CANCER]]
    write_predictions(predictions, tmp_path / "again.csv")
    assert read_predictions(tmp_path / "again.csv") == predictions


def test_ungraded_cancers_set_the_limits_as_graded_ones_do():
    graded = site(150)
    ungraded = [replace(core, isup=0, ungraded=Ungraded.CANCER) if core.isup else core for core in graded]
    rule, report = calibrate(ungraded, OLD, 0.9)
    assert rule.limits == calibrate(graded, OLD, 0.9)[0].limits != OLD.limits
    assert (rule.grade_scalars, report.after["kappa_linear_positive"]) == (OLD.grade_scalars, None)


def test_a_slide_without_a_grade_can_be_assessed_but_teaches_nothing(tmp_path):
    small_slide(tmp_path / "a", downsamples=[4])
    (tmp_path / "slides.csv").write_text("slide,patient,diagnosis\na,1,intraductal carcinoma")
    assert read_cohort([tmp_path], to_assess=True)[0].grade.ungraded == Ungraded.INTRADUCTAL
    with pytest.raises(DataError, match="no grade to learn from"):
        read_cohort([tmp_path])
