from dataclasses import replace

import numpy as np
import pytest

from models.case.diagnoses import Grade
from models.grading.gleason import score_of
from models.networks.patches import Patches
from models.networks.recipe import FAST
from models.networks.scores import Scores
from training.data.labels import Label
from training.data.sample import Sample
from training.fit.held_out import HeldOut
from training.fit.trees.composites import FULL_LENGTH_MM, composite_cores


def perfectly_scored(label):
    patches = Patches(np.argwhere(np.ones((9, 9))), np.ones((36, 36), bool), 4)
    patterns = np.tile(np.eye(3)[max(label - 3, 0)], (81, 2, 1))
    scores = Scores(np.full((81, 2), float(label != Label.BENIGN)), patterns)
    return HeldOut(Sample("", (), "lab", "1", label), 0, patches, scores, np.full(81, label), False, 1, None)


def test_a_composite_core_holds_what_its_label_says():
    tissue = [perfectly_scored(Label(value)) for value in (1, 3, 4, 5)]
    cores = list(composite_cores(tissue, 200, FAST, np.random.default_rng(0)))
    assert {composite.isup for composite in cores} == set(range(6))
    for composite in cores:
        cancer = composite.core.scores.cancer[:, 0] > 0
        slices = len(np.unique(composite.core.position_mm[cancer])) / len(
            np.unique(composite.core.position_mm)
        )
        assert composite.involved_share == pytest.approx(slices)
        areas = composite.core.scores.patterns[cancer, 0].sum(axis=0)
        assert composite.isup == (score_of(areas).isup if cancer.any() else 0)


def test_benign_stretches_of_a_core_known_by_its_grade_alone_are_not_laid_out_as_cancer():
    cells = np.argwhere(np.ones((200, 5)))
    scores = Scores(np.repeat(cells[:, :1] < 40, 2, axis=1) * 1.0, np.tile(np.eye(3)[0], (1000, 2, 1)))
    core = Sample("", (), "lab", "2", Label.PATTERN_3, Grade(1, (3, 3)))
    patches = Patches(cells, np.ones((800, 20), bool), 4)
    mostly_benign = replace(
        perfectly_scored(Label.PATTERN_3),
        sample=core,
        patches=patches,
        scores=scores,
        labels=np.full(1000, 3),
    )
    cores = composite_cores(
        [perfectly_scored(Label.BENIGN), mostly_benign], 60, FAST, np.random.default_rng(0)
    )
    assert (
        np.mean(
            [
                composite.core.scores.cancer.mean() / composite.involved_share
                for composite in cores
                if composite.has_cancer
            ]
        )
        > 0.7
    )


def test_a_long_benign_core_repeats_no_patch_and_takes_none_from_another_organ():
    pieces = []
    for number in range(70):
        piece = perfectly_scored(Label.BENIGN)
        sample = replace(piece.sample, source=f"lab {number % 2}", organ="colon" * (number < 5))
        numbered = np.repeat(number + np.arange(81)[:, None] / 100, 2, axis=1)
        pieces.append(replace(piece, sample=sample, scores=replace(piece.scores, cancer=numbered)))
    cores = composite_cores([*pieces, perfectly_scored(Label.PATTERN_3)], 20, FAST, np.random.default_rng(0))
    benign = [composite.core for composite in cores if not composite.has_cancer]
    assert max(core.length_mm for core in benign) > FULL_LENGTH_MM
    for core in benign:
        assert len(np.unique(core.scores.cancer[:, 0])) == len(core.area_mm2)
        assert core.scores.cancer.min() >= 5
