"""Lays out the node's files. Names are random, so no value from a slide becomes a path."""

import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from models.base.errors import GleasonError
from models.base.files import DRAFT_PREFIX
from plugin.store.folder.notes import NOTE_FOLDERS, Notes

WORKING_FOLDERS = "incoming", "spool", "results", *NOTE_FOLDERS
_CLAIM_WAIT_S = 1  # a command that only asks whether a node runs holds the lock for a moment


@dataclass(frozen=True)
class DataFolder:
    """The folder with all that the node knows. The job store's schema version covers its layout too."""

    root: Path

    @property
    def job_store(self) -> Path:
        return self.root / "jobs.sqlite"

    @property
    def incoming(self) -> Path:
        """Return the folder of the transfers that are under way."""
        return self.root / "incoming"

    @property
    def bundles(self) -> Path:
        """Return the folder of the models that the node can be switched to."""
        return self.root / "bundles"

    @property
    def set_aside(self) -> Path:
        """Return the folder for what no job owns. Only people delete from it."""
        return self.root / "set-aside"

    @property
    def notes(self) -> Notes:
        """Return the notes that say why a file may lack a row."""
        return Notes(self.root)

    def names(self) -> set[str]:
        """Return the names of the spool's files and the results' folders, as the job store writes them."""
        paths = (path for room in ("spool", "results") for path in self.root.glob(f"{room}/*"))
        return {f"{path.parent.name}/{path.name}" for path in paths if path.name != "lost+found"}

    def require_own(self) -> None:
        """Raise GleasonError unless this is a data folder, and belongs to this process's user."""
        owned = next((path for path in (self.job_store, self.root / "spool") if path.exists()), None)
        if not owned:
            raise GleasonError(f"{self.root} is no data folder: it has no {self.job_store.name}")
        if os.getuid() != owned.stat().st_uid:
            raise GleasonError(
                "run this as the node's own user, or the node could not use the files it leaves"
            )

    def remove(self, name: str) -> None:
        """Delete a file or folder by its name within the data folder, if it is there."""
        with suppress(FileNotFoundError):
            shutil.rmtree(path) if (path := self.root / name).is_dir() else path.unlink()

    def put_aside(self, name: str) -> None:
        """Move a file or folder into set-aside/, without replacing any that is there."""
        target = self.set_aside / name
        target.parent.mkdir(parents=True, exist_ok=True)
        if target.exists():
            target = target.with_name(f"{uuid.uuid4().hex}-{target.name}")
        shutil.move(self.root / name, target)

    @property
    def node_lock(self) -> FileLock:
        """Return the lock that a running node holds."""
        return FileLock(self.root / "node.lock", mode=0o600)

    @property
    def deletion_lock(self) -> FileLock:
        """Return the lock that deleting needs. A backup holds it, so that nothing goes meanwhile."""
        return FileLock(self.root / "deletion.lock", mode=0o600)

    @property
    def is_claimed(self) -> bool:
        """Tell whether a node is running on this folder."""
        if not Path(self.node_lock.lock_file).exists():
            return False
        try:
            with self.node_lock.acquire(blocking=False):
                return False
        except Timeout:
            return True

    @property
    def free_bytes(self) -> int:
        return shutil.disk_usage(self.root).free

    def has_free(self, gigabytes: float) -> bool:
        """Tell whether more than so much is free on the folder's disk."""
        return self.free_bytes > gigabytes * 1e9

    def keep(self, received: Path) -> str:
        """Move a received file into the spool, noted as unfiled, and return its name there."""
        path = f"spool/{uuid.uuid4().hex}.dcm"
        self.notes.add_unfiled(path)
        _flush(received)
        received.rename(self.root / path)
        _flush(self.root / "spool")
        return path

    def new_result_folder(self) -> str:
        """Return the name for a new result, noted as unfiled until housekeeping sees its row."""
        self.notes.add_unfiled(name := f"results/{uuid.uuid4().hex}")
        return name

    def flush_result(self, folder: str) -> None:
        """Force a result's files and folder onto the disk."""
        for path in (*(self.root / folder).iterdir(), self.root / folder, self.root / "results"):
            _flush(path)


@contextmanager
def claim_data_folder(root: Path) -> Iterator[DataFolder]:
    """Hold the data folder for this process alone. Make what it lacks, and drop unfinished transfers."""
    folder = DataFolder(root.resolve())
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = folder.node_lock.acquire(_CLAIM_WAIT_S)
    except Timeout as error:
        raise GleasonError(f"another node is running on the data folder {root}") from error
    with lock:
        if folder.job_store.exists() or not set(os.listdir(root)) - {"node.lock"}:  # noqa: PTH208
            root.chmod(0o700)
        for name in (*WORKING_FOLDERS, "bundles"):
            (root / name).mkdir(mode=0o700, exist_ok=True)
        _flush(root)
        for never_acknowledged in [
            *folder.incoming.glob("*.part"),
            *folder.incoming.glob(f"{DRAFT_PREFIX}*"),
        ]:
            folder.remove(f"incoming/{never_acknowledged.name}")
        yield folder


def _flush(path: Path) -> None:
    """Force a file or folder onto the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
