"""The record of which objects each PACS that wants rejection notes has had, and which are outdated."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import (
    ColumnElement,
    Row,
    Select,
    SQLColumnExpression,
    Update,
    delete,
    exists,
    func,
    select,
    update,
)
from sqlalchemy.orm import Mapped, Session, aliased, mapped_column

from plugin.store.database import Transactions
from plugin.store.schema import Base, DeliveryRow, ResultRow

LONGEST_WAIT_S = 300  # between two attempts at an object or a note


class SentObjectRow(Base):
    """An object that a destination has confirmed.

    The row outlasts its result and its file, so that a deleted slide's objects can still be rejected.
    """

    __tablename__ = "sent_objects"

    destination: Mapped[str] = mapped_column(primary_key=True)
    sop_uid: Mapped[str] = mapped_column(primary_key=True)
    result_id: Mapped[int] = mapped_column(index=True)
    header: Mapped[bytes | None]  # what its note needs, the patient among it; none once that is delivered
    outdated_at: Mapped[float | None]
    due_at: Mapped[float | None] = mapped_column(index=True)  # of its note, while that waits
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str] = mapped_column(default="")


class RetiredUidRow(Base):
    """This UID of a series or study belonged to an upload that was taken back, and is not given out again.

    A PACS would refuse what it has once rejected, or would mix the right upload with the wrong one.
    """

    __tablename__ = "retired_uids"

    uid: Mapped[str] = mapped_column(primary_key=True)


@dataclass(frozen=True)
class Rejections:
    """The part of the job store that says which rejection notes are to be sent."""

    _do: Transactions

    def resume(self, destinations: Collection[str]) -> None:
        """Make waiting notes due at once after a start, and forget destinations that no longer want any."""
        is_unwanted = SentObjectRow.destination.not_in(destinations), SentObjectRow.header.is_not(None)
        with self._do.write() as session:
            session.execute(delete(SentObjectRow).where(*is_unwanted))
            session.execute(update(SentObjectRow).where(SentObjectRow.due_at > 0).values(due_at=0))

    def unrecorded(self, destination: str, after_id: int, limit: int) -> Sequence[DeliveryRow]:
        """Return the next deliveries that the destination confirmed before it was set to get notes."""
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
        """Remember confirmed objects, each with the header that a note on it would need."""
        with self._do.write() as session:
            for delivery, header in sent:
                key = {"destination": delivery.destination, "sop_uid": delivery.sop_uid}
                session.merge(SentObjectRow(**key, result_id=delivery.result_id, header=header))
                if not session.scalar(select(ResultRow.id).filter_by(id=delivery.result_id)):
                    outdate(session, SentObjectRow.result_id == delivery.result_id)  # deleted on its way

    def is_retired(self, uid: str) -> bool:
        """Tell whether this is the UID of a series or study that was taken back."""
        with self._do.read() as session:
            return session.get(RetiredUidRow, uid) is not None

    def waiting(self) -> Sequence[Row[str, int, float | None, float | None, str]]:
        """Return, for each destination, its count of objects to reject, since when, next try and error."""
        query = select(
            SentObjectRow.destination,
            func.count(),
            func.min(SentObjectRow.outdated_at),
            func.min(SentObjectRow.due_at),
            func.max(SentObjectRow.error),
        )
        with self._do.read() as session:
            return session.execute(
                query.where(SentObjectRow.due_at >= 0).group_by(SentObjectRow.destination)
            ).all()

    def withdraw_replaced(self, destination: str, after_result_id: int) -> int:
        """Make a note due for each sent object that a result newer than `after_result_id` replaces.

        Returns the ID of the newest result, to pass on the next call.
        """
        with self._do.read() as session:
            last_id = session.scalar(select(func.max(ResultRow.id))) or 0
        if last_id > after_result_id:
            replaced = replaced_results(after_result_id)
            with self._do.write() as session:
                outdate(
                    session, SentObjectRow.destination == destination, SentObjectRow.result_id.in_(replaced)
                )
        return last_id

    def next_due(self, destination: str) -> Sequence[SentObjectRow]:
        """Return the objects for the next note. They are all of one result."""
        is_due = has_waited(SentObjectRow.due_at, LONGEST_WAIT_S)
        with self._do.read() as session:
            # The destination is picked out here, or SQLite would go through all that it has ever had.
            notes = select(SentObjectRow.destination, SentObjectRow.attempts, SentObjectRow.result_id)
            due = [
                (tried, number)
                for name, tried, number in session.execute(notes.where(is_due))
                if name == destination
            ]
            _, number = min(due, default=(0, None))
            query = select(SentObjectRow).filter_by(result_id=number).where(is_due)
            objects = session.scalars(query.order_by(SentObjectRow.sop_uid)) if number else ()
            return [row for row in objects if row.destination == destination]

    def rejected(self, objects: Sequence[SentObjectRow]) -> None:
        """Record that these objects are rejected, and forget their patient."""
        with self._do.write() as session:
            session.execute(_these(objects).values(header=None, due_at=None, error=""))

    def put_off(self, objects: Sequence[SentObjectRow], error: str) -> None:
        """Record that a note was not taken, and set the time of the next attempt."""
        attempts = objects[0].attempts + 1
        due_at = time.time() + min(attempts**2, LONGEST_WAIT_S)
        with self._do.write() as session:
            session.execute(_these(objects).values(attempts=attempts, due_at=due_at, error=error))


def has_waited(
    due_at: SQLColumnExpression[Any], longest_wait_s: float | ColumnElement[Any]
) -> ColumnElement[bool]:
    """Return the condition that a wait is over.

    A date further ahead than the longest wait was set before the clock was set back, and counts as passed.
    """
    now = time.time()
    return (due_at <= now) | (due_at > now + longest_wait_s)


def replaced_results(after_result_id: int) -> Select[int]:
    """Select the results that have a successor, for the same slide or case, newer than `after_result_id`."""
    later = aliased(ResultRow)
    is_sibling = (later.slide_id == ResultRow.slide_id) | (later.case_id == ResultRow.case_id)
    return (
        select(ResultRow.id)
        .join(later, is_sibling)
        .where(later.id > ResultRow.id, later.id > after_result_id)
    )


def outdate(session: Session, *which: ColumnElement[bool]) -> None:
    """Mark the matching sent objects as outdated, which makes their rejection notes due."""
    standing = update(SentObjectRow).where(SentObjectRow.outdated_at.is_(None), *which)
    session.execute(standing.values(outdated_at=time.time(), due_at=0))


def _these(objects: Sequence[SentObjectRow]) -> Update:
    """Begin an update of these objects, which are all of one destination."""
    is_among = SentObjectRow.sop_uid.in_([row.sop_uid for row in objects])
    return update(SentObjectRow).filter_by(destination=objects[0].destination).where(is_among)
