"""Pixels are written here as a DICOM whole-slide pyramid."""

import math
import tempfile
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import highdicom as hd
import imagecodecs
import numpy as np
from PIL import ImageCms
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import itemize_fragment
from pydicom.sr.codedict import codes
from pydicom.valuerep import DSfloat

from models.base.arrays import Rgb
from models.base.release import VERSION
from models.slide.levels import WHITE, Level, Slide, tiles

_TILE_PX = 256
_JPEG_2000 = partial(imagecodecs.jpeg2k_encode, codecformat="j2k", mct=True)
_HTJ2K = partial(imagecodecs.htj2k_encode, rgb=True)
# For each compressed syntax, the colour space that its encoder writes, and the encoder.
_CODECS: dict[str, tuple[str, Callable[[Rgb], bytes | bytearray]]] = {
    uid.JPEGBaseline8Bit: ("YBR_FULL_422", partial(imagecodecs.jpeg8_encode, level=92, subsampling="422")),
    uid.JPEGLosslessSV1: ("RGB", partial(imagecodecs.jpeg8_encode, lossless=True, outcolorspace="RGB")),
    uid.JPEG2000: ("YBR_ICT", partial(_JPEG_2000, level=50, reversible=False)),
    uid.JPEG2000Lossless: ("YBR_RCT", partial(_JPEG_2000, reversible=True)),
    uid.HTJ2K: ("YBR_RCT", partial(_HTJ2K, reversible=True)),
    uid.HTJ2KLossless: ("YBR_RCT", partial(_HTJ2K, reversible=True)),
    uid.JPEGLSLossless: ("RGB", imagecodecs.jpegls_encode),
    uid.JPEGLSNearLossless: ("RGB", partial(imagecodecs.jpegls_encode, level=2)),
}
_RAW = "RGB", np.ndarray.tobytes
_LOSSY_METHODS = {
    uid.JPEGBaseline8Bit: "ISO_10918_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.JPEGLSNearLossless: "ISO_14495_1",
}


def write_slide(
    slide: Slide, identity: Dataset, folder: Path, transfer_syntax: uid.UID = uid.JPEGBaseline8Bit
) -> list[Path]:
    """Write each level as a DICOM file in `folder`, and return the files' paths.

    `identity` holds the attributes of the patient, the study and the series.
    """
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"level-{number}.dcm" for number in range(len(slide))]
    headers = [level_header(level, identity, number, transfer_syntax) for number, level in enumerate(slide)]
    for level, header, path in zip(slide, headers, paths, strict=True):
        header.AcquisitionDateTime = headers[0].AcquisitionDateTime  # it marks the levels of one scan
        _write_level(level, header, path)
    return paths


def level_header(
    level: Level, identity: Dataset, number: int, transfer_syntax: uid.UID = uid.JPEGBaseline8Bit
) -> Dataset:
    """Return the header of a pyramid's level `number`. `identity` overrules any other attribute."""
    image = _header(level, "RESAMPLED" if number else "NONE")
    image.SOPInstanceUID = uid.generate_uid(
        entropy_srcs=[identity.SeriesInstanceUID, repr(level.spacing), transfer_syntax]
    )
    image.InstanceNumber = number + 1
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = transfer_syntax
    image.PhotometricInterpretation = _CODECS.get(transfer_syntax, _RAW)[0]
    image.NumberOfFrames = math.ceil(level.width_px / _TILE_PX) * math.ceil(level.height_px / _TILE_PX)
    image.LossyImageCompression = "01" if transfer_syntax in _LOSSY_METHODS else "00"
    image.update(identity)
    return image


def _write_level(level: Level, image: Dataset, path: Path) -> None:
    """Encode a level's tiles, and save them under the header `image`.

    The frames wait in a file, not in memory, until their size is known.
    """
    syntax = image.file_meta.TransferSyntaxUID
    encode = _CODECS.get(syntax, _RAW)[1]
    with tempfile.TemporaryFile(dir=path.parent) as frames:
        if syntax.is_encapsulated:
            frames.write(itemize_fragment(b""))  # no offset table: its offsets end at 4 GB
        for box in tiles(level.width_px, level.height_px, _TILE_PX):
            frame = bytes(encode(_padded(level.read(box))))
            frames.write(itemize_fragment(frame + bytes(len(frame) % 2)) if syntax.is_encapsulated else frame)
        if method := _LOSSY_METHODS.get(syntax):
            image.LossyImageCompressionMethod = method
            image.LossyImageCompressionRatio = math.ceil(
                image.NumberOfFrames * 3 * _TILE_PX**2 / frames.tell()
            )
        frames.seek(0)
        image.add_new("PixelData", "OB", frames)
        image.save_as(path, enforce_file_format=True)


