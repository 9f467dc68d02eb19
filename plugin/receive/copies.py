"""Tells one copy of an instance from another."""

from pathlib import Path
from typing import BinaryIO

from zlib_ng.zlib_ng import crc32

from dicom_io.read.frames import is_whole
from dicom_io.read.instance import DamagedFileError, Instance, NotASlideError

_META_START_BYTES = 144  # preamble, prefix, and the element with the meta group's length


def data_set_checksum(instance: Instance, file: BinaryIO) -> str:
    """Return the length and CRC of a file's data set.

    The meta group is left out, so that the checksum is the same by any way that the instance is sent again.
    """
    start = _META_START_BYTES + instance.header.file_meta.get("FileMetaInformationGroupLength", 0)
    crc = 0
    file.seek(start)
    while chunk := file.read(2**20):
        crc = crc32(chunk, crc)
    return f"{file.tell() - start}-{crc:08x}"


def is_worse_copy(instance: Instance, held: Path | None) -> bool:
    """Tell whether an instance is cut short, and would replace a copy that had more.

    `held` is that copy's file, or None if retention has deleted it.
    """
    if is_whole(instance):
        return False
    if not held or not held.exists():
        return True
    try:
        return is_whole(Instance.read(held)) or held.stat().st_size > instance.path.stat().st_size
    except (DamagedFileError, NotASlideError):
        return False
