"""Cases are found here: by the worklist's search, and for the API by accession or by their last change."""

import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from sqlalchemy import ColumnElement, Select, SQLColumnExpression, and_, func, or_, select, tuple_, union
from sqlalchemy.orm import selectinload

from models.case.identity.identifiers import identifier_key
from plugin.store.case.cases import WHOLE_CASE
from plugin.store.case.status import FLAGGED, CaseChangeRow, catch_up, searchable
from plugin.store.case.upgrade import upgrade_out_of_turn
from plugin.store.case.whole_case import WholeCase, read_whole_case
from plugin.store.database import Transactions
from plugin.store.schema import CaseRow, CaseStatus, CorrectionRow, ReviewRow, SlideRow

LIKELY_BENIGN = "likely_benign"
_READERS_SUSPECT = CaseRow.readers_differ & CaseRow.readers_isup.is_(None)  # graded, but with no grade group
FILTERS: dict[str, tuple[str, ColumnElement[bool]]] = {
    "cancer": ("Cancer", (CaseRow.status == CaseStatus.CANCER) | (CaseRow.readers_isup > 0)),
    "suspicious": ("Suspicious", (CaseRow.status == CaseStatus.SUSPICIOUS) | _READERS_SUSPECT),
    "not_assessed": (
        "Not assessed in full",
        CaseRow.has_unassessed | (CaseRow.status == CaseStatus.NOT_ASSESSED),
    ),
    "warning": ("With a warning", CaseRow.has_warning.is_(True)),
    "disagreement": ("With a disagreement", CaseRow.readers_disagree | CaseRow.readers_differ),
    "urgent": ("Urgent", CaseRow.is_urgent.is_(True)),
    "under_way": ("Under way or waiting", CaseRow.is_under_way | CaseRow.is_partial),
    "ungraded": ("Still to read", ~CaseRow.is_reviewed & (CaseRow.status != CaseStatus.SKIPPED)),
    "skipped": (
        "With a skipped slide",
        CaseRow.id.in_(select(SlideRow.case_id).filter_by(state="skipped", label_of=None)),
    ),
}
BLIND_FILTERS = "urgent", "under_way", "ungraded", "skipped"  # these tell nothing of the model
_MOST_WORDS, _CASES_AT_ONCE = 10, 200
_SLIDES = selectinload(CaseRow.slides)
_GRADED_SLIDES = _SLIDES.raiseload("*"), *map(_SLIDES.selectinload, (SlideRow.reviews, SlideRow.corrections))
_CORRECTOR = func.json_extract(CorrectionRow.document, "$.user")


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


class Reading(StrEnum):
    """A case's reading says how far pathologists have come with it."""

    UNREAD = "unread"
    IN_PROGRESS = "in_progress"
    REVIEWED = "reviewed"

    @classmethod
    def of(cls, is_begun: bool, is_finished: bool) -> "Reading":
        """Return the state of a case's reading from whether it is begun and finished."""
        return cls.UNREAD if not is_begun else cls.REVIEWED if is_finished else cls.IN_PROGRESS


@dataclass(frozen=True)
class Search:
    """A search holds the worklist's filters and order, and turns them into SQL."""

    words: str = ""
    show: str = ""  # a key of FILTERS
    benign_under: str | None = None
    days: int = 0
    newest_first: bool = False
    reading: Reading | None = None
    reader: str = ""
    received_from: float | None = None
    received_before: float | None = None
    accession: str | None = None
    blind_reader: str | None = None  # for whom a case is read once they have read it

    @property
    def order(self) -> list[SQLColumnExpression[Any]]:
        """Return the keys to sort by, each descending. The accession that was searched for comes first."""
        keys: list[SQLColumnExpression[Any]] = [self._is_named] if self.words.strip() else []
        return [*keys, *([] if self.is_by_time else [CaseRow.suspicion]), CaseRow.received_at, CaseRow.id]

    @property
    def is_by_time(self) -> bool:
        """Tell whether the newest come first. A blind reader never gets the order of suspicion."""
        return bool(self.newest_first or self.blind_reader)

    @property
    def _is_named(self) -> ColumnElement[bool]:
        """Return the condition that the words are a case's accession, however it is spelt."""
        return CaseRow.accession_key.in_({identifier_key(self.words)} - {""})

    @property
    def is_to_read(self) -> ColumnElement[bool]:
        """Return the condition that a case lacks a conclusion or a grade: a blind reader's own, or any."""
        if not self.blind_reader:
            return FILTERS["ungraded"][1]
        is_graded = SlideRow.reviews.any(ReviewRow.user == self.blind_reader)
        lacks_conclusion = CaseRow.is_partial & CaseRow.status.not_in(FLAGGED)
        return (
            CaseRow.slides.any(SlideRow.needs_blind_grade & ~is_graded & ~SlideRow.is_unblinded)
            | lacks_conclusion
        )

    def query(self) -> Select[int]:
        """Return the query for the numbers of the matching cases, in their order."""
        return select(CaseRow.id).where(*self._conditions()).order_by(*(key.desc() for key in self.order))

    def _conditions(self) -> Iterator[ColumnElement[bool]]:
        """Yield a condition for each filter that is set."""
        yield CaseRow.received_at > 0  # or it has no slides left
        if words := searchable(self.words).split()[:_MOST_WORDS]:
            has_words = (CaseRow.search_text.contains(word, autoescape=True) for word in words)
            yield self._is_named | and_(*has_words)
        if self.show in FILTERS:
            yield self.is_to_read if self.show == "ungraded" else FILTERS[self.show][1]
        if self.benign_under:
            yield CaseRow.benign_under == self.benign_under
        if self.days:
            yield CaseRow.received_at > time.time() - self.days * 86400
        if self.received_from is not None:
            yield CaseRow.received_at >= self.received_from
        if self.received_before is not None:
            yield CaseRow.received_at < self.received_before
        if self.accession is not None:
            yield CaseRow.accession_key.in_({identifier_key(self.accession)} - {""})
        if self.reader:
            corrected = select(SlideRow.case_id).join(CorrectionRow).filter_by(withdrawn_at=None)
            yield or_(_graded_by(self.reader), CaseRow.id.in_(corrected.where(_CORRECTOR.is_(self.reader))))
        if self.reading:
            yield self._has_reading()

    def _has_reading(self) -> ColumnElement[bool]:
        """Return the condition that a case is as far read as `reading` asks."""
        is_begun = _graded_by(self.blind_reader) if self.blind_reader else CaseRow.is_begun.is_(True)
        is_finished = ~self.is_to_read if self.blind_reader else CaseRow.is_reviewed.is_(True)
        if self.reading == Reading.UNREAD:
            return ~is_begun
        return is_begun & (is_finished if self.reading == Reading.REVIEWED else ~is_finished)


