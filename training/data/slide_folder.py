"""This module finds the files of the slide that a table's row names."""

from collections import defaultdict
from collections.abc import Sequence
from functools import cached_property
from pathlib import Path

from dicom_io.read.instance import Instance
from dicom_io.read.sorting.dicom_files import DicomFiles
from dicom_io.tables.rows import Row

_SUFFIXES = (".tiff", ".tif", ".svs", ".ndpi", ".mrxs", ".scn", ".bif", ".dcm", ".png", ".jpg", ".jpeg")
# These count last, since such a file often lies beside the slide that was converted or unpacked from it.
_LAST_SUFFIXES = (".ome.tiff", ".ome.tif", ".czi", ".zip")


class SlideFolder:
    """The folder in which the slides that a table names are looked for."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def find(self, row: Row, column: str) -> tuple[Path, ...]:
        """Return the files of the one slide that a row names in this column, or raise RowError.

        The name is a file's or folder's, with or without its suffix, or else a DICOM container identifier or
        series UID.
        """
        name = row.required(column)
        path = self.path_of(name)
        if path.is_file():
            return (path,)
        found = (
            self._with_suffix(row, name, _SUFFIXES)
            or self._dicom_files(row, name)
            or self._with_suffix(row, name, _LAST_SUFFIXES)
        )
        if not found:
            raise row.error(f"there is no file {path}, and no DICOM slide of that name")
        return found

    def path_of(self, name: str) -> Path:
        """Return the path that a name in a table stands for. Backslashes separate folders too."""
        return self.folder / name.replace("\\", "/")

    def _with_suffix(self, row: Row, name: str, suffixes: Sequence[str]) -> tuple[Path, ...]:
        """Return the file that has this name and one of the suffixes, if any. Several raise RowError."""
        spellings = {spelling for suffix in suffixes for spelling in (suffix, suffix.upper())}
        candidates = (Path(f"{self.path_of(name)}{suffix}") for suffix in sorted(spellings))
        files = tuple({file.stat().st_ino: file for file in candidates if file.is_file()}.values())
        if len(files) > 1:
            raise row.error(f"{name} may be {' or '.join(file.name for file in files)}; give the suffix")
        return files

    def _dicom_files(self, row: Row, name: str) -> tuple[Path, ...]:
        """Return the files of the DICOM slide with this folder or identifier, if any. Several raise RowError.

        A folder's damaged files are among them, so that the slide is declined with the cause.
        """
        if (path := self.path_of(name)).is_dir():
            found = DicomFiles.among([path])
            slides, damaged = list(found.slides.values()), found.damaged
        else:
            slides, damaged = self._by_identifier.get(name, []), {}
        if len(slides) > 1:
            raise row.error(f"{name} is {len(slides)} DICOM slides; name one by its Series Instance UID")
        for file, error in damaged.items():
            if not file.is_file():
                raise row.error(f"{file} is {error}")
        return (*sorted(instance.path for slide in slides for instance in slide), *sorted(damaged))

    @cached_property
    def _by_identifier(self) -> dict[str, list[list[Instance]]]:
        """Return the folder's DICOM slides by container identifier and by series UID."""
        slides = defaultdict(list)
        for key, instances in DicomFiles.among([self.folder]).slides.items():
            for name in {key.series_uid, *(instance.text("ContainerIdentifier") for instance in instances)}:
                slides[name].append(instances)
        return slides
