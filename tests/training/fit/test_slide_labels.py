"""Learning from grades alone. Features stand for tissue: each kind of patch is a cloud of its own."""

import threading
from pathlib import Path

import numpy as np
import pytest

from dicom_io.tables.grades import parse_grade_group, parse_score
from models.base.errors import DataError
from models.case.diagnoses import Grade
from models.networks.recipe import FAST, PAPER
from training.data.labels import Label
from training.data.pattern_shares import pattern_shares, require_teachable
from training.data.sample import Sample
from training.fit.networks.heads import fit_heads
from training.fit.networks.patches import PatchSet

KINDS = 0, 3, 4, 5


def core(grade, number=0):
    return Sample(str(number), (), "lab", str(number), Label.of(grade), grade)


def features_of(kinds, rng):
    clouds = 1.5 * (np.array(kinds)[:, None] == np.tile(KINDS, 8))
    return (clouds + rng.normal(size=clouds.shape)).astype(np.float32)


@pytest.mark.parametrize("has_scores", [True, False])
def test_patterns_and_small_foci_are_learned_without_one_pure_core(has_scores):
    rng, rows = np.random.default_rng(0), {}
    for number, text in enumerate(["benign", "benign", "3+4", "4+3", "4+5"] * 12):
        scored = parse_score(text)
        kinds = np.zeros(100, int)
        if scored.score:
            cancer = int(rng.integers(6, 40))
            kinds[:cancer] = scored.score.secondary
            kinds[: round(cancer * rng.uniform(0.55, 0.85))] = scored.score.primary
        sample = core(scored if has_scores else parse_grade_group(str(scored.isup)), number)
        shares = pattern_shares(sample, sample.label)
        rows[PatchSet(Path(), sample, sample.label, 100, range(100), shares)] = features_of(kinds, rng)
    recipe = FAST.model_copy(update={"members": 3})
    detection, pattern = fit_heads(list(rows), rows.__getitem__, recipe, rng, lambda done: None)
    for kind in KINDS:
        unseen = features_of([kind] * 200, rng)
        is_cancer = detection.predict_on_batch(unseen)[..., 1].mean(axis=1) > 0.5
        assert (is_cancer == bool(kind)).mean() > 0.9
        if kind:
            assert (pattern.predict_on_batch(unseen).mean(axis=1).argmax(axis=1) + 3 == kind).mean() > 0.9


def test_the_heads_read_their_features_on_one_thread():
    """Python 3.11 can fail when two threads are in `np.load`."""
    rng, threads = np.random.default_rng(0), set()
    samples = [core(parse_score(text), number) for number, text in enumerate(["benign", "3+4"])]
    sets = [PatchSet(Path(), one, one.label, 5, range(5), pattern_shares(one, one.label)) for one in samples]

    def features(patch_set):
        threads.add(threading.current_thread())
        return features_of([0] * patch_set.count, rng)

    fit_heads(sets, features, FAST.model_copy(update={"members": 1}), rng, lambda done: None)
    assert threads == {threading.current_thread()}


@pytest.mark.parametrize("isup", range(1, 6))
def test_a_grade_alone_favours_its_commonest_scores_primary_pattern(isup):
    shares = pattern_shares(core(Grade(isup)), Label.CANCER)
    assert sum(shares) == pytest.approx(1)
    assert np.argmax(shares) + 3 == (3 if isup < 3 else 4)
    assert (shares[2] > 0) == (isup > 3)


def teachable(scores, recipe):
    samples = [core(parse_score(score)) for score in scores for _ in range(3)]
    return require_teachable(samples, [{sample.label} for sample in samples], [0, 1, 2] * len(scores), recipe)


def test_the_paper_recipe_learns_patterns_from_pure_cores_alone():
    assert pattern_shares(core(parse_score("4+3")), Label.PATTERN_4, PAPER.pure_cores_only) == (0, 0, 0)
    assert (
        teachable(["benign", "3+3", "4+4", "5+5"], PAPER) == teachable(["benign", "3+4", "4+5"], FAST) == []
    )
    with pytest.raises(DataError, match=r"pure gleason_score 5\+5"):
        teachable(["benign", "3+3", "4+4", "4+5"], PAPER)


def test_a_cohort_without_a_pattern_is_warned_of_and_one_with_less_is_refused():
    (warning,) = teachable(["benign", "3+3", "4+4"], FAST)
    assert "Nothing teaches pattern 5" in warning
    with pytest.raises(DataError, match="no pattern 4 or 5"):
        teachable(["benign", "3+3"], FAST)
    with pytest.raises(DataError, match="no benign tissue"):
        teachable(["3+4", "4+5"], FAST)
