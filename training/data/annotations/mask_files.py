"""This module reads label masks: pictures or tiled TIFFs that cover the whole slide, at any resolution."""

import math
from pathlib import Path

import numpy as np
import openslide
from PIL import Image
from scipy.ndimage import distance_transform_edt

from dicom_io.read.formats import OpenedSlide
from dicom_io.read.scanner_file import is_scanner_file
from models.base.arrays import Ints, Mask
from models.base.errors import DataError
from models.networks.scores import PATTERNS
from models.slide.levels import tiles
from models.slide.morphology import close
from models.slide.tissue import Segmentation
from training.data.labels import Label

_READ_PX = 2048
MOST_WHOLE_PX = 40e6  # a larger mask is read in parts
_UNKNOWN_VALUE = 255
_EPITHELIUM_VALUE = 2
_CLOSING_UM = 130


def read_mask(path: Path, slide: OpenedSlide, masks: Segmentation, is_radboud: bool) -> Ints:
    """Read a mask file as a label for each pixel of the segmentation.

    In Radboud's masks, 2 is benign epithelium and not cancer.
    """
    try:
        if is_scanner_file(path):
            values = _from_tiles(path, slide, masks)
        else:
            with Image.open(path) as picture:
                rows, columns = _samples(path, picture.size, slide, masks)
                values = np.asarray(picture.getchannel(0) if picture.mode[:3] == "RGB" else picture)
                values = values[np.ix_(rows, columns)].astype(int)
    except (OSError, openslide.OpenSlideError, Image.DecompressionBombError) as error:
        raise DataError(f"{path} cannot be read as a mask: {error}") from error
    if (odd := values[(values > max(Label)) & (values != _UNKNOWN_VALUE)]).size:
        raise DataError(
            f"{path} has the value {odd[0]}; a mask has 1 for benign, 2 for cancer, 3 to 5 for a "
            "pattern, else 0 or 255"
        )
    labels = np.where(values == _UNKNOWN_VALUE, Label.UNKNOWN, values).astype(np.uint8)
    if is_radboud:
        labels[values == _EPITHELIUM_VALUE] = Label.BENIGN
    return _as_regions(labels, values <= Label.BENIGN, masks.um_per_px)


def _as_regions(labels: Ints, is_between: Mask, um_per_px: float) -> Ints:
    """Give the stroma and lumens between labelled glands the nearest gland's label.

    Masks with patterns mark single glands, and patches need regions.
    """
    glands = np.isin(labels, PATTERNS)
    if not glands.any():
        return labels
    nearest = distance_transform_edt(~glands, return_distances=False, return_indices=True)
    closed = close(glands, round(_CLOSING_UM / 2 / um_per_px))
    return np.where(closed & is_between, labels[tuple(nearest)], labels)


def _from_tiles(path: Path, slide: OpenedSlide, masks: Segmentation) -> Ints:
    """Read a tiled mask's value under each pixel of the segmentation, without blending values."""
    with openslide.OpenSlide(path) as file:
        level = file.get_best_level_for_downsample(file.dimensions[0] / masks.tissue.shape[1])
        # OpenSlide blends values where a corner falls between a level's pixels. At level 0 none does.
        if math.prod(size := file.level_dimensions[level]) <= MOST_WHOLE_PX:
            red = np.asarray(file.read_region((0, 0), level, size).getchannel(0))
            return np.asarray(red[np.ix_(*_samples(path, size, slide, masks))])
        rows, columns = _samples(path, file.dimensions, slide, masks)
        values = np.zeros(masks.tissue.shape, np.uint8)
        side = max(_READ_PX * len(columns) // (int(columns[-1]) + 1), 1)
        for box in tiles(len(columns), len(rows), side):
            if masks.tissue[box.slices].any():
                down, across = rows[box.slices[0]], columns[box.slices[1]]
                corner = int(across[0]), int(down[0])
                size = int(across[-1] - across[0] + 1), int(down[-1] - down[0] + 1)
                red = np.asarray(file.read_region(corner, 0, size).getchannel(0))
                values[box.slices] = red[np.ix_(down - down[0], across - across[0])]
    return values


def _samples(path: Path, size: tuple[int, int], slide: OpenedSlide, masks: Segmentation) -> tuple[Ints, Ints]:
    """Return the mask's row and column under the centre of each row and column of the segmentation."""
    (width, height), (width_um, height_um) = size, slide.extent_um
    if abs(height - width * height_um / width_um) > 2 + 0.01 * height:
        raise DataError(f"{path} has {width} x {height} pixels, which is not the shape of its slide")
    rows, columns = (
        np.minimum((np.arange(count) + 0.5) * masks.um_per_px / extent_um * side, side - 1).astype(int)
        for count, extent_um, side in zip(
            masks.tissue.shape, (height_um, width_um), (height, width), strict=True
        )
    )
    return rows, columns
