"""Cases, and their summaries."""

from dataclasses import dataclass

from sqlalchemy import select, update
from sqlalchemy.orm import selectinload

from plugin.store.database import Transactions
from plugin.store.schema import SETTLED, CaseRow, ResultRow, SlideRow

WHOLE_CASE = selectinload(CaseRow.slides), selectinload(CaseRow.results)


@dataclass(frozen=True)
class Cases:
    _do: Transactions

    def next_to_summarise(self) -> CaseRow | None:
        """One that has changed, and has no slide under way."""
        is_due = CaseRow.changes > 0, ~CaseRow.slides.any(SlideRow.state.not_in(SETTLED))
        with self._do.read() as session:
            return session.scalar(select(CaseRow).where(*is_due).options(*WHOLE_CASE).limit(1))

    def notes(self, limit: int) -> list[str]:
        """Why cases have no summary, the newest first."""
        query = (
            select(CaseRow.id, CaseRow.note).where(CaseRow.note > "").order_by(CaseRow.id.desc()).limit(limit)
        )
        with self._do.read() as session:
            return [f"Case {number}: {note}" for number, note in session.execute(query)]

    def summarised(self, case: CaseRow, summary: ResultRow | None = None, note: str = "") -> None:
        """A change since the snapshot stays due."""
        with self._do.write() as session:
            if summary:
                summary.case_id = case.id
                session.add(summary)
            session.execute(
                update(CaseRow)
                .filter_by(id=case.id)
                .values(changes=CaseRow.changes - case.changes, note=note)
            )
