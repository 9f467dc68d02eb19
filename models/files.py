"""Folders that appear whole or not at all."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a draft to fill. It takes the folder's place, and that of an older one, only on success."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=folder.parent) as scratch:
        draft = Path(scratch, "new")
        draft.mkdir()
        yield draft
        if folder.exists():
            shutil.move(folder, Path(scratch, "old"))
        draft.rename(folder)
