"""The queue of objects that are still to be delivered, for each destination."""

import math
import time
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

from sqlalchemy import (
    ColumnElement,
    Select,
    Update,
    case,
    delete,
    false,
    func,
    or_,
    select,
    union_all,
    update,
)
from sqlalchemy.orm import aliased

from dicom_io.write.kinds import RESULT_KINDS, Kind
from plugin.store.database import Transactions
from plugin.store.exchange.case_history import CaseHistory
from plugin.store.exchange.rejections import LONGEST_WAIT_S, SentObjectRow, has_waited, replaced_results
from plugin.store.exchange.silence import is_held, takes_back_nothing
from plugin.store.schema import CaseRow, CommitmentRow, DeliveryRow, InstanceRow, ResultRow, SlideRow

_FIRST_COMMITMENT_WAIT_S, _LONGEST_COMMITMENT_WAIT_S = 5, 3600
_Query = TypeVar("_Query", bound=Select[*tuple[Any, ...]])
_USUAL_SIGN_OUT_S = 7 * 86400
_OPEN = DeliveryRow.delivered_at.is_(None)
_IS_PARKED = DeliveryRow.due_at == math.inf
_IS_OUTDATED = (  # a summary whose case has changed since
    select(ResultRow.id)
    .join(CaseRow)
    .where(ResultRow.id == DeliveryRow.result_id, ResultRow.input_key != CaseRow.summary_key)
    .exists()
)
_LATER = aliased(ResultRow)
_IS_REPLACED = (  # by a later result of the same slide or case; nothing replaces a slide's image
    select(ResultRow.id)
    .join(_LATER, (_LATER.slide_id == ResultRow.slide_id) | (_LATER.case_id == ResultRow.case_id))
    .where(ResultRow.id == DeliveryRow.result_id, _LATER.id > ResultRow.id)
    .exists()
) & ~DeliveryRow.is_image


class Backlog(NamedTuple):
    """What waits for one destination."""

    destination: str
    objects: int
    oldest_at: float
    error: str  # of an object that will be tried again, if there is one; else of a parked one
    failing: int  # objects that have an error and will be tried again
    parked: int  # objects that were refused for their content, and wait for a person


class Waiting(NamedTuple):
    """This says what waits for one destination of one slide or case. The error may name a patient."""

    destination: str
    case: CaseRow
    slide_id: int | None  # None for the case's summary
    slide_name: str | None
    objects: int
    since: float
    due_at: float
    is_outdated: bool  # a summary that is held back, since its case has changed
    error: str

    @property
    def is_parked(self) -> bool:
        """Tell whether all of it was refused for its content, and waits for a person."""
        return self.due_at == math.inf


class Held(NamedTuple):
    """This says what a silent destination will get of one case once it is signed out."""

    destination: str
    case: CaseRow
    objects: int
    since: float

    @property
    def has_waited_long(self) -> bool:
        """Tell whether it has waited for longer than a sign-out usually takes."""
        return time.time() - self.since > _USUAL_SIGN_OUT_S


class Parked(NamedTuple):
    """An object that a destination has refused for its content. The error may name a patient."""

    destination: str
    case_id: int
    error: str


