"""The pixels of a DICOM level. pydicom finds the frames, and imagecodecs decodes them.

wsidicom 0.36 is no quicker, and refuses empty frames, and fragments without an offset table.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager

import numpy as np
from pydicom import Dataset
from pydicom.encaps import generate_fragments

from dicom_io.read.faults import unreadable
from dicom_io.read.frames import find_frames
from dicom_io.read.instance import Instance
from dicom_io.read.level_files import LevelFiles
from dicom_io.read.pixels.colour import to_srgb
from dicom_io.read.pixels.decoding import FrameDecoder
from dicom_io.read.pixels.positions import Position
from dicom_io.read.pixels.tiled import SharedFile, TiledLevel, Tiles, grid_corners, joined
from dicom_io.read.pyramid import Pyramid
from models.base.arrays import Ints, Rgb
from models.slide.levels import Slide


@contextmanager
def open_pyramid(pyramid: Pyramid) -> Iterator[Slide]:
    with ExitStack() as closer:
        yield [open_level([files], closer) for files in (pyramid.graded, *pyramid.coarser)]


def open_level(planes: Sequence[LevelFiles], closer: ExitStack) -> TiledLevel:
    """Of one level, or of the focal planes of one."""
    first = planes[0].first
    return TiledLevel(
        planes[0].spacing,
        *first.size_px,
        lambda: joined([_tiles(plane, closer) for plane in planes]),
        to_srgb(first.icc_profile),
        closer,
    )


def _tiles(level: LevelFiles, closer: ExitStack) -> Tiles:
    first, header = level.first, level.first.header
    files = [SharedFile(part.path, closer) for part in level.parts]
    frames = [find_frames(part, file.stream) for part, file in zip(level.parts, files, strict=True)]
    starts = np.concatenate([part.bounds[:-1] for part in frames])
    byte_counts = np.concatenate([np.diff(part.bounds) for part in frames])
    owners = np.repeat(np.arange(len(files)), [len(part.bounds) - 1 for part in frames])
    tile_px, is_encapsulated = (header.Columns, header.Rows), first.syntax.is_encapsulated
    decoder = FrameDecoder(
        first.syntax, header.PhotometricInterpretation, tile_px, header.get("PlanarConfiguration") == 1
    )

    def read(number: int) -> bytes:
        data = files[owners[number]].read(int(starts[number]), int(byte_counts[number]))
        return b"".join(generate_fragments(data)) if is_encapsulated else data

    positions = [position for part in frames for position in part.positions]
    if positions and first.text("DimensionOrganizationType") != "TILED_FULL":
        if len(positions) != len(starts):
            raise unreadable("the frames do not each have a position")
        numbers, corners = _by_position(first, positions, read)
    else:
        numbers, corners = _by_order(first, len(starts))

    def decode(tile: int) -> Rgb | None:
        return decoder.decode(frame) if (frame := read(numbers[tile])) else None

    def decode_reduced(tile: int, factor: int) -> Rgb | None:
        return decoder.decode_reduced(frame, factor) if (frame := read(numbers[tile])) else None

    return Tiles(tile_px, corners, byte_counts[numbers], decode, decode_reduced)


def _by_order(first: Instance, count: int) -> tuple[Ints, Ints]:
    """The first optical path's frames, and their corners. They run by column, row, plane and path."""
    header = first.header
    corners = grid_corners(first.size_px, (header.Columns, header.Rows))
    paths = header.get("NumberOfOpticalPaths") or 1
    # Pramana gives each plane an instance, and each instance the number of all planes.
    for planes in (header.get("TotalPixelMatrixFocalPlanes") or 1, 1):
        if count in (len(corners) * planes * paths, len(corners) * planes):
            return np.arange(len(corners) * planes), np.tile(corners, (planes, 1))
    raise unreadable("the frames do not match the size that the header gives")


def _by_position(
    first: Instance, positions: list[Position], read: Callable[[int], bytes]
) -> tuple[Ints, Ints]:
    header = first.header
    paths = [position.optical_path for position in positions]
    wanted = (header.get("OpticalPathSequence") or [Dataset()])[0].get("OpticalPathIdentifier")
    wanted = wanted if wanted in paths else paths[0]
    numbers = [number for number, path in enumerate(paths) if path in (wanted, "")]
    if (header.get("TotalPixelMatrixFocalPlanes") or 1) == 1:
        seen: dict[Position, int] = {}
        for number in numbers:
            twin = seen.setdefault(positions[number], number)
            if twin != number and read(twin) != read(number):
                raise unreadable("different frames have the same position")
    corners = np.array([positions[number][:2] for number in numbers])
    if (corners >= first.size_px).any() or (corners <= (-header.Columns, -header.Rows)).any():
        raise unreadable("frames lie outside the size that the header gives")
    return np.array(numbers), corners
