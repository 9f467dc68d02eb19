"""Tells which slides of a run need not be assessed again, and how long the others will take."""

import time
from collections.abc import Mapping
from pathlib import Path

from pydantic import ValidationError

from models.base.reasons import ReasonCode
from plugin.pipeline.exports.sources import Source
from plugin.store.documents import RESULT_FILE, SlideResult

UNFINISHED_FILE = ".unfinished"
_MAY_PASS = ReasonCode.ANALYSIS_FAILED, ReasonCode.UNREADABLE  # a full memory, or a share that dropped out


def kept_results(sources: Mapping[Path, Source], out: Path, resume: bool | None) -> dict[str, SlideResult]:
    """Return the stored results that still hold, by their folders' names.

    With `resume` None, only a repeat of a finished run assesses all anew.
    """
    if resume is False:
        return {}
    current = {
        folder.name: result for folder, source in sources.items() if (result := _current(folder, source))
    }
    if resume is None and len(current) == len(sources) and not (out / UNFINISHED_FILE).exists():
        return {}
    return {name: result for name, result in current.items() if result.reason_code not in _MAY_PASS}


def _current(folder: Path, source: Source) -> SlideResult | None:
    """Return the result in a folder if it is whole, and was made from these files and settings."""
    if Source.read(folder).inputs_sha256 != source.inputs_sha256:
        return None
    try:
        result = SlideResult.model_validate_json((folder / RESULT_FILE).read_bytes())
    except (OSError, ValidationError):
        return None
    return result if all((folder / name).exists() for name in result.files) else None


class Pace:
    """Counts the slides of a run, and estimates the time that is left."""

    def __init__(self, slides: int, kept: int) -> None:
        self._slides, self._kept, self._start_s = slides, kept, time.monotonic()

    def title(self, done: int) -> str:
        """Return the progress line for the next slide, after so many in this run."""
        title = f"Slide {self._kept + done + 1} of {self._kept + self._slides}"
        if not done:
            return title
        each_s = (time.monotonic() - self._start_s) / done
        return f"{title}, about {duration(each_s * (self._slides - done))} left"


def duration(seconds: float) -> str:
    """Write a time in seconds, minutes or hours."""
    if seconds < 90:
        return f"{max(round(seconds), 1)} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
