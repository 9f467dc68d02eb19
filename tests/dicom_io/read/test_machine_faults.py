"""A fault of the machine is never a finding about the slide."""

import errno
import io
import itertools
import os
from pathlib import Path

import numpy as np
import pytest
import tifffile
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from dicom_io.read.formats import open_any_slide, open_slide
from dicom_io.read.frames import is_whole
from dicom_io.read.instance import Instance
from models.slide.levels import Box
from tests.slide_forms import edit, frames_of, in_syntax, sparse
from tests.support import small_drawing

DRAWING = small_drawing()[100:400, 150:660]
WHOLE = Box(0, 0, *DRAWING.shape[1::-1])


def jpeg(folder):
    return in_syntax(DRAWING, folder, uid.JPEGBaseline8Bit)[0]


def uncompressed(folder):
    return in_syntax(DRAWING, folder, uid.ImplicitVRLittleEndian)[0]


def with_positions(folder):
    return sparse(DRAWING, folder)[0]


def in_fragments(folder):
    path = jpeg(folder)
    return edit(path, PixelData=encapsulate(frames_of(dcmread(path)), 2), DataSetTrailingPadding=bytes(10))


def pixels(instance):
    with open_slide([instance]) as slide:
        return slide.levels[0].read(WHOLE)


@pytest.mark.parametrize("use", [pixels, is_whole])
@pytest.mark.parametrize("form", [jpeg, uncompressed, with_positions, in_fragments])
def test_whichever_read_fails_the_answer_is_right_or_the_systems_error(tmp_path, monkeypatch, form, use):
    instance = Instance.read(form(tmp_path))
    expected, errors = use(instance), []

    class FailingFile(io.FileIO):
        def read(self, size=-1):
            if next(reads) == failing:
                raise OSError(errno.EIO, os.strerror(errno.EIO))
            return super().read(size)

    monkeypatch.setattr(Path, "open", lambda path, _mode: FailingFile(path))
    for failing in itertools.count():
        reads = itertools.count()
        try:
            assert np.array_equal(use(instance), expected)
        except OSError as error:
            errors.append(error.errno)
        if next(reads) <= failing:
            break
    assert set(errors) == {errno.EIO}


def test_a_dicom_file_that_vanishes_is_missing_and_not_damaged(tmp_path):
    with open_any_slide([path := jpeg(tmp_path)]) as slide:
        path.unlink()
        with pytest.raises(FileNotFoundError):
            slide.levels[0].read(WHOLE)


def test_a_tiff_that_vanishes_is_missing_and_not_damaged(tmp_path):
    tifffile.imwrite(path := tmp_path / "a.tif", DRAWING, rowsperstrip=16)
    with open_any_slide([path], um_per_px=0.9) as slide:
        path.unlink()
        with pytest.raises(FileNotFoundError):
            slide.levels[0].read(WHOLE)
