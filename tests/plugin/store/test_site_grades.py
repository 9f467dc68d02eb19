"""Which grades stand beside which results on the Site page."""

from collections import Counter
from contextlib import closing

import pytest

from models.base.reasons import ReasonCode
from models.grading.findings import not_assessed
from plugin.config.settings import Settings
from plugin.store.schema import ReviewRow
from plugin.store.store import JobStore
from tests.models.case.cases import by_hand, core, slide
from tests.plugin.store.test_case_status import DECLINED, arrive

CANCER = slide("", "", core("4+4", 1)).findings


@pytest.fixture
def store(tmp_path):
    with closing(JobStore(tmp_path / "jobs", Settings(case_quiet_seconds=0))) as store:
        yield store


def graded(store, row, isup, user="ada", is_blind=False):
    store.changes.review(row, user, ReviewRow(isup=isup, is_blind=is_blind))
    return store.jobs.slide(row.id)


def pairs(store, blind_reader=""):
    """The export's rows, which the page's counts must agree with."""
    rows = [
        (row.prediction.isup, getattr(row.prediction, "predicted_isup", None), row.is_blind)
        for row in store.site_grades.graded_slides("m", blind_reader)
    ]
    counts = store.site_grades.counts("m", blind_reader)
    counted = [(row.isup, row.predicted_isup, row.is_blind) for row in counts for _ in range(row.slides)]
    assert Counter(counted) == Counter(rows)
    return rows


def test_a_rescanned_slide_counts_once_with_its_latest_grade(store):
    graded(store, arrive(store, "A1"), 0)
    graded(store, arrive(store, "A1", CANCER), 3)
    graded(store, arrive(store, "A2"), 1)
    graded(store, arrive(store, "A1", study="1.2"), 2)  # another case's
    assert pairs(store) == [(3, 4, False), (1, 0, False), (2, 0, False)]


def test_a_declined_scan_gives_way_to_its_judged_rescan(store):
    graded(store, arrive(store, "A1", DECLINED), 2)
    assert pairs(store) == [(2, None, False)]
    arrive(store, "A1", CANCER)
    assert pairs(store) == [(2, 4, False)]


def test_excluded_slides_and_other_stains_are_not_declined_slides(store):
    store.changes.correct(graded(store, arrive(store, "A1", DECLINED), 1), by_hand(is_excluded=True))
    store.changes.correct(graded(store, arrive(store, "A2"), 1), by_hand(is_excluded=True))
    graded(store, arrive(store, "A3", not_assessed(ReasonCode.OTHER_STAIN.because("it is brown"))), 1)
    graded(store, arrive(store, "A4", DECLINED), 5)
    assert pairs(store) == [(5, None, False)]


def test_a_second_thought_does_not_hide_the_blind_grade(store):
    graded(store, graded(store, arrive(store, "A1", CANCER), 2, is_blind=True), 4)
    assert pairs(store) == [(2, 4, True), (4, 4, False)]


def test_a_blind_reader_gets_no_result_of_a_scan_that_they_have_not_graded(store):
    graded(store, arrive(store, "A1", DECLINED), 2, "bo", is_blind=True)
    arrive(store, "A1", CANCER)
    graded(store, arrive(store, "A2", CANCER), 4)
    assert pairs(store, "bo") == [(2, None, True)]
    assert pairs(store, "cy") == []
