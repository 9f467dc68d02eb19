import base64

import imagecodecs
import numpy as np
import pytest
from pydicom import uid
from wsidicom import WsiDicom
from wsidicom.codec.decoder import ImageCodecsDecoder

from dicom_io.convert.deep_zoom import DeepZoom
from dicom_io.read.formats import open_slide
from dicom_io.read.instance import Instance
from dicom_io.read.pixels.colour import to_srgb
from dicom_io.read.pixels.decoding import FrameDecoder
from dicom_io.read.pyramid import MissingLevelError, choose_pyramid, sort_series
from dicom_io.read.syntaxes import READABLE_SYNTAXES
from models.base.errors import NotAssessableError
from models.slide.levels import Box
from tests.slide_forms import a_level_sent_twice, concatenated, edit, in_syntax, item, sparse
from tests.support import assess, benign_tissue, identity_with, shared, small_drawing, small_slide

DRAWING = small_drawing()


def pyramid_of(paths):
    return choose_pyramid([Instance.read(path) for path in paths])


def graded_pixels(paths):
    with open_slide([Instance.read(path) for path in paths]) as slide:
        level = slide.levels[0]
        return level.read(Box(0, 0, level.width_px, level.height_px))


@pytest.mark.parametrize("syntax", READABLE_SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_every_syntax_that_the_node_accepts_gives_the_right_pixels(tmp_path, syntax):
    paths = in_syntax(DRAWING, tmp_path / "a [1]::b*", syntax)
    assert np.abs(graded_pixels(paths).astype(int) - DRAWING).mean() < 2


@pytest.mark.parametrize("name", ["skin-jpeg", "skin-jpeg2000"])
def test_another_programs_slide_has_its_known_colour(name):
    pixels = graded_pixels(sorted(shared(f"dicom/{name}").glob("*.dcm")))
    assert pixels.mean(axis=(0, 1)) == pytest.approx((214, 195, 208), abs=1.5)


@pytest.mark.parametrize(
    "name",
    [
        "skin-jpeg/volume.dcm",
        "skin-jpeg2000/volume.dcm",
        "highdicom/sm_image.dcm",
        "highdicom/sm_image_jpegls_nobot.dcm",
        "google/multi_frame_jpeg_camelyon_challenge_image.dcm",
    ],
)
def test_another_programs_slide_gives_wsidicoms_pixels(name):
    instance = Instance.read(shared(f"dicom/{name}"))
    with WsiDicom.open(instance.path) as theirs, open_slide([instance], coarsest_um=50) as ours:
        expected = to_srgb(instance.icc_profile)(np.asarray(theirs.read_region((0, 0), 0, instance.size_px)))
        assert np.array_equal(ours.levels[0].read(Box(0, 0, *instance.size_px)), expected)


@pytest.mark.parametrize("syntax", [uid.JPEGBaseline8Bit, uid.JPEG2000Lossless, uid.ExplicitVRLittleEndian])
@pytest.mark.parametrize("kept", [0.01, 0.4, 0.7])
def test_a_file_cut_short_is_unreadable(tmp_path, syntax, kept):
    (path,) = small_slide(tmp_path, pixels=DRAWING, downsamples=[1], transfer_syntax=syntax)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(NotAssessableError, match="unreadable"):
        graded_pixels([path])


def test_a_file_cut_within_its_last_frame_is_unreadable(tmp_path):
    (path,) = small_slide(tmp_path, pixels=DRAWING[100:330, 150:660], downsamples=[1])
    path.write_bytes(path.read_bytes()[:-9000])
    with pytest.raises(NotAssessableError, match="unreadable"):
        graded_pixels([path])


@pytest.mark.parametrize(
    "change", [{"TotalPixelMatrixColumns": 1400}, {"TotalPixelMatrixColumns": 900}, {"Rows": 240}]
)
def test_a_header_that_contradicts_its_frames_is_unreadable(tmp_path, change):
    (path,) = small_slide(tmp_path, pixels=DRAWING, downsamples=[1])
    edit(path, **change)
    with pytest.raises(NotAssessableError, match="unreadable"):
        graded_pixels([path])


def test_a_concatenation_with_a_part_missing_is_not_read(tmp_path):
    parts = concatenated(DRAWING, tmp_path)
    for missing in parts:
        with pytest.raises(MissingLevelError, match="incomplete"):
            pyramid_of([part for part in parts if part != missing])


def test_analysis_and_the_viewer_show_what_wsidicom_decodes(tmp_path, monkeypatch):
    (path,) = small_slide(tmp_path, pixels=DRAWING, downsamples=[1])
    monkeypatch.setattr(ImageCodecsDecoder, "decode", lambda *_: np.full((256, 256, 3), 77, np.uint8))
    assert (graded_pixels([path]) == 77).all()
    tile = DeepZoom([Instance.read(path)], None).tile(0, 0, 0)
    assert (imagecodecs.jpeg8_decode(tile) == 77).all()


def test_absent_tiles_of_a_sparse_level_are_glass(tmp_path):
    assert (graded_pixels(sparse(DRAWING, tmp_path))[512:, 512:] == 255).all()


@pytest.mark.parametrize("change", [{"PatientID": "OTHER"}, {"ContainerIdentifier": "OTHER"}])
def test_levels_that_name_different_patients_or_slides_are_not_graded(tmp_path, change):
    paths = small_slide(tmp_path, pixels=DRAWING)
    edit(paths[1], **change)
    with pytest.raises(NotAssessableError, match="conflicting identity"):
        pyramid_of(paths)


def test_a_coarse_level_that_lies_elsewhere_is_not_used_to_find_tissue(tmp_path):
    paths = small_slide(tmp_path, identity_with(), DRAWING)
    assert len(pyramid_of(paths).coarser) == 1
    edit(paths[1], ImageOrientationSlide=[1, 0, 0, 0, 1, 0])
    assert not pyramid_of(paths).coarser


def test_a_level_sent_twice_counts_once(tmp_path):
    first, coarse, again = map(Instance.read, a_level_sent_twice(DRAWING, tmp_path))
    assert sort_series([first, coarse, again]) == sort_series([first, coarse])


def test_subsampled_jpeg_2000_is_converted_once():
    frame = base64.b64decode(  # YCbCr 163, 143, 154 in 4:2:2, by opj_compress
        "/0//UQAvAAAAAAAQAAAAEAAAAAAAAAAAAAAAEAAAABAAAAAAAAAAAAADBwEBBwIBBwIB/1IADAAAAAEAAAQEAAH/XAAEQED/"
        "ZAAEAAH/kAAKAAAAAABDAAH/k8fUJBQAXK/0yCN/gAAAAAGEhL//f8HyBhQAXK3RH8PnKBQAXK3WVD0AAAABhIS7r1gAYSEv"
        "/9k="
    )
    header = item(
        Rows=16, Columns=16, SamplesPerPixel=3, BitsAllocated=8, PhotometricInterpretation="YBR_FULL_422"
    )
    pixels = FrameDecoder(uid.JPEG2000, header, lambda: frame).decode(frame)
    assert pixels[0, 0].tolist() == pytest.approx((199, 139, 190), abs=2)


@pytest.mark.parametrize("ids", [("", "4711"), ("UNKNOWN", "UNKNOWN")])
def test_names_count_where_an_id_is_lacking(tmp_path, ids):
    paths = small_slide(tmp_path, pixels=DRAWING)
    for path, name, patient_id in zip(paths, ("One", "Other"), ids, strict=True):
        edit(path, PatientName=name, PatientID=patient_id)
    with pytest.raises(NotAssessableError, match="conflicting identity"):
        pyramid_of(paths)


def test_a_level_that_covers_part_of_the_slide_is_never_benign(tmp_path):
    identity, benign = identity_with(), benign_tissue()
    (part,) = small_slide(tmp_path / "part", identity, benign, downsamples=[1])
    assert assess([part], tmp_path / "a").status == "benign"
    (whole,) = small_slide(tmp_path / "whole", identity, np.tile(benign, (4, 1, 1)), downsamples=[4])
    assert assess([part, whole], tmp_path / "b").reason_code == "too_little_judged"
