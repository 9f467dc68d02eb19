"""The work on a slide follows its tissue, not its glass."""

from dataclasses import fields

import numpy as np
import pytest
from pydicom import uid

from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.formats import open_any_slide
from dicom_io.read.pixels.decoding import FrameDecoder
from models.slide import reading, tissue
from models.slide.levels import ArrayLevel, Box, Spacing
from models.slide.reading import read_overview, read_scaled
from models.slide.resampling import BICUBIC, BOX
from tests.support import identity_with, small_drawing, small_slide
from tests.wide_slide import wide_slide


def spy(monkeypatch, owner, name):
    calls, function = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *given: (calls.append(given), function(*given))[1])
    return calls


def test_sixteen_frames_on_a_wide_glass_cost_what_sixteen_frames_cost(tmp_path, monkeypatch):
    whole, reduced = (spy(monkeypatch, FrameDecoder, name) for name in ("decode", "decode_reduced"))
    resampled, segmented = spy(monkeypatch, reading, "resample"), spy(monkeypatch, tissue, "find_background")
    with open_any_slide([wide_slide(tmp_path)]) as slide:
        masks = tissue.segment(read_overview(slide.levels, 14.4), 14.4)
    assert (len(whole), [factor for *_, factor in reduced]) == (0, [8] * 16)
    assert len(resampled) <= 4
    assert max(segmented[0][0].shape) < 600 < 6000 < len(masks.tissue)
    assert masks.area_mm2(masks.tissue) == pytest.approx(0.512**2, rel=0.1)
    assert np.argwhere(masks.tissue).min(axis=0) * 14.4 == pytest.approx([339 * 256 * 0.5] * 2, abs=20)


def test_leaving_out_the_white_changes_no_mask(monkeypatch):
    overview = np.full((1500, 1400, 3), 255, np.uint8)
    for top, left in ((0, 1200), (700, 300), (700, 480), (1456, 0)):
        piece = read_overview([ArrayLevel(small_drawing(), Spacing(0.9, 0.9))], 14.4)
        overview[top : top + len(piece), left : left + piece.shape[1]] = piece
    overview[690:698, 290:380] = 20, 140, 60
    overview = np.pad(overview, ((0, 900), (300, 0), (0, 0)), constant_values=255)
    assert tissue.ScannedPart.of(overview, 14.4)
    found = tissue.segment(overview, 14.4)
    monkeypatch.setattr(tissue.ScannedPart, "of", lambda *_: None)
    expected = tissue.segment(overview, 14.4)
    assert expected.tissue.any()
    assert expected.pen.any()
    for field in fields(found):
        if field.name != "fills":
            np.testing.assert_array_equal(getattr(found, field.name), getattr(expected, field.name))


@pytest.mark.parametrize("syntax", [uid.JPEGBaseline8Bit, uid.JPEGLSLossless])
@pytest.mark.parametrize(("um_per_px", "kind", "factor"), [(0.9, BICUBIC, 2), (3.6, BOX, 4), (14.4, BOX, 8)])
def test_a_reduced_level_shows_the_same_in_its_place(tmp_path, monkeypatch, syntax, um_per_px, kind, factor):
    pixels = small_drawing()[50:400, 100:601].repeat(3, 0).repeat(3, 1)
    paths = write_slide([ArrayLevel(pixels, Spacing(0.25, 0.25))], identity_with(), tmp_path, syntax)
    box = Box(1, 2, int(360 / um_per_px), int(220 / um_per_px))
    reduced = spy(monkeypatch, FrameDecoder, "decode_reduced")
    with open_any_slide(paths) as slide:
        (level,) = slide.levels
        found = read_scaled(level, box, um_per_px, kind)
        assert {given for *_, given in reduced} == {factor}
        whole = ArrayLevel(level.read(Box(0, 0, level.width_px, level.height_px)), level.spacing)
    expected = read_scaled(whole, box, um_per_px, kind).astype(int)
    assert np.abs(found - expected).mean() < 0.2 * np.abs(np.diff(expected, axis=1)).mean()


@pytest.mark.parametrize(("downsamples", "is_kept"), [((1, 4), False), ((1,), True)])
def test_the_overviews_tiles_stay_in_memory_only_if_they_are_graded(
    tmp_path, monkeypatch, downsamples, is_kept
):
    decoded = [spy(monkeypatch, FrameDecoder, name) for name in ("decode", "decode_reduced")]
    with open_any_slide(small_slide(tmp_path, downsamples=downsamples)) as slide:
        read_overview(slide.levels, 14.4)
        once = sum(map(len, decoded))
        read_overview(slide.levels, 14.4)
    assert sum(map(len, decoded)) / once == (1 if is_kept else 2)
