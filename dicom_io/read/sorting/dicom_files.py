"""The files under some paths are sorted here into DICOM slides, damaged files and files of other kinds."""

import filecmp
import os
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

from pydicom import dcmread, uid
from pydicom.multival import MultiValue

from dicom_io.read.faults import raise_machine_fault, unreadable
from dicom_io.read.frames import have_same_frames, is_whole
from dicom_io.read.instance import SIDE_PICTURES, DamagedFileError, Instance, NotASlideError, SlideKey
from dicom_io.read.pyramid import name_different_patients
from models.base.errors import NotAssessableError
from models.base.files import DRAFT_PREFIX
from models.base.reasons import ReasonCode
from models.case.identity.identifiers import meant

_OTHER_MICROSCOPY = uid.VLMicroscopicImageStorage, uid.VLSlideCoordinatesMicroscopicImageStorage
_MOST_HEADER_BYTES = 2**26


@dataclass
class DicomFiles:
    """Files sorted into DICOM slides, damaged files that may be slides, and files that are none."""

    slides: dict[SlideKey, list[Instance]] = field(default_factory=lambda: defaultdict(list))
    damaged: dict[Path, NotAssessableError] = field(default_factory=dict)  # may be slides, with the cause
    refused: dict[Path, str] = field(default_factory=dict)  # are no slides, with the cause
    seen: set[Path] = field(default_factory=set)

    @classmethod
    def among(cls, paths: Sequence[Path]) -> Self:
        """Sort all files under these paths."""
        found = cls()
        found.add(paths)
        found.settle()
        return found

    def add(self, paths: Sequence[Path]) -> None:
        """Sort the files under these paths that were not seen before. Call `settle` after the last."""
        for path in _files_under(
            paths, self.seen, lambda folder, error: self._unreadable(folder, error.strerror)
        ):
            if path.exists() and not path.is_file():
                self.refused[path] = "not a regular file"
                continue
            try:
                self._add_file(path)
            except OSError as error:  # the other slides go on, and this one gets the system's own words
                self._unreadable(path, error.strerror)

    def _add_file(self, path: Path) -> None:
        """Sort one file by its DICOM header. A DICOMDIR adds the files that it lists."""
        try:
            instance = Instance.read(path)
        except DamagedFileError as error:
            self.damaged[path] = error
        except NotASlideError as error:
            if error.sop_class == uid.MediaStorageDirectoryStorage:
                self._add_listed(path)
            elif error.sop_class in _OTHER_MICROSCOPY:
                self.damaged[path] = NotAssessableError(ReasonCode.UNSUPPORTED, str(error))
            elif error.is_dicom:
                self.refused[path] = str(error)
            else:
                self.add_other(path)
        else:
            self.slides[instance.key].append(instance)

    def add_other(self, path: Path) -> None:
        """Refuse a file that is not DICOM. A subclass may read other formats."""
        self.refused[path] = "not a DICOM file"

    def settle(self) -> None:
        """Drop what only repeats or accompanies another file, once all are added."""
        instances = [instance for series in self.slides.values() for instance in series]
        by_uid = defaultdict(list)
        for instance in instances:
            by_uid[instance.sop_uid].append(instance)
        self.slides = defaultdict(list)
        for twins in by_uid.values():
            for instance in self._without_copies(twins):
                self.slides[instance.key].append(instance)
        for path in list(self.damaged):
            if original := _original_of(path, instances):
                del self.damaged[path]
                self.refused[path] = f"a truncated copy of {original.path.name}"
        self._drop_labels()

    def _without_copies(self, twins: list[Instance]) -> list[Instance]:
        """Return the files of one SOP Instance UID, less identical and truncated copies."""
        whole = [twin for twin in twins if len(twins) == 1 or is_whole(twin)]
        kept: list[Instance] = []
        for twin in twins:
            if (
                whole
                and twin not in whole
                and (twin.is_cut_short or any(twin.key == good.key for good in whole))
            ):
                self.refused[twin.path] = f"a truncated copy of {whole[0].path.name}"
            elif not any(twin.key == known.key and _are_same(twin, known) for known in kept):
                kept.append(twin)
        return kept

    def _drop_labels(self) -> None:
        """Drop each series that holds only the label, overview or thumbnail of a slide here."""
        labels = {
            key: series
            for key, series in self.slides.items()
            if all(instance.flavour in SIDE_PICTURES for instance in series)
        }
        taken: Counter[tuple[SlideKey, str]] = Counter()
        for key, series in labels.items():
            label = series[0]
            for slide_key, (image, *_) in self.slides.items():
                is_free = _names_its_slide(label) or not taken[slide_key, label.flavour]
                if slide_key not in labels and is_free and _may_be_of(label, image):
                    taken[slide_key, label.flavour] += 1
                    del self.slides[key]
                    break

    def _add_listed(self, directory: Path) -> None:
        """Add the slides' files that a DICOMDIR lists, and note those that are missing."""
        try:
            records = dcmread(directory).DirectoryRecordSequence
            listed = [
                record.ReferencedFileID
                for record in records
                if record.get("ReferencedFileID")
                and record.get("ReferencedSOPClassUIDInFile")
                in (None, uid.VLWholeSlideMicroscopyImageStorage)
            ]
        except Exception as error:  # noqa: BLE001 - pydicom has no one exception for a damaged file
            raise_machine_fault(error)
            self._unreadable(directory, f"the DICOMDIR cannot be read ({error})")
            return
        if not listed:
            self.refused[directory] = "a DICOMDIR that lists no whole-slide image"
        for file_id in listed:
            names = list(file_id) if isinstance(file_id, MultiValue) else file_id.split("/")
            if path := _on_the_medium(directory.parent, names):
                self.add([path])
            else:
                self._unreadable(
                    directory.parent / "-".join(names), "the DICOMDIR lists this file, and it is missing"
                )

    def _unreadable(self, path: Path, cause: object) -> None:
        """Note a file that may be a slide and could not be read."""
        self.damaged[path] = unreadable(str(cause))


