"""This module paints drawn outlines into a label map.

Another program's format is a module, and a branch in `read_outlines`.
"""

from pathlib import Path

import cv2
import numpy as np

from dicom_io.read.files.scanner_properties import scanned_corner_px
from dicom_io.read.formats import OpenedSlide
from models.base.arrays import Floats, Ints
from models.base.errors import DataError
from models.slide.tissue import Segmentation
from training.data.annotations.qupath import read_geojson
from training.data.annotations.xml_annotations import read_xml

OUTLINE_SUFFIXES = ".geojson", ".json", ".xml"
_SUBPIXEL_BITS = 4


def read_outlines(path: Path, slide_file: Path, slide: OpenedSlide, masks: Segmentation) -> Ints:
    """Read a file of outlines as a label for each pixel of the segmentation.

    Where outlines overlap, the smaller one counts.
    """
    is_xml = path.suffix.lower() == ".xml"
    outlines = read_xml(path) if is_xml else read_geojson(path, scanned_corner_px(slide_file))
    scale = np.array([slide.full_resolution.x_um, slide.full_resolution.y_um]) / masks.um_per_px
    labels = np.zeros(masks.tissue.shape, np.uint8)
    for drawn in sorted(outlines, key=lambda drawn: -cv2.contourArea(drawn.corners_px.astype(np.float32))):
        corners = drawn.corners_px * scale
        if not np.isfinite(corners).all() or (corners.min(axis=0) > labels.shape[::-1]).any():
            raise DataError(f"{path} has an outline outside the slide; was it drawn on another?")
        left, top = np.floor(corners.min(axis=0)).astype(int).clip(0)
        right, bottom = np.ceil(corners.max(axis=0)).astype(int).clip(0) + 1
        if not (around := labels[top:bottom, left:right]).size:
            continue
        inside = np.zeros(around.shape, np.uint8)
        _fill(inside, corners - (left, top), 1)
        for hole in drawn.holes_px:
            _fill(inside, hole * scale - (left, top), 0)
        around[inside > 0] = drawn.label
    return labels


def _fill(mask: Ints, corners: Floats, value: int) -> None:
    """Paint a polygon into the mask, keeping the corners' fractions of a pixel."""
    fixed_point = np.rint((corners - 0.5) * 2**_SUBPIXEL_BITS).astype(np.int32)
    cv2.fillPoly(mask, [fixed_point], (value,), shift=_SUBPIXEL_BITS)
