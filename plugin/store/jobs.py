"""Keeps each slide's place in the queue, from its first instance to its result."""

import time
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from sqlalchemy import ColumnElement, func, select, true, update
from sqlalchemy.orm import InstrumentedAttribute, Session

from dicom_io.read.instance import Instance
from models.grading.findings import Status
from plugin.config.settings import Settings
from plugin.store.case.changes import remove_slide
from plugin.store.case.filing import VOLUME, file_slide, owner_of_label
from plugin.store.case.status import refresh_case, refresh_cases_held_up_by, refresh_cases_of
from plugin.store.case.whole_case import CaseRules
from plugin.store.database import Transactions
from plugin.store.documents import SlideResult
from plugin.store.exchange.rejections import RetiredUidRow, SentObjectRow
from plugin.store.exchange.watching import WatchedStudyRow
from plugin.store.schema import SETTLED, CaseRow, InstanceRow, ResultRow, SlideRow, State

LONGEST_RETRY_WAIT_S = 60  # of a slide after a failed step
_LONGEST_FETCH_WAIT_S = 6 * 3600  # of a watched study that the archive refuses


@dataclass(frozen=True)
class Jobs:
    """The job store's part for slides and their instances."""

    _do: Transactions

    def stored_path(self, instance: Instance) -> str | None:
        """Return the spool's name for a stored copy of this instance, if there is one.

        There is none for a slide that was skipped or not assessed, so that a resend gives it another try.
        """
        query = select(InstanceRow.path).filter_by(sop_uid=instance.sop_uid).join(SlideRow)
        query = query.where(
            SlideRow.state != State.SKIPPED, SlideRow.status.is_distinct_from(Status.NOT_ASSESSED)
        )
        with self._do.read() as session:
            return session.scalar(query.filter_by(**instance.key._asdict()))

    def held_copy(self, instance: Instance) -> InstanceRow | None:
        """Return the row of an earlier copy of this instance, whatever became of its slide."""
        query = select(InstanceRow).filter_by(sop_uid=instance.sop_uid).join(SlideRow)
        with self._do.read() as session:
            return session.scalar(query.filter_by(**instance.key._asdict()))

    def add_instance(
        self, instance: Instance, path: str, checksum: str, quiet_s: float, is_urgent: bool = False
    ) -> int:
        """Add or replace an instance, start its slide's quiet period anew, and return the slide's number."""
        key = instance.key._asdict()
        with self._do.write() as session:
            slide = session.scalar(select(SlideRow).filter_by(**key)) or SlideRow(**key, revision=0)
            former_accession = slide.accession_key
            case = file_slide(session, slide, instance)
            case.is_urgent |= is_urgent
            case.deleted_series = [uid for uid in case.deleted_series if uid != slide.series_uid]
            case.awaited_series = [uid for uid in case.awaited_series if uid != slide.series_uid]
            slide.state, slide.note, slide.attempts = State.RECEIVING, "", 0
            slide.revision += 1
            slide.received_at = time.time()
            slide.due_at = slide.received_at + quiet_s
            if known := next((row for row in slide.instances if row.sop_uid == instance.sop_uid), None):
                known.path, known.checksum = path, checksum
            else:
                slide.instances.append(InstanceRow(sop_uid=instance.sop_uid, path=path, checksum=checksum))
            session.add(slide)
            # A label that waits in a series of its own may be this slide's.
            waiting = update(SlideRow).filter_by(study_uid=slide.study_uid, state=State.INCOMPLETE)
            session.execute(waiting.where(SlideRow.flavour != VOLUME).values(due_at=slide.due_at))
            refresh_case(session, case.id)
            refresh_cases_held_up_by(session, slide)
            if slide.accession_key != former_accession:
                refresh_cases_of(session, [slide.accession_key, former_accession or ""], but=case.id)
        return slide.id

    def resume(self, quiet_s: float) -> None:
        """Give senders time to go on after a start, and queue the analyses that were broken off."""
        with self._do.write() as session:
            waiting = update(SlideRow).where(SlideRow.state.in_([State.RECEIVING, State.INCOMPLETE]))
            session.execute(waiting.values(due_at=time.time() + quiet_s))
            session.execute(update(SlideRow).filter_by(state=State.ANALYSING).values(state=State.QUEUED))

    def shorten_waits(self, settings: Settings) -> None:
        """Mend the waits of slides, cases and watched studies after the clock has been set back.

        A wait that is longer than its kind allows begins now. That needs no memory of the clock, so it holds
        across a restart. The times of finished work stay as they were written.
        """
        state, quiet_s = SlideRow.state, settings.quiet_seconds
        waits: list[tuple[InstrumentedAttribute[Any], ColumnElement[bool], float]] = [
            (SlideRow.received_at, state.in_(set(State) - set(SETTLED)), 0),  # patience counts from it
            (SlideRow.due_at, state == State.RECEIVING, quiet_s),
            (SlideRow.due_at, state == State.INCOMPLETE, max(settings.patience_s, quiet_s)),
            (SlideRow.due_at, state == State.QUEUED, LONGEST_RETRY_WAIT_S),
            (SlideRow.due_at, (state == State.QUEUED) & (SlideRow.note == ""), 0),
            (CaseRow.closes_at, true(), settings.case_quiet_s),
            (WatchedStudyRow.due_at, true(), _LONGEST_FETCH_WAIT_S),
            (WatchedStudyRow.due_at, WatchedStudyRow.error == "", 0),
        ]
        with self._do.write() as session:
            for column, is_of_kind, longest_s in waits:
                latest = time.time() + longest_s
                session.execute(
                    update(column.class_).where(is_of_kind, column > latest).values({column: latest})
                )

    def slide(self, number: int) -> SlideRow | None:
        """Return the slide with this number, or None if there is none."""
        with self._do.read() as session:
            return session.get(SlideRow, number)

    def due_slides(self, *states: State, limit: int | None = None) -> Sequence[SlideRow]:
        """Return the slides in these states whose wait is over, those of urgent cases first."""
        query = select(SlideRow).where(SlideRow.state.in_(states), SlideRow.due_at <= time.time())
        query = query.join(CaseRow).order_by(CaseRow.is_urgent.desc(), SlideRow.due_at)
        with self._do.read() as session:
            return session.scalars(query.limit(limit)).all()

    def counts(self) -> dict[str, int]:
        """Return how many slides are in each state. A label in a series of its own is no slide."""
        with self._do.read() as session:
            found = session.execute(
                select(SlideRow.state, func.count()).filter_by(label_of=None).group_by(SlideRow.state)
            )
            return dict.fromkeys(map(str, State), 0) | dict(found.all())

    def count_not_assessed(self) -> int:
        """Count the slides whose latest result is not_assessed."""
        with self._do.read() as session:
            return session.scalar(select(func.count(SlideRow.id)).filter_by(status=Status.NOT_ASSESSED)) or 0

    def move(self, slide: SlideRow, state: State, note: str = "", **values: float) -> None:
        """Put a slide into another state, unless an instance has arrived since this snapshot of it."""
        with self._do.write() as session:
            _move(session, slide, state, note, **values)

    def file_as_label(self, slide: SlideRow) -> bool:
        """File a series without tissue as another slide's label, and tell whether there was such a slide."""
        with self._do.write() as session:
            if owner := owner_of_label(session, slide):
                _move(
                    session,
                    slide,
                    State.SKIPPED,
                    f"it is the label of slide No. {owner.id}",
                    label_of=owner.id,
                )
            return owner is not None

    def take_back(
        self,
        number: int,
        image_headers: Mapping[str, bytes],
        rejecting: Collection[str],
        note_files: Callable[..., None],
    ) -> list[str]:
        """Remove an upload as if it had never come, and return its files, which `note_files` gets first.

        Of the images in `image_headers`, by their UIDs, those sent to a `rejecting` destination are rejected.
        """
        with self._do.write() as session:
            slide = session.get_one(SlideRow, number)
            for sent in (sent for result in slide.results for sent in result.deliveries if sent.is_sent):
                if sent.destination in rejecting and (header := image_headers.get(sent.sop_uid)):
                    key = {"destination": sent.destination, "sop_uid": sent.sop_uid}
                    session.merge(SentObjectRow(**key, result_id=sent.result_id, header=header))
            others = select(SlideRow.id).where(
                SlideRow.id != number, SlideRow.label_of.is_distinct_from(number)
            )
            session.merge(RetiredUidRow(uid=slide.series_uid))
            if not session.scalar(others.filter_by(study_uid=slide.study_uid).limit(1)):
                session.merge(RetiredUidRow(uid=slide.study_uid))
            # It has reopened its case, or has put off the end of the case's wait.
            if (case := session.get_one(CaseRow, slide.case_id)).closes_at:
                arrivals = others.with_only_columns(func.max(SlideRow.received_at)).where(
                    SlideRow.case_id == case.id
                )
                closes_at = (session.scalar(arrivals) or 0) + CaseRules.of(session).quiet_s
                case.closes_at = min(case.closes_at, closes_at) if closes_at > time.time() else None
            session.flush()
            note_files(*(paths := remove_slide(session, slide)))
            return paths

    def add_result(self, slide: SlideRow, result: ResultRow) -> None:
        """Store a slide's result. The slide is done, unless an instance has arrived since this snapshot."""
        said = result.result
        result.slide_id, result.model_id = slide.id, said.model.id
        result.received_at = None if slide.is_forced else slide.received_at
        with self._do.write() as session:
            session.add(result)
            session.execute(update(SlideRow).filter_by(id=slide.id).values(**latest_columns(said)))
            _move(session, slide, State.DONE, "")


def latest_columns(result: SlideResult) -> dict[str, object]:
    """Return the columns in which a slide's row repeats its latest result."""
    return {
        **result.model_dump(include={"status", "isup", "cancer_probability", "unfamiliarity"}),
        "has_warning": bool(result.warnings),
        "is_uncertain": len(result.possible_isup or ()) > 1,
        "model_id": result.model.id,
    }


def _move(session: Session, slide: SlideRow, state: State, note: str, **values: float) -> None:
    """Change a slide's state if its revision is still the snapshot's, and refresh its case."""
    unchanged = update(SlideRow).filter_by(id=slide.id, revision=slide.revision)
    session.execute(unchanged.values(state=state, note=note, **values))
    if state in SETTLED:
        session.execute(unchanged.values(is_forced=False))
    if case_id := session.scalar(select(SlideRow.case_id).filter_by(id=slide.id)):
        refresh_case(session, case_id, is_changed=state in SETTLED)
