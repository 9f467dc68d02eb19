import gc
import struct
import tracemalloc

import pytest
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from dicom_io.read.formats import open_any_slide
from models.base.errors import NotAssessableError
from models.slide.levels import Box
from models.slide.reading import read_overview
from tests.slide_forms import edit, frames_of
from tests.support import small_slide


def assert_refused_in_little_memory(path, cause):
    tracemalloc.start()
    try:
        with pytest.raises(NotAssessableError, match=cause), open_any_slide([path]) as slide:
            read_overview(slide.levels, 14.4)
        assert tracemalloc.get_traced_memory()[1] < 50e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"TotalPixelMatrixColumns": 2**32 - 1}, "too large: .* the limit is 200 mm a side"),
        ({"TotalPixelMatrixColumns": 150_000, "TotalPixelMatrixRows": 150_000}, "too large: .* 8,000 mm²"),
        ({"TotalPixelMatrixRows": 0}, "implausible scale"),
        ({"Rows": 65535, "Columns": 65535}, "too large: tiles"),
        ({"Rows": 1, "Columns": 1, "TotalPixelMatrixRows": 90_000}, "too large: a level"),
        ({"NumberOfFrames": 2**31 - 1}, "too large: a level"),
        ({"NumberOfFrames": 4_000_000}, "too short for its"),
        ({"BitsAllocated": 16}, "unsupported"),
    ],
)
def test_a_header_past_a_limit(tmp_path, change, cause):
    assert_refused_in_little_memory(edit(*small_slide(tmp_path, downsamples=[1]), **change), cause)


def test_a_later_frame_that_claims_to_be_huge(tmp_path):
    (path,) = small_slide(tmp_path, downsamples=[1])
    frames = frames_of(dcmread(path))
    frames[3] = frames[3].replace(struct.pack(">BHH", 8, 256, 256), struct.pack(">BHH", 8, 60_000, 60_000), 1)
    assert_refused_in_little_memory(edit(path, PixelData=encapsulate(frames)), "do not have the size")


def test_a_deflated_file_is_not_inflated(tmp_path):
    dataset = dcmread(*small_slide(tmp_path, downsamples=[1], transfer_syntax=uid.ExplicitVRLittleEndian))
    dataset.file_meta.TransferSyntaxUID, dataset.PixelData = uid.DeflatedExplicitVRLittleEndian, bytes(10**8)
    dataset.save_as(tmp_path / "deflated.dcm")
    assert_refused_in_little_memory(tmp_path / "deflated.dcm", "deflated")


def test_a_closed_slide_keeps_no_frames(tmp_path):
    paths = small_slide(tmp_path, downsamples=[1])

    def read_whole():
        with open_any_slide(paths) as slide:
            (level,) = slide.levels
            return level.read(Box(0, 0, level.width_px, level.height_px)).nbytes

    read_whole()  # for what is imported on the way
    gc.disable()
    tracemalloc.start()
    try:
        frame_bytes = read_whole()
        assert tracemalloc.get_traced_memory()[0] < frame_bytes / 2
    finally:
        tracemalloc.stop()
        gc.enable()
