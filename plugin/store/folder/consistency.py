"""Checks that the job store and the files beside it are consistent, at the start and while the node runs."""

import errno
import os
import shlex
import sqlite3
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError
from models.base.errors import GleasonError
from models.base.files import DRAFT_PREFIX
from plugin.store.database import StoreFault, companions, find_fault, read_only
from plugin.store.folder.data_folder import WORKING_FOLDERS, DataFolder

_OLDEST_SQLITE = 3, 35  # the first with RETURNING
OWNED = "SELECT path FROM instances WHERE path > '' UNION SELECT folder FROM results"
_NEEDED = """
    SELECT path FROM instances JOIN slides ON slides.id = slide_id
    WHERE path > '' AND state NOT IN ('done', 'skipped')
    UNION SELECT path FROM deliveries WHERE delivered_at IS NULL"""
_ARRIVED_SINCE = """
    SELECT 1 FROM instances JOIN slides ON slides.id = slide_id
    WHERE study_uid = ? AND series_uid = ? AND sop_uid = ? AND received_at >= ?"""


@dataclass(frozen=True)
class Unowned:
    """The spool's files and the results' folders that no row names, but for replaced copies."""

    scraps: list[str] = field(default_factory=list)  # drafts and empty files
    leftovers: list[str] = field(default_factory=list)  # of work that was broken off
    strays: list[str] = field(default_factory=list)  # whole and unexplained: the store has lost them


class FolderGuard:
    """Notices when the data folder is taken from under a running node. Make it once the job store is open.

    SQLite would go on writing to a deleted file without a word, and all of that would end with the process.
    """

    def __init__(self, folder: DataFolder) -> None:
        self.folder = folder
        self._opened = {path: path.stat() for path in (folder.job_store, companions(folder.job_store)[0])}

    def loss(self) -> str | None:
        """Say what is gone of the data folder, if anything is. The node can go on once it is back."""
        try:
            if not self.folder.root.is_dir():
                return "the data folder is gone, so new slides are refused; mount it again, or put it back"
            if lost := self._lost_store_file():
                return (
                    f"the job store's file {lost} was deleted or replaced, so new slides are refused; "
                    "mount the data folder again, or stop the node and run gleason-node recover"
                )
            if lost := next(
                (name for name in WORKING_FOLDERS if not (self.folder.root / name).is_dir()), None
            ):
                return f"{lost}/ is gone from the data folder, so new slides are refused; put it back"
        except OSError as error:
            return f"the data folder cannot be read ({error.strerror}), so new slides are refused"
        return None

    def has_room(self, gigabytes: float) -> bool:
        """Tell whether so much disk is free. Raise OSError if the job store is lost."""
        if self._lost_store_file():
            raise OSError(errno.ENOENT, os.strerror(errno.ENOENT))
        return self.folder.has_free(gigabytes)

    def try_writing(self) -> None:
        """Raise OSError unless the node can write to each place that a slide passes through."""
        with tempfile.TemporaryFile(buffering=0, prefix=DRAFT_PREFIX, dir=self.folder.incoming) as probe:
            probe.write(b"0")
        for path in (self.folder.root, *self._opened, *(self.folder.root / name for name in WORKING_FOLDERS)):
            if not os.access(path, os.W_OK):
                raise PermissionError(errno.EACCES, f"{path.name} is read-only")

    def _lost_store_file(self) -> str | None:
        """Return the name of a file of the job store that is no longer the one that SQLite has open."""
        for path, opened in self._opened.items():
            try:
                now = path.stat()
            except (FileNotFoundError, NotADirectoryError):
                return path.name
            if not os.path.samestat(now, opened) or (path == self.folder.job_store and not now.st_size):
                return path.name
        return None


def require_recent_sqlite() -> None:
    """Raise GleasonError if this Python's SQLite would open the job store, and then fail at some changes."""
    if sqlite3.sqlite_version_info < _OLDEST_SQLITE:
        raise GleasonError(
            f"this Python has SQLite {sqlite3.sqlite_version}, and the job store needs 3.35 or later; "
            "use a Python that brings its own, as those of uv and conda-forge do"
        )


def require_consistency(folder: DataFolder) -> None:
    """Raise GleasonError, with the command that recovers, if the job store and its files disagree.

    Call it before the job store is opened, which would make a missing or empty one look sound.
    """
    if cause := disagreement(folder):
        raise GleasonError(
            f"{folder.root}: {cause}. Nothing was deleted. To rebuild the queue from the files, run:\n"
            f"  gleason-node recover --data {shlex.quote(str(folder.root))}\n"
            "Add your --config. If there is a backup, add --backup DIR: it restores users and grades too."
        )


def disagreement(folder: DataFolder) -> str | None:
    """Say what is wrong with the job store or how it differs from the files, if it does."""
    require_recent_sqlite()
    fault = find_fault(folder.job_store)
    if fault in (StoreFault.MISSING, StoreFault.EMPTY):
        is_new = all(is_scrap(folder.root / name) for name in folder.names())
        return None if is_new else f"{fault}, though spool/ or results/ holds files"
    if fault:
        return str(fault)
    if strays := find_unowned(folder).strays:
        return f"the job store knows nothing of {len(strays)} of its files and results, such as {strays[0]}"
    with read_only(folder.job_store) as store:
        missing = [name for (name,) in store.execute(_NEEDED) if not (folder.root / name).exists()]
    if missing:
        return (
            f"{len(missing)} of the files that wait for analysis or delivery are gone, such as {missing[0]}"
        )
    return None


def find_unowned(folder: DataFolder) -> Unowned:
    """Return the files and result folders that no row names, sorted by what explains them."""
    # In this order, it is right while the node runs: a note comes before its file, and goes after its row.
    names, unfiled, unowned = folder.names(), folder.notes.unfiled(), Unowned()
    with read_only(folder.job_store) as store:
        names.difference_update(name for (name,) in store.execute(OWNED))
        for name in sorted(names - folder.notes.successors().keys()):
            try:
                if is_scrap(path := folder.root / name):
                    unowned.scraps.append(name)
                elif name in unfiled or not _is_lost_work(path, store):
                    unowned.leftovers.append(name)
                else:
                    unowned.strays.append(name)
            except FileNotFoundError:
                continue
    return unowned


def is_scrap(path: Path) -> bool:
    """Tell whether a file or folder is a draft or empty, so that nothing is lost with it."""
    if path.name.startswith(DRAFT_PREFIX):
        return True
    return not (any(path.iterdir()) if path.is_dir() else path.stat().st_size)


def _is_lost_work(path: Path, store: sqlite3.Connection) -> bool:
    """Tell whether an unowned path holds a result, or a whole instance that the store has not seen."""
    if path.is_dir():
        return any(path.glob("*.json")) or any(path.glob("*.dcm"))
    try:
        instance = Instance.read(path)
    except (DamagedFileError, NotASlideError):
        return False
    # The first release left replaced copies without a note. The store has seen them, and what came later.
    is_known = store.execute(
        _ARRIVED_SINCE, (*instance.key, instance.sop_uid, path.stat().st_mtime)
    ).fetchone()
    from dicom_io.read.frames import is_whole  # noqa: PLC0415 - 27 MB, which the listener seldom needs

    return is_whole(instance) and not is_known
