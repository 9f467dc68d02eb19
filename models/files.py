"""Files and folders that appear whole or not at all."""

import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".draft-"


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft to fill. It takes the folder's place, and that of an older one, only on success."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder.parent) as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        if folder.exists():
            shutil.move(folder, Path(scratch, "old"))
        draft.rename(folder)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as scratch:
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