def _graded_by(reader: str) -> ColumnElement[bool]:
    """Return the condition that this reader has graded one of a case's slides."""
    return CaseRow.id.in_(select(SlideRow.case_id).join(ReviewRow).filter_by(user=reader))


@dataclass(frozen=True)
class Worklist:
    """This part of the job store finds cases for the pages."""

    _do: Transactions

    def page(self, search: Search, limit: int, offset: int) -> tuple[Sequence[CaseRow], int]:
        """Return one page of matching cases, and the number of all that match.

        The cases come with their slides, grades and corrections. Results are slow to read, so only a slide
        with both a grade and a correction has them: they tell whether the grade still holds.
        """
        catch_up(self._do)
        with self._do.read() as session:
            numbers = session.scalars(search.query().limit(limit).offset(offset)).all()
            total = session.scalar(select(func.count()).select_from(search.query().order_by(None).subquery()))
            query = select(CaseRow).where(CaseRow.id.in_(numbers))
            cases = session.scalars(query.options(*_GRADED_SLIDES)).all()
            for slide in (slide for case in cases for slide in case.slides):
                if slide.reviews and slide.corrections:
                    session.refresh(slide, ["results"])
            return sorted(cases, key=lambda case: numbers.index(case.id)), total or 0

    def every(self, search: Search) -> Iterator[CaseRow]:
        """Yield every matching case with its slides and results, reading a few at a time."""
        catch_up(self._do)
        with self._do.read() as session:
            numbers = session.scalars(search.query()).all()
        for start in range(0, len(numbers), _CASES_AT_ONCE):
            batch = numbers[start : start + _CASES_AT_ONCE]
            query = select(CaseRow).where(CaseRow.id.in_(batch))
            with self._do.read() as session:
                cases = session.scalars(query.options(_SLIDES.raiseload(SlideRow.instances))).all()
            yield from sorted(cases, key=lambda case: batch.index(case.id))

    def next_to_read(self, search: Search, after: CaseRow | None, passed: Collection[int] = ()) -> int | None:
        """Return the number of the next case that is still to read, in the search's order.

        After the last comes the first. The cases that the reader has `passed` come after all others.
        """
        catch_up(self._do)
        query = search.query().limit(1)
        if search.reading != Reading.REVIEWED:
            query = query.where(search.is_to_read)
        with self._do.read() as session:
            if not after:
                return session.scalar(query)
            place = session.execute(select(*search.order).where(CaseRow.id == after.id)).one()
            others = query.where(CaseRow.id != after.id)
            unseen, is_later = others.where(CaseRow.id.not_in(passed)), tuple_(*search.order) < tuple_(*place)
            # A new grade moves a case in the order of suspicion, so its place no longer says what is next.
            is_changed = after.readers_differ or any(slide.corrections for slide in after.slides)
            has_moved = is_changed and not search.is_by_time
            choices = unseen if has_moved else unseen.where(is_later), unseen, others.where(is_later), others
            return next(filter(None, map(session.scalar, choices)), None)

    def readers(self) -> list[str]:
        """Return the names of all who have graded or corrected a slide, in alphabetical order."""
        with self._do.read() as session:
            return sorted(session.scalars(union(select(ReviewRow.user).distinct(), select(_CORRECTOR))))

    def case(self, number: int) -> CaseRow | None:
        """Return a case with its slides and summaries, or None if it has no slides or does not exist."""
        upgrade_out_of_turn(self._do, number)
        catch_up(self._do)
        with self._do.read() as session:
            case = session.get(CaseRow, number, options=WHOLE_CASE)
            return case if case and case.slides else None

    def emptied_case(self, number: int) -> CaseRow | None:
        """Return a case that has no slides left, while a destination has refused its last summary."""
        with self._do.read() as session:
            case = session.scalar(select(CaseRow).filter_by(id=number, received_at=0).options(*WHOLE_CASE))
        deliveries = case.current.deliveries if case and case.current else []
        return case if any(delivery.error and not delivery.delivered_at for delivery in deliveries) else None