def _padded(pixels: Rgb) -> Rgb:
    """Return the pixels as a whole tile, filled up with white at the right and the bottom."""
    tile = np.full((_TILE_PX, _TILE_PX, 3), WHITE, np.uint8)
    tile[: pixels.shape[0], : pixels.shape[1]] = pixels
    return tile


def _header(level: Level, derivation: str) -> Dataset:
    """Return the attributes of a level that depend on neither its identity nor its compression."""
    image_type = ["ORIGINAL" if derivation == "NONE" else "DERIVED", "PRIMARY", "VOLUME", derivation]
    # The standard demands a time of acquisition. That of writing is the only one known.
    date, clock = time.strftime("%Y%m%d %H%M%S").split()
    spacing_mm = level.spacing.y_um / 1000, level.spacing.x_um / 1000
    return _item(
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        Modality="SM",
        ImageType=image_type,
        SeriesNumber=1,
        ContentDate=date,
        ContentTime=clock,
        AcquisitionDateTime=date + clock,
        Manufacturer="gleason-node",
        ManufacturerModelName="slide writer",
        DeviceSerialNumber="0",
        SoftwareVersions=VERSION,
        PositionReferenceIndicator="SLIDE_CORNER",
        Rows=_TILE_PX,
        Columns=_TILE_PX,
        SamplesPerPixel=3,
        PlanarConfiguration=0,
        BitsAllocated=8,
        BitsStored=8,
        HighBit=7,
        PixelRepresentation=0,
        TotalPixelMatrixColumns=level.width_px,
        TotalPixelMatrixRows=level.height_px,
        TotalPixelMatrixFocalPlanes=1,
        TotalPixelMatrixOriginSequence=[
            _item(XOffsetInSlideCoordinateSystem=25, YOffsetInSlideCoordinateSystem=75)
        ],
        ImageOrientationSlide=[0, -1, 0, -1, 0, 0],
        ImagedVolumeWidth=level.width_px * spacing_mm[1],
        ImagedVolumeHeight=level.height_px * spacing_mm[0],
        ImagedVolumeDepth=1,
        VolumetricProperties="VOLUME",
        SpecimenLabelInImage="NO",
        BurnedInAnnotation="NO",
        FocusMethod="AUTO",
        ExtendedDepthOfField="NO",
        AcquisitionContextSequence=[],
        DimensionOrganizationType="TILED_FULL",
        DimensionOrganizationSequence=[_item(DimensionOrganizationUID=uid.generate_uid(prefix=None))],
        NumberOfOpticalPaths=1,
        OpticalPathSequence=[
            _item(
                OpticalPathIdentifier="1",
                IlluminationTypeCodeSequence=[
                    hd.sr.CodedConcept.from_code(codes.DCM.BrightfieldIllumination)
                ],
                IlluminationColorCodeSequence=[hd.sr.CodedConcept.from_code(codes.SCT.FullSpectrum)],
                ICCProfile=ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(),
            )
        ],
        SharedFunctionalGroupsSequence=[
            _item(
                PixelMeasuresSequence=[
                    _item(PixelSpacing=_decimal_strings(spacing_mm), SliceThickness=0.001)
                ],
                WholeSlideMicroscopyImageFrameTypeSequence=[_item(FrameType=image_type)],
            )
        ],
    )


def _decimal_strings(values: Sequence[float]) -> list[DSfloat]:
    """Return numbers as DICOM decimal strings, which hold at most 16 characters."""
    return [DSfloat(value, auto_format=True) for value in values]


def _item(**attributes: object) -> Dataset:
    """Return a data set with these attributes, given by their keywords."""
    item = Dataset()
    for keyword, value in attributes.items():
        setattr(item, keyword, value)
    return item
