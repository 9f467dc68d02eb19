import csv

import pytest

from training.data.predictions import Declined, Prediction, Predictions
from training.evaluate.practice import practice
from training.evaluate.report.pages import write_evaluation

# Name, true and predicted grade, true and predicted length, scanner.
JUDGED = [
    ("found", 2, 2, 4, 5, "a"),
    ("too high", 1, 3, 2, 5, "a"),
    ("too low", 5, 4, 9, 8, "a"),
    ("small miss", 1, 0, 1, 0, "b"),
    ("=grave miss", 4, 0, 2, 0, "b"),
    ("flagged", 0, 1, 0, 1, "b"),
    *((f"benign {number}", 0, 0, 0, 0, "a") for number in range(4)),
]
COHORT = Predictions.of(
    [
        *(
            Prediction(name, name, isup, 0.9 if called else 0.1, called, *lengths_mm, scanner=scanner)
            for name, isup, called, *lengths_mm, scanner in JUDGED
        ),
        Declined("blurred", "x", 3, "unreadable", scanner="b"),
        Prediction("atypical", "y", 0, 0.1, 0, is_asap=True),
        Prediction("atypical too", "z", 0, 0.9, 1, is_asap=True),
    ],
    None,
)


def counts(share):
    return share.count, share.total


def test_each_share_is_of_the_right_slides():
    figures = practice(COHORT)
    expected = {
        "cancers_missed": (2, 5),
        "benign_flagged": (1, 5),
        "set_aside": (7, 13),
        "positive_predictive_value": (3, 4),
        "negative_predictive_value": (4, 6),
        "same_grade": (1, 3),
        "within_one_grade": (2, 3),
        "not_assessed": (1, 13),
        "sensitivity_if_not_assessed_are_missed": (3, 6),
        "specificity_if_not_assessed_are_flagged": (4, 5),
    }
    assert {name: counts(getattr(figures, name)) for name in expected} == expected
    assert figures.asap == {"cancer": 1, "suspicious": 0, "benign": 1, "not_assessed": 0}
    assert [counts(group.sensitivity) for group in figures.by_scanner.values()] == [(3, 3), (0, 2)]
    assert (figures.by_scanner["b"].not_assessed, figures.by_source) == (1, {})
    agreement = figures.length_agreement  # of the differences 1, 3, -1, -1 and -2
    assert (agreement.bias_mm.value, agreement.upper_limit_mm) == pytest.approx((0, 1.96 * 2))


def test_no_miss_among_few_patients_promises_little_however_many_slides_they_have():
    figures = practice(Predictions([Prediction(str(n), str(n % 10), 1, 0.9, 1) for n in range(100)]))
    assert figures.cancers_missed.high == pytest.approx(1 - 0.025 ** (1 / 100))
    assert figures.cohort.assured_sensitivity == pytest.approx(0.05 ** (1 / 10))
    assert (figures.cohort.patients_for_95, figures.cohort.patients_for_99) == (59, 299)


def test_one_miss_takes_more_patients():
    """Wilks's numbers for the second lowest value."""
    cohort = practice(Predictions([Prediction(str(n), str(n), 1, 0.5, min(n, 1)) for n in range(93)])).cohort
    assert (cohort.patients_for_95, cohort.patients_for_99) == (93, 473)
    assert cohort.assured_sensitivity == pytest.approx(0.95, abs=0.001)


def test_the_gravest_disagreement_comes_first_and_asap_is_none(tmp_path):
    lines = write_evaluation(COHORT, tmp_path)
    with (tmp_path / "discordant.csv").open(encoding="utf-8-sig") as file:
        assert [(row["slide"], row["disagreement"]) for row in csv.DictReader(file)] == [
            ("'=grave miss", "missed cancer"),
            ("small miss", "missed cancer"),
            ("flagged", "benign flagged"),
            ("too low", "graded lower"),
            ("too high", "graded higher"),
        ]
    assert lines[0] == "10 slides of 10 patients; 1 not assessed; 2 with ASAP"
    assert "atypical too" in (tmp_path / "report.html").read_text("utf-8")
