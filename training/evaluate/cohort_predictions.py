"""What `evaluate` and `calibrate` work on: a table of predictions, or a cohort for a bundle to judge."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

from dicom_io.read.formats import open_any_slide
from dicom_io.tables.headings import Chosen
from dicom_io.tables.rows import read_table
from models.analysis import Model, analyse
from models.base.errors import DataError, NotAssessableError
from models.bundle import Bundle
from models.grading.findings import not_assessed
from models.networks.patches import Progress
from training.data.cohort import COHORT_LAYOUTS, read_cohort
from training.data.predictions import Predictions, ShownSlide, prediction_of
from training.data.sample import Sample
from training.data.seen import Seen, hashes
from training.evaluate.heat_map_pictures import from_maps
from training.evaluate.prediction_tables import PREDICTION_LAYOUTS


def holds_predictions(table: Path, columns: Chosen) -> bool:
    """One of their columns is enough, so that a table that lacks another is told so."""
    if table.is_dir():
        return False
    header = read_table(table, *PREDICTION_LAYOUTS, *COHORT_LAYOUTS, columns=columns)[0].cells
    return "cancer_probability" in header or "predicted_isup" in header


def unseen_cores(
    table: Path, slides: Path | None, columns: Chosen, bundle: Bundle, is_test: bool
) -> list[Sample]:
    """With a split, its test rows. A calibration spares those, if the others are new to the model."""
    cores = [sample for sample in read_cohort([table], slides, columns, with_asap=True) if sample.is_core]
    seen = Seen.load(bundle.folder)
    training = [sample for sample in cores if not sample.is_test]
    are_new = not set(seen.patients) & set(hashes(sample.patient for sample in training))
    cores = (
        training
        if training and are_new and not is_test
        else [core for core in cores if core.is_test] or cores
    )
    if not cores:
        raise DataError(f"{table} lists fields, but no graded cores")
    seen.refuse_images(cores)
    seen.refuse_patients((core.patient for core in cores), calibration_too=is_test)
    return cores


def judge_cohort(cores: Sequence[Sample], model: Model, progress: Progress) -> Predictions:
    rows = []
    for core in cores:
        try:
            with open_any_slide(core.files, core.um_per_px) as slide:
                findings, maps = analyse(slide.levels, model)
        except NotAssessableError as error:
            findings = not_assessed(error.reason)
        assert core.grade
        jpeg = b"" if findings.isup in (None, core.grade.isup) else from_maps(maps)
        row = prediction_of(core.name, core.patient, core.grade.isup, core.cancer_length_mm, findings)
        shown = ShownSlide(core.name, None, partial(bytes, jpeg))
        rows.append(replace(row, is_asap=core.grade.is_asap, source=core.source, shown=(shown,)))
        progress(len(rows) / len(cores))
    return Predictions.of(rows, model.manifest.identity.id)
