"""A small fragment of cancer has too little area for the trees, and must not come back as benign."""

import csv

import numpy as np
import pytest

from models.networks.patches import Patches
from models.networks.recipe import FAST
from models.networks.scores import Scores
from models.quality.coverage import is_suspicious_fragment
from tests.slide_forms import analyse_in_process
from tests.support import shared


@pytest.mark.parametrize(
    ("side_mm", "cancer_share", "expected"),
    [(0.2, 1, True), (0.6, 0.7, True), (0.6, 0.3, False), (0.8, 1, False)],
)
def test_a_small_fragment_is_suspicious_if_most_of_it_is(side_mm, cancer_share, expected):
    side = round(side_mm * 1000 / FAST.mask_um_per_px)
    patches = Patches.on_all(np.ones((side, side), bool), FAST)
    count = len(patches.cells)
    cancer = np.where(np.arange(count) < cancer_share * count, 0.95, 0.05)[:, None]
    scores = Scores(cancer, np.full((count, 1, 3), 1 / 3))
    assert is_suspicious_fragment(patches, scores, FAST.mask_um_per_px) == expected


@pytest.mark.parametrize("name", ["zurich/im183.jpg", "zurich/im192.jpg", "zurich/im87.jpg"])
def test_a_lone_field_of_cancer_is_not_called_benign(name, tmp_path):
    with shared("prostate/fields.csv").open() as table:
        (row,) = (row for row in csv.DictReader(table) if row["image"] == name)
    batch = analyse_in_process(shared(f"prostate/{name}"), tmp_path, float(row["um_per_px"]))
    (result,) = batch.results.values()
    assert result.status == "cancer" or "looks like cancer" in result.reason.text
