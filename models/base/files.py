"""This module writes files and folders that appear whole or not at all, and takes their checksums."""

import hashlib
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

DRAFT_PREFIX = ".draft-"
_PROBE_BYTES = 2**20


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
    """Yield a draft's path to write to. The draft takes the file's place only on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=path.parent) as scratch:
        yield Path(scratch, path.name)
        Path(scratch, path.name).replace(path)


def safe_name(label: str, identity: str, otherwise: str) -> str:
    """Return a file name that is readable, safe on any file system, and the same for the same identity.

    `otherwise` stands in for a label without letters or digits.
    """
    safe = re.sub(r"\W+", "-", label)[:40].strip("-") or otherwise
    return f"{safe}-{hashlib.sha256(identity.encode()).hexdigest()[:8]}"


def file_sha256(path: Path) -> str:
    """Return a file's SHA-256 in hexadecimal.

    It does not use hashlib.file_digest, which reads small pieces and waits for Python's lock after each.
    """
    digest = hashlib.sha256()
    with path.open("rb") as file:
        while piece := file.read(2**22):
            digest.update(piece)
    return digest.hexdigest()


def fingerprint(paths: Iterable[Path]) -> str:
    """Return a hash of the size, start, middle and end of each file, in any order of the files.

    It tells slides apart without reading a terabyte.
    """
    digests = []
    for path in paths:
        size = path.stat().st_size
        digest = hashlib.sha256(str(size).encode())
        with path.open("rb") as file:
            for start in (0, size // 2, max(size - _PROBE_BYTES, 0)):
                file.seek(start)
                digest.update(file.read(_PROBE_BYTES))
        digests.append(digest.digest())
    return hashlib.sha256(b"".join(sorted(digests))).hexdigest()
