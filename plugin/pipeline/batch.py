"""Runs `analyze`: every slide among some files and folders is assessed into a folder of its own."""

import logging
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from dicom_io.convert.found_slides import find_slides
from dicom_io.read.inputs import Inputs
from dicom_io.read.instance import Instance
from dicom_io.write.qupath_outlines import write_outlines
from models.base.errors import BundleError, GleasonError, NoWorkersError
from models.base.files import safe_name
from models.base.reasons import ReasonCode
from models.bundle import Bundle
from models.case.report import CaseReport
from models.grading.findings import Status
from models.networks.cuda import cards_hidden
from models.networks.recipe import PAPER
from plugin.cluster.worker_check import Requirements
from plugin.config.settings import Settings
from plugin.pipeline.assessing import assess_and_write
from plugin.pipeline.assessment import Assessment, SiteChoices
from plugin.pipeline.exports.result_tables import write_tables
from plugin.pipeline.exports.sources import UNFINISHED_FILE, Pace, Source, kept_results
from plugin.pipeline.folder_cases import summarise_folder
from plugin.pipeline.incomplete_studies import mark_result
from plugin.store.documents import SlideResult

_logger = logging.getLogger(__name__)
_Progress = Callable[[str, float], None]

_MANY_SLIDES = 12  # a GPU took 15 s to start, and can save up to 2 s a slide


@dataclass(frozen=True)
class Batch:
    """What one run of `analyze` found and wrote."""

    results: dict[str, SlideResult]  # by the name of each slide's folder
    is_all_assessed: bool  # a stray file in a folder is no slide; one named outright counts
    kept: int  # of the results, so many are from an earlier run
    tables: Sequence[Path]
    cases: Sequence[CaseReport]  # those that this run has written


def analyse_files(
    paths: Sequence[Path],
    out: Path,
    bundle: Bundle,
    settings: Settings,
    progress: _Progress,
    on_refusal: Callable[[Path, str], None],
    um_per_px: float | None = None,
    resume: bool | None = None,
) -> Batch:
    """Assess the slides among these paths, and write their results, their cases and the tables."""
    choices = SiteChoices.of(settings)
    if settings.scheduler:
        paths, out = [path.absolute() for path in paths], out.absolute()
    with find_slides(paths, out, um_per_px) as inputs:
        for path, cause in inputs.refused.items():
            on_refusal(inputs.as_named(path), cause)
        if not inputs.slides and not inputs.damaged:
            raise GleasonError("found no DICOM whole-slide image and no scanner's file among the inputs")
        assessments = [
            Assessment(instances, bundle, out / name, choices, [out / name], _source_file(instances[0]))
            for name, instances in inputs.by_folder_name().items()
        ]
        sources = {assessment.folder: Source.of(assessment, inputs.as_named) for assessment in assessments}
        kept = kept_results(sources, out, resume)
        (out / UNFINISHED_FILE).write_text("The same command goes on from here.\n", "utf-8")
        work = [
            _with_exports(assessment, sources[assessment.folder])
            for assessment in assessments
            if assessment.folder.name not in kept
        ]
        pace = Pace(len(work), len(kept))
        done = _assess_all(work, settings, pace, progress)
        results = kept | dict(zip((assessment.folder.name for assessment in work), done, strict=True))
        lacks_a_part = [mark_result(assessment.folder, assessment.instances) for assessment in assessments]
        _withdraw_refusals(inputs, out)
        for path, error in inputs.damaged.items():
            folder, shown = (
                _refusal_folder(inputs.as_named(path), out),
                _printable(inputs.within_archive(path)),
            )
            assessment = Assessment([], bundle, folder, choices, source_file=_printable(path.name))
            results[folder.name] = assessment.decline(error.reason.noting(shown))
        cases = summarise_folder(out, (instances[0] for instances in inputs.slides.values()), settings)
    tables = write_tables(out, choices.labelling)
    (out / UNFINISHED_FILE).unlink(missing_ok=True)
    all_assessed = all(result.status != Status.NOT_ASSESSED for result in results.values())
    return Batch(
        results,
        all_assessed and not any(lacks_a_part) and not inputs.refused.keys() & paths,
        len(kept),
        tables,
        [case.report for case in cases],
    )


