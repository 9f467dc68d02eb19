"""What destinations have been told of a case, kept so that a later report can take it back or name it.

These rows outlast their case, since its slides may be deleted and then sent again.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import JSON, select, update
from sqlalchemy.orm import Mapped, mapped_column, selectinload

from models.case.identity.identifiers import identifier_key, meant
from plugin.store.database import Transactions
from plugin.store.schema import Base, CaseRow, DeliveryRow, ResultRow, SlideRow


class LisRecordRow(Base):
    """What one LIS may hold of one case. It names no patient once everything has been retracted."""

    __tablename__ = "lis_records"

    case_id: Mapped[int] = mapped_column(primary_key=True)
    destination: Mapped[str] = mapped_column(primary_key=True)
    filler_number: Mapped[str] = mapped_column(index=True)
    result_id: Mapped[int]  # the latest summary that `reports` takes into account
    reports: Mapped[list[dict[str, Any]]] = mapped_column(JSON)  # one for each patient and accession


class LastSummariesRow(Base):
    """The summaries that destinations were left with when an emptied case left the node."""

    __tablename__ = "last_summaries"

    case_key: Mapped[str] = mapped_column(primary_key=True)
    references: Mapped[list[dict[str, str]]] = mapped_column(JSON)  # each summary's UIDs, by keyword


class LisHistory(NamedTuple):
    """A case's summaries up to the one that is to be sent, and the record of what an LIS holds of them."""

    case_id: int
    summaries: Sequence[ResultRow]
    is_emptied: bool
    record: LisRecordRow | None


def case_key(accession: str | None, study_uid: str, patient_id: str) -> str:
    """Return a digest that is the same for a case whenever it is sent. It lets the patient be forgotten."""
    identity = identifier_key(accession) or study_uid, meant(patient_id)
    return hashlib.sha256(repr(identity).encode()).hexdigest()


@dataclass(frozen=True)
class CaseHistory:
    """The part of the job store that remembers what was said of each case."""

    _do: Transactions

    def for_lis(self, delivery: DeliveryRow) -> LisHistory | None:
        """Return the history behind a summary's delivery, or None if its case has left the node."""
        with self._do.read() as session:
            if not (case_id := session.scalar(select(ResultRow.case_id).filter_by(id=delivery.result_id))):
                return None
            summaries = select(ResultRow).filter_by(case_id=case_id).where(ResultRow.id <= delivery.result_id)
            return LisHistory(
                case_id,
                session.scalars(summaries.order_by(ResultRow.id)).all(),
                not session.scalar(select(SlideRow.id).filter_by(case_id=case_id).limit(1)),
                session.get(LisRecordRow, (case_id, delivery.destination)),
            )

    def filler_number(self, case_id: int, proposed: str) -> str:
        """Return the filler number that the case has at any LIS, or else the proposed one.

        If another case on the node has the proposed one, the case's own number is worked into it.
        """
        own = select(LisRecordRow.filler_number).filter_by(case_id=case_id)
        other = select(CaseRow.id).join(LisRecordRow, LisRecordRow.case_id == CaseRow.id)
        with self._do.read() as session:
            if known := session.scalar(own.limit(1)):
                return known
            is_taken = session.scalar(other.where(LisRecordRow.filler_number == proposed).limit(1))
        suffix = f"-{case_id}" if is_taken else ""
        return proposed[: len(proposed) - len(suffix)] + suffix

    def save(self, record: LisRecordRow) -> None:
        """Store what an LIS may now hold of a case."""
        with self._do.write() as session:
            session.merge(record)

    def is_held_by_an_lis(self, case_id: int) -> bool:
        """Tell whether any LIS may hold a report on the case, even one that it never acknowledged."""
        with self._do.read() as session:
            return any(session.scalars(select(LisRecordRow.reports).filter_by(case_id=case_id)))

    def emptied_cases(self, accession_key: str) -> Sequence[CaseRow]:
        """Return the cases of this accession that have summaries but no slides left."""
        query = select(CaseRow).filter_by(received_at=0, accession_key=accession_key)
        query = query.where(CaseRow.results.any(), ~CaseRow.slides.any()).order_by(CaseRow.id)
        with self._do.read() as session:
            return session.scalars(query.options(selectinload(CaseRow.results))).all()

    def take_over(self, emptied_id: int, case_id: int) -> None:
        """Give an emptied case's summaries and LIS records to the case that its slides came back as."""
        with self._do.write() as session:
            session.execute(update(ResultRow).filter_by(case_id=emptied_id).values(case_id=case_id))
            for record in session.scalars(select(LisRecordRow).filter_by(case_id=emptied_id)).all():
                # Its retraction may be on its way, so the LIS is no longer known to hold anything.
                record.reports = [report | {"fingerprint": None} for report in record.reports]
                record.case_id = case_id

    def summaries(self, case_id: int) -> Sequence[ResultRow]:
        """Return a case's summaries, the oldest first."""
        with self._do.read() as session:
            return session.scalars(select(ResultRow).filter_by(case_id=case_id).order_by(ResultRow.id)).all()

    def keep_last_summaries(self, key: str, references: list[dict[str, str]]) -> None:
        """Remember the UIDs of an emptied case's last summaries, under its `case_key`."""
        with self._do.write() as session:
            session.merge(LastSummariesRow(case_key=key, references=references))

    def last_summaries(self, key: str) -> list[dict[str, str]]:
        """Return the UIDs of the summaries that an emptied case with this `case_key` ended on."""
        with self._do.read() as session:
            return session.scalar(select(LastSummariesRow.references).filter_by(case_key=key)) or []
