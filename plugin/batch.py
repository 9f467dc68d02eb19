"""`analyze`: every slide among some files and folders, each into a folder of its own."""

import hashlib
import logging
import re
from collections.abc import Sequence
from functools import partial
from pathlib import Path

from dicom_io.inputs import gather
from models.bundle import Bundle
from models.errors import BundleError, GleasonError
from models.findings import Status
from plugin.assessment import Assessment
from plugin.result import SlideResult
from plugin.terminal import console, progress_bars, show_findings

_logger = logging.getLogger(__name__)


def analyse_files(paths: Sequence[Path], out: Path, bundle: Bundle) -> bool:
    """Whether every slide was judged. A stray file in a folder is no slide; one named outright counts."""
    out.mkdir(parents=True, exist_ok=True)
    inputs = gather(paths, leave_out=out)
    for path, cause in inputs.refused.items():
        console.print(f"Refused {path}: {cause}", soft_wrap=True)
    if not inputs.slides and not inputs.damaged:
        raise GleasonError("found no DICOM whole-slide image among the inputs")

    results = {}
    with progress_bars() as progress:
        for number, (key, instances) in enumerate(inputs.slides.items(), 1):
            containers = (instance.text("ContainerIdentifier") for instance in instances)
            name = _folder_name(next(filter(None, containers), "slide"), " ".join(key))
            title = f"Slide {number} of {len(inputs.slides)}"
            progress(title, 0)
            results[name] = _assess(Assessment(instances, bundle, out / name), partial(progress, title))
            progress(title, 1)
    for path, cause in inputs.damaged.items():
        name = _folder_name(path.stem, ascii(path.absolute()))
        shown = path.name.encode(errors="replace").decode()
        results[name] = Assessment([], bundle, out / name).decline(f"{cause} ({shown})")
    show_findings(results)
    console.print(f"Each slide has a folder in {out}", soft_wrap=True)
    all_judged = all(result.status != Status.NOT_ASSESSED for result in results.values())
    return all_judged and not inputs.refused.keys() & paths


def _assess(assessment: Assessment, progress: partial[None]) -> SlideResult:
    try:
        return assessment.run(progress)
    except BundleError:
        raise
    except Exception as error:  # one slide must never stop the others
        _logger.exception("The analysis failed")
        return assessment.decline(f"the analysis failed: {type(error).__name__}: {error}")


def _folder_name(label: str, identity: str) -> str:
    """Readable, safe on any file system, and the same for the same slide."""
    safe = re.sub(r"\W+", "-", label)[:40].strip("-") or "slide"
    return f"{safe}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"
