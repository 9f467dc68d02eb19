"""These are the queries and changes of a job store that only `recover` needs."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import func, select
from sqlalchemy.orm import sessionmaker

from dicom_io.read.instance import SlideKey
from models.case.identity.identifiers import identifier_key
from plugin.store.case.cases import WHOLE_CASE
from plugin.store.case.status import refresh_case
from plugin.store.database import Transactions, open_database
from plugin.store.schema import SETTLED, CaseRow, DeliveryRow, ResultRow, ReviewRow, SlideRow, State


@dataclass(frozen=True)
class Repairs:
    """Access to a job store that is being rebuilt."""

    _do: Transactions

    def slide(self, key: SlideKey) -> SlideRow | None:
        """Return the slide with this study and series, if the store has it."""
        with self._do.read() as session:
            return session.scalar(select(SlideRow).filter_by(**key._asdict()))

    def case(self, study_uid: str, accession: str | None) -> CaseRow | None:
        """Return a case that has a slide of this study, and this accession if one is given."""
        is_of_study = CaseRow.slides.any(SlideRow.study_uid == study_uid)
        if accession:
            is_of_study &= CaseRow.accession_key == identifier_key(accession)
        with self._do.read() as session:
            return session.scalar(select(CaseRow).where(is_of_study).options(*WHOLE_CASE))

    def count_grades(self) -> int:
        """Return the number of reviews that pathologists have entered."""
        with self._do.read() as session:
            return session.scalar(select(func.count()).select_from(ReviewRow)) or 0

    def count_as_deleted(self, case: CaseRow, slides: int) -> None:
        """Record that a case had so many more slides, whose series are not known any more."""
        with self._do.write() as session:
            known = len(case.deleted_series)
            unknown = [f"unknown {number}" for number in range(known, known + slides)]
            session.get_one(CaseRow, case.id).deleted_series = [*case.deleted_series, *unknown]
            refresh_case(session, case.id)

    def forget_missing(self, exists: Callable[[str], bool]) -> list[int]:
        """Drop the references to files that are gone, and return the slides that lack files they need.

        Results that wait for delivery and are gone will be made again.
        """
        lacking = set()
        with self._do.write() as session:
            # A committed image is forwarded by a delivery that has no result.
            forwarded = select(DeliveryRow).filter_by(result_id=None, delivered_at=None)
            for delivery in session.scalars(forwarded).all():
                if not exists(delivery.path):
                    session.delete(delivery)
            waiting = select(ResultRow).where(ResultRow.deliveries.any(DeliveryRow.delivered_at.is_(None)))
            for result in session.scalars(waiting).all():
                if gone := [
                    row for row in result.deliveries if not row.delivered_at and not exists(row.path)
                ]:
                    for delivery in gone if result.slide_id else result.deliveries:
                        session.delete(delivery)
                    if result.slide_id:
                        slide = session.get_one(SlideRow, result.slide_id)
                        if result is slide.current:
                            result.input_key, slide.state, slide.attempts = "", State.QUEUED, 0
                            refresh_case(session, slide.case_id)
                    else:
                        session.get_one(CaseRow, result.case_id).changes += 1
                        session.delete(result)
            for slide in session.scalars(select(SlideRow).execution_options(yield_per=500)):
                for instance in slide.instances:
                    if instance.path and not exists(instance.path):
                        instance.path = None
                        if slide.state not in SETTLED:
                            lacking.add(slide.id)
        return sorted(lacking)


@contextmanager
def open_repairs(path: Path) -> Iterator[Repairs]:
    """Open the job store at this path for repairs, and close it afterwards."""
    engine = open_database(path)
    begin = sessionmaker(engine, expire_on_commit=False).begin
    try:
        yield Repairs(Transactions(begin, begin))
    finally:
        engine.dispose()
