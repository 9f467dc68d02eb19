"""wsidicom reads the frames of one DICOM file here, once they are checked and, if need be, repaired.

A repair changes only what wsidicom is told about the file. Nothing is copied or written.
"""

import errno
import os
from collections.abc import Iterator
from functools import cached_property
from typing import BinaryIO, NamedTuple

import numpy as np
from pydicom import Dataset, uid
from pydicom.encaps import generate_fragments, parse_basic_offsets, parse_fragments
from pydicom.filereader import read_sequence_item
from pydicom.tag import Tag
from upath import UPath
from wsidicom.file.io import OffsetTableType, WsiDicomIO, WsiDicomReader, WsiDicomReadIO
from wsidicom.file.io.constants import ITEM_TAG_BYTES, SEQUENCE_DELIMITER_BYTES, UNDEFINED_LENGTH
from wsidicom.file.io.deferred_dataset_reader import FileDeferredDatasetReader
from wsidicom.file.io.frame_index import FrameIndex
from wsidicom.file.io.per_frame_functional_groups_reader import PerFrameFunctionalGroupsReader
from wsidicom.instance.per_frame_group_positions import PerFrameGroupPositions
from wsidicom.uid import JPEGXL, JPEGXLJPEGRecompression

from dicom_io.read.faults import raise_machine_fault, unreadable
from dicom_io.read.instance import Instance
from models.base.arrays import Ints

# wsidicom opens only the syntaxes that it can also write. Each of these is decoded as its twin is.
_TWIN_SYNTAXES = {uid.HTJ2KLosslessRPCL: uid.HTJ2KLossless, JPEGXLJPEGRecompression: JPEGXL}
# How JPEG and JPEG-LS, JPEG 2000 and JPEG XL start, the last two bare or in a container.
_CODESTREAM_STARTS = b"\xff\xd8\xff", b"\xff\x4f\xff\x51", b"\0\0\0\x0cjP", b"\xff\x0a", b"\0\0\0\x0cJXL"
_ITEM_HEADER_BYTES = 8


class Position(NamedTuple):
    """Where a frame of a sparse level lies. Columns and rows are pixels, counted from 1."""

    column: int
    row: int
    z_um: float
    optical_path: str


