"""A large case, a large site and an upgrade cost no more than their jobs. Work is counted, never timed."""

import logging
import shutil
import sqlite3
from collections import Counter
from contextlib import closing, contextmanager

import pytest
from sqlalchemy import Engine, event

from plugin.config.settings import Settings
from plugin.store.case.worklist import Search
from plugin.store.schema import Base, CaseStatus, ReviewRow, State
from plugin.store.store import JobStore
from tests.models.case.cases import core, slide
from tests.plugin.store.test_case_status import arrive, case_of
from tests.support import shared

CANCER = slide("", "", core("4+4", 1)).findings
_TABLES = "cases", "slides", "instances", "results", "reviews"


@contextmanager
def counted_work():
    """Counts statements, and the rows that become objects."""
    work = Counter()
    listeners = (
        (Engine, "before_cursor_execute", lambda *_: work.update(["statements"])),
        (Base, "load", lambda *_: work.update(["rows"])),
        (Base, "refresh", lambda *_: work.update(["rows"])),
    )
    for listener in listeners:
        event.listen(*listener, propagate=True)
    try:
        yield work
    finally:
        for listener in listeners:
            event.remove(*listener)


@pytest.fixture
def store(tmp_path):
    with closing(JobStore(tmp_path / "jobs", Settings(case_quiet_seconds=600))) as store:
        yield store


def test_ten_times_the_slides_of_a_case_are_ten_times_the_work(store):
    def work_of(slides):
        with counted_work() as work:
            for number in range(slides):
                row = arrive(store, f"{slides}-{number}", study=f"1.{slides}")
            store.cases.close(row.case_id)
        assert case_of(store, row).status == CaseStatus.BENIGN
        return work

    few, many = work_of(6), work_of(60)
    assert many["statements"] <= 10 * few["statements"]
    assert many["rows"] <= 11 * few["rows"]


def test_whoever_looks_at_a_case_that_is_coming_in_sees_its_latest_slide(store):
    first = arrive(store, "1")
    assert store.worklist.page(Search(show="cancer"), 9, 0)[1] == 0
    (seen,) = store.feed.changed_after(0, 9)
    second = arrive(store, "2", CANCER)
    assert second.is_to_read
    assert [change.case_id for change in store.feed.changed_after(seen.changed_at_us, 9)] == [first.case_id]
    arrive(store, "third")
    assert [case.highest_isup for case in store.worklist.every(Search(words="third"))] == [4]
    arrive(store, "fourth")
    assert store.worklist.page(Search(words="fourth"), 9, 0)[1] == 1
    arrive(store, "fifth")
    assert store.worklist.next_to_read(Search(words="fifth"), None) == first.case_id


def test_the_site_counts_grades_without_reading_a_slide_or_a_result(store):
    for number in range(8):
        row = arrive(store, str(number), CANCER, study=f"1.{number % 2}", PatientID=str(number % 2 + 1))
        store.changes.review(row, "ada", ReviewRow(isup=3))
    with counted_work() as work:
        counts = store.site_grades.counts("m")
    assert work == {"statements": 2}  # one begins the transaction
    assert [(row.patient, row.isup, row.predicted_isup, row.slides) for row in counts] == [
        ("1", 3, 4, 4),
        ("2", 3, 4, 4),
    ]


def test_the_site_follows_a_new_analysis_a_withdrawn_grade_and_a_deletion(store):
    rows = [arrive(store, str(number)) for number in range(3)]
    for row in rows:
        store.changes.review(row, "ada", ReviewRow(isup=3))
    arrive(store, "0", CANCER, model="new", SeriesInstanceUID=rows[0].series_uid)
    store.changes.review(rows[1], "ada", None)
    store.changes.delete_slide(rows[2], lambda *_: None)
    for model, found in (("m", 0), ("new", 4)):
        assert [(row.predicted_isup, row.slides) for row in store.site_grades.counts(model)] == [(found, 1)]
    assert set(store.site_grades.models()) == {"m", "new"}


def grown_first_release(path, copies):
    """The first release's job store, with so many copies of its delivered and graded case S26-1."""
    shutil.copyfile(shared("released/v1") / "data/jobs.sqlite", path)
    with closing(sqlite3.connect(path)) as store, store:
        store.row_factory = sqlite3.Row
        for table in _TABLES:
            slides = "SELECT id FROM slides WHERE case_id = 1"
            of_case = {
                "cases": "id = 1",
                "slides": "case_id = 1",
                "results": f"case_id = 1 OR slide_id IN ({slides})",
            }
            rows = store.execute(
                f"SELECT * FROM {table} WHERE {of_case.get(table, f'slide_id IN ({slides})')}"
            )
            for row in map(dict, rows.fetchall()):
                marks = ", ".join("?" * len(row))
                store.executemany(
                    f"INSERT INTO {table} VALUES ({marks})",
                    ([_copied(*cell, copy) for cell in row.items()] for copy in range(1, copies + 1)),
                )
    return path


def _copied(column, value, copy):
    if value and column in ("id", "case_id", "slide_id"):
        return value + 100 * copy
    if column == "input_key" and value.replace(" ", "").isdecimal():
        return " ".join(str(int(number) + 100 * copy) for number in value.split())
    return f"{value}.{copy}" if column in ("study_uid", "accession_number") else value


def test_an_upgrade_lets_the_node_work_and_goes_on_after_a_stop(tmp_path, caplog):
    path = grown_first_release(tmp_path / "jobs", 80)
    with caplog.at_level(logging.INFO, "plugin"), closing(JobStore(path)) as store:
        store.cases.resume()
        assert store.cases.left_to_upgrade() == 83 - 25
        assert "83 cases, the newest first" in caplog.text
        # The oldest case has yet to be upgraded. It is found, and a slide in another study joins it.
        (oldest,), _ = store.worklist.page(Search(accession="s26 1"), 9, 0)
        assert (oldest.status, oldest.highest_isup, oldest.is_begun) == (CaseStatus.CANCER, 4, True)
        assert all(slide.is_to_read for slide in oldest.slides)
        late = arrive(store, "late", None, AccessionNumber="S26-1", PatientID=oldest.patient_id)
        assert (late.case_id, late.state) == (oldest.id, State.RECEIVING)
        assert store.worklist.case(101).readers_isup == 3  # one that is opened goes first
    with caplog.at_level(logging.INFO, "plugin"), closing(JobStore(path)) as store:
        store.cases.resume()
        with counted_work() as work:
            store.cases.upgrade_some()
        assert store.cases.left_to_upgrade() == 83 - 76
        assert work["statements"] < 25 * 25
        store.cases.upgrade_some()
        assert "The job store is upgraded" in caplog.text
        assert not store.worklist.case(oldest.id).current
        (model,) = store.site_grades.models()
        assert sum(row.slides for row in store.site_grades.counts(model)) == 81
