"""Tests that the crushed edge of a core gets no pattern of its own."""

import numpy as np

from models.networks.edges import with_patterns_from_within
from models.networks.patches import Patches
from models.networks.recipe import FAST
from models.networks.scores import Scores

TISSUE = np.pad(np.ones((38, 120), bool), ((11, 11), (0, 0)))
PATCHES = Patches.on_all(TISSUE, FAST)
ROWS = PATCHES.cells[:, 0]
IS_EDGE = np.isin(ROWS, [ROWS.min(), ROWS.max()])


def patterns_found(is_cancer, is_five):
    """Return each patch's likeliest pattern, where the networks say pattern 3 or 5."""
    cancer = np.where(is_cancer, 0.95, 0)[:, None]
    scores = Scores(cancer, np.eye(3)[2 * is_five][:, None])
    found = with_patterns_from_within(PATCHES, scores)
    assert (found.cancer == cancer).all()
    np.testing.assert_allclose(found.patterns.sum(axis=-1), 1, atol=1e-5)
    return found.patterns[:, 0].argmax(axis=1) + 3


def test_pattern_5_along_the_edge_of_a_3_3_goes():
    assert set(patterns_found(ROWS >= 0, IS_EDGE)) == {3}


def test_pattern_5_within_the_core_stays():
    is_five = round(ROWS.mean()) == ROWS
    is_far_from_the_ends = (PATCHES.cells[:, 1] > 0) & (PATCHES.cells[:, 1] < PATCHES.cells[:, 1].max())
    assert set(patterns_found(ROWS >= 0, is_five)[is_five & is_far_from_the_ends]) == {5}


def test_cancer_that_lies_only_at_the_edge_keeps_its_pattern():
    assert set(patterns_found(IS_EDGE, IS_EDGE)[IS_EDGE]) == {5}