def _files_under(
    paths: Iterable[Path], seen: set[Path], on_closed_folder: Callable[[Path, OSError], None]
) -> Iterator[Path]:
    """Yield each file under these paths that is not in `seen`, following links.

    A folder that cannot be listed is passed to `on_closed_folder`.
    """
    for path in paths:
        if (real := Path(os.path.realpath(path))) in seen:
            continue
        seen.add(real)
        if not path.is_dir():
            yield path
            continue
        try:
            children = sorted(path.iterdir())
        except OSError as error:
            on_closed_folder(path, error)
        else:
            # macOS leaves a "._" file beside each one that it copies to a foreign disk.
            wanted = (child for child in children if not child.name.startswith(("._", DRAFT_PREFIX)))
            yield from _files_under(wanted, seen, on_closed_folder)


def _are_same(instance: Instance, other: Instance) -> bool:
    """Tell whether two files hold the same data set. Their file meta information may differ."""
    return filecmp.cmp(instance.path, other.path, shallow=False) or (
        instance.header == other.header and have_same_frames(instance, other)
    )


def _original_of(path: Path, instances: Sequence[Instance]) -> Instance | None:
    """Return the instance of which this file is a truncated copy, if there is one."""
    if not os.access(path, os.R_OK) or not path.is_file() or path.stat().st_size > _MOST_HEADER_BYTES:
        return None
    start = path.read_bytes()
    for instance in instances:
        if instance.sop_uid.encode() in start[:1024]:
            with instance.path.open("rb") as file:
                if file.read(len(start)) == start:
                    return instance
    return None


def _may_be_of(label: Instance, image: Instance) -> bool:
    """Tell whether a label is of an image's study, and names no other slide or patient."""
    containers = {label.text("ContainerIdentifier"), image.text("ContainerIdentifier")} - {""}
    is_same_study = label.key.study_uid == image.key.study_uid
    return is_same_study and len(containers) < 2 and not name_different_patients([label, image])


def _names_its_slide(label: Instance) -> bool:
    """Tell whether a label's container identifier names one slide, rather than a case or patient."""
    container = meant(label.text("ContainerIdentifier")) or ""
    return bool(container) and container not in map(label.text, ("AccessionNumber", "StudyID", "PatientID"))


def _on_the_medium(root: Path, names: Sequence[str]) -> Path | None:
    """Return the file that a DICOMDIR's file ID names, or None if it is missing.

    A mounted CD may show its names in small letters, or with a version after them.
    """
    path = root
    for name in names:
        children = sorted(path.iterdir()) if path.is_dir() else []
        alike = (child for child in children if child.name.split(";")[0].rstrip(".").upper() == name.upper())
        if not (child := next(alike, None)):
            return None
        path = child
    return path
