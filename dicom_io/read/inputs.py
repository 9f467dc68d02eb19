"""Sorts the files and folders that a user names into slides."""

import filecmp
import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError, SlideKey
from dicom_io.read.scanner_file import is_scanner_file
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode

_SCANNER_SUFFIXES = (".svs", ".ndpi", ".mrxs", ".scn", ".bif")


@dataclass
class Inputs:
    slides: dict[SlideKey, list[Instance]] = field(default_factory=lambda: defaultdict(list))
    scanner_files: list[Path] = field(default_factory=list)
    damaged: dict[Path, NotAssessableError] = field(default_factory=dict)  # may be slides, with the cause
    refused: dict[Path, str] = field(default_factory=dict)  # are no slides, with the cause

    def add(self, path: Path) -> None:
        try:
            instance = Instance.read(path)
        except DamagedFileError as error:
            self.damaged[path] = error
        except NotASlideError as error:
            if not error.is_dicom and is_scanner_file(path):
                self.scanner_files.append(path)
            elif path.suffix.lower() in _SCANNER_SUFFIXES:
                self.damaged[path] = DamagedFileError(
                    ReasonCode.UNREADABLE, "OpenSlide does not know this file"
                )
            else:
                self.refused[path] = str(error)
        else:
            known = self.slides[instance.key]
            twins = (other.path for other in known if other.sop_uid == instance.sop_uid)
            if not any(filecmp.cmp(twin, path, shallow=False) for twin in twins):
                known.append(instance)


def gather(paths: Sequence[Path], leave_out: Path | None = None) -> Inputs:
    inputs = Inputs()
    seen = {leave_out.resolve()} if leave_out and not any(map(leave_out.samefile, paths)) else set()
    for path in paths:
        for file in _files(path, seen, inputs):
            inputs.add(file)
    return inputs


def _files(path: Path, seen: set[Path], inputs: Inputs) -> Iterator[Path]:
    """Links are followed, and a folder that cannot be listed is not passed over in silence."""
    if (real := Path(os.path.realpath(path))) in seen:
        return
    seen.add(real)
    if path.is_dir():
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            inputs.damaged[path] = DamagedFileError(ReasonCode.UNREADABLE, str(error.strerror))
            return
        # macOS leaves a "._" file beside each one that it copies to a foreign disk.
        for child in children:
            if not child.name.startswith("._"):
                yield from _files(child, seen, inputs)
    elif path.is_file() or not path.exists():
        yield path
    else:
        inputs.refused[path] = "not a regular file"
