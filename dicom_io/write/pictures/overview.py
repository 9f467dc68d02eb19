"""Stores a slide's overview as a JPEG file, for viewers of slides that come without a coarse level."""

from pathlib import Path

import numpy as np
from PIL import ExifTags, Image

from models.base.arrays import Rgb
from models.slide.levels import ArrayLevel, Spacing

_UM_PER_INCH = 25400


def save_overview(pixels: Rgb, um_per_px: float, path: Path) -> None:
    """Write an overview with its scale."""
    exif = Image.Exif()  # JFIF's own density is a whole number
    exif[ExifTags.Base.XResolution] = _UM_PER_INCH / um_per_px
    Image.fromarray(pixels).save(path, quality=88, exif=exif)


def load_overview(path: Path) -> ArrayLevel:
    """Read a stored overview as a level of its slide."""
    with Image.open(path) as picture:
        um_per_px = _UM_PER_INCH / float(picture.getexif()[ExifTags.Base.XResolution])
        return ArrayLevel(np.asarray(picture), Spacing(um_per_px, um_per_px))
