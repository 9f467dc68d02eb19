"""Says why a file may rightly lack a row, so that what a kill leaves is told from what a store has lost.

A note is an empty file, made before the step that it explains. It needs neither the job store nor a flush.
"""

from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

NOTE_FOLDERS = _UNFILED, _REPLACED = "unfiled", "replaced"


@dataclass(frozen=True)
class Notes:
    """Names are those of the job store, such as spool/NAME.dcm."""

    _root: Path

    def add_unfiled(self, *names: str) -> None:
        """For a file whose row is about to be written or deleted."""
        for name in names:
            self._path(_UNFILED, name).touch()

    def drop_unfiled(self, name: str) -> None:
        self._path(_UNFILED, name).unlink(missing_ok=True)

    def unfiled(self) -> set[str]:
        return {_name(note.name) for note in self._root.glob(f"{_UNFILED}/*")}

    def unfiled_since(self, name: str) -> float:
        return self._path(_UNFILED, name).stat().st_mtime

    def add_replaced(self, name: str, successor: str) -> None:
        """A replaced copy of an instance stays for as long as its successor does."""
        self._path(_REPLACED, name, successor).touch()

    def drop_replaced(self, name: str, successor: str) -> None:
        self._path(_REPLACED, name, successor).unlink(missing_ok=True)

    def successors(self) -> dict[str, list[str]]:
        """By the replaced file."""
        found = defaultdict(list)
        for note in self._root.glob(f"{_REPLACED}/*+*"):
            name, _, successor = note.name.partition("+")
            found[_name(name)].append(_name(successor))
        return dict(found)

    def _path(self, kind: str, *names: str) -> Path:
        return self._root / kind / "+".join(name.replace("/", "-", 1) for name in names)


def _name(flat: str) -> str:
    return flat.replace("-", "/", 1)
