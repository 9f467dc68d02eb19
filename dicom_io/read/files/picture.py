"""Plain pictures, such as PNG and JPEG, are read here. They have no scale of their own."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import imagecodecs
import numpy as np
from PIL import Image, ImageOps

from dicom_io.read.faults import raise_machine_fault, unreadable
from dicom_io.read.limits import LARGEST_PICTURE_PX, scale_of
from dicom_io.read.pixels.colour import as_rgb, to_srgb, white_of
from models.base.arrays import Rgb
from models.base.errors import NotAssessableError
from models.base.reasons import ReasonCode
from models.slide.levels import WHITE, ArrayLevel, Slide

_KINDS = "PNG", "JPEG", "JPEG2000", "WEBP", "BMP", "GIF", "PPM", "AVIF"
_DARKEST_WHITE = 64


def is_picture(path: Path) -> bool:
    """Tell whether the file is a plain picture in a format that is read, however large it is."""
    try:
        # A MIRAX file without its folder is a JPEG of the slide's preview.
        with Image.open(path, formats=_KINDS):
            return path.suffix.lower() != ".mrxs"
    except Image.DecompressionBombError:
        return True
    except (OSError, ValueError) as error:
        raise_machine_fault(error)
        return False


@contextmanager
def open_picture(path: Path, um_per_px: float | None = None) -> Iterator[Slide]:
    """Decode a picture whole, and yield it as a slide of one level. It needs `um_per_px`."""
    spacing = scale_of(path, None, um_per_px)
    too_large = NotAssessableError(
        ReasonCode.TOO_LARGE, f"the limit for a plain picture is {LARGEST_PICTURE_PX:,} pixels"
    )
    try:
        with Image.open(path, formats=_KINDS) as picture:
            if picture.width * picture.height > LARGEST_PICTURE_PX:
                raise too_large
            # A phone's JPEG (MPO) holds previews of its one picture.
            if getattr(picture, "n_frames", 1) > 1 and picture.format != "MPO":
                raise NotAssessableError(ReasonCode.UNSUPPORTED, "the file holds several pictures")
            upright = ImageOps.exif_transpose(picture)
            pixels = to_srgb(picture.info.get("icc_profile"))(_pixels(upright))
            if picture.format == "PNG" and pixels.max() < _DARKEST_WHITE:
                # Pillow keeps the upper 8 of 16 bits, of which a camera may have used the lower 12.
                samples = np.atleast_3d(imagecodecs.png_decode(path.read_bytes()))
                pixels = as_rgb(samples, white_of(samples))
    except Image.DecompressionBombError as error:
        raise too_large from error
    except (OSError, SyntaxError, ValueError) as error:  # Pillow raises each of them for a damaged file
        raise_machine_fault(error)
        raise unreadable(f"the picture is damaged ({error})") from error
    yield [ArrayLevel(pixels, spacing)]


def _pixels(picture: Image.Image) -> Rgb:
    """Return a picture of any mode as 8-bit RGB. What is transparent becomes white."""
    if picture.mode.startswith("I"):  # Pillow would clip 16-bit grey
        samples = np.asarray(picture)[..., None]
        return as_rgb(samples, white_of(samples))
    if picture.has_transparency_data:
        picture = Image.alpha_composite(
            Image.new("RGBA", picture.size, (WHITE,) * 4), picture.convert("RGBA")
        )
    return np.asarray(picture.convert("RGB"))
