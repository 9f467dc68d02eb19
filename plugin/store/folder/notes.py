"""A note says why a file may rightly lack a row, which tells a killed node from a damaged job store.

A note is an empty file, made before the step that it explains. It needs neither the job store nor a flush.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

NOTE_FOLDERS = _UNFILED, _REPLACED = "unfiled", "replaced"


@dataclass(frozen=True)
class Notes:
    """The notes in one data folder. Files are named as in the job store, such as spool/NAME.dcm."""

    _root: Path

    def add_unfiled(self, *names: str) -> None:
        """Note that the rows of these files are about to be written or deleted."""
        for name in names:
            self._path(_UNFILED, name).touch()

    def drop_unfiled(self, name: str) -> None:
        """Remove the note that a file's row is about to be written or deleted."""
        self._path(_UNFILED, name).unlink(missing_ok=True)

    def unfiled(self) -> set[str]:
        """Return the names of the files whose rows were about to be written or deleted."""
        return {_name(note.name) for note in self._root.glob(f"{_UNFILED}/*")}

    def unfiled_since(self, name: str) -> float:
        """Return when a file was noted as unfiled."""
        return self._path(_UNFILED, name).stat().st_mtime

    def add_replaced(self, name: str, successor: str) -> None:
        """Note that a newer copy has replaced this file, which stays as long as its successor does."""
        self._path(_REPLACED, name, successor).touch()

    def drop_replaced(self, name: str, successor: str) -> None:
        """Remove the note that this successor has replaced a file."""
        self._path(_REPLACED, name, successor).unlink(missing_ok=True)

    def successors(self) -> dict[str, list[str]]:
        """Return the names of each replaced file's successors."""
        found = defaultdict(list)
        for note in self._root.glob(f"{_REPLACED}/*+*"):
            name, _, successor = note.name.partition("+")
            found[_name(name)].append(_name(successor))
        return dict(found)

    def _path(self, kind: str, *names: str) -> Path:
        """Return the path of the note of this kind about these files."""
        return self._root / kind / "+".join(name.replace("/", "-", 1) for name in names)


def _name(flat: str) -> str:
    """Turn a file's name as a note spells it back into its name in the job store."""
    return flat.replace("-", "/", 1)
