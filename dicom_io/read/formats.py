"""Opens one slide, whatever its format: DICOM, a scanner's file, or a plain picture."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from PIL import Image
from pydicom.misc import is_dicom

from dicom_io.read.dicom_levels import open_pyramid
from dicom_io.read.inputs import gather
from dicom_io.read.pyramid import choose_pyramid
from dicom_io.read.scanner_file import is_scanner_file, open_scanner_file
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import ArrayLevel, Slide, Spacing


@dataclass(frozen=True)
class OpenedSlide:
    levels: Slide
    full_resolution: Spacing  # what annotations count their pixels in; it may not be among the levels

    @property
    def extent_um(self) -> tuple[float, float]:
        level = self.levels[0]
        return level.width_px * level.spacing.x_um, level.height_px * level.spacing.y_um


@contextmanager
def open_any_slide(paths: Sequence[Path], um_per_px: float | None = None) -> Iterator[OpenedSlide]:
    """`um_per_px` overrules the scale of anything but DICOM."""
    first = paths[0]
    if first.is_dir() or is_dicom(first):
        inputs = gather(paths)
        for path, error in inputs.damaged.items():
            raise NotAssessableError(error.code, f"{error.detail} ({path.name})")
        if len(inputs.slides) != 1:
            raise NotAssessableError(
                ReasonCode.SEVERAL_SCANS, f"it holds {len(inputs.slides)} DICOM slides instead of one"
            )
        (instances,) = inputs.slides.values()
        with open_pyramid(choose_pyramid(instances)) as levels:
            spacings = (one.spacing for one in instances if one.flavour == "VOLUME" and one.spacing)
            yield OpenedSlide(levels, min(spacings, key=lambda spacing: spacing.coarser_um))
    elif is_scanner_file(first):
        with open_scanner_file(first, um_per_px) as levels:
            yield OpenedSlide(levels, levels[0].spacing)
    else:
        try:
            with Image.open(first) as picture:
                pixels = np.asarray(picture.convert("RGB"))
        except (OSError, Image.DecompressionBombError) as error:
            raise NotAssessableError(
                ReasonCode.UNREADABLE, f"neither a slide nor a picture ({error})"
            ) from error
        if um_per_px is None:
            raise NotAssessableError(ReasonCode.UNKNOWN_SCALE, "a plain picture needs its um_per_px")
        spacing = Spacing(um_per_px, um_per_px)
        yield OpenedSlide([ArrayLevel(pixels, spacing)], spacing)
