"""Finds cases."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Select, func, select
from sqlalchemy.orm import selectinload

from plugin.store.case_status import searchable
from plugin.store.cases import WHOLE_CASE
from plugin.store.database import Transactions
from plugin.store.schema import CaseRow, CaseStatus, SlideRow

LIKELY_BENIGN = "likely_benign"
FILTERS: dict[str, tuple[str, ColumnElement[bool]]] = {
    "cancer": ("Cancer", CaseRow.status == CaseStatus.CANCER),
    "not_assessed": ("Not assessed", CaseRow.status == CaseStatus.NOT_ASSESSED),
    "warning": ("With a warning", CaseRow.has_warning.is_(True)),
    "under_way": ("Under way", CaseRow.is_under_way.is_(True)),
    "ungraded": (
        "Not graded by a pathologist",
        ~CaseRow.is_reviewed & (CaseRow.status != CaseStatus.SKIPPED),
    ),
    "skipped": (
        "With a skipped slide",
        CaseRow.id.in_(select(SlideRow.case_id).filter_by(state="skipped", label_of=None)),
    ),
}
_MOST_WORDS, _CASES_AT_ONCE = 10, 200
_SLIDES = selectinload(CaseRow.slides)


@dataclass(frozen=True)
class Search:
    words: str = ""
    show: str = ""  # a key of FILTERS
    benign_under: str | None = None
    days: int = 0
    newest_first: bool = False

    def query(self) -> Select[int]:
        query = select(
            CaseRow.id
        ).where(
            CaseRow.received_at > 0,  # or it has no slides left
            *(
                CaseRow.search_text.contains(word, autoescape=True)
                for word in searchable(self.words).split()[:_MOST_WORDS]
            ),
        )
        if self.show in FILTERS:
            query = query.where(FILTERS[self.show][1])
        if self.benign_under:
            query = query.where(CaseRow.benign_under == self.benign_under)
        if self.days:
            query = query.where(CaseRow.received_at > time.time() - self.days * 86400)
        order = [CaseRow.suspicion.desc()] * (not self.newest_first) + [CaseRow.received_at.desc()]
        return query.order_by(*order, CaseRow.id.desc())


@dataclass(frozen=True)
class Worklist:
    _do: Transactions

    def page(self, search: Search, limit: int, offset: int) -> tuple[Sequence[CaseRow], int]:
        """Some cases with their slides but not their results, and the number of all that match."""
        with self._do.read() as session:
            numbers = session.scalars(search.query().limit(limit).offset(offset)).all()
            total = session.scalar(select(func.count()).select_from(search.query().order_by(None).subquery()))
            cases = session.scalars(
                select(CaseRow).where(CaseRow.id.in_(numbers)).options(_SLIDES.raiseload("*"))
            )
            return sorted(cases, key=lambda case: numbers.index(case.id)), total or 0

    def every(self, search: Search) -> Iterator[CaseRow]:
        with self._do.read() as session:
            numbers = session.scalars(search.query()).all()
        for start in range(0, len(numbers), _CASES_AT_ONCE):
            own = numbers[start : start + _CASES_AT_ONCE]
            with self._do.read() as session:
                query = (
                    select(CaseRow).where(CaseRow.id.in_(own)).options(_SLIDES.raiseload(SlideRow.instances))
                )
                cases = session.scalars(query).all()
            yield from sorted(cases, key=lambda case: own.index(case.id))

    def case(self, number: int) -> CaseRow | None:
        with self._do.read() as session:
            case = session.get(CaseRow, number, options=WHOLE_CASE)
            return case if case and case.slides else None
