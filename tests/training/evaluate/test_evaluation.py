import csv
import itertools
import json
import re

import numpy as np
import pytest
from sklearn.metrics import cohen_kappa_score, roc_auc_score

from models.base.errors import DataError
from tests.support import gleason_node
from training.data.predictions import Declined, Prediction, Predictions, write_predictions
from training.evaluate.evaluation import evaluate
from training.evaluate.prediction_tables import read_predictions

HEADER = "slide,patient,isup,cancer_probability,predicted_isup\n"


@pytest.fixture(scope="module")
def table():
    rng = np.random.default_rng(0)
    isup = rng.choice(6, 240, p=[0.6, 0.15, 0.1, 0.05, 0.05, 0.05])

    def near(spread):
        return np.clip(isup + rng.normal(0, spread, 240).round(), 0, 5).astype(int)

    length = (isup > 0) * rng.uniform(1, 12, 240)
    return {
        "slide": np.array([f"<i>{n}" for n in range(240)]),
        "patient": np.arange(240) // 3,
        "isup": isup,
        "cancer_probability": 1 / (1 + np.exp(1 - 3 * (isup > 0) - rng.normal(0, 1.2, 240))),
        "predicted_isup": near(0.6),
        "cancer_length_mm": length,
        "predicted_length_mm": length * rng.uniform(0.6, 1.3, 240),
        **{f"rater_{n}": near(spread) for n, spread in enumerate((0.3, 0.3, 1.5))},
    }


