"""Writes pixels as a DICOM whole-slide pyramid, for the demo and the tests."""

import math
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import highdicom as hd
import imagecodecs
import numpy as np
from PIL import ImageCms
from pydicom import Dataset, uid
from pydicom.dataset import FileMetaDataset
from pydicom.encaps import encapsulate
from pydicom.sr.codedict import codes
from pydicom.valuerep import DSfloat

from models.arrays import Rgb
from models.slide import GLASS, Level, Slide, tiles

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
_LOSSY_METHODS = {
    uid.JPEGBaseline8Bit: "ISO_10918_1",
    uid.JPEG2000: "ISO_15444_1",
    uid.JPEGLSNearLossless: "ISO_14495_1",
}


def made_up_identity(container_id: str) -> Dataset:
    """A patient, study and specimen that are plainly nobody's."""
    identity = Dataset()
    identity.SpecificCharacterSet = "ISO_IR 192"
    identity.PatientName, identity.PatientID = "Test^Slide", "TEST"
    identity.AccessionNumber = identity.StudyID = "TEST"
    identity.StudyDate, identity.StudyTime = "20000101", "000000"
    identity.PatientBirthDate = identity.PatientSex = identity.ReferringPhysicianName = None
    for keyword in ("StudyInstanceUID", "SeriesInstanceUID", "FrameOfReferenceUID"):
        setattr(identity, keyword, uid.generate_uid(prefix=None))
    identity.ContainerIdentifier = container_id
    identity.IssuerOfTheContainerIdentifierSequence, identity.ContainerTypeCodeSequence = [], []
    identity.SpecimenDescriptionSequence = [
        hd.SpecimenDescription(container_id, uid.generate_uid(prefix=None))
    ]
    return identity


def write_slide(
    slide: Slide, identity: Dataset, folder: Path, transfer_syntax: uid.UID = uid.JPEGBaseline8Bit
) -> list[Path]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"level-{number}.dcm" for number in range(len(slide))]
    for level, path in zip(slide, paths, strict=True):
        level_dataset(level, identity, transfer_syntax).save_as(path, enforce_file_format=True)
    return paths


def level_dataset(
    level: Level, identity: Dataset, transfer_syntax: uid.UID = uid.JPEGBaseline8Bit
) -> Dataset:
    """`identity` is applied last, so it can set any attribute."""
    colour_space, encode = (
        _CODECS[transfer_syntax] if transfer_syntax.is_compressed else ("RGB", np.ndarray.tobytes)
    )
    frames = [
        bytes(encode(_padded(level.read(box)))) for box in tiles(level.width_px, level.height_px, _TILE_PX)
    ]
    image = _header(level)
    image.file_meta = FileMetaDataset()
    image.file_meta.TransferSyntaxUID = transfer_syntax
    image.PhotometricInterpretation = colour_space
    image.NumberOfFrames = len(frames)
    image.LossyImageCompression = "00"
    if method := _LOSSY_METHODS.get(transfer_syntax):
        image.LossyImageCompression, image.LossyImageCompressionMethod = "01", method
        image.LossyImageCompressionRatio = math.ceil(len(frames) * 3 * _TILE_PX**2 / sum(map(len, frames)))
    image.add_new(
        "PixelData", "OB", encapsulate(frames) if transfer_syntax.is_encapsulated else b"".join(frames)
    )
    image.update(identity)
    return image


def _padded(pixels: Rgb) -> Rgb:
    tile = np.full((_TILE_PX, _TILE_PX, 3), GLASS, np.uint8)
    tile[: pixels.shape[0], : pixels.shape[1]] = pixels
    return tile


def _header(level: Level) -> Dataset:
    image_type = ["ORIGINAL", "PRIMARY", "VOLUME", "NONE"]
    spacing_mm = level.spacing.y_um / 1000, level.spacing.x_um / 1000
    return _item(
        SOPClassUID=uid.VLWholeSlideMicroscopyImageStorage,
        SOPInstanceUID=uid.generate_uid(prefix=None),
        Modality="SM",
        ImageType=image_type,
        SeriesNumber=1,
        InstanceNumber=1,
        ContentDate="20000101",
        ContentTime="000000",
        AcquisitionDateTime="20000101000000",
        Manufacturer="gleason-node",
        ManufacturerModelName="slide writer",
        DeviceSerialNumber="0",
        SoftwareVersions="1",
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
            _item(XOffsetInSlideCoordinateSystem=20, YOffsetInSlideCoordinateSystem=40)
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
    return [DSfloat(value, auto_format=True) for value in values]


def _item(**attributes: object) -> Dataset:
    item = Dataset()
    for keyword, value in attributes.items():
        setattr(item, keyword, value)
    return item
