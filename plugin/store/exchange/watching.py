"""Stores the watch's place in a PACS, and what it has fetched there."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date
from enum import StrEnum

from sqlalchemy import JSON, Index, func, select, update
from sqlalchemy.orm import Mapped, mapped_column

from plugin.store.case.status import refresh_case
from plugin.store.database import Transactions
from plugin.store.schema import Base, CaseRow, SlideRow

_FIRST_WAIT_S = 2


class Interest(StrEnum):
    """Whether a study is to be fetched, and how soon."""

    NONE = "none"  # it was there before the watch began
    BACKFILL = "backfill"
    ROUTINE = "routine"


class WatchRow(Base):
    """How far the watch on one PACS has come."""

    __tablename__ = "watches"

    source: Mapped[str] = mapped_column(primary_key=True)  # as in the settings
    started_on: Mapped[date]
    polled_on: Mapped[date]
    known_since: Mapped[date]  # of studies from this date on, the slides that were there at first are noted
    sweep_at: Mapped[date | None]  # the next day to look at, going back
    backfill_span: Mapped[str] = mapped_column(default="")
    backfill_at: Mapped[date | None]


class WatchedStudyRow(Base):
    """A study that the watch has seen, and what is left to fetch of it."""

    __tablename__ = "watched_studies"
    __table_args__ = (Index(None, "due_at"),)

    source: Mapped[str] = mapped_column(primary_key=True)
    study_uid: Mapped[str] = mapped_column(primary_key=True)
    interest: Mapped[str]
    instance_count: Mapped[int | None]
    listing_digest: Mapped[str | None]  # of the slides' instances, as they were last listed for a fetch
    old_series: Mapped[list[str]] = mapped_column(JSON, default=list)
    settled: Mapped[list[str]] = mapped_column(JSON, default=list)  # instances received, and series skipped
    awaited_series: Mapped[list[str]] = mapped_column(JSON, default=list)
    revision: Mapped[int] = mapped_column(default=0)  # counts changes, so that a fetch cannot miss one
    due_at: Mapped[float | None]  # none while nothing is to be fetched
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str] = mapped_column(default="")


@dataclass(frozen=True)
class Watching:
    """The job store's part in watching a PACS."""

    _do: Transactions

    def place(self, source: str, today: date) -> WatchRow:
        """Return how far the watch on a source has come, starting it today if it is new."""
        with self._do.write() as session:
            if not (row := session.get(WatchRow, source)):
                row = WatchRow(source=source, started_on=today, polled_on=today, known_since=today)
                session.add(row)
        # A clock that ran ahead must not make every new study pass for one that was there before.
        row.started_on, row.polled_on = min(row.started_on, today), min(row.polled_on, today)
        row.known_since, row.sweep_at = min(row.known_since, today), row.sweep_at and min(row.sweep_at, today)
        return row

    def advance(self, source: str, **values: object) -> None:
        """Set these columns of a source's place."""
        with self._do.write() as session:
            session.execute(update(WatchRow).filter_by(source=source).values(**values))

    def study(self, source: str, study_uid: str) -> WatchedStudyRow | None:
        """Return what is known of a study, or None if it has not been seen."""
        with self._do.read() as session:
            return session.get(WatchedStudyRow, (source, study_uid))

    def note(
        self, source: str, study_uid: str, count: int | None, interest: Interest, old_series: Sequence[str]
    ) -> None:
        """Record a study as it has just been seen, and make it due if it is of interest.

        Interest in it never falls, and the old series that were noted first stand.
        """
        with self._do.write() as session:
            if not (row := session.get(WatchedStudyRow, (source, study_uid))):
                row = WatchedStudyRow(
                    source=source, study_uid=study_uid, interest=interest, old_series=old_series, revision=0
                )
                session.add(row)
            row.interest = max(Interest(row.interest), interest, key=list(Interest).index)
            is_news = count != row.instance_count
            row.instance_count, row.revision = count, row.revision + 1
            if row.interest != Interest.NONE and (row.due_at is None or is_news):
                row.due_at = time.time()

    def next_due(self, source: str, interest: Interest) -> WatchedStudyRow | None:
        """Return the study of this interest that has been due longest, if there is one."""
        query = select(WatchedStudyRow).filter_by(source=source, interest=interest)
        query = query.where(WatchedStudyRow.due_at <= time.time()).order_by(WatchedStudyRow.due_at)
        with self._do.read() as session:
            return session.scalar(query.limit(1))

    def settle(self, study: WatchedStudyRow, uids: Collection[str]) -> None:
        """Note that these instances or series are never to be fetched again."""
        with self._do.write() as session:
            row = session.get_one(WatchedStudyRow, (study.source, study.study_uid))
            row.settled = sorted({*row.settled, *uids})

    def note_listing(self, study: WatchedStudyRow, digest: str) -> None:
        """Note what a study was seen to hold, so that a rescan with as many instances can be told."""
        key = {"source": study.source, "study_uid": study.study_uid}
        with self._do.write() as session:
            session.execute(update(WatchedStudyRow).filter_by(**key).values(listing_digest=digest))

    def finish(self, study: WatchedStudyRow, error: str = "", longest_wait_s: float = 0) -> None:
        """End a fetch.

        The study is due again if it has changed meanwhile, or after a growing wait on an error.
        """
        with self._do.write() as session:
            row = session.get_one(WatchedStudyRow, (study.source, study.study_uid))
            row.error, row.attempts = error, row.attempts + 1 if error else 0
            if error:
                row.due_at = time.time() + min(_FIRST_WAIT_S * row.attempts**3, longest_wait_s)
            else:
                row.due_at = None if row.revision == study.revision else time.time()

    def waiting(self, source: str) -> dict[str, int]:
        """Return how many studies are still to be fetched, by their interest."""
        query = select(WatchedStudyRow.interest, func.count()).filter_by(source=source)
        query = query.where(WatchedStudyRow.due_at > 0).group_by(WatchedStudyRow.interest)
        with self._do.read() as session:
            return {"routine": 0, "backfill": 0} | {row[0]: row[1] for row in session.execute(query)}

    def errors(self, source: str) -> dict[str, int]:
        """Return how many studies wait after an error, by the error."""
        query = select(WatchedStudyRow.error, func.count()).filter_by(source=source)
        query = query.where(WatchedStudyRow.due_at > 0, WatchedStudyRow.error > "")
        with self._do.read() as session:
            return {row[0]: row[1] for row in session.execute(query.group_by(WatchedStudyRow.error))}

    def expect(self, study: WatchedStudyRow, series_uids: Collection[str], lacks_more: bool) -> None:
        """Keep a study's cases partial while any of these slides has not come.

        `lacks_more` says that the PACS holds back more than those: unlisted slides, or a part of one.
        """
        series_uids = [*series_uids, *([f"the rest of {study.study_uid}"] if lacks_more else [])]
        with self._do.write() as session:
            row = session.get_one(WatchedStudyRow, (study.source, study.study_uid))
            slides = select(SlideRow.series_uid, SlideRow.case_id).filter_by(study_uid=study.study_uid)
            here = {slide.series_uid: slide.case_id for slide in session.execute(slides)}
            before, row.awaited_series = set(row.awaited_series), sorted(set(series_uids) - here.keys())
            for case in session.scalars(select(CaseRow).where(CaseRow.id.in_(here.values()))).all():
                awaited = sorted(set(case.awaited_series) - before | set(row.awaited_series))
                if awaited != case.awaited_series:
                    case.awaited_series = awaited
                    session.flush()
                    refresh_case(session, case.id)
