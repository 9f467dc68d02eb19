"""ZIP archives are unpacked here, within limits on their size, their files and their nesting."""

import lzma
import re
import shutil
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from dicom_io.read.faults import raise_machine_fault, unreadable
from dicom_io.read.sorting.clutter import is_clutter_name
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode

MOST_FILES = 100_000
MOST_BYTES = 500 * 10**9
MOST_GROWTH = 200  # times the archive's own size
MOST_NESTING = 3
BYTES_AT_ANY_GROWTH = 500 * 10**6  # blank glass without compression shrinks a thousandfold
_BYTES_LEFT_FREE = 10**9
_STARTS = b"PK\x03\x04", b"PK\x05\x06", b"PK\x07\x08"
_IS_ENCRYPTED = 1
_FAULTS = zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, NotImplementedError, ValueError


@dataclass
class Allowance:
    """The bytes and files that one archive, with those within it, may still unpack to."""

    bytes_left: int
    files_left: int = MOST_FILES

    @classmethod
    def of(cls, archive: Path) -> "Allowance":
        """Return the whole allowance for an archive, which grows with the archive's size."""
        return cls(min(max(MOST_GROWTH * archive.stat().st_size, BYTES_AT_ANY_GROWTH), MOST_BYTES))

    def take(self, members: list[zipfile.ZipInfo], folder: Path) -> None:
        """Deduct these members, or raise if they exceed the allowance or the room in `folder`.

        Their stated sizes can be trusted, since zipfile gives no more of a member than that.
        """
        size = sum(member.file_size for member in members)
        if len(members) > self.files_left:
            raise _too_large(f"the limit for an archive is {MOST_FILES:,} files")
        if size > self.bytes_left:
            raise _too_large(
                f"the archive unpacks to {size / 1e9:,.1f} GB; "
                f"the limit is {MOST_GROWTH} times its size, and {MOST_BYTES / 1e9:.0f} GB"
            )
        if size + min(size, _BYTES_LEFT_FREE) > shutil.disk_usage(folder).free:
            raise _too_large(
                f"the archive unpacks to {size / 1e9:,.1f} GB, and the results' disk lacks the room"
            )
        self.bytes_left, self.files_left = self.bytes_left - size, self.files_left - len(members)


def is_zip(path: Path) -> bool:
    """Tell whether the file is a ZIP archive, other than an office document or a program."""
    with path.open("rb") as file:
        return file.read(4) in _STARTS and not is_clutter_name(path.name)


def unpack(archive: Path, folder: Path, allowance: Allowance, depth: int) -> dict[Path, NotAssessableError]:
    """Unpack an archive into an empty folder, and return the members that failed, with the cause."""
    if depth > MOST_NESTING:
        raise _too_large(f"archives within archives; the limit is {MOST_NESTING} deep")
    failed = {}
    try:
        with zipfile.ZipFile(archive) as file:
            members = [member for member in file.infolist() if not member.filename.endswith(("/", "\\"))]
            allowance.take(members, folder)
            for number, member in enumerate(members):
                target = folder / _safe_path(member.filename)
                if target.exists() or target in failed:  # one name can stand twice
                    target = folder / f"again-{number}" / target.name
                if (error := _extract(file, member, target)) and not is_clutter_name(target.name):
                    failed[target] = error
    except _FAULTS as error:
        raise_machine_fault(error)
        raise unreadable(f"the ZIP archive is damaged ({error})") from error
    return failed


def _safe_path(name: str) -> Path:
    """Return a member's name as a relative path that cannot leave the folder."""
    parts = (part.replace(":", "_") for part in re.split(r"[/\\]", name))
    return Path(*([part for part in parts if part.strip(". ")] or ["unnamed"]))


def _extract(file: zipfile.ZipFile, member: zipfile.ZipInfo, target: Path) -> NotAssessableError | None:
    """Write one member to `target`, and return the error if that fails. A link becomes a plain file."""
    if member.flag_bits & _IS_ENCRYPTED:
        return NotAssessableError(ReasonCode.UNSUPPORTED, "it is encrypted; unpack the archive first")
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with file.open(member) as packed, target.open("wb") as unpacked:
            shutil.copyfileobj(packed, unpacked)
    except _FAULTS as error:
        with suppress(OSError):
            target.unlink()
        return unreadable(f"it cannot be unpacked ({error})")
    return None


def _too_large(detail: str) -> NotAssessableError:
    """Return the error for an archive that is past the limit that `detail` names."""
    return NotAssessableError(ReasonCode.TOO_LARGE, detail)
