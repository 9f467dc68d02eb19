import re

import numpy as np
import pytest

from benchmarks import precision, slide
from benchmarks.measuring import REPEATS_VARIABLE, Inputs
from conformance.phantom import as_pyramid
from models.bundle import STARTER_BUNDLE
from models.networks.runtime import Precision
from models.slide.levels import Box
from models.slide.reading import read_overview
from models.slide.tissue import segment
from tests.support import small_drawing, small_slide


def test_a_warm_worker_is_timed_on_all_the_tissue(tmp_path, monkeypatch):
    small_slide(tmp_path / "slide")
    monkeypatch.setenv(REPEATS_VARIABLE, "1")
    warm = slide.time_warm(tmp_path / "slide", STARTER_BUNDLE, Precision.FLOAT32)
    masks = segment(read_overview(as_pyramid(small_drawing()), 14.4), 14.4)
    assert warm.device == "CPU, float32, OpenVINO"
    assert warm.tissue_mm2 == pytest.approx(masks.area_mm2(masks.tissue), rel=0.05)


def test_a_mirrored_level_swaps_left_and_right():
    found = precision.Mirrored.of(as_pyramid(small_drawing())[0]).read(box := Box(210, 300, 90, 40))
    np.testing.assert_array_equal(found, small_drawing()[:, ::-1][box.slices])


def test_auto_is_compared_with_mirroring(tmp_path, capsys):
    small_slide(tmp_path / "slides/one")
    precision.measure(Inputs(tmp_path, tmp_path, STARTER_BUNDLE, tmp_path / "slides", []))
    printed = capsys.readouterr().out
    assert printed.count("1 of 1 slides assessed") == 2
    assert float(re.findall(r"([\d.]+) at most", printed)[-1]) > 0