@dataclass(frozen=True)
class Outbox:
    """The part of the job store that says what to send next, and records how each attempt ended."""

    _do: Transactions
    silent: Collection[str] = ()  # the destinations that get a case only once it is signed out

    @property
    def case_history(self) -> CaseHistory:
        """The record of what destinations have been told of each case."""
        return CaseHistory(self._do)

    def resume(self, destinations: Collection[str]) -> None:
        """Make everything that waits due at once, after a start.

        Parked objects get one more try too, since new settings may have mended their content.
        """
        orphaned = "no destination named " + DeliveryRow.destination + " is in the settings"
        with self._do.write() as session:
            session.execute(update(DeliveryRow).where(_OPEN).values(due_at=0))
            session.execute(
                update(DeliveryRow)
                .where(_OPEN, DeliveryRow.destination.not_in(destinations))
                .values(error=orphaned)
            )

    def due(self, destination: str, limit: int, wants_images: bool = True) -> Sequence[DeliveryRow]:
        """Return the deliveries to try now, in the order in which they were made.

        Those with the fewest attempts are picked first, so that refused objects cannot crowd out the others.
        """
        longest_wait_s = case((DeliveryRow.is_sent, _LONGEST_COMMITMENT_WAIT_S), else_=LONGEST_WAIT_S)
        query = (
            select(DeliveryRow)
            .filter_by(destination=destination)
            .where(_OPEN, has_waited(DeliveryRow.due_at, longest_wait_s), ~_IS_PARKED)
            .where(~is_held({destination} & set(self.silent)), ~_IS_OUTDATED, ~_IS_REPLACED)
            .where(DeliveryRow.is_image | ~_waits_for_an_image(destination, wants_images))
        )
        with self._do.read() as session:
            picked = session.scalars(query.order_by(DeliveryRow.attempts, DeliveryRow.id).limit(limit))
            return sorted(picked, key=lambda delivery: delivery.id)

    def drop_replaced(self, destination: str) -> None:
        """Drop what still waits of results that a later one has replaced, so that it never follows that.

        So goes the last word on a deleted case, where a silent destination never had its first.
        """
        is_moot = _IS_REPLACED | takes_back_nothing({destination} & set(self.silent))
        which = DeliveryRow.destination == destination, _OPEN, is_moot
        with self._do.read() as session:
            if not session.scalar(select(DeliveryRow.id).where(*which).limit(1)):
                return
        with self._do.write() as session:
            session.execute(delete(DeliveryRow).where(*which))

    def backlogs(self) -> list[Backlog]:
        """Return the backlog of each destination that has one. Objects still to be rejected count too."""
        deliveries = select(DeliveryRow.destination, DeliveryRow.created_at, DeliveryRow.error, _IS_PARKED)
        notes = select(SentObjectRow.destination, SentObjectRow.outdated_at, SentObjectRow.error, false())
        deliveries = deliveries.where(_OPEN, ~is_held(self.silent))
        waiting = union_all(deliveries, notes.where(SentObjectRow.due_at >= 0)).subquery()
        destination, since, error, is_parked = waiting.c
        is_failing = (error != "") & ~is_parked
        query = select(
            destination,
            func.count(),
            func.min(since),
            func.coalesce(func.max(case((is_failing, error))), func.max(error)),
            func.count(case((is_failing, 1))),
            func.count(case((is_parked, 1))),
        )
        with self._do.read() as session:
            return [Backlog(*row) for row in session.execute(query.group_by(destination))]

    def parked(self, limit: int) -> list[Parked]:
        """Return the parked objects with their cases, the newest first."""
        case_id = func.coalesce(ResultRow.case_id, SlideRow.case_id)
        query = (
            select(DeliveryRow.destination, case_id, DeliveryRow.error)
            .join(ResultRow, ResultRow.id == DeliveryRow.result_id)
            .outerjoin(SlideRow, SlideRow.id == ResultRow.slide_id)
            .where(_OPEN, _IS_PARKED)
        )
        with self._do.read() as session:
            rows = session.execute(query.order_by(DeliveryRow.id.desc()).limit(limit))
            return [Parked(*row) for row in rows]

    def held(self, limit: int, case_id: int | None = None) -> list[Held]:
        """Return what waits for the diagnosis of each case or of one, the oldest first."""
        since = func.min(DeliveryRow.created_at)
        query = _with_cases(select(DeliveryRow.destination, CaseRow, func.count(), since))
        query = query.where(_OPEN, is_held(self.silent)).group_by(DeliveryRow.destination, CaseRow.id)
        if case_id is not None:
            query = query.where(CaseRow.id == case_id)
        with self._do.read() as session:
            return [Held(*row) for row in session.execute(query.order_by(since).limit(limit))]

    def waiting(self, limit: int) -> list[Waiting]:
        """Return what waits of each slide and summary, the oldest first, without notes and what is `held`."""
        since = func.min(DeliveryRow.created_at)
        is_outdated = ResultRow.case_id.is_not(None) & (ResultRow.input_key != CaseRow.summary_key)
        columns = select(
            DeliveryRow.destination,
            CaseRow,
            SlideRow.id,
            SlideRow.container_id,
            func.count(),
            since,
            func.min(DeliveryRow.due_at),
            func.coalesce(func.min(is_outdated), 0),
            func.max(DeliveryRow.error),
        )
        query = _with_cases(columns).where(_OPEN, ~is_held(self.silent))
        query = query.group_by(DeliveryRow.destination, CaseRow.id, SlideRow.id)
        with self._do.read() as session:
            return [Waiting(*row) for row in session.execute(query.order_by(since).limit(limit))]

    def send_now(self, destination: str, with_parked: bool = False) -> bool:
        """Make what waits for a destination due at once, and tell whether there is any.

        The errors of earlier attempts are forgotten. One that still holds comes back with the next attempt.
        """
        objects = update(DeliveryRow).filter_by(destination=destination).where(_OPEN, ~_IS_OUTDATED)
        notes = update(SentObjectRow).filter_by(destination=destination).where(SentObjectRow.due_at >= 0)
        with self._do.write() as session:
            due = [
                session.scalars(waiting.values(due_at=0, error="").returning(uid)).all()
                for waiting, uid in (
                    (objects if with_parked else objects.where(~_IS_PARKED), DeliveryRow.sop_uid),
                    (notes, SentObjectRow.sop_uid),
                )
            ]
        return any(due)

    def resend(self, result_id: int, deliveries: Sequence[DeliveryRow]) -> None:
        """Send a result again: what waits or is parked is tried at once, and the rest is addressed anew."""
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
        """Record that the destination took an object. That is not final while a commitment is awaited."""
        with self._do.write() as session:
            is_dropped = not session.get(DeliveryRow, delivery.id)  # as outdated, while it was on its way
            result = session.get(ResultRow, delivery.result_id) if is_dropped and delivery.result_id else None
            if result and is_final:
                session.merge(delivery)
            session.execute(
                _these([delivery]).values(
                    is_sent=True, error="", delivered_at=time.time() if is_final else None
                )
            )

    def put_off(self, deliveries: Sequence[DeliveryRow], error: str) -> None:
        """Record a failed attempt, and set the time of the next."""
        with self._do.write() as session:
            session.execute(_these(deliveries).values(**_later(), error=error))

    def park(self, delivery: DeliveryRow, error: str) -> None:
        """Stop trying an object that was refused for its content, until a resend or the next start."""
        with self._do.write() as session:
            attempts = DeliveryRow.attempts + 1
            session.execute(_these([delivery]).values(attempts=attempts, due_at=math.inf, error=error))

    def asked(self, transaction_uid: str, sent: Sequence[DeliveryRow]) -> None:
        """Record a request for Storage Commitment, and set the time to ask again."""
        later = _later(_FIRST_COMMITMENT_WAIT_S, _LONGEST_COMMITMENT_WAIT_S)
        waiting = f"{sent[0].destination} has not yet committed to storing it"
        with self._do.write() as session:
            session.add(
                CommitmentRow(
                    transaction_uid=transaction_uid, destination=sent[0].destination, asked_at=time.time()
                )
            )
            session.execute(_these(sent).values(**later, error=waiting))

    def answered(self, transaction_uid: str, kept: Sequence[str], failed: Sequence[str]) -> None:
        """Record a Storage Commitment report: kept objects are delivered, and failed ones are sent again."""
        with self._do.write() as session:
            if asked := session.get(CommitmentRow, transaction_uid):
                waiting = update(DeliveryRow).filter_by(destination=asked.destination).where(_OPEN)
                error = f"{asked.destination} would not commit to storing it"
                again = waiting.where(DeliveryRow.sop_uid.in_(failed))
                session.execute(again.values(**_later(), is_sent=False, error=error))
                session.execute(
                    waiting.where(DeliveryRow.sop_uid.in_(set(kept) - set(failed))).values(
                        delivered_at=time.time(), error=""
                    )
                )


