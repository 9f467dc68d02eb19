"""What the destinations that want rejection notes have had, and which of it is outdated."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, Update, delete, exists, func, select, update
from sqlalchemy.orm import Mapped, Session, aliased, mapped_column

from plugin.store.database import Transactions
from plugin.store.schema import Base, DeliveryRow, ResultRow


class SentObjectRow(Base):
    """It outlasts its result and its file, so that a deleted slide's objects can still be rejected."""

    __tablename__ = "sent_objects"

    destination: Mapped[str] = mapped_column(primary_key=True)
    sop_uid: Mapped[str] = mapped_column(primary_key=True)
    result_id: Mapped[int] = mapped_column(index=True)
    header: Mapped[bytes | None]  # what its note needs, the patient among it; none once that is delivered
    outdated_at: Mapped[float | None]
    due_at: Mapped[float | None] = mapped_column(index=True)  # of its note, while that waits
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str] = mapped_column(default="")


@dataclass(frozen=True)
class Rejections:
    _do: Transactions

    def resume(self, destinations: Collection[str]) -> None:
        """After a start, notes are tried at once. Destinations that no longer want any are forgotten."""
        is_unwanted = SentObjectRow.destination.not_in(destinations), SentObjectRow.header.is_not(None)
        with self._do.write() as session:
            session.execute(delete(SentObjectRow).where(*is_unwanted))
            session.execute(update(SentObjectRow).where(SentObjectRow.due_at > 0).values(due_at=0))

    def unrecorded(self, destination: str, after_id: int, limit: int) -> Sequence[DeliveryRow]:
        """What it was sent before it asked for notes."""
        is_recorded = exists().where(
            SentObjectRow.destination == destination, SentObjectRow.sop_uid == DeliveryRow.sop_uid
        )
        query = (
            select(DeliveryRow)
            .filter_by(destination=destination, is_sent=True)
            .where(~is_recorded, ~DeliveryRow.is_image)
        )
        with self._do.read() as session:
            return session.scalars(
                query.where(DeliveryRow.id > after_id).order_by(DeliveryRow.id).limit(limit)
            ).all()

    def record(self, sent: Sequence[tuple[DeliveryRow, bytes]]) -> None:
        with self._do.write() as session:
            for delivery, header in sent:
                key = {"destination": delivery.destination, "sop_uid": delivery.sop_uid}
                session.merge(SentObjectRow(**key, result_id=delivery.result_id, header=header))
                if not session.scalar(select(ResultRow.id).filter_by(id=delivery.result_id)):
                    outdate(session, SentObjectRow.result_id == delivery.result_id)  # deleted on its way

    def withdraw_replaced(self, destination: str, after_result_id: int) -> int:
        """Of what the results since that one replace, the sent gets a note and the rest is never sent.

        Returns the last result that it has looked at.
        """
        with self._do.read() as session:
            last_id = session.scalar(select(func.max(ResultRow.id))) or 0
        if last_id > after_result_id:
            replaced = replaced_results(after_result_id)
            waiting = delete(DeliveryRow).filter_by(destination=destination, delivered_at=None)
            with self._do.write() as session:
                session.execute(waiting.where(DeliveryRow.result_id.in_(replaced), ~DeliveryRow.is_image))
                outdate(
                    session, SentObjectRow.destination == destination, SentObjectRow.result_id.in_(replaced)
                )
        return last_id

    def next_due(self, destination: str) -> Sequence[SentObjectRow]:
        """The objects of one result, for one note."""
        is_due = SentObjectRow.due_at <= time.time()
        with self._do.read() as session:
            # The destination is picked out here, or SQLite would go through all that it has ever had.
            notes = select(SentObjectRow.destination, SentObjectRow.result_id).where(is_due)
            due = session.execute(notes.order_by(SentObjectRow.due_at)).all()
            number = next((number for name, number in due if name == destination), None)
            query = select(SentObjectRow).filter_by(result_id=number).where(is_due)
            objects = session.scalars(query.order_by(SentObjectRow.sop_uid)) if number else ()
            return [row for row in objects if row.destination == destination]

    def rejected(self, objects: Sequence[SentObjectRow]) -> None:
        with self._do.write() as session:
            session.execute(_these(objects).values(header=None, due_at=None, error=""))

    def put_off(self, objects: Sequence[SentObjectRow], error: str, longest_wait_s: float) -> None:
        attempts = objects[0].attempts + 1
        due_at = time.time() + min(attempts**2, longest_wait_s)
        with self._do.write() as session:
            session.execute(_these(objects).values(attempts=attempts, due_at=due_at, error=error))


def replaced_results(after_result_id: int) -> Select[int]:
    """Those of which a result since that one is a successor, for the same slide or case."""
    later = aliased(ResultRow)
    is_sibling = (later.slide_id == ResultRow.slide_id) | (later.case_id == ResultRow.case_id)
    return (
        select(ResultRow.id)
        .join(later, is_sibling)
        .where(later.id > ResultRow.id, later.id > after_result_id)
    )


def outdate(session: Session, *which: ColumnElement[bool]) -> None:
    standing = update(SentObjectRow).where(SentObjectRow.outdated_at.is_(None), *which)
    session.execute(standing.values(outdated_at=time.time(), due_at=0))


def _these(objects: Sequence[SentObjectRow]) -> Update:
    is_among = SentObjectRow.sop_uid.in_([row.sop_uid for row in objects])
    return update(SentObjectRow).filter_by(destination=objects[0].destination).where(is_among)
