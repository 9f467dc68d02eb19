"""What is still to be delivered, and to whom."""

import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Select, Update, func, select, union_all, update
from sqlalchemy.orm import aliased

from plugin.store.database import Transactions
from plugin.store.exchange.rejections import SentObjectRow, replaced_results
from plugin.store.schema import CaseRow, CommitmentRow, DeliveryRow, ResultRow, SlideRow

_OPEN = DeliveryRow.delivered_at.is_(None)
_IS_IMAGE = DeliveryRow.path.startswith("spool/")
_IS_OUTDATED = (  # a summary whose case has changed since
    select(ResultRow.id)
    .join(CaseRow)
    .where(ResultRow.id == DeliveryRow.result_id, ResultRow.input_key != CaseRow.summary_key)
    .exists()
)


class Backlog(NamedTuple):
    destination: str
    objects: int
    oldest_at: float
    error: str


@dataclass(frozen=True)
class Outbox:
    _do: Transactions

    def resume(self, destinations: Collection[str]) -> None:
        """After a start, everything is tried at once."""
        orphaned = "no destination named " + DeliveryRow.destination + " is in the settings"
        with self._do.write() as session:
            session.execute(update(DeliveryRow).where(_OPEN).values(due_at=0))
            session.execute(
                update(DeliveryRow)
                .where(_OPEN, DeliveryRow.destination.not_in(destinations))
                .values(error=orphaned)
            )

    def due(self, destination: str, limit: int) -> Sequence[DeliveryRow]:
        query = (
            select(DeliveryRow)
            .filter_by(destination=destination)
            .where(_OPEN, DeliveryRow.due_at <= time.time(), ~_IS_OUTDATED)
            .where(_IS_IMAGE | DeliveryRow.result_id.not_in(_results_behind_an_image(destination)))
        )
        with self._do.read() as session:
            return session.scalars(query.order_by(DeliveryRow.due_at, DeliveryRow.id).limit(limit)).all()

    def corrections(self, deliveries: Collection[DeliveryRow]) -> set[int]:
        """The IDs of those whose destination has had an earlier summary of the same case."""
        earlier, had = aliased(ResultRow), aliased(DeliveryRow)
        query = (
            select(DeliveryRow.id)
            .join(ResultRow, ResultRow.id == DeliveryRow.result_id)
            .join(earlier, (earlier.case_id == ResultRow.case_id) & (earlier.id < ResultRow.id))
            .join(had, (had.result_id == earlier.id) & (had.destination == DeliveryRow.destination))
            .where(had.is_sent, DeliveryRow.id.in_([delivery.id for delivery in deliveries]))
        )
        with self._do.read() as session:
            return set(session.scalars(query))

    def backlogs(self) -> list[Backlog]:
        """An object that is still to be rejected counts too."""
        notes = select(SentObjectRow.destination, SentObjectRow.outdated_at, SentObjectRow.error)
        waiting = union_all(
            select(DeliveryRow.destination, DeliveryRow.created_at, DeliveryRow.error).where(_OPEN),
            notes.where(SentObjectRow.due_at >= 0),
        ).subquery()
        destination, since, error = waiting.c
        query = select(destination, func.count(), func.min(since), func.max(error)).group_by(destination)
        with self._do.read() as session:
            return [Backlog(*row) for row in session.execute(query)]

    def resend(self, result_id: int, deliveries: Sequence[DeliveryRow]) -> None:
        """What still waits is tried at once, and the rest is addressed again."""
        with self._do.write() as session:
            if session.scalar(replaced_results(result_id).where(ResultRow.id == result_id).limit(1)):
                return  # since the page was loaded, and it may have been rejected
            waiting = update(DeliveryRow).filter_by(result_id=result_id).where(_OPEN).values(due_at=0)
            known = session.execute(waiting.returning(DeliveryRow.destination, DeliveryRow.path)).all()
            for delivery in deliveries:
                if (delivery.destination, delivery.path) not in known:
                    delivery.result_id = result_id
                    session.add(delivery)

    def sent(self, delivery: DeliveryRow, is_final: bool) -> None:
        with self._do.write() as session:
            is_dropped = not session.get(DeliveryRow, delivery.id)  # as outdated, while it was on its way
            result = session.get(ResultRow, delivery.result_id) if is_dropped else None
            if result and is_final:
                session.merge(delivery)
            session.execute(
                _these([delivery]).values(
                    is_sent=True, error="", delivered_at=time.time() if is_final else None
                )
            )

    def put_off(self, deliveries: Sequence[DeliveryRow], error: str, longest_wait_s: float) -> None:
        with self._do.write() as session:
            session.execute(_these(deliveries).values(**_later(1, longest_wait_s), error=error))

    def asked(
        self, transaction_uid: str, sent: Sequence[DeliveryRow], first_wait_s: float, longest_wait_s: float
    ) -> None:
        waiting = f"{sent[0].destination} has not yet committed to storing it"
        with self._do.write() as session:
            session.add(
                CommitmentRow(
                    transaction_uid=transaction_uid, destination=sent[0].destination, asked_at=time.time()
                )
            )
            session.execute(_these(sent).values(**_later(first_wait_s, longest_wait_s), error=waiting))

    def answered(
        self, transaction_uid: str, kept: Sequence[str], failed: Sequence[str], longest_wait_s: float
    ) -> None:
        with self._do.write() as session:
            if asked := session.get(CommitmentRow, transaction_uid):
                waiting = update(DeliveryRow).filter_by(destination=asked.destination).where(_OPEN)
                error = f"{asked.destination} would not commit to storing it"
                again = waiting.where(DeliveryRow.sop_uid.in_(failed))
                session.execute(again.values(**_later(1, longest_wait_s), is_sent=False, error=error))
                session.execute(
                    waiting.where(DeliveryRow.sop_uid.in_(set(kept) - set(failed))).values(
                        delivered_at=time.time(), error=""
                    )
                )


def _results_behind_an_image(destination: str) -> Select[int]:
    """Of slides whose uploaded image is still to be sent there, and of their cases."""
    unsent = (
        select(DeliveryRow.result_id)
        .filter_by(destination=destination, is_sent=False)
        .where(_OPEN, _IS_IMAGE)
    )
    slides = select(ResultRow.slide_id).where(ResultRow.id.in_(unsent.correlate(None))).correlate(None)
    cases = select(SlideRow.case_id).where(SlideRow.id.in_(slides))
    return select(ResultRow.id).where(ResultRow.slide_id.in_(slides) | ResultRow.case_id.in_(cases))


def _these(deliveries: Sequence[DeliveryRow]) -> Update:
    return update(DeliveryRow).where(_OPEN, DeliveryRow.id.in_([delivery.id for delivery in deliveries]))


def _later(first_wait_s: float, longest_wait_s: float) -> dict[str, ColumnElement[Any]]:
    """The wait grows with the square of the attempts."""
    attempts = DeliveryRow.attempts + 1
    return {
        "attempts": attempts,
        "due_at": time.time() + func.min(first_wait_s * attempts * attempts, longest_wait_s),
    }
