"""Where `evaluate` and `calibrate` get their predictions: from the table, or by judging its slides."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from models.base.errors import GleasonError
from models.bundle import STARTER_BUNDLE, Bundle
from plugin.cluster.loaded_model import load_model
from plugin.config.settings_file import load_settings
from training.data.lab.headings import Chosen
from training.data.predictions import Predictions, write_predictions
from training.evaluate.cohort_predictions import holds_predictions, judge_cohort, unseen_cores
from training.evaluate.prediction_tables import read_predictions

_Progress = Callable[[str, float], None]


def predictions_to_evaluate(
    table: Path, slides: Path | None, columns: Chosen, model: Path | None, out: Path, progress: _Progress
) -> Predictions:
    if holds_predictions(table, columns):
        if model or slides:
            raise GleasonError(f"{table} holds predictions already, so --model and --slides have no use")
        return read_predictions(table, columns)
    out.mkdir(parents=True, exist_ok=True)
    predictions = _judge(table, slides, columns, Bundle.open(model or STARTER_BUNDLE), progress, is_test=True)
    write_predictions(predictions, out / "predictions.csv")
    return predictions


def predictions_to_calibrate(
    table: Path, slides: Path | None, columns: Chosen, bundle: Bundle, progress: _Progress
) -> Predictions:
    if holds_predictions(table, columns):
        return read_predictions(table, columns)
    return _judge(table, slides, columns, bundle, progress, is_test=False)


def _judge(
    table: Path, slides: Path | None, columns: Chosen, bundle: Bundle, progress: _Progress, is_test: bool
) -> Predictions:
    cores = unseen_cores(table, slides, columns, bundle, is_test)
    model = load_model(bundle.folder, bundle.manifest.identity.id, load_settings(None).precision)
    return judge_cohort(cores, model, partial(progress, "Judging slides"))
