"""One picture as DICOM, in each of the forms that scanners and converters give it."""

import copy
import io
import json
import struct
from functools import cache

import cv2
import imagecodecs
import numpy as np
from PIL import Image, ImageCms
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate, encapsulate_extended, generate_frames
from pydicom.pixels.encoders import RLELosslessEncoder

from conformance.phantom import as_pyramid
from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.formats import open_any_slide
from dicom_io.read.syntaxes import JPEG_XL_SYNTAXES
from models.bundle import STARTER_BUNDLE, Bundle
from models.slide.levels import ArrayLevel, Box, Spacing, grading_level, tiles
from models.slide.reading import read_scaled
from plugin.config.settings import Settings
from plugin.pipeline.batch import analyse_files
from tests.support import identity_with, shared

FORMS = {}


def form(make):
    FORMS[make.__name__] = make
    return make


def item(**attributes):
    dataset = Dataset()
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    return dataset


def edit(path, **attributes):
    dataset = dcmread(path)
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    dataset.save_as(path)
    return path


def frames_of(dataset):
    return list(generate_frames(dataset.PixelData, number_of_frames=dataset.NumberOfFrames))


def plain(pixels, folder, syntax=uid.JPEGBaseline8Bit, downsamples=(1, 4), **attributes):
    return write_slide(
        as_pyramid(pixels, downsamples=downsamples), identity_with(**attributes), folder, syntax
    )


def cut_into(pixels, side=256):
    padded = np.pad(pixels, [(0, -size % side) for size in pixels.shape[:2]] + [(0, 0)], constant_values=255)
    return [np.ascontiguousarray(padded[box.slices]) for box in tiles(*padded.shape[1::-1], side)]


def recoded(pixels, folder, syntax, encode, photometric):
    (path,) = plain(pixels, folder, syntax, [1])
    return [
        edit(
            path,
            PhotometricInterpretation=photometric,
            PixelData=encapsulate([bytes(encode(tile)) for tile in cut_into(pixels)]),
        )
    ]


def _jpeg(tile):
    return imagecodecs.jpeg8_encode(tile, 92, subsampling="422")


def _rle(tile):
    dataset = Dataset()
    dataset.set_pixel_data(tile, "RGB", 8)
    return RLELosslessEncoder.encode(dataset)


# For the syntaxes that the product reads but does not write.
_ENCODERS = {
    uid.HTJ2KLosslessRPCL: (
        lambda tile: imagecodecs.htj2k_encode(tile, rgb=True, reversible=True),
        "YBR_RCT",
    ),
    JPEG_XL_SYNTAXES[0]: (lambda tile: imagecodecs.jpegxl_encode(tile, lossless=True, effort=1), "RGB"),
    JPEG_XL_SYNTAXES[1]: (lambda tile: imagecodecs.jpegxl_encode_jpeg(_jpeg(tile)), "YBR_FULL_422"),
    JPEG_XL_SYNTAXES[2]: (lambda tile: imagecodecs.jpegxl_encode(tile, distance=0.5, effort=3), "XYB"),
    uid.JPEGLossless: (
        lambda tile: imagecodecs.jpeg8_encode(tile, lossless=True, predictor=6, outcolorspace="RGB"),
        "RGB",
    ),
    uid.JPEGExtended12Bit: (_jpeg, "YBR_FULL_422"),
    uid.RLELossless: (_rle, "RGB"),
}


def in_syntax(pixels, folder, syntax, **attributes):
    if syntax not in _ENCODERS:
        return plain(pixels, folder, syntax, [1], **attributes)
    (path,) = recoded(pixels, folder, uid.JPEGBaseline8Bit, *_ENCODERS[syntax])
    dataset = dcmread(edit(path, **attributes))
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.save_as(path)
    return [path]


def as_ybr(pixels):
    return np.ascontiguousarray(cv2.cvtColor(pixels, cv2.COLOR_RGB2YCrCb)[..., [0, 2, 1]])


for _syntax in (uid.JPEG2000, uid.JPEGLSLossless, uid.ExplicitVRLittleEndian):
    FORMS[_syntax.keyword] = lambda pixels, folder, syntax=_syntax: plain(pixels, folder, syntax)


@form
def ybr_jpeg_tagged_rgb(pixels, folder):
    return plain(pixels, folder, PhotometricInterpretation="RGB")


@form
def rgb_jpeg_tagged_ybr(pixels, folder):
    def encode(tile):
        return imagecodecs.jpeg8_encode(tile, 92, outcolorspace="RGB", subsampling="444")

    return recoded(pixels, folder, uid.JPEGBaseline8Bit, encode, "YBR_FULL_422")


@form
def ybr_jpeg_2000_tagged_rgb(pixels, folder):
    return plain(pixels, folder, uid.JPEG2000, PhotometricInterpretation="RGB")


@form
def jpeg_2000_of_ybr_samples(pixels, folder):
    def encode(tile):
        return imagecodecs.jpeg2k_encode(as_ybr(tile), codecformat="j2k", mct=False)

    return recoded(pixels, folder, uid.JPEG2000Lossless, encode, "YBR_FULL")


