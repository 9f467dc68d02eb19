"""Slides in a scanner's own format (TIFF, SVS, NDPI and others), through OpenSlide."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import openslide
from PIL import Image

from dicom_io.read.colour import to_srgb
from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import Box, Slide, Spacing


@dataclass(frozen=True)
class _ScannerLevel:
    file: openslide.OpenSlide
    index: int
    spacing: Spacing
    width_px: int
    height_px: int
    to_srgb: Callable[[Rgb], Rgb]

    def read(self, box: Box) -> Rgb:
        downsample = self.file.level_downsamples[self.index]
        corner = round(box.left * downsample), round(box.top * downsample)
        region = self.file.read_region(corner, self.index, (box.width, box.height))
        glass = Image.new("RGB", region.size, "white")
        glass.paste(region, mask=region)
        return self.to_srgb(np.asarray(glass))


def is_scanner_file(path: Path) -> bool:
    return openslide.OpenSlide.detect_format(path) is not None


@contextmanager
def open_scanner_file(path: Path, um_per_px: float | None = None) -> Iterator[Slide]:
    try:
        with openslide.OpenSlide(path) as file:
            names = openslide.PROPERTY_NAME_MPP_X, openslide.PROPERTY_NAME_MPP_Y
            if not um_per_px and not all(name in file.properties for name in names):
                raise NotAssessableError(
                    ReasonCode.UNKNOWN_SCALE, f"{path.name} does not give its pixel size"
                )
            x_um, y_um = (um_per_px or float(file.properties[name]) for name in names)
            colours = to_srgb(file.color_profile.tobytes() if file.color_profile else None)
            yield [
                _ScannerLevel(file, index, Spacing(x_um * downsample, y_um * downsample), *size, colours)
                for index, (downsample, size) in enumerate(
                    zip(file.level_downsamples, file.level_dimensions, strict=True)
                )
            ]
    except openslide.OpenSlideError as error:
        raise NotAssessableError(ReasonCode.UNREADABLE, f"{path.name}: {error}") from error
