"""`analyze`: every slide among some files and folders, each into a folder of its own."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from dicom_io.convert.to_dicom import as_instance
from dicom_io.read.inputs import Inputs, gather
from dicom_io.write.kinds import Kind
from models.base.errors import BundleError, GleasonError, NotAssessableError, NoWorkersError
from models.base.reasons import ReasonCode
from models.bundle import Bundle
from models.grading.findings import Status
from plugin.config.settings import Settings
from plugin.pipeline.assessment import Assessment, SiteChoices
from plugin.pipeline.case_summary import write_case_summary
from plugin.store.documents import RESULT_FILE, SlideResult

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
    choices = SiteChoices(settings.serial_sections, True, settings.codes, settings.precision)
    if settings.scheduler:
        paths, out = [path.absolute() for path in paths], out.absolute()
    out.mkdir(parents=True, exist_ok=True)
    inputs = gather(paths, leave_out=out)
    _add_scanner_files(inputs)
    for path, cause in inputs.refused.items():
        on_refusal(path, cause)
    if not inputs.slides and not inputs.damaged:
        raise GleasonError("found no DICOM whole-slide image and no scanner's file among the inputs")

    assessments, accessions = {}, {}
    for key, instances in inputs.slides.items():
        containers = (instance.text("ContainerIdentifier") for instance in instances)
        name = _safe_name(next(filter(None, containers), "slide"), " ".join(key))
        assessments[name] = Assessment(instances, bundle, out / name, choices, [out / name])
        if not instances[0].is_scanner_file:  # those name no study
            accessions[key.study_uid] = instances[0].text("AccessionNumber")
    work = list(assessments.values())
    done = _on_the_cluster(work, settings, progress) if settings.scheduler and work else _here(work, progress)
    results = dict(zip(assessments, done, strict=True))
    for path, error in inputs.damaged.items():
        name = _safe_name(path.stem, ascii(path.absolute()))
        shown = path.name.encode(errors="replace").decode()
        results[name] = Assessment([], bundle, out / name).decline(error.reason.noting(shown))
    _summarise(accessions, out, choices)
    all_judged = all(result.status != Status.NOT_ASSESSED for result in results.values())
    return Batch(results, all_judged and not inputs.refused.keys() & paths)


def _summarise(accessions: Mapping[str, str], out: Path, choices: SiteChoices) -> None:
    """With the slides of earlier runs into this folder, or a late benign slide would make its case benign."""
    cases, doubts = defaultdict(list), []
    for path in sorted(out.glob(f"*/{RESULT_FILE}")):
        try:
            result = SlideResult.model_validate_json(path.read_bytes())
        except ValidationError:
            doubts.append(ReasonCode.UNREADABLE.because(f"{path.parent.name}/{path.name} is damaged"))
        else:
            cases[result.study_uid].append((result, path.parent))
    doubts += [result.reason for result, _ in cases[None] if result.reason]
    for study_uid, accession in accessions.items():
        if any(result.files for result, _ in cases[study_uid]):
            path = out / f"{_safe_name(accession, study_uid, 'case')}.{Kind.CASE_SUMMARY.file_name}"
            write_case_summary(
                cases[study_uid],
                path,
                choices.codes,
                path if path.exists() else None,
                [("a file that may belong here", one) for one in doubts],
            )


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
        yield _unless_failed(assessment, partial(assessment.run, own))
        own(1)


def _on_the_cluster(
    assessments: Sequence[Assessment], settings: Settings, progress: _Progress
) -> Iterator[SlideResult]:
    from plugin.cluster.executor import PoolExecutor
    from plugin.cluster.pool import Pool
    from plugin.cluster.worker_check import Demands

    demands = Demands.for_model(assessments[0].folder.parent, assessments[0].bundle, settings.precision)
    with PoolExecutor(Pool(settings, demands)) as workers:
        futures = [workers.submit(assessment.run) for assessment in assessments]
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


def _safe_name(label: str, identity: str, otherwise: str = "slide") -> str:
    """Readable, safe on any file system, and the same for the same slide or case."""
    safe = re.sub(r"\W+", "-", label)[:40].strip("-") or otherwise
    return f"{safe}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
