import numpy as np
import pytest

from models.networks.embeddings import Embeddings
from models.quality.out_of_distribution import OrganScores, Reference
from training.fit.familiarity import Likeness, Limits, familiarity_figures, fit_organ_classifier


def features(count, seed, shifted=slice(0)):
    rows = np.random.default_rng(seed).gamma(8, 1, (count, 16))
    rows[:, shifted] *= 3
    return rows


def test_a_stored_classifier_finds_a_known_organ_and_one_that_it_never_saw(tmp_path):
    prostate = features(500, 0)
    classifier = fit_organ_classifier(
        np.vstack([prostate, features(200, 1, slice(4))]), np.arange(700) >= 500
    )
    Reference(Embeddings(prostate, prostate), np.ones(500), classifier, 2.5).save(path := tmp_path / "r.npz")
    stored = Reference.load(path)
    new, known, unknown = (
        stored.organ_classifier(features(50, 2, shifted)) for shifted in (slice(0), slice(4), slice(8, 12))
    )
    assert stored.organ_scale == 2.5
    assert new.median < 1 < 1.2 < min(known.median, unknown.median)
    assert max(np.median(new.log_odds), np.median(unknown.log_odds)) < 0 < np.median(known.log_odds)


def likeness(title, fold, score, organ=""):
    return Likeness(
        fold, title, f"{title} {score}", organ, np.inf, 5, OrganScores(np.zeros(3), np.full(3, score))
    )


def test_the_limit_lets_each_prostate_source_pass_and_is_tested_on_the_folds_that_did_not_set_it():
    samples = [likeness("usual", number % 2, 0.5 + number / 1000) for number in range(200)]
    samples += [likeness("odd", 2, 1.1 + number / 100) for number in range(21)]
    samples += [likeness("kidney", 0, 2 + number / 10, "kidney") for number in range(12)]
    assert Limits.fit(samples).organ_score == pytest.approx(1.28)
    shares = {(row.tissue, row.measure): row.estimate.value for row in familiarity_figures(samples)}
    assert shares["odd", "Warned of at the shipped limits"] == pytest.approx(2 / 21)
    assert shares["odd", "Warned of as unfamiliar"] == shares["kidney", "Warned of as unfamiliar"] == 1
    assert shares["usual", "Warned of as unfamiliar"] == 0


def test_a_bundles_classifier_is_scaled_to_its_limit_and_a_borrower_keeps_its_own():
    prostate = features(100, 0)
    classifier = fit_organ_classifier(np.vstack([prostate, features(50, 1, slice(4))]), np.arange(150) >= 100)
    lender, borrower = (
        Limits(12, 1.5).applied_to(Reference(Embeddings(prostate, prostate), np.ones(100), given))
        for given in (classifier, None)
    )
    assert lender.organ_classifier(prostate).scores == pytest.approx(classifier(prostate).scores / 1.5)
    assert (lender.organ_scale, borrower.organ_scale) == (12, 8)