class CheckedReader(WsiDicomReader):
    """wsidicom's reader of one file, which checks the frames before it gives any."""

    _positions: PerFrameGroupPositions | None = None
    _is_repaired = False

    def __init__(self, instance: Instance, file: BinaryIO, first_frame: int = 0) -> None:
        """Open `file`, whose frames are numbered from `first_frame` in a concatenation."""
        self._instance, self._first_frame = instance, first_frame
        # With the true path, wsidicom would open the file again, and read all of it to find the frames.
        super().__init__(WsiDicomReadIO(file, UPath(os.devnull)))

    @property
    def transfer_syntax(self) -> uid.UID:
        """Return the file's transfer syntax, or a twin of it that wsidicom accepts."""
        return _TWIN_SYNTAXES.get(self._instance.syntax, self._instance.syntax)

    @property
    def frame_offset(self) -> int:
        """Return the number that this file's first frame has in its level."""
        return self._first_frame

    @cached_property
    def frame_index(self) -> FrameIndex:
        """Return where each frame lies in the file, or raise if frames are missing or too many."""
        if (index := self._index_if_right()) is None:
            edges = self._repaired_edges().astype(np.int64)
            index, self._is_repaired = FrameIndex(edges[:-1], np.diff(edges)), True
        if sum(index[-1]) > self._stream.seek(0, os.SEEK_END):
            raise unreadable("the file is cut short")
        return index

    def positions(self) -> Iterator[Position]:
        """Yield the position of each frame that states one."""
        if found := self._positions:
            columns, rows, names = found.columns.tolist(), found.rows.tolist(), found.optical_path_identifiers
            heights = [0.0] * len(rows) if found.z_offsets is None else found.z_offsets.tolist()
            paths = [""] * len(rows) if names is None else [name.strip() for name in names.tolist()]
            yield from map(Position, columns, rows, heights, paths)

    def read_frame(self, frame_index: int) -> bytes:
        """Return a frame's bytes with its fragments joined. A frame may have no bytes."""
        frame = super().read_frame(frame_index)
        has_fragments = self._is_repaired and self.transfer_syntax.is_encapsulated
        return b"".join(generate_fragments(frame)) if has_fragments else frame

    def _read_dataset(self) -> tuple[Dataset, FileDeferredDatasetReader]:
        """Read on to the pixel data, and give wsidicom a header that says only how large the frames are.

        It refuses many true headers, such as those with planar or uncompressed YCbCr samples.
        """
        header, stream, plain = self._instance.header, self._stream, Dataset()
        plain.Rows, plain.Columns = header.Rows, header.Columns
        plain.NumberOfFrames = int(header.get("NumberOfFrames") or 1)
        plain.PhotometricInterpretation, plain.BitsStored, plain.SamplesPerPixel = "RGB", 8, 3
        if not self.transfer_syntax.is_encapsulated:
            samples = 2 if header.PhotometricInterpretation == "YBR_FULL_422" else header.SamplesPerPixel
            plain.SamplesPerPixel = samples * header.BitsAllocated // 8
        stream.seek(start := self._instance.header_bytes)
        if stream.read(4) == b"\x00\x52\x30\x92":  # the Per-frame Functional Groups Sequence
            groups = _PositionReader(stream, start, plain.NumberOfFrames)
            self._positions, start = groups.read_positions(), groups.end_of_sequence
        stream.read_dataset_from(start, Tag("ExtendedOffsetTable"))
        return plain, FileDeferredDatasetReader(stream, plain, (), (), None, stream.tell())

    def _index_if_right(self) -> FrameIndex | None:
        """Return wsidicom's index of the frames, unless it refuses the file or would misread it.

        It believes an offset table, although one may be stale, wrap round at 4 GB, or span fragments.
        """
        try:
            index = super().frame_index
        except Exception as error:  # noqa: BLE001 - the repair names the cause, if it fails too
            raise_machine_fault(error)
            return None
        if self.offset_table_type in (OffsetTableType.NONE, OffsetTableType.EMPTY):  # it has checked these
            return index
        self._enter_pixel_data()
        edges, _ = self._fragment_edges()
        fragments = np.column_stack([edges[:-1] + _ITEM_HEADER_BYTES, np.diff(edges) - _ITEM_HEADER_BYTES])
        return index if np.array_equal(np.fromiter(index, (np.int64, 2)), fragments) else None

    def _repaired_edges(self) -> Ints:
        """Return the byte at which each frame starts, and the last one's end. Fragments are grouped."""
        count, (length, extended_table) = self.frame_count, self._enter_pixel_data()
        if not self.transfer_syntax.is_encapsulated:
            frame_bytes = self.dataset.tile_size.area * self.dataset.samples_per_pixel
            if length - count * frame_bytes not in (0, 1):
                raise unreadable(f"the pixel data is not as long as its {count:,} frames")
            return np.arange(count + 1) * frame_bytes + int(self._stream.tell())
        edges, table = self._fragment_edges()
        table = np.frombuffer(extended_table, "<i8") if extended_table else table
        by_table = np.append(table + edges[0], edges[-1])
        is_in_order = by_table[0] == edges[0] and (np.diff(by_table) >= 0).all()
        if len(table) == count and is_in_order and np.isin(by_table, edges).all():
            return by_table
        if len(edges) - 1 != count:
            edges = np.array([*filter(self._starts_frame, edges[:-1].tolist()), edges[-1]])
        if len(edges) - 1 != count:
            raise unreadable(f"the file holds {len(edges) - 1:,} frames, and its header says {count:,}")
        return edges

    def _enter_pixel_data(self) -> tuple[int, bytes | None]:
        """Step to the value of Pixel Data, and return its length and the extended offset table."""
        tables = self._stream.read_dataset_from(self._deferred_reader.seek_to_pixel_data(), Tag("PixelData"))
        return _enter_element(self._stream), tables.get("ExtendedOffsetTable")

    def _fragment_edges(self) -> tuple[Ints, Ints]:
        """Return the byte at which each fragment starts, with the last one's end, and the offset table."""
        file = self._stream.stream
        table, (_, starts) = np.array(parse_basic_offsets(file), np.int64), parse_fragments(file)
        if starts:
            file.seek(starts[-1] + 4)
            file.seek(self._stream.read_UL(), os.SEEK_CUR)
        edges = np.array([*starts, file.tell()])
        if file.read(4) == ITEM_TAG_BYTES:  # pydicom takes a failed read for the end of the fragments
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        if not starts:
            raise unreadable("the file ends before its first frame")
        return edges, table

    def _starts_frame(self, fragment: int) -> bool:
        """Tell whether the fragment at this byte starts a codestream, or is an empty frame."""
        self._stream.seek(fragment + 4)
        length = self._stream.read_UL()
        return not length or self._stream.read(min(length, 8)).startswith(_CODESTREAM_STARTS)


