"""`analyze`: every slide among some files and folders, each into a folder of its own."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path

from pydantic import ValidationError

from dicom_io.conversion import as_instance
from dicom_io.inputs import Inputs, gather
from dicom_io.kinds import Kind
from models.bundle import Bundle
from models.errors import BundleError, GleasonError, NotAssessableError
from models.findings import Status
from plugin.assessment import Assessment, SiteChoices
from plugin.case_summary import write_case_summary
from plugin.result import RESULT_FILE, SlideResult
from plugin.terminal import console, progress_bars, show_findings

_logger = logging.getLogger(__name__)


def analyse_files(paths: Sequence[Path], out: Path, bundle: Bundle, choices: SiteChoices) -> bool:
    """Whether every slide was judged. A stray file in a folder is no slide; one named outright counts."""
    out.mkdir(parents=True, exist_ok=True)
    inputs = gather(paths, leave_out=out)
    _add_scanner_files(inputs)
    for path, cause in inputs.refused.items():
        console.print(f"Refused {path}: {cause}", soft_wrap=True)
    if not inputs.slides and not inputs.damaged:
        raise GleasonError("found no DICOM whole-slide image and no scanner's file among the inputs")

    results, accessions = {}, {}
    with progress_bars() as progress:
        for number, (key, instances) in enumerate(inputs.slides.items(), 1):
            containers = (instance.text("ContainerIdentifier") for instance in instances)
            name = _safe_name(next(filter(None, containers), "slide"), " ".join(key))
            title = f"Slide {number} of {len(inputs.slides)}"
            progress(title, 0)
            results[name] = _assess(
                Assessment(instances, bundle, out / name, choices, [out / name]), partial(progress, title)
            )
            progress(title, 1)
            if not instances[0].is_scanner_file:  # those name no study
                accessions[key.study_uid] = instances[0].text("AccessionNumber")
    for path, cause in inputs.damaged.items():
        name = _safe_name(path.stem, ascii(path.absolute()))
        shown = path.name.encode(errors="replace").decode()
        results[name] = Assessment([], bundle, out / name).decline(f"{cause} ({shown})")
    _summarise(accessions, out, choices)
    show_findings(results)
    console.print(f"Each slide has a folder in {out}", soft_wrap=True)
    all_judged = all(result.status != Status.NOT_ASSESSED for result in results.values())
    return all_judged and not inputs.refused.keys() & paths


def _summarise(accessions: Mapping[str, str], out: Path, choices: SiteChoices) -> None:
    """With the slides of earlier runs into this folder, or a late benign slide would make its case benign."""
    cases, doubts = defaultdict(list), []
    for path in sorted(out.glob(f"*/{RESULT_FILE}")):
        try:
            result = SlideResult.model_validate_json(path.read_bytes())
        except ValidationError:
            doubts.append(f"unreadable: {path.parent.name}/{path.name} is damaged")
        else:
            cases[result.study_uid].append((result, path.parent))
    doubts += [str(result.reason) for result, _ in cases[None]]
    for study_uid, accession in accessions.items():
        if any(result.files for result, _ in cases[study_uid]):
            path = out / f"{_safe_name(accession, study_uid, 'case')}.{Kind.CASE_SUMMARY.file_name}"
            write_case_summary(cases[study_uid], path, choices.codes, path if path.exists() else None, doubts)


def _add_scanner_files(inputs: Inputs) -> None:
    for path in inputs.scanner_files:
        try:
            instance = as_instance(path)
        except NotAssessableError as error:
            inputs.damaged[path] = str(error)
        else:
            inputs.slides[instance.key] = [instance]


def _assess(assessment: Assessment, progress: partial[None]) -> SlideResult:
    try:
        return assessment.run(progress)
    except BundleError:
        raise
    except Exception as error:  # one slide must never stop the others
        _logger.exception("The analysis failed")
        return assessment.decline(f"the analysis failed: {type(error).__name__}: {error}")


def _safe_name(label: str, identity: str, otherwise: str = "slide") -> str:
    """Readable, safe on any file system, and the same for the same slide or case."""
    safe = re.sub(r"\W+", "-", label)[:40].strip("-") or otherwise
    return f"{safe}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
