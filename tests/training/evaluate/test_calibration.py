import json
import shutil
from dataclasses import replace

import numpy as np
import pytest
from scipy.special import expit, softmax

from models.bundle import STARTER_BUNDLE, Bundle
from models.grading.decision import DecisionRule, Limits
from tests.support import gleason_node, results_in, small_slide, whole_core
from training.data.predictions import Prediction, Predictions, write_predictions
from training.evaluate.calibration.fitting import calibrate
from training.evaluate.prediction_tables import read_predictions
from training.fit.conformal import GRADE_CONFIDENCE, fit_conformal

OLD = DecisionRule(cancer_threshold=0.05, conformal=fit_conformal([]))
BIAS = np.array([-2, -1, 0, 1, 2])


def site(count, seed=0):
    """A lab where the model finds all tissue suspicious, and grades too high."""
    rng, cores = np.random.default_rng(seed), []
    for number, isup in enumerate(rng.choice(6, count, p=[0.5] + [0.1] * 5).tolist()):
        probability = round(float(expit(rng.normal(3 if isup else -2, 1))), 4)
        grades = softmax(1.5 * rng.normal(1.5 * (np.arange(1, 6) == isup)) + BIAS)
        core = Prediction(f"s{number}", f"p{number}", isup, probability, 0, None, None, tuple(grades))
        cores.append(core.decided_anew(OLD, OLD)[0])
    return cores


def test_it_undoes_a_sites_bias_and_keeps_its_promise_on_new_cores():
    rule, report = calibrate(site(1200), OLD, 0.99)
    assert np.log(rule.grade_scalars) == pytest.approx(-BIAS, abs=0.35)
    assert report.is_promised
    assert report.is_recommended
    for measure in ("specificity", "kappa_linear_positive"):
        assert report.after[measure].low > report.before[measure].high
    assert (
        np.mean([core.cancer_probability >= rule.cancer_threshold for core in site(6000, 1) if core.isup])
        >= 0.99
    )


def test_more_cores_of_the_same_men_do_not_raise_the_threshold():
    cores = site(400)
    assert (
        calibrate(cores * 4, OLD, 0.95)[0].cancer_threshold == calibrate(cores, OLD, 0.95)[0].cancer_threshold
    )


def test_too_few_cancers_are_said_to_be_so_and_do_not_raise_the_threshold():
    rule, report = calibrate(site(60), OLD, 0.99)
    assert not report.is_promised
    assert "takes 299 patients" in report.cautions[0]
    assert rule.cancer_threshold == OLD.cancer_threshold
    assert calibrate(site(60), OLD, 0.85)[0].cancer_threshold > 0.5


def test_the_figures_after_are_not_those_of_the_cores_that_were_fitted():
    """The final threshold lies at the lowest cancer and misses none. Held out, that cancer is missed."""
    cores = site(300)
    rule, report = calibrate(cores, OLD, 0.99)
    assert all(core.cancer_probability >= rule.cancer_threshold for core in cores if core.isup)
    assert report.after["sensitivity"].value < 1


def cohort_with_an_outlier():
    """The model is right on all but one cancer, which lies among the benign cores."""
    sure = [tuple(np.eye(5)[grade] * 0.9 + 0.02) for grade in range(5)]
    rows = [(f"b{n}", 0, 0.01 + 0.001 * n, 0) for n in range(35)]
    rows += [(f"c{n}", n % 5 + 1, 0.7 + 0.01 * n, n % 5 + 1) for n in range(15)] + [("outlier", 1, 0.02, 0)]
    return [
        Prediction(name, name, isup, round(probability, 4), called, None, None, sure[max(isup - 1, 0)])
        for name, isup, probability, called in rows
    ]


