"""The ways in which frames lie in a file."""

import struct

import imagecodecs
import numpy as np
import pytest
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate, encapsulate_extended, itemize_fragment

from dicom_io.read.frames import is_whole
from dicom_io.read.instance import Instance
from dicom_io.read.syntaxes import JPEG_XL_SYNTAXES
from models.base.errors import NotAssessableError
from tests.slide_forms import as_ybr, cut_into, edit, frames_of, in_syntax, item, pixels_of, recoded, sparse
from tests.support import small_drawing

DRAWING = small_drawing()
GLASS_TILE = 14
SYNTAXES = uid.JPEGBaseline8Bit, uid.JPEG2000Lossless, uid.JPEGLSLossless, JPEG_XL_SYNTAXES[2]


def assert_shows_the_drawing(paths):
    assert np.abs(pixels_of(paths).astype(int) - DRAWING)[:512].mean() < 2


@pytest.mark.parametrize("syntax", SYNTAXES, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("has_table", [True, False])
def test_frames_in_uneven_fragments_and_an_empty_one(tmp_path, syntax, has_table):
    (path,) = in_syntax(DRAWING, tmp_path, syntax)
    items = []
    for number, frame in enumerate(frames_of(dcmread(path))):
        cuts = [0, 40, 60][: 1 + number % 3]
        fragments = [frame[start:end] for start, end in zip(cuts, [*cuts[1:], None], strict=True)]
        items.append(b"".join(map(itemize_fragment, [b""] if number == GLASS_TILE else fragments)))
    offsets = np.cumsum([0, *map(len, items[:-1])]).astype("<u4").tobytes()
    edit(path, PixelData=itemize_fragment(offsets if has_table else b"") + b"".join(items))
    assert_shows_the_drawing([path])
    assert (pixels_of([path])[512:, 1024:] == 255).all()


def test_a_wrong_offset_table_is_passed_over(tmp_path):
    (path,) = in_syntax(DRAWING, tmp_path, uid.JPEGBaseline8Bit)
    data = dcmread(path).PixelData
    edit(path, PixelData=itemize_fragment(struct.pack("<15I", *range(0, 1500, 100))) + data[8:])
    assert_shows_the_drawing([path])


@pytest.mark.parametrize("split", [slice(None), slice(-1, None)], ids=["every frame", "the last frame"])
def test_fragments_with_an_offset_table_which_wsidicom_alone_misreads(tmp_path, split):
    (path,) = in_syntax(DRAWING[100:356, 150:662], tmp_path, uid.JPEGBaseline8Bit)
    expected, frames = pixels_of([path]), frames_of(dcmread(path))
    items = list(map(itemize_fragment, frames))
    items[split] = [
        itemize_fragment(frame[:2000]) + itemize_fragment(frame[2000:]) for frame in frames[split]
    ]
    edit(path, PixelData=itemize_fragment(struct.pack("<2I", 0, len(items[0]))) + b"".join(items))
    assert np.array_equal(pixels_of([path]), expected)


def test_an_extended_offset_table_that_swaps_two_frames_is_passed_over(tmp_path):
    (path,) = in_syntax(DRAWING, tmp_path, uid.JPEGBaseline8Bit)
    expected, (data, *tables) = pixels_of([path]), encapsulate_extended(frames_of(dcmread(path)))
    offsets, lengths = (table[:8] + table[16:24] + table[8:16] + table[24:] for table in tables)
    edit(path, PixelData=data, ExtendedOffsetTable=offsets, ExtendedOffsetTableLengths=lengths)
    assert np.array_equal(pixels_of([path]), expected)


def test_frames_with_more_bits_than_the_header_says_are_unreadable(tmp_path):
    def encode(tile):
        return imagecodecs.jpeg2k_encode(tile.astype(np.uint16) * 257, codecformat="j2k")

    with pytest.raises(NotAssessableError, match="colours or bits"):
        pixels_of(recoded(DRAWING, tmp_path, uid.JPEG2000Lossless, encode, "RGB"))


@pytest.mark.parametrize("photometric", ["RGB", "YBR_FULL"])
def test_uncompressed_frames_colour_by_colour(tmp_path, photometric):
    (path,) = in_syntax(DRAWING, tmp_path, uid.ImplicitVRLittleEndian)
    samples = DRAWING if photometric == "RGB" else as_ybr(DRAWING)
    data = b"".join(np.moveaxis(tile, -1, 0).tobytes() for tile in cut_into(samples))
    edit(path, PixelData=data, PlanarConfiguration=1, PhotometricInterpretation=photometric)
    assert_shows_the_drawing([path])


@pytest.mark.parametrize("syntax", [*SYNTAXES, uid.HTJ2K, uid.RLELossless], ids=lambda syntax: syntax.keyword)
def test_a_frame_cut_short_within_a_whole_file_is_unreadable(tmp_path, syntax):
    (path,) = in_syntax(DRAWING, tmp_path, syntax)
    frames = frames_of(dcmread(path))
    frames[1] = frames[1][: len(frames[1]) // 4 * 2]
    with pytest.raises(NotAssessableError, match="unreadable"):
        pixels_of([edit(path, PixelData=encapsulate(frames))])


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("without_height", [None, 3])
def test_positions_of_the_first_optical_path_however_they_are_written(tmp_path, syntax, without_height):
    (path,) = in_syntax(DRAWING, tmp_path, syntax)
    frames, groups = [], []
    for name, pixels in (("22", 255 - DRAWING), ("1", DRAWING)):
        for number, tile in reversed(list(enumerate(cut_into(pixels)))):
            position = item(
                ColumnPositionInTotalImagePixelMatrix=1 + number % 5 * 256,
                RowPositionInTotalImagePixelMatrix=1 + number // 5 * 256,
            )
            if number != without_height:
                position.ZOffsetInSlideCoordinateSystem = -number / 8
            paths = [item(OpticalPathIdentifier=name)]
            groups.append(
                item(PlanePositionSlideSequence=[position], OpticalPathIdentificationSequence=paths)
            )
            frames.append(tile.tobytes())
    sizes = {"DimensionOrganizationType": "TILED_SPARSE", "NumberOfFrames": len(frames)}
    edit(path, **sizes, PerFrameFunctionalGroupsSequence=groups, PixelData=b"".join(frames))
    assert np.array_equal(pixels_of([path]), DRAWING)


def test_positions_in_sequences_of_undefined_length_and_off_the_grid(tmp_path):
    (path,) = sparse(DRAWING, tmp_path)
    on_the_grid, dataset = pixels_of([path]), dcmread(path)
    dataset["PerFrameFunctionalGroupsSequence"].is_undefined_length = True
    for groups in dataset.PerFrameFunctionalGroupsSequence:
        groups.is_undefined_length_sequence_item = groups[
            "PlanePositionSlideSequence"
        ].is_undefined_length = True
        groups.PlanePositionSlideSequence[0].ColumnPositionInTotalImagePixelMatrix -= 30
    dataset.save_as(path)
    assert np.array_equal(pixels_of([path])[:, :-30], on_the_grid[:, 30:])


@pytest.mark.parametrize(
    "syntax", [uid.JPEGBaseline8Bit, uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian]
)
@pytest.mark.parametrize("padding", [None, bytes(10)])
def test_a_file_is_whole_only_up_to_its_last_pixel(tmp_path, syntax, padding):
    (path,) = in_syntax(DRAWING, tmp_path, syntax)
    if padding:
        edit(path, DataSetTrailingPadding=padding)
    whole, header_bytes = path.read_bytes(), Instance.read(path).header_bytes
    assert is_whole(Instance.read(path))
    for kept in (header_bytes, header_bytes + 20, len(whole) // 2, len(whole) - 40):
        path.write_bytes(whole[:kept])
        assert not is_whole(Instance.read(path)), kept
