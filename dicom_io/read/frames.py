"""Where an instance's frames lie in its file, and on the slide. Nothing is decoded here."""

import os
import struct
from dataclasses import dataclass
from typing import BinaryIO

import numpy as np
from pydicom.encaps import parse_basic_offsets, parse_fragments
from pydicom.filereader import read_dataset
from pydicom.tag import Tag

from dicom_io.read.faults import raise_machine_fault
from dicom_io.read.instance import Instance
from dicom_io.read.pixels.positions import Position, enter_element, read_positions
from models.base.arrays import Ints
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode

_PIXEL_DATA = Tag("PixelData")
_END_OF_FRAGMENTS = b"\xfe\xff\xdd\xe0\x00\x00\x00\x00"
_ITEM_HEADER_BYTES = 8
# How JPEG and JPEG-LS, JPEG 2000 and JPEG XL start, the last two bare or in a container.
_CODESTREAM_STARTS = b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP", b"\xff\x0a", b"\0\0\0\x0cJXL"


@dataclass(frozen=True)
class Frames:
    bounds: Ints  # the byte at which each frame starts, with its fragments' headers, and the last one's end
    positions: list[Position]  # none where the order of the frames gives their places


def find_frames(instance: Instance, file: BinaryIO) -> Frames:
    header, count = instance.header, int(instance.header.get("NumberOfFrames") or 1)
    is_implicit = instance.syntax.is_implicit_VR
    file.seek(instance.header_bytes)
    positions = read_positions(file, is_implicit, count)
    tables = read_dataset(file, is_implicit, True, stop_when=lambda tag, _vr, _length: tag >= _PIXEL_DATA)
    length = enter_element(file, is_implicit)
    if instance.syntax.is_encapsulated:
        bounds = _encapsulated_bounds(file, count, tables.get("ExtendedOffsetTable"))
    else:
        samples = 2 if header.PhotometricInterpretation == "YBR_FULL_422" else header.SamplesPerPixel
        frame_bytes = header.Rows * header.Columns * samples * header.BitsAllocated // 8
        if length - count * frame_bytes not in (0, 1):
            raise _unreadable(f"the pixel data is not as long as its {count:,} frames")
        bounds = file.tell() + frame_bytes * np.arange(count + 1)
    if bounds[-1] > instance.path.stat().st_size:
        raise _unreadable("the file is cut short")
    return Frames(bounds, positions)


def is_whole(instance: Instance) -> bool:
    """Whether the file goes on to the end of its pixel data."""
    if instance.is_cut_short:
        return False
    with instance.path.open("rb") as file:
        file.seek(-len(_END_OF_FRAGMENTS), os.SEEK_END)
        try:
            if file.read() != _END_OF_FRAGMENTS or not instance.syntax.is_encapsulated:
                find_frames(instance, file)
        except Exception as error:  # noqa: BLE001 - pydicom has no one exception for a damaged file
            raise_machine_fault(error)
            return False
    return True


def have_same_frames(instance: Instance, other: Instance) -> bool:
    with instance.path.open("rb") as file, other.path.open("rb") as other_file:
        file.seek(instance.header_bytes)
        other_file.seek(other.header_bytes)
        while (chunk := file.read(2**20)) == other_file.read(2**20):
            if not chunk:
                return True
    return False


def _encapsulated_bounds(file: BinaryIO, count: int, extended_table: bytes | None) -> Ints:
    table = np.array(parse_basic_offsets(file), np.int64)
    if extended_table:
        table = np.frombuffer(extended_table, "<i8")
    _, fragments = parse_fragments(file)
    if not fragments:
        raise _unreadable("the file ends before its first frame")
    file.seek(fragments[-1] + 4)
    edges = np.array([*fragments, fragments[-1] + _ITEM_HEADER_BYTES + struct.unpack("<I", file.read(4))[0]])
    # A table is often wrong: stale, or wrapped round at 4 GB.
    by_table = np.append(table + edges[0], edges[-1])
    is_in_order = by_table[0] == edges[0] and (np.diff(by_table) >= 0).all()
    if len(table) == count and is_in_order and np.isin(by_table, edges).all():
        return by_table
    if len(fragments) != count:
        edges = np.array([*(start for start in fragments if _starts_frame(file, start)), edges[-1]])
    if len(edges) - 1 != count:
        raise _unreadable(f"the file holds {len(edges) - 1:,} frames, and its header says {count:,}")
    return edges


def _starts_frame(file: BinaryIO, fragment: int) -> bool:
    file.seek(fragment + 4)
    (length,) = struct.unpack("<I", file.read(4))
    return not length or file.read(min(length, 8)).startswith(_CODESTREAM_STARTS)


def _unreadable(detail: str) -> NotAssessableError:
    return NotAssessableError(ReasonCode.UNREADABLE, detail)
