"""A slide that cannot be graded can still be looked at."""

import io

import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid

from dicom_io.convert.deep_zoom import DeepZoom, thumbnail_jpeg
from dicom_io.read.instance import Instance
from models.base.errors import NotAssessableError
from tests.support import small_drawing, small_slide


def in_grey(image, bits=8):
    green = np.frombuffer(image.PixelData, np.uint8)[1::3]
    image.PixelData = (green if bits == 8 else green.astype("<u2") * 257).tobytes()
    image.SamplesPerPixel, image.PhotometricInterpretation = 1, "MONOCHROME2"
    image.BitsAllocated, image.BitsStored, image.HighBit = bits, bits, bits - 1
    del image.PlanarConfiguration


def inverted(image):
    in_grey(image)
    image.PixelData = (~np.frombuffer(image.PixelData, np.uint8)).tobytes()
    image.PhotometricInterpretation = "MONOCHROME1"


def without_scale(image):
    del image.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence
    del image.ImagedVolumeWidth, image.ImagedVolumeHeight


def with_absurd_scale(image):
    image.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing = [0.9, 0.9]


def as_overview(image):
    image.ImageType = ["ORIGINAL", "PRIMARY", "OVERVIEW", "NONE"]


def opened(folder, change, downsample=1):
    (path,) = small_slide(folder, downsamples=(downsample,), transfer_syntax=uid.ExplicitVRLittleEndian)
    change(image := dcmread(path))
    image.save_as(path)
    instances = [Instance.read(path)]
    return DeepZoom(instances, None, instances)


@pytest.mark.parametrize(
    ("change", "downsample", "um_per_px"),
    [
        pytest.param(lambda image: None, 4, 3.6, id="too coarse"),
        pytest.param(in_grey, 1, 0.9, id="grey"),
        pytest.param(lambda image: in_grey(image, 16), 1, 0.9, id="16 bits"),
        (inverted, 1, 0.9),
        (without_scale, 1, None),
        (with_absurd_scale, 1, None),
        (as_overview, 1, 0.9),
    ],
)
def test_it_shows_its_tissue_and_a_scale_only_if_that_is_known(tmp_path, change, downsample, um_per_px):
    zoom = opened(tmp_path, change, downsample)
    assert (zoom.um_per_px if zoom.has_scale else None) == pytest.approx(um_per_px)
    shown, drawn = (
        np.asarray(picture.resize((22, 14), Image.Resampling.BOX), int)[..., 1]
        for picture in (Image.fromarray(zoom.whole()), Image.fromarray(small_drawing()))
    )
    assert np.abs(shown - drawn).max() < 12 < np.ptp(drawn) / 4


def test_a_header_that_claims_a_vast_picture_is_refused(tmp_path):
    def vast(image):
        image.TotalPixelMatrixColumns = image.TotalPixelMatrixRows = 2**30

    with pytest.raises(NotAssessableError):
        opened(tmp_path, vast)


def test_a_thumbnail_leaves_out_the_glass():
    pixels = np.pad(small_drawing(), ((900, 0), (0, 0), (0, 0)), constant_values=243)
    width, height = Image.open(io.BytesIO(thumbnail_jpeg(pixels))).size
    assert width / height == pytest.approx(750 / 460, rel=0.02)
