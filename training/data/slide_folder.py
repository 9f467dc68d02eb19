"""This module finds the files of the slide that a table's row names."""

from collections import defaultdict
from functools import cached_property
from pathlib import Path

from dicom_io.read.instance import Instance, SlideKey
from dicom_io.tables.rows import Row
from models.base.errors import GleasonError

_SUFFIXES = ("", ".tiff", ".tif", ".svs", ".ndpi", ".mrxs", ".scn", ".bif", ".dcm", ".png", ".jpg", ".jpeg")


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
        suffixes = {spelling for suffix in _SUFFIXES for spelling in (suffix, suffix.upper())}
        candidates = (Path(f"{path}{suffix}") for suffix in sorted(suffixes))
        files = {file.stat().st_ino: file for file in candidates if file.is_file()}
        if path.is_file():
            return (path,)
        if len(files) > 1:
            raise row.error(
                f"{name} may be {' or '.join(file.name for file in files.values())}; give the suffix"
            )
        if files:
            return tuple(files.values())
        slides = _dicom_slides(path).get("", {}) if path.is_dir() else self._by_identifier.get(name, {})
        if not slides:
            raise row.error(f"there is no file {path}, and no DICOM slide of that name")
        if len(slides) > 1:
            raise row.error(f"{name} is {len(slides)} DICOM slides; name one by its Series Instance UID")
        return tuple(next(iter(slides.values())))

    def path_of(self, name: str) -> Path:
        """Return the path that a name in a table stands for. Backslashes separate folders too."""
        return self.folder / name.replace("\\", "/")

    @cached_property
    def _by_identifier(self) -> dict[str, dict[SlideKey, list[Path]]]:
        """Return the folder's DICOM slides by their identifiers, reading the headers once."""
        return _dicom_slides(self.folder)


def _dicom_slides(folder: Path) -> dict[str, dict[SlideKey, list[Path]]]:
    """Index the files of a folder's DICOM slides by container identifier and by series UID.

    The empty name lists them all.
    """
    slides: dict[str, dict[SlideKey, list[Path]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted(path for path in folder.rglob("*") if path.is_file()):
        try:
            instance = Instance.read(path)
        except GleasonError:
            continue
        for name in {"", instance.text("ContainerIdentifier"), instance.key.series_uid}:
            slides[name][instance.key].append(path)
    return slides
