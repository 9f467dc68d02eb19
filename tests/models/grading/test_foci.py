import numpy as np
import pytest

from models.grading.foci import find_foci, with_gaps
from models.grading.heat_maps import HeatMaps
from models.networks.patches import Patches
from models.networks.recipe import FAST
from models.slide.cores import find_cores
from tests.models.case.cases import core

MM = 1000 / 14.4


@pytest.mark.parametrize("turns", range(4))
def test_gaps_are_measured_along_the_core_across_its_fragments(turns):
    """Fragments of 4, 3 and 5 mm. Cancer fills the second mm of the first, and the fourth of the last."""
    x_mm = np.tile((np.arange(int(15 * MM)) + 0.5) / MM, (80, 1))
    tissue = (x_mm < 4) | ((x_mm > 5) & (x_mm < 8)) | ((x_mm > 9) & (x_mm < 14))
    tissue[:16] = tissue[64:] = False
    heat = 0.7 * (abs(x_mm - 1.5) < 0.5) + 0.95 * (abs(x_mm - 12.5) < 0.5)
    tissue, heat = np.rot90(tissue, turns), np.rot90(heat, turns)
    patches = Patches.on_all(tissue, FAST)
    cancer = patches.total(heat) / patches.total(tissue)
    found = core("3+3", 2, 12)
    outlines = find_foci(
        HeatMaps(patches, np.tile(cancer[:, None], 4), 14.4), find_cores(tissue, 14.4), [found]
    )

    assert [outline.focus.probability for outline in outlines] == pytest.approx([0.95, 0.7], abs=0.01)
    assert heat[int(outlines[0].focus.y_mm * MM), int(outlines[0].focus.x_mm * MM)] == 0.95
    assert sorted(np.ptp(outlines[0].corners_mm, axis=0)) == pytest.approx([0.69, 1], abs=0.06)
    measured = with_gaps(found, 1, outlines)
    assert measured.cancer_length_with_gaps_mm == pytest.approx(2 + 2 + 3 + 3, abs=0.15)
    assert (measured.involved_percent, measured.involved_with_gaps_percent) == (17, pytest.approx(83, abs=2))
