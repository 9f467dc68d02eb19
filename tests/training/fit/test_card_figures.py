import pytest

from training.data.labels import Label
from training.data.predictions import Prediction
from training.fit.card_figures import CALIBRATION, CoreRow, FieldRow, of_cores, of_fields


def fields(source, folds, benign, cancer):
    scored = [(Label.BENIGN, score) for score in benign] + [(Label.CANCER, score) for score in cancer]
    return [FieldRow(source, folds[n % len(folds)], str(n), *row, 3) for n, row in enumerate(scored)]


def test_the_mean_auc_weighs_alike_each_source_that_was_left_out_and_has_one():
    rows = [
        *fields("large", [0], [0.1] * 20, [0.2] * 20),
        *fields("small", [1], [0.5, 0.7], [0.6, 0.8]),
        *fields("trained on", [0, 1], [0.9, 0.9], [0.1, 0.1]),
        *fields("only cancer", [2], [], [0.1, 0.1]),
    ]
    (mean,) = (figure for figure in of_fields(rows) if figure.measure.startswith("Mean"))
    assert (mean.count, mean.estimate.value) == (44, pytest.approx((1 + 0.75) / 2))


def test_each_band_of_probability_gets_its_own_cores_share_of_cancer():
    said = [(0, 0.05), (0, 0.1), (1, 0.29), (0, 0.2), (1, 0.9), (2, 1.0)]
    rows = [Prediction("", str(n), isup, probability, 0) for n, (isup, probability) in enumerate(said)]
    figures = of_cores("Cores", [CoreRow("lab", row, row, (0,), row) for row in rows])
    found = {figure.measure: (figure.count, round(figure.estimate.value, 2)) for figure in figures}
    assert [found.get(measure) for measure in CALIBRATION.values()] == [(1, 0), (3, 0.33), None, None, (2, 1)]