def _with_exports(assessment: Assessment, source: Source) -> Assessment:
    """Have a job also write its outlines for QuPath and its source.json."""
    instances = list(assessment.instances)
    return replace(assessment, extras=(partial(write_outlines, instances), partial(source.write, instances)))


def _source_file(instance: Instance) -> str | None:
    """Return the name of a scanner's file. A DICOM slide has no one file."""
    return _printable(instance.path.name) if instance.is_scanner_file else None


def _printable(name: str) -> str:
    """Replace the bytes of a file's name that are no text."""
    return name.encode(errors="replace").decode()


def _refusal_folder(path: Path, out: Path) -> Path:
    """Return the folder for the result of a file that could not be read."""
    return out / safe_name(path.stem, ascii(path.absolute()), "slide")


def _withdraw_refusals(inputs: Inputs, out: Path) -> None:
    """Remove an earlier run's refusals of files that are readable now, or they would hold up their cases."""
    read = (instance.path for instances in inputs.slides.values() for instance in instances)
    for path in {*read, *inputs.archives} - inputs.damaged.keys():
        if (folder := _refusal_folder(inputs.as_named(path), out)).exists():
            shutil.rmtree(folder)


def _assess_all(
    assessments: Sequence[Assessment], settings: Settings, pace: Pace, progress: _Progress
) -> list[SlideResult]:
    """Assess the slides in this process, unless there is a cluster or they repay the start of workers.

    A GPU is slow to start too, so a few slides stay on the processor unless each member is a whole network.
    """
    if not assessments:
        return []
    is_many = len(assessments) >= _MANY_SLIDES
    if settings.scheduler or (is_many and (settings.workers or _workers_here()) > 1):
        return list(_on_workers(assessments, settings, pace, progress))
    is_heavy = assessments[0].bundle.manifest.recipe.encoder_name == PAPER.encoder_name
    with nullcontext() if is_many or is_heavy else cards_hidden():
        return list(_here(assessments, pace, progress))


def _workers_here() -> int:
    """Count the workers that suit this machine."""
    from plugin.cluster.worker_count import workers_here  # noqa: PLC0415 - Dask adds a seventh to the start

    return workers_here()


def _here(assessments: Sequence[Assessment], pace: Pace, progress: _Progress) -> Iterator[SlideResult]:
    """Assess the slides one by one in this process."""
    for done, assessment in enumerate(assessments):
        report = partial(progress, pace.title(done))
        report(0)
        yield _unless_failed(assessment, partial(assess_and_write, assessment, report))
        report(1)


def _on_workers(
    assessments: Sequence[Assessment], settings: Settings, pace: Pace, progress: _Progress
) -> Iterator[SlideResult]:
    """Assess the slides on the cluster's or this machine's workers, and yield their results in order."""
    from plugin.cluster.executor import PoolExecutor  # noqa: PLC0415 - Dask adds a seventh to the start
    from plugin.cluster.pool import Pool  # noqa: PLC0415

    requirements = Requirements.for_model(
        assessments[0].folder.parent, assessments[0].bundle, settings.precision
    )
    with PoolExecutor(Pool(settings, requirements)) as workers:
        futures = [workers.submit(assess_and_write, assessment) for assessment in assessments]
        for done, (assessment, future) in enumerate(zip(assessments, futures, strict=True)):
            progress(title := pace.title(done), 0)
            yield _unless_failed(assessment, future.result)
            progress(title, 1)


def _unless_failed(assessment: Assessment, run: Callable[[], SlideResult]) -> SlideResult:
    """Run one slide's job, and turn an unexpected failure into a result that names it."""
    try:
        return run()
    except (BundleError, NoWorkersError):
        raise
    except Exception as error:  # one slide must never stop the others
        _logger.exception("The analysis failed")
        return assessment.decline(ReasonCode.ANALYSIS_FAILED.because(f"{type(error).__name__}: {error}"))
