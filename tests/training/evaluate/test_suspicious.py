"""A suspicious slide is flagged in the figures for practice, and has its grade in the paper's."""

import csv
import json
from dataclasses import replace

import pytest

from models.base.errors import DataError
from models.grading.decision import Limits, ModelIdentity
from models.grading.findings import Findings
from training.data.predictions import Predictions, ShownSlide, Unit, prediction_of, write_predictions
from training.data.seen import Seen
from training.evaluate.archive.candidates import Candidate, CandidateSlide
from training.evaluate.archive.join import join
from training.evaluate.archive.joined_predictions import cautions_of, joined_predictions
from training.evaluate.archive.truth import read_truth_table
from training.evaluate.evaluation import evaluate
from training.evaluate.prediction_tables import read_predictions
from training.evaluate.report.pages import write_evaluation

LIMITS = Limits(lower=0.1, upper=0.6)
MODEL = ModelIdentity(
    name="m", id="1", recipe="fast", calibration="none", cancer_threshold=0.2, limits=LIMITS
)
HEADER = "slide,patient,isup,cancer_probability,predicted_isup,status,lower_limit,upper_limit\n"


def findings(probability):
    """Whatever is graded is of grade group 3."""
    status = LIMITS.status(probability)
    isup, length_mm = {"benign": (0, 0), "cancer": (3, 10 * probability)}.get(status, (None, None))
    return Findings(
        status=status,
        cancer_probability=probability,
        grade_probabilities=(0, 0, 1, 0, 0),
        isup=isup,
        cancer_length_mm=length_mm,
        unfamiliarity=0,
    )


@pytest.fixture(scope="module")
def cohort():
    slides = [(0, 0.01), (0, 0.02), (0, 0.15), (0, 0.7), (1, 0.05), (2, 0.15), (3, 0.4), (3, 0.8), (3, 0.9)]
    rows = [
        prediction_of(f"s{number}", f"p{number}", isup, number, findings(probability), 0.2)
        for number, (isup, probability) in enumerate(slides)
    ]
    return Predictions.of(rows, None).made_by(MODEL)


def test_both_limits_are_reported_beside_the_papers_threshold(cohort, tmp_path):
    lines = write_evaluation(cohort, tmp_path)
    assert "Limits: benign under 0.1, cancer over 0.6, suspicious between." in lines
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["limits"], metrics["cancer_threshold"]) == ({"lower": 0.1, "upper": 0.6}, 0.2)
    assert metrics["status_by_truth"] == {
        "benign": {"benign": 2, "suspicious": 1, "cancer": 1},
        "cancer": {"benign": 1, "suspicious": 2, "cancer": 2},
    }
    counts = {"cancers_missed": 1, "benign_flagged": 2, "set_aside": 3, "not_assessed": 0, "same_grade": 2}
    assert {name: metrics[name]["count"] for name in counts} == counts
    assert metrics["operating_points"][0]["sensitivity"]["value"] == pytest.approx(3 / 5)
    assert (metrics["confusion"][2][0], metrics["confusion"][3][3]) == (1, 3)
    assert (metrics["cores_with_length"], metrics["length_agreement"]["cancers"]) == (6, 3)
    with (tmp_path / "discordant.csv").open(encoding="utf-8-sig") as file:
        assert [(row["slide"], row["disagreement"], row["status"]) for row in csv.DictReader(file)] == [
            ("s4", "missed cancer", "benign"),
            ("s6", "cancer called suspicious", "suspicious"),
            ("s5", "cancer called suspicious", "suspicious"),
            ("s3", "benign flagged", "cancer"),
            ("s2", "benign flagged", "suspicious"),
        ]


def test_the_table_of_predictions_reads_back_whole(cohort, tmp_path):
    write_predictions(cohort, tmp_path / "t.csv")
    assert read_predictions(tmp_path / "t.csv") == cohort


def test_a_suspicious_row_without_a_grade_is_flagged_and_in_no_kappa(tmp_path):
    rows = "a,1,2,0.3,suspicious,,,\nb,2,1,0.3,,Suspicious,,\nc,3,0,0.1,0,,,\nd,4,4,0.9,4,,,"
    (tmp_path / "t.csv").write_text(HEADER + rows)
    metrics = evaluate(read_predictions(tmp_path / "t.csv"))
    assert (metrics.cancers_missed.count, metrics.cancers_missed.total, metrics.limits) == (0, 3, None)
    assert (metrics.kappa_linear.value, sum(map(sum, metrics.confusion)), metrics.cores) == (1, 2, 4)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,1,0.5,1,,0.6,0.1", "row 2: lower_limit and upper_limit"),
        ("a,1,1,0.5,1,,0.1,0.2\nb,1,1,0.5,1,,0.1,0.3", "mixes several values"),
    ],
)
def test_limits_that_cannot_hold_are_refused(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text(HEADER + rows)
    with pytest.raises(DataError, match=message):
        read_predictions(tmp_path / "t.csv")


def test_a_suspicious_case_is_joined_with_its_most_suspicious_slide_first(tmp_path):
    (tmp_path / "lab.csv").write_text("case,isup\nS1,2")
    slides = [CandidateSlide(findings(p), ShownSlide(str(p), None, bytes), MODEL) for p in (0.01, 0.3, 0.15)]
    slides[0] = replace(slides[0], model=MODEL.model_copy(update={"limits": None}))
    case = Candidate("S1", ["S1"], [], "S1", None, slides, None, None, is_suspicious=True)
    joined = join(*read_truth_table(tmp_path / "lab.csv", {}, None), [case], merges_rows=False)
    predictions = joined_predictions(joined, Unit.CASE, Seen(), is_test=True)
    (row,) = predictions.judged
    assert (row.status, row.predicted_isup, row.predicted_length_mm) == ("suspicious", 3, None)
    assert ([slide.name for slide in row.shown], predictions.limits) == (["0.3", "0.15", "0.01"], LIMITS)
    assert cautions_of(joined)[0].startswith("1 slides were assessed by an earlier release")
