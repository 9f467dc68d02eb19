"""Where on the slide the frames of a sparse level lie."""

import mmap
import re
import struct
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from pydicom import Dataset
from pydicom.filereader import read_sequence_item

from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode

_PER_FRAME_GROUPS = b"\x00\x52\x30\x92"
_UNDEFINED_LENGTH = 0xFFFFFFFF
# Tags with their explicit VR: column and row; Z offset; optical path; what follows the sequence.
_COLUMN_AND_ROW = re.compile(rb"H\0\x1e\x02SL\x04\0(....)H\0\x1f\x02SL\x04\0(....)", re.DOTALL)
_Z_OFFSET = re.compile(rb"@\0J\x07DS(.)\0(?=(.{16}))", re.DOTALL)
_OPTICAL_PATH = re.compile(rb"H\0\x06\x01SH(.)\0(?=(.{0,16}))", re.DOTALL)
_PIXELS_OR_THEIR_TABLE = re.compile(rb"\xe0\x7f(\x10\0O[BW]|\x01\0OV)\0\0")


class Position(NamedTuple):
    left_px: int
    top_px: int
    z_um: float
    optical_path: str


def read_positions(file: BinaryIO, is_implicit: bool, count: int) -> list[Position]:
    """Reads past the Per-frame Functional Groups Sequence, if the file stands at one."""
    start = file.tell()
    has_groups = file.read(len(_PER_FRAME_GROUPS)) == _PER_FRAME_GROUPS
    file.seek(start)
    if not has_groups:
        return []
    return _found_by_tags(file, count) or list(_parsed(file, is_implicit))


def enter_element(file: BinaryIO, is_implicit: bool) -> int:
    """Step to the value of a sequence or of pixel data, and give its length."""
    layout = struct.Struct("<4xI" if is_implicit else "<8xI")
    if len(start := file.read(layout.size)) < layout.size:
        raise NotAssessableError(ReasonCode.UNREADABLE, "the file ends before its pixel data")
    return int(layout.unpack(start)[0])


def _found_by_tags(file: BinaryIO, count: int) -> list[Position] | None:
    """For the usual file, in which every frame states the same things. pydicom takes 0.2 ms a frame."""
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
        match = _PIXELS_OR_THEIR_TABLE.search(content, file.tell())
        groups = content[file.tell() : match.start()] if match else b""
    corners = _COLUMN_AND_ROW.findall(groups)
    heights, paths = (
        [text[: ord(length)].strip(b" \0") for length, text in tag.findall(groups)] or [b""] * count
        for tag in (_Z_OFFSET, _OPTICAL_PATH)
    )
    if not len(corners) == len(heights) == len(paths) == count:
        return None
    file.seek(file.tell() + len(groups))
    return [
        Position(_from_one(column), _from_one(row), float(z or 0), path.decode("latin-1"))
        for (column, row), z, path in zip(corners, heights, paths, strict=True)
    ]


def _from_one(value: bytes) -> int:
    return int.from_bytes(value, "little", signed=True) - 1


def _parsed(file: BinaryIO, is_implicit: bool) -> Iterator[Position]:
    """Item by item, since the whole sequence as data sets would take gigabytes."""
    length = enter_element(file, is_implicit)
    end = None if length == _UNDEFINED_LENGTH else file.tell() + length
    while file.tell() != end and (groups := read_sequence_item(file, is_implicit, True, "ascii")) is not None:
        if planes := groups.get("PlanePositionSlideSequence"):
            path = (groups.get("OpticalPathIdentificationSequence") or [Dataset()])[0]
            yield Position(
                planes[0].ColumnPositionInTotalImagePixelMatrix - 1,
                planes[0].RowPositionInTotalImagePixelMatrix - 1,
                float(planes[0].get("ZOffsetInSlideCoordinateSystem") or 0),
                path.get("OpticalPathIdentifier") or "",
            )
