"""`analyze`: every slide among some files and folders, each into a folder of its own."""

import logging
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from dicom_io.convert.to_dicom import as_instance
from dicom_io.read.inputs import Inputs, gather
from models.base.errors import BundleError, GleasonError, NotAssessableError, NoWorkersError
from models.base.files import safe_name
from models.base.reasons import ReasonCode
from models.bundle import Bundle
from models.grading.findings import Status
from plugin.config.settings import Settings
from plugin.pipeline.assessment import Assessment, SiteChoices
from plugin.pipeline.folder_cases import summarise_folder
from plugin.pipeline.judging import judge
from plugin.store.documents import SlideResult

_logger = logging.getLogger(__name__)
_Progress = Callable[[str, float], None]


@dataclass(frozen=True)
class Batch:
    results: dict[str, SlideResult]  # by the name of each slide's folder
    is_all_judged: bool  # a stray file in a folder is no slide; one named outright counts


def analyse_files(
    paths: Sequence[Path],
    out: Path,
    bundle: Bundle,
    settings: Settings,
    progress: _Progress,
    on_refusal: Callable[[Path, str], None],
) -> Batch:
    choices = SiteChoices.of(settings)
    if settings.scheduler:
        paths, out = [path.absolute() for path in paths], out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    inputs = gather(paths, leave_out=out)
    _add_scanner_files(inputs)
    for path, cause in inputs.refused.items():
        on_refusal(path, cause)
    if not inputs.slides and not inputs.damaged:
        raise GleasonError("found no DICOM whole-slide image and no scanner's file among the inputs")

    assessments = {}
    for key, instances in inputs.slides.items():
        containers = (instance.text("ContainerIdentifier") for instance in instances)
        name = safe_name(next(filter(None, containers), ""), " ".join(key), "slide")
        assessments[name] = Assessment(instances, bundle, out / name, choices, [out / name])
    work = list(assessments.values())
    done = _on_the_cluster(work, settings, progress) if settings.scheduler and work else _here(work, progress)
    results = dict(zip(assessments, done, strict=True))
    for path, error in inputs.damaged.items():
        name = safe_name(path.stem, ascii(path.absolute()), "slide")
        shown = path.name.encode(errors="replace").decode()
        results[name] = Assessment([], bundle, out / name).decline(error.reason.noting(shown))
    summarise_folder(out, (instances[0] for instances in inputs.slides.values()), settings)
    all_judged = all(result.status != Status.NOT_ASSESSED for result in results.values())
    return Batch(results, all_judged and not inputs.refused.keys() & paths)


def _add_scanner_files(inputs: Inputs) -> None:
    for path in inputs.scanner_files:
        try:
            instance = as_instance(path)
        except NotAssessableError as error:
            inputs.damaged[path] = error
        else:
            inputs.slides[instance.key] = [instance]


def _here(assessments: Sequence[Assessment], progress: _Progress) -> Iterator[SlideResult]:
    for number, assessment in enumerate(assessments, 1):
        own = partial(progress, f"Slide {number} of {len(assessments)}")
        own(0)
        yield _unless_failed(assessment, partial(judge, assessment, own))
        own(1)


def _on_the_cluster(
    assessments: Sequence[Assessment], settings: Settings, progress: _Progress
) -> Iterator[SlideResult]:
    from plugin.cluster.executor import PoolExecutor
    from plugin.cluster.pool import Pool
    from plugin.cluster.worker_check import Demands

    demands = Demands.for_model(assessments[0].folder.parent, assessments[0].bundle, settings.precision)
    with PoolExecutor(Pool(settings, demands)) as workers:
        futures = [workers.submit(judge, assessment) for assessment in assessments]
        for done, (assessment, future) in enumerate(zip(assessments, futures, strict=True)):
            progress("Slides", done / len(futures))
            yield _unless_failed(assessment, future.result)
    progress("Slides", 1)


def _unless_failed(assessment: Assessment, run: Callable[[], SlideResult]) -> SlideResult:
    try:
        return run()
    except (BundleError, NoWorkersError):
        raise
    except Exception as error:  # one slide must never stop the others
        _logger.exception("The analysis failed")
        return assessment.decline(ReasonCode.ANALYSIS_FAILED.because(f"{type(error).__name__}: {error}"))
