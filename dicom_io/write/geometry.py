"""Places a slide's pixels in its frame of reference."""

import highdicom as hd
import numpy as np
from pydicom import Dataset
from pydicom.valuerep import DSfloat

from dicom_io.read.instance import Instance
from dicom_io.write.provenance import bare_reference
from models.base.arrays import Floats
from models.slide.levels import Spacing


def in_frame_of_reference_mm(points_mm: Floats, source: Instance) -> Floats:
    """Convert x and y in the image, counted from its top left, to the slide's frame of reference."""
    across_and_down = np.reshape(source.header.ImageOrientationSlide, (2, 3)).astype(float)
    return np.asarray((*source.origin_mm, 0) + points_mm @ across_and_down)


def geometry_of(source: Instance, spacing: Spacing) -> Dataset:
    """Return the source image as highdicom needs it, with what real headers lack filled in."""
    image = bare_reference(source)
    for keyword in (
        "FrameOfReferenceUID",
        "ImageOrientationSlide",
        "Rows",
        "Columns",
        "TotalPixelMatrixRows",
        "TotalPixelMatrixColumns",
        "LossyImageCompression",
        "LossyImageCompressionRatio",
        "LossyImageCompressionMethod",
    ):
        if source.header.get(keyword):
            image.add(source.header[keyword])
    image.NumberOfFrames = source.header.get("NumberOfFrames") or 1
    image.PositionReferenceIndicator = "SLIDE_CORNER"
    image.DimensionOrganizationType = "TILED_FULL"
    origin, shared = Dataset(), Dataset()
    origin.XOffsetInSlideCoordinateSystem, origin.YOffsetInSlideCoordinateSystem = (
        DSfloat(mm, auto_format=True) for mm in source.origin_mm
    )
    shared.PixelMeasuresSequence = pixel_measures(spacing)
    image.TotalPixelMatrixOriginSequence, image.SharedFunctionalGroupsSequence = [origin], [shared]
    return image


def pixel_measures(spacing: Spacing) -> hd.PixelMeasuresSequence:
    """Return a pixel spacing as DICOM states it."""
    # The standard demands a thickness, which a heat map does not have.
    return hd.PixelMeasuresSequence((spacing.y_um / 1000, spacing.x_um / 1000), slice_thickness=0.001)
