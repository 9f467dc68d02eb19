"""The API finds cases here: by their accession, and in the order of their last change."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from models.case.identity.identifiers import identifier_key
from plugin.store.case.status import CaseChangeRow, catch_up
from plugin.store.case.whole_case import WholeCase, read_whole_case
from plugin.store.database import Transactions
from plugin.store.schema import CaseRow


@dataclass(frozen=True)
class CaseFeed:
    """This part of the job store answers an LIS's questions about cases."""

    _do: Transactions

    def with_accession(self, accession: str) -> list[tuple[CaseRow, WholeCase]]:
        """Return every case that has slides and this accession, however it is spelt, with its report."""
        key = identifier_key(accession)
        query = select(CaseRow).filter_by(accession_key=key).where(CaseRow.slides.any()).order_by(CaseRow.id)
        with self._do.read() as session:
            cases = session.scalars(query).all() if key else ()
            return [(case, read_whole_case(session, case)) for case in cases]

    def changed_after(self, time_us: int, limit: int) -> Sequence[CaseChangeRow]:
        """Return the last change of each case that has changed after a time, the earliest first."""
        catch_up(self._do)
        query = select(CaseChangeRow).where(CaseChangeRow.changed_at_us > time_us)
        with self._do.read() as session:
            return session.scalars(query.order_by(CaseChangeRow.changed_at_us).limit(limit)).all()
