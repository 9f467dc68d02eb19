"""Cases are closed, summarised and purged here."""

import logging
import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import delete, func, select, update
from sqlalchemy.orm import Session, selectinload

from plugin.store.case.status import refresh_case, refresh_case_now
from plugin.store.case.upgrade import count_cases_to_upgrade, file_first_release_cases, upgrade_next_cases
from plugin.store.case.whole_case import CaseRules, WholeCase, read_whole_case
from plugin.store.database import Transactions
from plugin.store.exchange.rejections import SentObjectRow, outdate
from plugin.store.schema import SETTLED, CaseRow, DeliveryRow, ResultRow, SlideRow

_logger = logging.getLogger(__name__)

WHOLE_CASE = selectinload(CaseRow.slides), selectinload(CaseRow.results)
_WAITS = DeliveryRow.delivered_at.is_(None)
_CASES_AT_ONCE = 200


@dataclass(frozen=True)
class Cases:
    """This part of the job store takes a case from its last slide to its summary."""

    _do: Transactions

    def resume(self) -> None:
        """Prepare the cases after a start: senders get time to go on, and an upgrade is begun or taken up."""
        with self._do.write() as session:
            closes_at = func.max(CaseRow.closes_at, time.time() + CaseRules.of(session).quiet_s)
            session.execute(update(CaseRow).where(CaseRow.closes_at.is_not(None)).values(closes_at=closes_at))
        while True:
            with self._do.write() as session:
                if not file_first_release_cases(session):
                    break
        if left := self.left_to_upgrade():
            _logger.info("Upgrading the job store while the node works: %d cases, the newest first", left)
        self.upgrade_some()

    def left_to_upgrade(self) -> int:
        """Count the cases that an earlier release stored, and that this one has still to work out."""
        with self._do.read() as session:
            return count_cases_to_upgrade(session)

    def upgrade_some(self) -> None:
        """Take the next step of an upgrade, if one is under way. A stop between steps loses nothing."""
        if self.left_to_upgrade():
            with self._do.write() as session:
                upgrade_next_cases(session)

    def whole(self, number: int) -> WholeCase | None:
        """Return a case's slides and its report as it stands now, or None if there is no such case."""
        with self._do.read() as session:
            case = session.get(CaseRow, number)
            return read_whole_case(session, case) if case else None

    def close_quiet_ones(self) -> None:
        """Close the cases that have had no new slide for their quiet period."""
        is_due = select(CaseRow).where(CaseRow.closes_at <= time.time()).limit(1)
        with self._do.read() as session:
            if not session.scalar(is_due):
                return
        with self._do.write() as session:
            for case in session.scalars(is_due.limit(_CASES_AT_ONCE)).all():
                _close(session, case)

    def close(self, number: int) -> None:
        """Stop waiting for more slides of a case."""
        with self._do.write() as session:
            _close(session, session.get_one(CaseRow, number))

    def next_to_summarise(self) -> tuple[CaseRow, WholeCase] | None:
        """Return a case that has changed and has no slide under way, or None.

        The latest comes first, so that today's cases do not wait for those that an upgrade has changed.
        """
        is_due = CaseRow.changes > 0, ~CaseRow.slides.any(SlideRow.state.not_in(SETTLED))
        # The sum keeps SQLite on the index of changes; it would walk all cases by their time.
        latest = select(CaseRow).where(*is_due).order_by((CaseRow.received_at + 0).desc())
        with self._do.read() as session:
            case = session.scalar(latest.options(*WHOLE_CASE).limit(1))
            return (case, read_whole_case(session, case)) if case else None

    def notes(self, limit: int) -> list[str]:
        """Return the reasons why cases have no summary, the newest case first."""
        query = (
            select(CaseRow.id, CaseRow.note).where(CaseRow.note > "").order_by(CaseRow.id.desc()).limit(limit)
        )
        with self._do.read() as session:
            return [f"Case {number}: {note}" for number, note in session.execute(query)]

    def summarised(self, case: CaseRow, summary: ResultRow | None = None, note: str = "") -> None:
        """Store a case's new summary, or the note on why it has none, and mark its changes as seen.

        A change since the snapshot `case` stays due. What still waits of replaced summaries is dropped. One
        that is only outdated is kept, and held back by the outbox, since its case may come to say it again.
        """
        with self._do.write() as session:
            # The key is computed anew, since a changed setting or release may have changed it.
            refresh_case_now(session, session.get_one(CaseRow, case.id))
            if summary:
                summary.case_id = case.id
                session.add(summary)
            session.execute(
                update(CaseRow)
                .filter_by(id=case.id)
                .values(changes=CaseRow.changes - case.changes, note=note)
            )
            outdated = [
                row.id for row in case.results if summary or (not case.slides and row is not case.current)
            ]
            session.execute(delete(DeliveryRow).where(_WAITS, DeliveryRow.result_id.in_(outdated)))

    def next_spent(self) -> int | None:
        """Return the number of a case that has no slides left and whose last summary is delivered."""
        is_spent = (
            CaseRow.received_at == 0,
            CaseRow.changes == 0,
            ~CaseRow.id.in_(select(SlideRow.case_id).where(SlideRow.case_id == CaseRow.id)),
            ~CaseRow.results.any(ResultRow.deliveries.any(_WAITS)),
        )
        with self._do.read() as session:
            return session.scalar(select(CaseRow.id).where(*is_spent).limit(1))

    def purge(self, number: int, note_files: Callable[..., None]) -> list[str]:
        """Delete an emptied case, and return its summaries' folders, which `note_files` gets first."""
        with self._do.write() as session:
            # The summary that takes the others back is the one thing that stays true, so it gets no note.
            if last := session.get_one(CaseRow, number, options=WHOLE_CASE).current:
                session.execute(delete(SentObjectRow).filter_by(result_id=last.id))
            folders = delete_results(session, case_id=number)
            session.execute(delete(CaseRow).filter_by(id=number))
            note_files(*folders)
            return folders


def delete_results(session: Session, **owner: int) -> list[str]:
    """Delete the results of a `slide_id` or `case_id` with their deliveries, and return their folders.

    What destinations have had of them is marked as outdated.
    """
    results = select(ResultRow.id).filter_by(**owner)
    outdate(session, SentObjectRow.result_id.in_(results))
    session.execute(delete(DeliveryRow).where(DeliveryRow.result_id.in_(results)))
    return list(session.scalars(delete(ResultRow).filter_by(**owner).returning(ResultRow.folder)))


def _close(session: Session, case: CaseRow) -> None:
    """Stop waiting for more slides of a case, and refresh its row."""
    case.closes_at = None
    refresh_case(session, case.id)
