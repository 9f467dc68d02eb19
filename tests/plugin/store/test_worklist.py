"""What pathologists have said of a case, and finding it by that."""

from contextlib import closing

import pytest

from models.case.features import Feature
from plugin.config.settings import Settings
from plugin.store.case.worklist import Reading, Search
from plugin.store.schema import ReviewRow
from plugin.store.store import JobStore
from tests.models.case.cases import by_hand, core, slide
from tests.plugin.store.test_case_status import DECLINED, arrive, case_of
from tests.plugin.web.desk import suspicious

CANCER = slide("", "", core("3+4", 2), core()).findings


@pytest.fixture
def store(tmp_path):
    with closing(JobStore(tmp_path / "jobs", Settings(case_quiet_seconds=0))) as store:
        yield store


def found(store, **search):
    return [case.id for case in store.worklist.page(Search(**search), 50, 0)[0]]


def grades(store, row):
    return [(review.user, review.isup, review.is_blind) for review in store.jobs.slide(row.id).reviews]


def test_a_case_is_unread_in_progress_or_reviewed_and_a_late_slide_opens_it_again(store):
    def states(**search):
        return [reading for reading in Reading if found(store, reading=reading, **search)]

    first, second = arrive(store, "1"), arrive(store, "2", DECLINED)
    assert states() == ["unread"]
    store.changes.review(first, "bo", ReviewRow(isup=0))
    assert states() == ["in_progress"]
    store.changes.correct(second, by_hand(is_excluded=True))
    assert (states(), states(blind_reader="bo"), states(blind_reader="cy")) == (
        ["reviewed"],
        ["reviewed"],
        ["unread"],
    )
    assert [found(store, reader=name) for name in ("ada", "bo", "cy")] == [[1], [1], []]
    assert store.worklist.readers() == ["ada", "bo"]
    arrive(store, "3")
    assert states() == states(blind_reader="bo") == ["in_progress"]


def test_cancer_that_only_a_pathologist_found_sorts_and_filters_as_cancer(store):
    missed, _ = arrive(store, "1"), arrive(store, "2", CANCER, "1.2")
    store.changes.review(missed, "ada", ReviewRow(isup=4, gleason_score="4+4"))
    assert (found(store, show="cancer"), found(store, show="disagreement")) == ([1, 2], [1])
    assert found(store, blind_reader="bo") == [2, 1]
    assert not case_of(store, missed).readers_disagree
    store.changes.review(missed, "bo", ReviewRow(isup=0))
    case = case_of(store, missed)
    assert (case.readers_isup, case.readers_disagree, case.status) == (4, True, "benign")


@pytest.mark.parametrize(
    ("change", "isup"),
    [
        ({"grade": "4+4"}, 4),
        ({"core": 1, "grade": "3+3"}, 1),
        ({"grade": "ASAP"}, None),
        ({"features": {Feature.INTRADUCTAL: True}}, None),
        ({"tissue_length_mm": 7}, 0),
    ],
)
def test_a_benign_grade_of_one_slide_does_not_speak_for_another_that_was_corrected(store, change, isup):
    graded, other = (arrive(store, name, slide("", "", core()).findings) for name in "12")
    store.changes.review(graded, "ada", ReviewRow(isup=0))
    store.changes.correct(other, by_hand(**change))
    assert case_of(store, graded).readers_isup == isup


@pytest.mark.parametrize(
    ("cores", "graded", "change", "is_held"),
    [
        ((core(), core()), 4, {"is_excluded": True}, True),
        ((core(), core()), 4, {"grade": "ASAP"}, True),
        ((core(), suspicious()), 4, {"grade": "benign"}, True),
        ((core("3+3", 1), core("3+3", 1)), 4, {"is_excluded": True}, True),
        ((core("3+3", 1), core("3+3", 1)), 0, {"grade": "benign"}, True),
        ((core(), core("3+3", 1)), 1, {"is_excluded": True}, False),
        ((core(), core()), 4, {"grade": "3+3"}, False),
        ((core(), core()), 0, {"grade": "ASAP"}, False),
    ],
)
def test_a_grade_outlasts_a_change_to_a_core_that_did_not_hold_it(store, cores, graded, change, is_held):
    row = arrive(store, "1", slide("", "", *cores).findings)
    store.changes.review(row, "ada", ReviewRow(isup=graded))
    store.changes.correct(row, by_hand(core=2, **change))
    case = case_of(store, row)
    assert (case.readers_isup, case.readers_differ) == ((graded, True) if is_held else (None, False))


def test_neither_a_correction_nor_its_withdrawal_is_anyones_grade(store):
    row = arrive(store, "1", CANCER)
    store.changes.review(row, "bo", ReviewRow(isup=2, gleason_score="3+4"))
    store.changes.correct(row, by_hand(core=2, grade="4+4", cancer_length_mm=1))
    assert grades(store, row) == [("bo", 2, False)]
    assert case_of(store, row).readers_differ
    store.changes.withdraw_correction(row, 1)
    assert grades(store, row) == [("bo", 2, False)]
    assert not case_of(store, row).readers_differ


def test_a_blind_grade_outlasts_a_second_thought(store):
    row = arrive(store, "1", CANCER)
    store.changes.review(row, "ada", ReviewRow(isup=0, is_blind=True))
    store.changes.review(row, "ada", ReviewRow(isup=2, is_blind=True))
    assert grades(store, row) == [("ada", 0, True), ("ada", 2, False)]
    assert not case_of(store, row).readers_disagree
    store.changes.review(row, "ada", None)
    assert grades(store, row) == [("ada", 0, True)]


def test_the_next_case_follows_in_order_and_passes_over_the_reviewed(store):
    rows = [arrive(store, "1", study=f"1.{number}") for number in range(4)]
    store.changes.review(rows[2], "ada", ReviewRow(isup=0))
    cases = [None, *(case_of(store, row) for row in rows)]
    assert [store.worklist.next_to_read(Search(), case) for case in cases] == [4, 4, 1, 2, 2]


@pytest.mark.parametrize(
    ("name", "typed"),
    [
        ("Søren^Łukasz", "Lukasz, Soren"),
        ("Soren^Lukasz", "søren łukasz"),
        ("Đặng^Þóra", "dang thora"),
        ("Iş\u0131k^Weiß", "ISIK weiss"),
        ("Kjær^O\u2019Neil", "kjaer o'neil"),
    ],
)
def test_names_are_found_as_any_keyboard_types_them(store, name, typed):
    arrive(store, "1", PatientName=name)
    arrive(store, "2", study="1.2", PatientName="Other^Name")
    assert found(store, words=typed) == [1]
