"""For the API: cases by their accession, and in the order of their last change."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from models.case.identity.identifiers import identifier_key
from plugin.store.case.whole_case import WholeCase, read_whole_case
from plugin.store.database import Transactions
from plugin.store.schema import Base, CaseRow


class CaseChangeRow(Base):
    """A case's last change. It outlasts its case."""

    __tablename__ = "case_changes"

    case_id: Mapped[int] = mapped_column(primary_key=True)
    changed_at_us: Mapped[int] = mapped_column(index=True)
    fingerprint: Mapped[str]
    accession: Mapped[str]
    is_deleted: Mapped[bool]


@dataclass(frozen=True)
class CaseFeed:
    _do: Transactions

    def with_accession(self, accession: str) -> list[tuple[CaseRow, WholeCase]]:
        key = identifier_key(accession)
        query = select(CaseRow).filter_by(accession_key=key).where(CaseRow.slides.any()).order_by(CaseRow.id)
        with self._do.read() as session:
            cases = session.scalars(query).all() if key else ()
            return [(case, read_whole_case(session, case)) for case in cases]

    def changed_after(self, time_us: int, limit: int) -> Sequence[CaseChangeRow]:
        query = select(CaseChangeRow).where(CaseChangeRow.changed_at_us > time_us)
        with self._do.read() as session:
            return session.scalars(query.order_by(CaseChangeRow.changed_at_us).limit(limit)).all()


def note_change(session: Session, case: CaseRow, whole: WholeCase) -> None:
    """Writers take turns, and each time is later than all before it, even if the clock was set back.

    So a reader who goes on from the last time that it saw misses nothing.
    """
    slides = [(slide.state, slide.patient_id) for slide in whole.slides]
    shown = whole.key, whole.report.patient, whole.report.case.slide_list, slides
    fingerprint = hashlib.sha256(repr(shown).encode()).hexdigest()[:16]
    last = session.get(CaseChangeRow, case.id)
    if not last or last.fingerprint != fingerprint:
        latest_us = session.scalar(select(func.max(CaseChangeRow.changed_at_us))) or 0
        change = CaseChangeRow(
            case_id=case.id,
            changed_at_us=max(time.time_ns() // 1000, latest_us + 1),
            fingerprint=fingerprint,
            accession=case.accession,
            is_deleted=not whole.slides,
        )
        session.merge(change)