@pytest.fixture(scope="module")
def report(table, tmp_path_factory):
    folder = tmp_path_factory.mktemp("evaluation")
    with (folder / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([table, *zip(*table.values(), strict=True)])
    run = gleason_node("evaluate", folder / "table.csv", "--out", folder / "out")
    assert run.returncode == 0, run.stderr
    return json.loads((folder / "out/metrics.json").read_text()), (folder / "out/report.html").read_text(
        "utf-8"
    )


def kappa(first, second, weights="linear"):
    return cohen_kappa_score(first, second, labels=range(6), weights=weights)


def test_each_figure_agrees_with_an_outside_computation(table, report):
    isup, probability, predicted = (table[name] for name in ("isup", "cancer_probability", "predicted_isup"))
    lengths = np.array([table["cancer_length_mm"], table["predicted_length_mm"]])
    men_isup, men_probability = (values.reshape(-1, 3).max(axis=1) for values in (isup, probability))
    men_lengths = lengths.reshape(2, -1, 3).sum(axis=2)
    expected = {
        "core_auc": roc_auc_score(isup > 0, probability),
        "patient_auc": roc_auc_score(men_isup > 0, men_probability),
        "core_auc_without_isup_3_to_5": roc_auc_score(isup[isup < 3] > 0, probability[isup < 3]),
        "core_length_correlation": np.corrcoef(lengths)[0, 1],
        "patient_length_correlation": np.corrcoef(men_lengths)[0, 1],
        "positive_core_length_correlation": np.corrcoef(lengths[:, isup > 0])[0, 1],
        "positive_patient_length_correlation": np.corrcoef(men_lengths[:, men_isup > 0])[0, 1],
        "kappa_linear": kappa(isup, predicted),
        "kappa_linear_positive": kappa(isup[isup > 0], predicted[isup > 0]),
        "kappa_quadratic": kappa(isup, predicted, "quadratic"),
    }
    for name, value in expected.items():
        found = report[0][name]
        assert found["low"] < found["value"] == pytest.approx(value), name
        assert found["value"] < found["high"]


def test_the_panel_gives_each_raters_mean_kappa_with_the_others(table, report):
    raters = [name for name in table if name.startswith("rater")]
    panel = report[0]["panel"]
    assert panel["model"]["value"] == pytest.approx(
        np.mean([kappa(table[n], table["predicted_isup"]) for n in raters])
    )
    pairs = [kappa(table[first], table[second]) for first, second in itertools.combinations(raters, 2)]
    assert panel["raters"]["rater_0"]["value"] == pytest.approx(np.mean(pairs[:2]))
    with_model = np.mean([kappa(table[name], table["predicted_isup"]) for name in raters])
    # A good rater has only one good partner and the poor one; the model has both good ones.
    assert max(np.mean([pairs[0], pairs[1]]), np.mean([pairs[0], pairs[2]])) < with_model
    assert panel["rank"] == 1
    assert panel["raters"]["rater_2"]["value"] == pytest.approx(np.mean(pairs[1:]))


def test_a_model_that_agrees_with_nobody_ranks_last():
    grades = [0, 1, 2, 3, 4, 5] * 3
    rows = [
        Prediction(str(n), str(n), isup, 0.5, 5 - isup, raters={"rater_1": isup, "rater_2": isup})
        for n, isup in enumerate(grades)
    ]
    assert evaluate(Predictions(rows)).panel.rank == 3


def test_the_page_holds_its_five_plots_and_fetches_nothing(report):
    assert [link[:10] for link in re.findall(r'src="([^"]*)', report[1])] == ["data:image"] * 5
    assert set(re.findall(r'href="([^"]*)', report[1])) == {"gallery.html", "discordant.csv"}
    assert report[1].index("Cancers missed") < report[1].index("large enough") < report[1].index("AUC")
    assert f"{report[0]['core_auc']['value']:.3f} (" in report[1]


def test_missed_cores_and_patients_are_counted():
    rows = [("a", 1, 0.1, 0), ("a", 3, 0.9, 3), ("b", 2, 0.2, 0), ("c", 0, 0.6, 1), ("c", 0, 0.05, 0)]
    as_called, strictest = evaluate(Predictions([Prediction("", *row) for row in rows])).operating_points
    assert (as_called.missed_cores, as_called.missed_patients) == ({1: 1, 2: 1, 3: 0, 4: 0, 5: 0}, 1)
    assert (strictest.threshold, strictest.sensitivity.value, strictest.specificity.value) == (0.1, 1, 0.5)


def test_what_a_table_cannot_show_is_null_and_a_slide_not_assessed_is_not_benign(tmp_path):
    (tmp_path / "t.csv").write_text(HEADER + "a,1,0,0.1,0\nb,2,0,0.2,0\n<b>,3,4,,not assessed\n")
    assert gleason_node("evaluate", tmp_path / "t.csv", "--out", tmp_path).returncode == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert metrics["core_auc"] is metrics["kappa_linear"] is metrics["core_length_correlation"] is None
    assert (metrics["cores"], metrics["not_assessed_by_isup"]) == (2, {"4": 1})
    assert "&lt;b&gt;" in (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("a,1,1,87,1", "row 2: cancer_probability is '87', but must be a number from 0 to 1"),
        ("a,1,1,,1", "row 2: cancer_probability is missing"),
        ("a,1,6,0.5,1", "row 2: isup is '6'"),
        ("a,1,1,0.5,1\na,1,1,0.5,1", "row 3: slide a is in row 2 already"),
    ],
)
def test_a_wrong_prediction_is_named(tmp_path, rows, message):
    (tmp_path / "t.csv").write_text(HEADER + rows)
    with pytest.raises(DataError, match=message):
        read_predictions(tmp_path / "t.csv")


def test_written_predictions_read_back_and_hold_no_formula(tmp_path):
    judged = [Prediction("a", "1", 2, 0.9, 3, 1.5, 2.0, (0.1, 0.2, 0.3, 0.2, 0.2))]
    write_predictions(
        Predictions(judged, [Declined("=1+1", "2", 0, "no tissue")], "012e34"), tmp_path / "t.csv"
    )
    assert read_predictions(tmp_path / "t.csv") == Predictions(
        judged, [Declined("=1+1", "2", 0, "no tissue")], "012e34"
    )