def test_one_low_cancer_does_not_take_the_threshold_down_with_it(tmp_path):
    write_predictions(Predictions(cohort_with_an_outlier()), tmp_path / "t.csv")
    run = gleason_node("calibrate", tmp_path / "t.csv", "--out", tmp_path / "new")
    assert run.returncode == 0, run.stderr
    assert "0.02 (fitted) 1.00 (16/16) 0.29 (10/35) outlier" in " ".join(run.stdout.split())
    assert "Check their diagnoses: outlier" in run.stdout
    assert "Keep the model as it is" in run.stdout
    assert "Use the calibrated" not in run.stdout
    assert Bundle.open(tmp_path / "new").manifest.rule == Bundle.open(STARTER_BUNDLE).manifest.rule
    assert not [file for file in (tmp_path / "new").iterdir() if b"outlier" in file.read_bytes()]


def test_a_chosen_threshold_is_taken_but_not_recommended_unless_it_is_better():
    rule, report = calibrate(cohort_with_an_outlier(), OLD, 0.99, chosen_threshold=0.02)
    assert (rule.cancer_threshold, rule.limits.lower, report.is_recommended) == (0.02, 0.02, False)


def test_a_chosen_threshold_above_the_upper_limit_takes_it_along():
    rule, _ = calibrate(cohort_with_an_outlier(), OLD, 0.99, chosen_threshold=0.6)
    assert (rule.cancer_threshold, rule.limits.lower, rule.limits.upper) == (0.6, 0.6, 0.6)


def passing(cores, rule):
    return np.mean([core.cancer_probability > rule.limits.upper for core in cores if not core.isup])


def test_the_upper_limit_rises_until_two_per_cent_of_the_sites_benign_cores_pass():
    old = OLD.model_copy(update={"fitted_limits": Limits(lower=0.05, upper=0.1)})
    cores = [
        replace(core, cancer_probability=0.05) if core.slide in ("s0", "s4") else core for core in site(600)
    ]
    rule, report = calibrate(cores, old, 0.99)
    assert passing(cores, old) > 0.5
    assert 0.01 < passing(cores, rule) <= 0.02
    assert passing(site(6000, 1), rule) < 0.035
    assert (rule.limits.lower, report.is_upper_better, report.is_recommended) == (0.05, True, True)


def test_the_upper_limit_falls_only_with_enough_benign_patients_and_not_below_the_threshold():
    few = cohort_with_an_outlier()
    rule, report = calibrate(few * 2, OLD, 0.99)
    assert rule.limits == OLD.limits
    assert any("takes 49 patients with one, and there are 35" in line for line in report.cautions)
    more = [replace(core, patient=f"another {core.patient}") for core in few if not core.isup]
    assert calibrate(few + more, OLD, 0.99)[0].limits == Limits(lower=0.025, upper=OLD.cancer_threshold)


def test_a_released_bundle_gets_fitted_limits_and_their_format(tmp_path):
    high = Prediction("high", "high", 0, 0.3, 1, None, None, (0.2,) * 5)
    write_predictions(Predictions([*cohort_with_an_outlier(), high]), tmp_path / "t.csv")
    released, manifest = (
        shutil.copytree(STARTER_BUNDLE, tmp_path / "old"),
        Bundle.open(STARTER_BUNDLE).manifest,
    )
    conformal = OLD.conformal.model_copy(update={"highest_for_benign": 0.0956, "lowest_for_cancer": 0.0285})
    rule = DecisionRule(cancer_threshold=0.085, conformal=conformal)
    manifest.model_copy(update={"format_version": 2, "rule": rule}).save(released)
    run = gleason_node("calibrate", tmp_path / "t.csv", "--model", released, "--out", tmp_path / "new")
    assert "highest benign slides. Check their diagnoses: high" in run.stdout, run.stderr
    old, new = (Bundle.open(folder).manifest for folder in (released, tmp_path / "new"))
    assert (old.format_version, new.format_version) == (2, 3)
    assert new.rule.fitted_limits == Limits(lower=old.rule.limits.lower, upper=0.3)
    for text in (run.stdout, (tmp_path / "new/MODEL_CARD.md").read_text("utf-8")):
        assert f"benign under {old.rule.limits.lower:g}, cancer over 0.3," in text


