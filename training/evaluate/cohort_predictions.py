"""What `evaluate` and `calibrate` work on: a table of predictions, or a cohort for a bundle to assess."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from dicom_io.convert.found_slides import find_slides
from dicom_io.read.formats import open_assessable
from dicom_io.read.instance import Instance
from dicom_io.tables.headings import Chosen
from dicom_io.tables.rows import read_table
from models.analysis import Model, assess_slide
from models.base.errors import DataError, NotAssessableError
from models.base.reasons import ReasonCode
from models.bundle import Bundle
from models.case.identity.labelling import Labelling
from models.grading.findings import Findings, not_assessed
from models.grading.maps import Maps
from models.networks.patches import Progress
from models.slide.levels import grading_level
from training.data.cohort import COHORT_LAYOUTS, read_cohort
from training.data.predictions import Predictions, ShownSlide, prediction_of
from training.data.sample import Sample
from training.data.seen import Seen
from training.evaluate.gallery_pictures import drawn_close_ups, from_maps, read_hottest_spot
from training.evaluate.prediction_tables import PREDICTION_LAYOUTS


def holds_predictions(table: Path, columns: Chosen) -> bool:
    """Tell whether a table holds a model's predictions, rather than slides to assess.

    One of their columns is enough, so that a table that lacks another is told so.
    """
    if table.is_dir():
        return False
    header = read_table(table, *PREDICTION_LAYOUTS, *COHORT_LAYOUTS, columns=columns)[0].cells
    return "cancer_probability" in header or "predicted_isup" in header


def unseen_cores(
    table: Path, slides: Path | None, columns: Chosen, bundle: Bundle, is_test: bool
) -> list[Sample]:
    """Return the cores to test or calibrate a model on, and refuse any that it learned from.

    With a split, these are its test rows. A calibration spares those, if the others are new to the model.
    """
    cores = [sample for sample in read_cohort([table], slides, columns, to_assess=True) if sample.is_core]
    seen = Seen.load(bundle.folder)
    training = [sample for sample in cores if not sample.is_test]
    are_new = not seen.holds((sample.patient for sample in training), (), calibration_too=False)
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


def assess_sample(
    core: Sample, model: Model, labelling: Labelling | None = None, serial_sections: bool = False
) -> tuple[Findings, Maps | None]:
    """Assess a table's slide as the node would. A slide that is declined has a reason, and no maps.

    A cancer that the model misses has no focus, so its maps get a close-up of the hottest spot.
    """
    try:
        with _instances(core) as instances, open_assessable(instances, labelling or Labelling()) as series:
            assessed = assess_slide(series.scans, series.warnings, model, serial_sections=serial_sections)
            findings, maps = assessed.findings, assessed.maps
            if maps and findings.isup == 0 and core.grade and core.grade.is_carcinoma:
                maps = replace(maps, close_ups=read_hottest_spot(grading_level(assessed.scan.levels), maps))
    except NotAssessableError as error:
        return not_assessed(error.reason), None
    return findings, maps


@contextmanager
def _instances(core: Sample) -> Iterator[Sequence[Instance]]:
    """Find the one slide among a row's files, as `analyze` finds them. The table's scale counts first."""
    with TemporaryDirectory() as scratch, find_slides(core.files, Path(scratch), core.um_per_px) as found:
        for path, error in found.damaged.items():
            raise NotAssessableError(error.code, f"{error.detail} ({found.within_archive(path)})")
        if len(found.slides) != 1:
            code = ReasonCode.SEVERAL_SCANS if found.slides else ReasonCode.UNREADABLE
            raise NotAssessableError(code, f"it holds {len(found.slides)} slides instead of one")
        yield from found.slides.values()


def assess_cohort(
    cores: Sequence[Sample],
    model: Model,
    progress: Progress,
    labelling: Labelling | None = None,
    serial_sections: bool = False,
) -> Predictions:
    """Assess each core, and keep pictures of those that are suspicious or differ from the table."""
    rows, identity = [], model.manifest.identity
    for core in cores:
        findings, maps = assess_sample(core, model, labelling, serial_sections)
        assert core.grade
        known = core.name, core.patient, core.grade, core.cancer_length_mm
        row = prediction_of(*known, findings, identity.cancer_threshold)
        if maps and (findings.isup != core.grade.isup or core.grade.ungraded):
            pictures = partial(bytes, from_maps(maps)), drawn_close_ups(maps.close_ups)
            row = replace(row, shown=(ShownSlide(core.name, None, *pictures),))
        rows.append(replace(row, source=core.source))
        progress(len(rows) / len(cores))
    return Predictions.of(rows, None).made_by(identity)
