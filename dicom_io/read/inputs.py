"""The files and folders that a user names are sorted here into slides, possible slides, and other files."""

import tempfile
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from dicom_io.read.files.picture import is_picture
from dicom_io.read.formats import format_of, slide_name
from dicom_io.read.instance import Instance
from dicom_io.read.sorting.archives import Allowance, is_zip, unpack
from dicom_io.read.sorting.clutter import is_clutter, is_our_result, side_pictures
from dicom_io.read.sorting.dicom_files import DicomFiles
from models.base.errors import NotAssessableError
from models.base.files import safe_name
from models.base.reasons import ReasonCode


@dataclass
class Inputs(DicomFiles):
    """The files that a user named, sorted. Beside DICOM, it knows scanners' files and ZIP archives."""

    scanner_files: list[Path] = field(default_factory=list)  # and plain pictures
    scratch: Path | None = None  # where archives are unpacked
    _archives: dict[Path, Path] = field(default_factory=dict)  # by the folder that each was unpacked into
    _allowances: list[Allowance] = field(default_factory=list)  # one for each archive that is open
    _companions: dict[Path, list[Path]] = field(default_factory=dict)

    def by_folder_name(self) -> dict[str, list[Instance]]:
        """Return the slides by folder names that are readable, safe, and the same in every run."""
        named = {}
        for key, instances in self.slides.items():
            containers = (instance.text("ContainerIdentifier") for instance in instances)
            named[safe_name(next(filter(None, containers), ""), " ".join(key), "slide")] = instances
        return named

    def as_named(self, path: Path) -> Path:
        """Return a path as the user knows it: a file from an archive as slides.zip/file."""
        for folder, archive in self._archives.items():
            if path.is_relative_to(folder):
                return self.as_named(archive) / path.relative_to(folder)
        return path

    def within_archive(self, path: Path) -> str:
        """Return a file's name, followed by those of the archives that it was in."""
        archive = next(
            (archive for folder, archive in self._archives.items() if path.is_relative_to(folder)), None
        )
        return f"{path.name} in {self.within_archive(archive)}" if archive else path.name

    @property
    def archives(self) -> list[Path]:
        """Return the archives that were opened."""
        return list(self._archives.values())

    def add_other(self, path: Path) -> None:
        """Sort a file that is not DICOM. One that is not known to be clutter may be a slide."""
        try:
            if is_our_result(path):
                self.refused[path] = "a result, not a slide"
            elif known := format_of(path):
                self._companions[path] = known.companions(path)
                self.scanner_files.append(path)
            elif is_zip(path):
                self._add_archive(path)
            elif is_clutter(path):
                super().add_other(path)
            else:
                raise NotAssessableError(
                    ReasonCode.UNSUPPORTED, "a damaged file, or a format that is not read"
                )
        except NotAssessableError as error:
            self.damaged[path] = error

    def settle(self) -> None:
        """Drop copies, labels and the files that belong to a scanner's file, once all are added."""
        super().settle()
        pictures = [path for path in self.scanner_files if is_picture(path)]
        for path, companions in self._companions.items():
            if path in self.scanner_files and path not in pictures:
                for companion in (*companions, *side_pictures(path, (slide_name(path), path.name), pictures)):
                    self._drop(companion, path)
        for path in list(self.damaged):  # the preview of a slide that is not read must not stand in for it
            for companion in side_pictures(path, (slide_name(path), path.name), pictures):
                self._drop(companion, path)

    def _drop(self, companion: Path, slide: Path) -> None:
        """Forget a file, or all files in a folder, that belongs to the scanner's file `slide`."""
        for path in (*self.scanner_files, *self.damaged, *self.refused):
            if path != slide and path.is_relative_to(companion):
                self.damaged.pop(path, None)
                self.refused.pop(path, None)
                self.scanner_files = [other for other in self.scanner_files if other != path]

    def _add_archive(self, path: Path) -> None:
        """Unpack a ZIP archive into the scratch folder, and add its files."""
        if not self.scratch:
            raise NotAssessableError(ReasonCode.UNSUPPORTED, "a ZIP archive; unpack it first")
        folder = Path(tempfile.mkdtemp(dir=self.scratch))
        folder.chmod(0o755)
        self._archives[folder] = path
        self._allowances.append(self._allowances[0] if self._allowances else Allowance.of(path))
        try:
            self.damaged |= unpack(path, folder, self._allowances[0], len(self._allowances))
            self.add([folder])
        finally:
            self._allowances.pop()


def gather(paths: Sequence[Path], leave_out: Path | None = None, scratch: Path | None = None) -> Inputs:
    """Sort all files under these paths, but for those in the folder `leave_out`.

    Archives are read only with a `scratch` folder, which must last as long as their slides are used.
    """
    inputs = Inputs(scratch=scratch)
    if leave_out and not any(map(leave_out.samefile, paths)):
        inputs.seen.add(leave_out.resolve())
    inputs.add(paths)
    inputs.settle()
    return inputs
