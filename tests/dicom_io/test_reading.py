import copy

import numpy as np
import pytest
from pydicom import Dataset, dcmread, uid
from pydicom.encaps import encapsulate, generate_frames

from dicom_io.instance import Instance
from dicom_io.pyramid import MissingLevelError, choose_pyramid
from dicom_io.reader import open_pyramid
from dicom_io.syntaxes import READABLE_SYNTAXES
from models.errors import NotAssessableError
from models.slide import Box
from tests.support import identity_with, shared, small_drawing, small_slide

DRAWING = small_drawing()


def pyramid_of(paths):
    return choose_pyramid([Instance.read(path) for path in paths])


def graded_pixels(paths):
    with open_pyramid(pyramid_of(paths)) as (level, *_):
        return level.read(Box(0, 0, level.width_px, level.height_px))


def edit(path, **attributes):
    dataset = dcmread(path)
    for keyword, value in attributes.items():
        setattr(dataset, keyword, value)
    dataset.save_as(path)


def frames_of(dataset):
    return list(generate_frames(dataset.PixelData, number_of_frames=dataset.NumberOfFrames))


@pytest.mark.parametrize("syntax", READABLE_SYNTAXES, ids=lambda syntax: syntax.keyword)
def test_every_syntax_that_the_node_accepts_gives_the_right_pixels(tmp_path, syntax):
    paths = small_slide(tmp_path / "a [1]::b*", pixels=DRAWING, downsamples=[1], transfer_syntax=syntax)
    assert np.abs(graded_pixels(paths).astype(int) - DRAWING).mean() < 2


@pytest.mark.parametrize("name", ["skin-jpeg", "skin-jpeg2000"])
def test_another_programs_slide_has_its_known_colour(name):
    pixels = graded_pixels(sorted(shared(f"dicom/{name}").glob("*.dcm")))
    assert pixels.mean(axis=(0, 1)) == pytest.approx((214, 195, 208), abs=1.5)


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


def test_a_concatenation_is_read_only_when_whole(tmp_path):
    (path,) = small_slide(tmp_path, pixels=DRAWING, downsamples=[1])
    whole, parts, concatenation = dcmread(path), [], uid.generate_uid()
    for number, start in enumerate((0, 5, 10), 1):
        part = copy.deepcopy(whole)
        part.SOPInstanceUID, part.SOPInstanceUIDOfConcatenationSource = (
            uid.generate_uid(),
            whole.SOPInstanceUID,
        )
        part.ConcatenationUID, part.InConcatenationNumber = concatenation, number
        part.ConcatenationFrameOffsetNumber, part.NumberOfFrames = start, 5
        part.PixelData = encapsulate(frames_of(whole)[start : start + 5])
        parts.append(tmp_path / f"part-{number}.dcm")
        part.save_as(parts[-1])
    assert (graded_pixels(parts[::-1]) == graded_pixels([path])).all()
    for missing in parts:
        with pytest.raises(MissingLevelError, match="incomplete"):
            pyramid_of([part for part in parts if part != missing])


def test_absent_tiles_of_a_sparse_level_are_glass(tmp_path):
    (path,) = small_slide(tmp_path, pixels=DRAWING, downsamples=[1])
    expected, dataset = graded_pixels([path]).copy(), dcmread(path)
    expected[512:] = 255
    kept = [7, 0, 3, 1, 2, 4, 9, 5, 6, 8]
    groups = []
    for frame in kept:
        position = Dataset()
        position.RowPositionInTotalImagePixelMatrix = 1 + frame // 5 * 256
        position.ColumnPositionInTotalImagePixelMatrix = 1 + frame % 5 * 256
        position.XOffsetInSlideCoordinateSystem = position.YOffsetInSlideCoordinateSystem = 0
        position.ZOffsetInSlideCoordinateSystem = 0
        groups.append(Dataset())
        groups[-1].PlanePositionSlideSequence = [position]
    edit(
        path,
        DimensionOrganizationType="TILED_SPARSE",
        PerFrameFunctionalGroupsSequence=groups,
        NumberOfFrames=len(kept),
        PixelData=encapsulate([frames_of(dataset)[frame] for frame in kept]),
    )
    assert (graded_pixels([path]) == expected).all()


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