class _PositionReader(PerFrameFunctionalGroupsReader):
    """wsidicom's search for the frames' positions, with a fallback that needs little memory."""

    def _parse_positions(self) -> PerFrameGroupPositions | None:
        """Parse the items one by one where the search fails. All of them at once would take gigabytes."""
        self._file.seek(self._sequence_file_position)
        found = list(self._stated_positions())
        self._end_of_sequence = self._file.tell()
        return PerFrameGroupPositions(*map(np.array, zip(*found, strict=True))) if found else None

    def _stated_positions(self) -> Iterator[Position]:
        """Yield the position of each frame that states one."""
        file, length = self._file, _enter_element(self._file)
        end = None if length == UNDEFINED_LENGTH else file.tell() + length
        while file.tell() != end:
            if (groups := read_sequence_item(file.stream, file.is_implicit_VR, True, "ascii")) is None:
                return
            if planes := groups.get("PlanePositionSlideSequence"):
                path = (groups.get("OpticalPathIdentificationSequence") or [Dataset()])[0]
                yield Position(
                    int(planes[0].ColumnPositionInTotalImagePixelMatrix),
                    int(planes[0].RowPositionInTotalImagePixelMatrix),
                    float(planes[0].get("ZOffsetInSlideCoordinateSystem") or 0),
                    path.get("OpticalPathIdentifier") or "",
                )


def _enter_element(stream: WsiDicomIO) -> int:
    """Step to the value of a sequence or of pixel data, and return its length."""
    size = 8 if stream.is_implicit_VR else 12
    if len(start := stream.read(size)) < size:
        raise unreadable("the file ends before its pixel data")
    return int.from_bytes(start[-4:], "little")


def is_whole(instance: Instance) -> bool:
    """Tell whether the file goes on to the end of its pixel data."""
    if instance.is_cut_short:
        return False
    with instance.path.open("rb") as file:
        file.seek(-len(SEQUENCE_DELIMITER_BYTES), os.SEEK_END)
        try:
            if file.read() == SEQUENCE_DELIMITER_BYTES and instance.syntax.is_encapsulated:
                return True
            return len(CheckedReader(instance, file).frame_index) > 0
        except Exception as error:  # noqa: BLE001 - the parsers have no one exception for a damaged file
            raise_machine_fault(error)
            return False


def have_same_frames(instance: Instance, other: Instance) -> bool:
    """Tell whether two files hold the same bytes after their headers."""
    with instance.path.open("rb") as file, other.path.open("rb") as other_file:
        file.seek(instance.header_bytes)
        other_file.seek(other.header_bytes)
        while (chunk := file.read(2**20)) == other_file.read(2**20):
            if not chunk:
                return True
    return False