@pytest.mark.parametrize(
    ("limits", "gain"), [(Limits(lower=0.95, upper=0.95), "sensitivity"), (None, "cancers_called_cancer")]
)
def test_a_threshold_falls_where_many_cancers_lie_below_it(limits, gain):
    strict = OLD.model_copy(update={"cancer_threshold": 0.95, "fitted_limits": limits})
    rule, report = calibrate([core.decided_anew(OLD, strict)[0] for core in site(120)], strict, 0.99)
    assert rule.cancer_threshold == rule.limits.lower < 0.8
    assert report.is_recommended
    assert report.after[gain].low > report.before[gain].high


def test_nothing_is_recommended_on_slides_that_the_model_learned_from():
    _, report = calibrate([replace(core, is_learned=True) for core in site(200)], OLD, 0.99)
    assert (report.are_grades_better, report.is_recommended) == (True, False)


def test_conformal_sets_cover_each_class_alike():
    limits, new = fit_conformal(site(10_000)), site(10_000, 1)
    for isup in range(1, 6):
        sets = [
            limits.possible_grades(np.array(core.grade_probabilities)) for core in new if core.isup == isup
        ]
        # The slack is two standard errors, of the fit and the test together.
        assert np.mean([isup in possible for possible in sets]) > GRADE_CONFIDENCE - 0.036
        assert np.mean([len(possible) for possible in sets]) < 3


@pytest.mark.long
def test_a_calibrated_bundle_is_served_under_its_name_and_is_not_tested_on_its_own_patients(tmp_path):
    starter = Bundle.open(STARTER_BUNDLE).manifest
    write_predictions(Predictions(site(200), [], starter.identity.id), tmp_path / "t.csv")
    run = gleason_node("calibrate", tmp_path / "t.csv", "--out", tmp_path / "new", "--name", "ours")
    assert "Too few to promise 99% sensitivity" in run.stdout, run.stderr
    assert Bundle.open(tmp_path / "new").manifest.sha256 == starter.sha256

    small_slide(tmp_path / "slide")
    found = []
    for bundle in (STARTER_BUNDLE, tmp_path / "new"):
        gleason_node("analyze", tmp_path / "slide", "--out", tmp_path / "out", "--model", bundle)
        found += results_in(tmp_path / "out").values()
    assert [result["model"]["calibration"] for result in found] == ["none", "ours"]
    assert found[0]["model"]["id"] != found[1]["model"]["id"]
    assert found[1]["grade_probabilities"][0] > 2 * found[0]["grade_probabilities"][0]

    again = gleason_node(
        "calibrate", tmp_path / "t.csv", "--out", tmp_path / "x", "--model", tmp_path / "new"
    )
    assert (again.returncode, "the table is from model" in again.stderr) == (2, True)
    (tmp_path / "slides.csv").write_text("slide,patient,isup\nslide,P3,1")
    leak = gleason_node(
        "evaluate", tmp_path / "slides.csv", "--out", tmp_path / "x", "--model", tmp_path / "new"
    )
    assert leak.returncode == 2
    assert "a leak: the model was calibrated on a patient p3" in leak.stderr


@pytest.mark.long
def test_a_cohort_is_judged_by_a_bundle_and_only_its_test_rows(tmp_path):
    small_slide(tmp_path / "coarse", downsamples=[4])
    small_slide(tmp_path / "training")
    rows = f"{whole_core()},a,4+3,test\ncoarse,b,negative,test\ntraining,c,3+3,train"
    (tmp_path / "slides.csv").write_text(f"slide,patient,gleason_score,split\n{rows}")
    run = gleason_node("evaluate", tmp_path / "slides.csv", "--out", tmp_path / "first")
    assert "1 slides of 1 patients; 1 not assessed" in run.stdout, run.stderr
    gleason_node("evaluate", tmp_path / "first/predictions.csv", "--out", tmp_path / "second")
    first, second = (
        json.loads((tmp_path / name / "metrics.json").read_text()) for name in ("first", "second")
    )
    assert first == second
    (alone,) = (row for row in read_predictions(tmp_path / "first/predictions.csv").judged)
    assert (alone.isup, first["confusion"][3][alone.predicted_isup]) == (3, 1)
    assert alone.predicted_isup in (2, 3, 4)
    assert len(list(tmp_path.glob("first/gallery-pictures/*-1-1.jpg"))) == (alone.predicted_isup != 3)
