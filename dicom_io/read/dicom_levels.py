"""A slide's pixels, through wsidicom. Each level is opened alone: wsidicom drops or refuses odd pyramids."""

import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from pydicom.uid import RLELossless
from upath import UPath
from wsidicom import WsiDicom
from wsidicom.file import WsiDicomFileSource
from wsidicom.file.io.wsidicom_io import WsiDicomReadIO
from wsidicom.geometry import Point
from wsidicom.instance import TileType

from dicom_io.read.colour import FrameDecoder, to_srgb
from dicom_io.read.pyramid import LevelFiles, Pyramid
from dicom_io.read.syntaxes import READABLE_SYNTAXES
from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Box, Slide, Spacing

_FRAME_CACHE_BYTES = 32 * 2**20  # for each level; enough for the frames that neighbouring regions share


@dataclass(frozen=True)
class _DicomLevel:
    files: LevelFiles
    closer: ExitStack
    _opening: threading.Lock = field(default_factory=threading.Lock)

    @property
    def spacing(self) -> Spacing:
        return self.files.spacing

    @property
    def width_px(self) -> int:
        return self.files.first.size_px[0]

    @property
    def height_px(self) -> int:
        return self.files.first.size_px[1]

    def read(self, box: Box) -> Rgb:
        try:
            with self._opening:
                image = self._image
            pixels: Rgb = image.read_region(
                (box.left, box.top), 0, (box.width, box.height), threads=1, as_array=True
            )
        except (NotAssessableError, MemoryError):
            raise
        except Exception as error:  # wsidicom and its decoders have no common base exception
            raise NotAssessableError(
                ReasonCode.UNREADABLE, f"the pixel data is damaged or in an unsupported form ({error})"
            ) from error
        return self._to_srgb(pixels)

    @cached_property
    def _to_srgb(self) -> Callable[[Rgb], Rgb]:
        return to_srgb(self.files.first.icc_profile)

    @cached_property
    def _image(self) -> WsiDicom:
        header = self.files.first.header
        if (syntax := header.file_meta.TransferSyntaxUID) not in (*READABLE_SYNTAXES, RLELossless):
            raise NotAssessableError(ReasonCode.UNSUPPORTED, f"the transfer syntax {syntax.name}")
        # Streams, because wsidicom would take a path with brackets or colons for a pattern or a URL.
        streams = [
            WsiDicomReadIO(self.closer.enter_context(part.path.open("rb")), filepath=UPath(part.path))
            for part in self.files.parts
        ]
        source = WsiDicomFileSource(streams)
        image = self.closer.enter_context(WsiDicom(source, source_owned=True))
        image.resize_cache(_FRAME_CACHE_BYTES)
        # Its objects refer to each other, so the frames would stay until Python next looks for such cycles.
        self.closer.callback(image.clear_cache)
        for file in source.readers:
            # A JPEG decoder would fill a frame that is cut short with grey.
            if max(start + length for start, length in file.frame_index) > file.filepath.stat().st_size:
                raise NotAssessableError(ReasonCode.UNREADABLE, "the file is cut short")
        data = image.pyramid.base_level.default_instance.image_data
        if syntax.is_compressed and syntax != RLELossless:  # wsidicom has no setting for this
            data._decoder = FrameDecoder(
                syntax, header.PhotometricInterpretation, (header.Columns, header.Rows)
            )
        _check_layout(image, self.files)
        return image


def open_pyramid(pyramid: Pyramid) -> AbstractContextManager[Slide]:
    return open_levels((pyramid.graded, *pyramid.coarser))


@contextmanager
def open_levels(levels: Sequence[LevelFiles]) -> Iterator[Slide]:
    with ExitStack() as closer:
        yield [_DicomLevel(files, closer) for files in levels]


def _check_layout(image: WsiDicom, files: LevelFiles) -> None:
    """Refuse the forms that wsidicom would read without complaint, but wrongly or in part."""
    instance = image.pyramid.base_level.default_instance
    if len(instance.datasets) != len(files.parts) or image.size.to_tuple() != files.first.size_px:
        raise NotAssessableError(
            ReasonCode.UNREADABLE, "the frames do not match the size that the header gives"
        )
    data, tile = instance.image_data, instance.tile_size
    if instance.dataset.tile_type != TileType.SPARSE:
        first_frame = data.get_decoded_tile(Point(0, 0), data.default_z, data.default_path)
        if first_frame.shape != (tile.height, tile.width, 3):
            raise NotAssessableError(
                ReasonCode.UNREADABLE, "the frames do not have the size that the header gives"
            )
        return
    for dataset in instance.datasets:
        corners = np.column_stack([dataset.frame_positions.columns, dataset.frame_positions.rows]) - 1
        if (corners % tile.to_tuple()).any():
            raise NotAssessableError(
                ReasonCode.UNSUPPORTED, "the tiles overlap or do not lie on a regular grid"
            )
        places = np.unique(corners // tile.to_tuple(), axis=0).tolist()
        if any(data.is_sparse(Point(*place), data.default_z, data.default_path) for place in places):
            raise NotAssessableError(
                ReasonCode.UNSUPPORTED,
                "the tiles are spread over focal planes, and no one plane was read whole",
            )
