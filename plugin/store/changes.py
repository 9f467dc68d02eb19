"""What people change of slides and cases."""

import time
from dataclasses import dataclass

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from plugin.store.case_status import refresh_case
from plugin.store.database import Transactions
from plugin.store.schema import (
    SETTLED,
    CaseRow,
    DeliveryRow,
    InstanceRow,
    ResultRow,
    ReviewRow,
    SlideRow,
    State,
)


@dataclass(frozen=True)
class Changes:
    _do: Transactions

    def analyse_again(self, slide: SlideRow) -> bool:
        """False if it is under way already."""
        settled = update(SlideRow).filter_by(id=slide.id).where(SlideRow.state.in_(SETTLED))
        values = {"state": State.QUEUED, "note": "", "attempts": 0, "due_at": time.time(), "is_forced": True}
        with self._do.write() as session:
            changed = session.scalar(
                settled.values(**values, revision=SlideRow.revision + 1).returning(SlideRow.id)
            )
            refresh_case(session, slide.case_id)
            return changed is not None

    def mark_urgent(self, case: CaseRow, is_urgent: bool) -> None:
        with self._do.write() as session:
            session.execute(update(CaseRow).filter_by(id=case.id).values(is_urgent=is_urgent))

    def review(self, slide: SlideRow, user: str, review: ReviewRow | None) -> None:
        with self._do.write() as session:
            session.execute(delete(ReviewRow).filter_by(slide_id=slide.id, user=user))
            if review:
                review.slide_id, review.user = slide.id, user
                session.add(review)
            refresh_case(session, slide.case_id)

    def delete_slide(self, slide: SlideRow) -> list[str]:
        """Returns its files and folders. A case goes with its last slide."""
        with self._do.write() as session:
            files = session.scalars(
                delete(InstanceRow).filter_by(slide_id=slide.id).returning(InstanceRow.path)
            )
            paths = [*filter(None, files), *_delete_results(session, slide_id=slide.id)]
            session.execute(delete(ReviewRow).filter_by(slide_id=slide.id))
            session.execute(delete(SlideRow).filter_by(id=slide.id))
            if not session.scalar(select(SlideRow.id).filter_by(case_id=slide.case_id).limit(1)):
                paths += _delete_results(session, case_id=slide.case_id)
                session.execute(delete(CaseRow).filter_by(id=slide.case_id))
            elif slide.state != State.SKIPPED:
                case = session.get_one(CaseRow, slide.case_id)
                case.deleted_series = sorted({*case.deleted_series, slide.series_uid})
            refresh_case(session, slide.case_id)
            return paths


def _delete_results(session: Session, **owner: int) -> list[str]:
    session.execute(
        delete(DeliveryRow).where(DeliveryRow.result_id.in_(select(ResultRow.id).filter_by(**owner)))
    )
    return list(session.scalars(delete(ResultRow).filter_by(**owner).returning(ResultRow.folder)))
