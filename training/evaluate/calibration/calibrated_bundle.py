"""Runs `calibrate`: copies a bundle with a site's decision rule. The networks and trees stay as they are."""

import shutil
from pathlib import Path

from models.base.errors import DataError
from models.base.files import new_folder
from models.base.markdown import markdown_table
from models.bundle import Bundle, Calibration
from models.quality.drift import median_by_group
from training.data.predictions import Predictions, Unit
from training.data.seen import Seen, shareable
from training.evaluate.calibration.fitting import CalibrationReport, calibrate
from training.evaluate.calibration.wording import COMPARISON_HEADER, comparison, verdicts
from training.evaluate.report.answers import no_test_warning
from training.fit.model_card import MODEL_CARD_FILE
from training.fit.options import check_new_bundle


def write_calibrated(
    predictions: Predictions,
    bundle: Bundle,
    out: Path,
    name: str,
    sensitivity: float,
    threshold: float | None = None,
) -> CalibrationReport:
    """Fit a rule to the predictions, write the bundle with it, and return the report."""
    old, cores = bundle.manifest, predictions.judged
    if predictions.model_id not in (None, old.identity.id):
        raise DataError(
            f"the table is from model {predictions.model_id}, not {old.identity.id}; give that as --model"
        )
    if not all(core.grade_probabilities for core in cores):
        raise DataError(
            "a calibration needs isup_1_probability to isup_5_probability for every core. "
            "Give the slides, or the predictions.csv that evaluate writes for them"
        )
    seen = Seen.load(bundle.folder)
    seen.refuse_patients((core.patient for core in cores if not core.is_learned), calibration_too=False)
    rule, report = calibrate(cores, old.rule, sensitivity, threshold)
    unit = predictions.unit
    report.cautions += filter(None, [no_test_warning(sum(core.is_learned for core in cores), unit)])
    if unit != Unit.SLIDE:
        report.cautions.append(
            f"The figures are of whole {unit}s. A {unit} is found if any of its cancers is, "
            "so the sensitivity for single cores is lower."
        )
    usual = sorted(median_by_group((core.patient, core.unfamiliarity) for core in cores))
    figures = report.model_dump(exclude={"trade"})  # its thresholds are single cancers' probabilities
    calibration = Calibration(name=name, figures=figures, unfamiliarity=tuple(usual))
    changes = {"rule": rule, "calibration": calibration, "training": shareable(old.training)}
    # An earlier release must refuse fitted limits, which it would otherwise ignore.
    new = old.model_copy(update=changes | ({"format_version": 3} if rule.fitted_limits else {}))
    card = (
        f"# Calibration {name} of {old.name}: model {new.identity.id}\n\n"
        f"Fitted to {report.cores} {unit}s. The paper's one threshold is {rule.cancer_threshold:g}.\n"
        "The scalars for grade groups 1 to 5 are "
        f"{', '.join(f'{scalar:.2f}' for scalar in rule.grade_scalars)}.\n"
        '"Fitted" and "After" assess each patient by a fit to four other fifths of them.\n\n'
        f"{markdown_table(COMPARISON_HEADER, comparison(report))}\n\n"
        + "".join(f"{caution}\n\n" for caution in (*verdicts(report), *report.cautions))
        + "The card of the model before this calibration follows.\n\n"
    )
    with new_folder(out) as draft:
        # Whatever else lies in the old folder, such as a table of predictions, may name patients.
        licences = (path.name for path in bundle.folder.glob("LICEN[CS]E*") if path.is_file())
        for file in (*old.files, *licences):
            shutil.copyfile(bundle.folder / file, draft / file)
        new.save(draft)
        seen.save(draft, calibrated_on=(core.patient for core in cores))
        path = bundle.folder / MODEL_CARD_FILE
        (draft / MODEL_CARD_FILE).write_text(
            card + (path.read_text("utf-8") if path.exists() else ""), "utf-8"
        )
        check_new_bundle(out, name)
    return report
