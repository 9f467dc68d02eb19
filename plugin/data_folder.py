"""The node's files. Names are random, so no value from a slide becomes a path."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock, Timeout

from models.errors import GleasonError


@dataclass(frozen=True)
class DataFolder:
    """The job store's schema version covers this layout too."""

    root: Path

    @property
    def job_store(self) -> Path:
        return self.root / "jobs.sqlite"

    @property
    def incoming(self) -> Path:
        return self.root / "incoming"

    def keep(self, received: Path) -> str:
        """Move a received file into the spool, for good. Returns its path within the data folder."""
        path = f"spool/{uuid.uuid4().hex}.dcm"
        _flush(received)
        received.rename(self.root / path)
        _flush(self.root / "spool")
        return path

    def new_result_folder(self) -> str:
        return f"results/{uuid.uuid4().hex}"

    def flush_result(self, folder: str) -> None:
        for path in (*(self.root / folder).iterdir(), self.root / folder, self.root / "results"):
            _flush(path)


@contextmanager
def claim_data_folder(root: Path) -> Iterator[DataFolder]:
    folder = DataFolder(root.resolve())
    root.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        lock = FileLock(root / "node.lock").acquire(blocking=False)
    except Timeout as error:
        raise GleasonError(f"another node is running on the data folder {root}") from error
    with lock:
        for name in ("incoming", "spool", "results"):
            (root / name).mkdir(mode=0o700, exist_ok=True)
        _flush(root)
        for never_acknowledged in folder.incoming.glob("*.part"):
            never_acknowledged.unlink()
        yield folder


def _flush(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
