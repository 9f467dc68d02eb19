"""Each DICOM level is opened by itself as wsidicom's image data, and its frames are put in their places.

wsidicom's own pyramids are not used: they drop or refuse levels of another tile size or an odd ratio. Nor is
its index of tiles, which moves a sparse frame onto the grid, and makes a whole plane for each Z offset.
"""

from collections.abc import Sequence
from contextlib import ExitStack

import numpy as np
from pydicom import Dataset
from wsidicom.cache import DecodedFrameCache, EncodedFrameCache
from wsidicom.file.wsidicom_file_image_data import WsiDicomFileImageData

from dicom_io.read.faults import unreadable
from dicom_io.read.frames import CheckedReader, Position
from dicom_io.read.level_files import LevelFiles
from dicom_io.read.pixels.colour import to_srgb
from dicom_io.read.pixels.decoding import FrameDecoder
from dicom_io.read.pixels.tiled import TiledLevel, Tiles, grid_corners, joined
from models.base.arrays import Ints, Rgb


def open_level(planes: Sequence[LevelFiles], closer: ExitStack) -> TiledLevel:
    """Return one level, given as one or several focal planes. Its files are opened at the first read."""
    first = planes[0].first
    return TiledLevel(
        planes[0].spacing,
        *first.size_px,
        lambda: joined([_LevelData(plane, closer).placed_tiles() for plane in planes]),
        to_srgb(first.icc_profile),
        closer,
    )


class _LevelData(WsiDicomFileImageData):
    """wsidicom's image data of one instance or concatenation, read through checked readers."""

    def __init__(self, level: LevelFiles, closer: ExitStack) -> None:
        self._first, self._count = level.first, 0
        self._parts: list[CheckedReader] = []
        for part in level.parts:
            self._parts.append(CheckedReader(part, closer.enter_context(part.path.open("rb")), self._count))
            self._count += len(self._parts[-1].frame_index)
        # TiledLevel caches tiles, after it has chosen among focal planes.
        super().__init__(self._parts, DecodedFrameCache(0), EncodedFrameCache(0))

    def placed_tiles(self) -> Tiles:
        """Return the first optical path's frames, each with its place in the level."""
        is_sparse = self._first.text("DimensionOrganizationType") != "TILED_FULL"
        positions = [position for reader in self._parts for position in reader.positions()]
        numbers, corners = self._by_position(positions) if is_sparse and positions else self._by_order()
        byte_counts = np.array([length for reader in self._parts for _, length in reader.frame_index])
        richest = int(numbers[byte_counts[numbers].argmax()])
        decoder = FrameDecoder(self._first.syntax, self._first.header, lambda: self._get_tile_frame(richest))

        def decode(tile: int, factor: int = 1) -> Rgb | None:
            """Return a tile's pixels, smaller by `factor`, or None if its frame has no bytes."""
            if not (frame := self._get_tile_frame(int(numbers[tile]))):
                return None
            return decoder.decode(frame) if factor == 1 else decoder.decode_reduced(frame, factor)

        return Tiles(decoder.tile_px, corners, byte_counts[numbers], decode, decode)

    def _by_order(self) -> tuple[Ints, Ints]:
        """Return the numbers and corners of frames that run by column, row, focal plane and optical path."""
        header = self._first.header
        corners = grid_corners(self._first.size_px, (header.Columns, header.Rows))
        paths = header.get("NumberOfOpticalPaths") or 1
        # Pramana gives each plane an instance, and each instance the number of all planes.
        for planes in (header.get("TotalPixelMatrixFocalPlanes") or 1, 1):
            if self._count in (len(corners) * planes * paths, len(corners) * planes):
                return np.arange(len(corners) * planes), np.tile(corners, (planes, 1))
        raise unreadable("the frames do not match the size that the header gives")

    def _by_position(self, positions: list[Position]) -> tuple[Ints, Ints]:
        """Return the numbers and corners of frames that state their positions."""
        header = self._first.header
        if len(positions) != self._count:
            raise unreadable("the frames do not each have a position")
        paths = [position.optical_path for position in positions]
        wanted = (header.get("OpticalPathSequence") or [Dataset()])[0].get("OpticalPathIdentifier")
        wanted = wanted if wanted in paths else paths[0]
        numbers = [number for number, path in enumerate(paths) if path in (wanted, "")]
        if (header.get("TotalPixelMatrixFocalPlanes") or 1) == 1:
            seen: dict[Position, int] = {}
            for number in numbers:
                twin = seen.setdefault(positions[number], number)
                if twin != number and self._get_tile_frame(twin) != self._get_tile_frame(number):
                    raise unreadable("different frames have the same position")
        corners = np.array([positions[number][:2] for number in numbers]) - 1
        if (corners >= self._first.size_px).any() or (corners <= (-header.Columns, -header.Rows)).any():
            raise unreadable("frames lie outside the size that the header gives")
        return np.array(numbers), corners