def _with_cases(query: _Query) -> _Query:
    """Join a query of deliveries to their results, their slides and their cases."""
    return (
        query.select_from(DeliveryRow)
        .outerjoin(ResultRow, ResultRow.id == DeliveryRow.result_id)
        .outerjoin(InstanceRow, InstanceRow.id == DeliveryRow.instance_id)
        .outerjoin(SlideRow, SlideRow.id == func.coalesce(ResultRow.slide_id, InstanceRow.slide_id))
        .join(CaseRow, CaseRow.id == func.coalesce(ResultRow.case_id, SlideRow.case_id))
    )


def _waits_for_an_image(destination: str, wants_images: bool) -> ColumnElement[bool]:
    """Return the condition that a result must let its slide's image go first.

    A destination that did not ask for images may refuse them. There only heat maps wait past the first try.
    """
    is_behind = DeliveryRow.result_id.in_(_results_behind_an_image(destination))
    if wants_images:
        return is_behind
    others = (DeliveryRow.path.endswith(f"/{k.file_name}") for k in RESULT_KINDS if k != Kind.HEAT_MAPS)
    untried = _results_behind_an_image(destination, DeliveryRow.attempts == 0)
    return (is_behind & ~or_(*others)) | DeliveryRow.result_id.in_(untried)


def _results_behind_an_image(destination: str, *which: ColumnElement[bool]) -> Select[int]:
    """Select the results of slides whose image is still to be sent there, and their cases' summaries."""
    unsent = (
        select(DeliveryRow.result_id)
        .filter_by(destination=destination, is_sent=False)
        .where(_OPEN, DeliveryRow.is_image, *which)
    )
    slides = select(ResultRow.slide_id).where(ResultRow.id.in_(unsent.correlate(None))).correlate(None)
    cases = select(SlideRow.case_id).where(SlideRow.id.in_(slides))
    return select(ResultRow.id).where(ResultRow.slide_id.in_(slides) | ResultRow.case_id.in_(cases))


def _these(deliveries: Sequence[DeliveryRow]) -> Update:
    """Begin an update of those of the deliveries that are still open."""
    return update(DeliveryRow).where(_OPEN, DeliveryRow.id.in_([delivery.id for delivery in deliveries]))


def _later(first_wait_s: float = 1, longest_wait_s: float = LONGEST_WAIT_S) -> dict[str, ColumnElement[Any]]:
    """Return the values that count an attempt and put off the next, by the square of the attempts."""
    attempts = DeliveryRow.attempts + 1
    return {
        "attempts": attempts,
        "due_at": time.time() + func.min(first_wait_s * attempts * attempts, longest_wait_s),
    }