def _without_transform(pixels, folder, convert, label):
    def encode(tile):
        return imagecodecs.jpeg2k_encode(convert(tile), codecformat="j2k", mct=False)

    return recoded(pixels, folder, uid.JPEG2000Lossless, encode, label)


@form
def jpeg_2000_of_ybr_samples_labelled_with_a_transform(pixels, folder):
    return _without_transform(pixels, folder, as_ybr, "YBR_RCT")


@form
def jpeg_2000_of_rgb_samples_labelled_with_a_transform(pixels, folder):
    return _without_transform(pixels, folder, np.asarray, "YBR_ICT")


@form
def one_level_at_20x(pixels, folder):
    finer = cv2.resize(pixels, None, fx=1.8, fy=1.8, interpolation=cv2.INTER_CUBIC)
    return write_slide([ArrayLevel(finer, Spacing(0.5, 0.5))], identity_with(), folder)


@form
def odd_pyramid_at_40x(pixels, folder):
    finer = cv2.resize(pixels, None, fx=3.6, fy=3.6, interpolation=cv2.INTER_CUBIC)
    return write_slide(as_pyramid(finer, Spacing(0.25, 0.25), (1, 3, 11)), identity_with(), folder)


def unequal_spacing(pixels, folder):
    wider = cv2.resize(pixels, None, fx=1.5, fy=1, interpolation=cv2.INTER_CUBIC)
    return write_slide(as_pyramid(wider, Spacing(0.6, 0.9)), identity_with(), folder)


