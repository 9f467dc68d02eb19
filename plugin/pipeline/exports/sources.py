"""Records which files and settings each result was made from, so that a run of `analyze` can be resumed."""

import hashlib
import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ValidationError

from dicom_io.read.formats import format_of
from dicom_io.read.instance import Instance
from dicom_io.read.scanner_file import scanner_name
from models.base.files import fingerprint
from models.base.reasons import ReasonCode
from models.base.release import VERSION
from models.case.identity.origin import Origin
from plugin.pipeline.assessment import Assessment
from plugin.store.documents import RESULT_FILE, SlideResult

SOURCE_FILE = "source.json"
_AsNamed = Callable[[Path], Path]

UNFINISHED_FILE = ".unfinished"
_MAY_PASS = ReasonCode.ANALYSIS_FAILED, ReasonCode.UNREADABLE  # a full memory, or a share that dropped out


class Source(BaseModel):
    """The files and the scanner that a result comes from, and a digest of all that decided it."""

    format_version: Literal[1] = 1
    paths: tuple[str, ...] = ()
    scanner: str = ""
    fingerprint: str | None = None  # as a model remembers the images that it learned from
    inputs_sha256: str = ""  # changes with whatever could change the result

    @classmethod
    def of(cls, assessment: Assessment, as_named: _AsNamed) -> "Source":
        """Describe a job's inputs. `as_named` gives the path of an unpacked file as the user knows it."""
        choices, instances = assessment.choices, assessment.instances
        containers = sorted({instance.text("ContainerIdentifier") for instance in instances})
        labelling = choices.labelling
        deciding = [
            VERSION,
            assessment.bundle.manifest.identity,
            {name: value for name, value in vars(choices).items() if name != "labelling"},
            [labelling.pattern and labelling.pattern.pattern, labelling.he_names],
            # Of the LIS's table only this slide's part, since it grows every day.
            [labelling.origin(container, Origin()) for container in containers],
            sorted(stamp for instance in instances for stamp in _stamps(instance, as_named)),
            instances[0].um_per_px,
        ]
        paths = (as_named(instance.path).absolute().as_posix() for instance in instances)
        return cls(
            paths=tuple(path.encode(errors="replace").decode() for path in paths),
            inputs_sha256=hashlib.sha256(json.dumps(deciding, default=repr).encode()).hexdigest(),
        )

    @classmethod
    def read(cls, folder: Path) -> "Source":
        """Read a folder's source.json. It is empty for a result of the first release."""
        try:
            return cls.model_validate_json((folder / SOURCE_FILE).read_bytes())
        except (OSError, ValidationError):
            return cls()

    def write(self, instances: list[Instance], folder: Path, *_: object) -> None:
        """Write source.json, with the scanner and the fingerprint.

        Those take reading the files, so they wait until now.
        """
        first, source = instances[0], self.model_copy()
        source.scanner = " ".join(filter(None, map(first.text, ("Manufacturer", "ManufacturerModelName"))))
        if first.is_scanner_file:
            source.scanner = scanner_name(first.path)
        with suppress(OSError):  # its result then says that it is unreadable
            source.fingerprint = fingerprint(instance.path for instance in instances)
        (folder / SOURCE_FILE).write_text(source.model_dump_json(indent=2) + "\n", "utf-8")


def _stamps(instance: Instance, as_named: _AsNamed) -> Iterator[tuple[str, int, int]]:
    """Yield the name, size and time of each of a slide's files. One from an archive has the archive's."""
    known = format_of(instance.path) if instance.is_scanner_file else None
    companions = known.companions(instance.path) if known else []
    for path in (instance.path, *companions, *(file for folder in companions for file in folder.rglob("*"))):
        named = as_named(path)
        if stored := next((place for place in (named, *named.parents) if place.is_file()), None):
            yield named.name, stored.stat().st_size, stored.stat().st_mtime_ns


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
