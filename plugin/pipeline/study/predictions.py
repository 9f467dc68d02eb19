"""Where `evaluate` and `calibrate` get their predictions: from the table, stored results, or the slides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dicom_io.tables.headings import chosen_columns
from models.base.errors import GleasonError
from models.bundle import STARTER_BUNDLE, Bundle
from models.model import using_model
from plugin.config.settings_file import load_settings
from plugin.pipeline.study.stored_candidates import stored_candidates
from training.data.predictions import Predictions, Unit, write_predictions
from training.data.seen import Seen
from training.evaluate.archive.join import Joined, join
from training.evaluate.archive.joined_predictions import cautions_of, joined_predictions, model_of
from training.evaluate.archive.truth import read_truth_table
from training.evaluate.cohort_predictions import assess_cohort, holds_predictions, unseen_cores
from training.evaluate.prediction_tables import read_predictions

_Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Gathered:
    """A study's predictions, with how the table was joined to results and what casts doubt on them."""

    predictions: Predictions
    joined: Joined | None = None
    cautions: Sequence[str] = ()


@dataclass(frozen=True)
class Study:
    """A study holds the options that `evaluate` and `calibrate` share, and gathers their predictions."""

    table: Path
    results: Path | None
    slides: Path | None
    columns: Sequence[str] | None
    truth_for: str | None
    model: Path | None
    config: Path | None

    def __post_init__(self) -> None:
        if self.results and self.slides:
            raise GleasonError("give --results for slides that are analysed, or --slides, but not both")
        if self.truth_for and not self.results:
            raise GleasonError("--truth-for needs --results")

    def bundle(self) -> Bundle:
        """Open the model that the options or the settings name, or else the starter."""
        configured = load_settings(self.config).model if self.config else None
        return Bundle.open(self.model or configured or STARTER_BUNDLE)

    def to_evaluate(self, out: Path, progress: _Progress) -> Gathered:
        """Gather the test rows' predictions, and write them to `out` unless the table held them."""
        if self._holds_predictions() and (self.model or self.slides):
            raise GleasonError(f"{self.table} holds predictions already, so --model and --slides have no use")
        out.mkdir(parents=True, exist_ok=True)
        gathered = self._gather(progress, is_test=True)
        if not self._holds_predictions():
            write_predictions(gathered.predictions, out / "predictions.csv")
        return gathered

    def to_calibrate(self, progress: _Progress) -> Gathered:
        """Gather the predictions that a calibration may learn from."""
        return self._gather(progress, is_test=False)

    def _holds_predictions(self) -> bool:
        return not self.results and holds_predictions(self.table, chosen_columns(self.columns))

    def _gather(self, progress: _Progress, is_test: bool) -> Gathered:
        """Take predictions from stored results, from the table itself, or by assessing its slides."""
        columns = chosen_columns(self.columns)
        if self.results:
            return self._from_results(self.results, is_test)
        if self._holds_predictions():
            return Gathered(read_predictions(self.table, columns))
        bundle = self.bundle()
        cautions = Seen.load(bundle.folder).cautions
        cores = unseen_cores(self.table, self.slides, columns, bundle, is_test)
        settings, shown = load_settings(self.config), partial(progress, "Assessing slides")
        labelling = settings.containers.labelling()
        with using_model(bundle.folder, bundle.manifest.identity.id, settings.precision) as model:
            predictions = assess_cohort(cores, model, shown, labelling, settings.serial_sections)
        return Gathered(predictions, cautions=cautions)

    def _from_results(self, results: Path, is_test: bool) -> Gathered:
        """Join the table's diagnoses to what `analyze` stored."""
        asked = Unit(self.truth_for) if self.truth_for else None
        rows, unit = read_truth_table(self.table, chosen_columns(self.columns), asked)
        candidates = stored_candidates(results, unit, load_settings(self.config).containers.labelling())
        joined = join(rows, unit, candidates, merges_rows=asked in (Unit.SPECIMEN, Unit.CASE))
        bundle, model, cautions = self.bundle(), model_of(joined), cautions_of(joined)
        if not model or model.id == bundle.manifest.identity.id:
            seen = Seen.load(bundle.folder)
            return Gathered(
                joined_predictions(joined, unit, seen, is_test), joined, [*cautions, *seen.cautions]
            )
        if self.model or not is_test:
            raise GleasonError(f"the results are from another model, {model.id}; give that as --model")
        caution = f"Give model {model.id} as --model, to check that it did not learn from these slides."
        return Gathered(joined_predictions(joined, unit, Seen(), is_test), joined, [*cautions, caution])