@form
def levels_with_different_tiles_padded_as_by_philips(pixels, folder):
    fine, coarse = plain(pixels, folder, ImagedVolumeWidth=15.0, ImagedVolumeHeight=15.0)
    small = as_pyramid(pixels)[1].pixels
    frames = [imagecodecs.jpeg8_encode(tile, 92) for tile in cut_into(small, 128)]
    height, width = (-(-size // 128) * 128 for size in small.shape[:2])
    sizes = {"TotalPixelMatrixRows": height, "TotalPixelMatrixColumns": width, "Rows": 128, "Columns": 128}
    return [fine, edit(coarse, **sizes, NumberOfFrames=len(frames), PixelData=encapsulate(frames))]


@form
def another_orientation(pixels, folder):
    return plain(pixels, folder, ImageOrientationSlide=[1, 0, 0, 0, -1, 0])


@form
def extended_offset_table(pixels, folder):
    (path,) = plain(pixels, folder, downsamples=[1])
    data, offsets, lengths = encapsulate_extended(frames_of(dcmread(path)))
    return [edit(path, PixelData=data, ExtendedOffsetTable=offsets, ExtendedOffsetTableLengths=lengths)]


@form
def concatenated(pixels, folder):
    return in_parts(*plain(pixels, folder, downsamples=[1]))


def in_parts(path):
    """A concatenation of three, the last part first."""
    whole, parts, concatenation, folder = dcmread(path), [], uid.generate_uid(), path.parent
    frames = frames_of(whole)
    for number, start in enumerate(range(0, len(frames), step := -(-len(frames) // 3)), 1):
        part = copy.deepcopy(whole)
        part.SOPInstanceUID, part.SOPInstanceUIDOfConcatenationSource = (
            uid.generate_uid(),
            whole.SOPInstanceUID,
        )
        part.ConcatenationUID, part.InConcatenationNumber = concatenation, number
        part.ConcatenationFrameOffsetNumber, part.NumberOfFrames = start, len(frames[start : start + step])
        part.PixelData = encapsulate(frames[start : start + step])
        part.save_as(folder / f"part-{number}.dcm")
        parts.insert(0, folder / f"part-{number}.dcm")
    path.unlink()
    return parts


def placed(path, pixels, organisation):
    """The tiles that are not all glass, last first, each with its position."""
    dataset, across = dcmread(path), -(-pixels.shape[1] // 256)
    kept = [number for number, tile in enumerate(cut_into(pixels)) if tile.min() < 235][::-1]
    offsets = {f"{axis}OffsetInSlideCoordinateSystem": 0 for axis in "XYZ"}
    positions = [
        item(
            RowPositionInTotalImagePixelMatrix=1 + n // across * 256,
            ColumnPositionInTotalImagePixelMatrix=1 + n % across * 256,
            **offsets,
        )
        for n in kept
    ]
    frames = frames_of(dataset)
    return edit(
        path,
        DimensionOrganizationType=organisation,
        PerFrameFunctionalGroupsSequence=[
            item(PlanePositionSlideSequence=[position]) for position in positions
        ],
        NumberOfFrames=len(kept),
        PixelData=encapsulate([frames[n] for n in kept]),
    )


@form
def sparse(pixels, folder):
    return [placed(*plain(pixels, folder, downsamples=[1]), pixels, "TILED_SPARSE")]


@form
def three_d_with_an_icc_profile_and_an_origin_for_each_level_as_by_leica(pixels, folder):
    """Its profile has red and blue changed round, so pixels read without it look nothing like H&E."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    profile = srgb.replace(b"rXYZ", b"temp").replace(b"bXYZ", b"rXYZ").replace(b"temp", b"bXYZ") + bytes(
        10**7
    )
    profile = struct.pack(">I", len(profile)) + profile[4:]
    transform = ImageCms.buildTransform(io.BytesIO(srgb), io.BytesIO(profile), "RGB", "RGB")
    as_scanned = np.asarray(transform.apply(Image.fromarray(pixels)))
    assert np.abs(as_scanned.astype(int) - pixels).max() > 30
    fine, coarse = plain(as_scanned, folder)
    paths = dcmread(fine).OpticalPathSequence
    paths[0].ICCProfile = profile
    origin = item(XOffsetInSlideCoordinateSystem=24.9986, YOffsetInSlideCoordinateSystem=74.9986)
    edit(coarse, OpticalPathSequence=paths, TotalPixelMatrixOriginSequence=[origin])
    return [edit(placed(fine, as_scanned, "3D"), OpticalPathSequence=paths), coarse]


@form
def three_focal_planes_and_two_optical_paths(pixels, folder):
    (path,) = plain(pixels, folder, downsamples=[1])
    dataset = dcmread(path)
    sharp = frames_of(dataset)
    blurred = [imagecodecs.jpeg8_encode(tile, 70) for tile in cut_into(cv2.GaussianBlur(pixels, (0, 0), 4))]
    dataset.OpticalPathSequence.append(copy.deepcopy(dataset.OpticalPathSequence[0]))
    dataset.OpticalPathSequence[1].OpticalPathIdentifier = "2"
    dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = 0.001
    dataset.TotalPixelMatrixFocalPlanes, dataset.NumberOfOpticalPaths, dataset.NumberOfFrames = (
        3,
        2,
        6 * len(sharp),
    )
    dataset.PixelData = encapsulate(blurred + sharp + blurred * 4)
    dataset.save_as(path)
    return [path]


@form
def sparse_header_and_a_label_elsewhere(pixels, folder):
    fine, label = plain(pixels, folder)
    edit(label, ImageType=["ORIGINAL", "PRIMARY", "LABEL", "NONE"], FrameOfReferenceUID=uid.generate_uid())
    for path in (fine, label):
        dataset = dcmread(path)
        for keyword in (
            "PatientID",
            "SpecimenDescriptionSequence",
            "TotalPixelMatrixOriginSequence",
            "Manufacturer",
        ):
            del dataset[keyword]
        dataset.save_as(path)
    return [label, fine]


@form
def a_level_sent_twice(pixels, folder):
    fine, coarse = plain(pixels, folder)
    (folder / "again.dcm").write_bytes(fine.read_bytes())
    return [fine, coarse, edit(folder / "again.dcm", SOPInstanceUID=uid.generate_uid())]


def analyse_in_process(inputs, out, um_per_px=None, **settings):
    """As `analyze` does, with the model that this process has loaded."""
    bundle, paths = Bundle.open(STARTER_BUNDLE), inputs if isinstance(inputs, list) else [inputs]
    return analyse_files(
        paths, out, bundle, Settings(**settings), lambda *_: None, lambda *_: None, um_per_px
    )


def case_statuses(out):
    return [json.loads(path.read_text("utf-8"))["status"] for path in out.glob("*.case-summary.json")]


def pixels_of(paths, um_per_px=None):
    """Of the level to grade."""
    with open_any_slide(paths, um_per_px) as slide:
        level = grading_level(slide.levels)
        return level.read(Box(0, 0, level.width_px, level.height_px))


def scanned(pixels, folder, identity, left_px=0, top_px=0, z_um=0, downsamples=(1, 4), **attributes):
    """One more pyramid of the identity's series, with its corner at this place of the first one."""
    origin = item(
        XOffsetInSlideCoordinateSystem=f"{25 - top_px * 0.0009:.5f}",
        YOffsetInSlideCoordinateSystem=f"{75 - left_px * 0.0009:.5f}",
        ZOffsetInSlideCoordinateSystem=z_um,
    )
    attributes = {
        "AcquisitionDateTime": "20260101120000",
        "TotalPixelMatrixOriginSequence": [origin],
    } | attributes
    paths = write_slide(as_pyramid(pixels, downsamples=downsamples), identity, folder)
    return [edit(path, SOPInstanceUID=uid.generate_uid(), **attributes) for path in paths]


@cache
def _field(name, left_px, top_px):
    """Real tissue, with glass round it, in 1024 x 1024 pixels."""
    with open_any_slide([shared(f"awkward/{name}/{name}.tif")]) as slide:
        pixels = read_scaled(slide.levels[0], Box(left_px, top_px, 960, 960), 0.9)
    return np.pad(pixels, [(32, 32), (32, 32), (0, 0)], constant_values=255)


def cancer_field():
    return _field("plain_half", 450, 700)


def benign_field():
    return _field("plain_benign", 535, 660)
