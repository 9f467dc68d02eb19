"""What people change of slides and cases."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import delete, select, update

from models.case.corrections import Correction, CorrectionError, check_correction
from models.case.slides import Part
from plugin.store.case_status import refresh_case, refresh_cases_of
from plugin.store.cases import delete_results
from plugin.store.database import Transactions
from plugin.store.schema import (
    SETTLED,
    CaseRow,
    CorrectionRow,
    InstanceRow,
    ReviewRow,
    SlideRow,
    State,
)
from plugin.store.whole_case import read_whole_case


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

    def correct(self, slide: SlideRow, correction: Correction) -> None:
        """Raises CorrectionError for one that cannot be right."""
        with self._do.write() as session:
            now = session.get_one(SlideRow, slide.id)
            if not now.current or not slide.current or now.current.id != slide.current.id:
                raise CorrectionError(
                    "reason", "The slide is being analysed. Correct it once it has its result."
                )
            earlier = [row.correction for row in now.standing_corrections]
            check_correction(correction, now.current.result, earlier)
            document = correction.model_dump_json()
            session.add(CorrectionRow(slide_id=now.id, result_id=now.current.id, document=document))
            refresh_case(session, now.case_id)

    def withdraw_correction(self, slide: SlideRow, number: int) -> None:
        """It stays on record."""
        with self._do.write() as session:
            standing = update(CorrectionRow).filter_by(id=number, slide_id=slide.id, withdrawn_at=None)
            session.execute(standing.values(withdrawn_at=time.time()))
            refresh_case(session, slide.case_id)

    def delete_slide(self, slide: SlideRow, note_files: Callable[..., None]) -> list[str]:
        """Returns its files, which `note_files` gets first. `Cases.purge` takes an emptied case."""
        with self._do.write() as session:
            case = session.get_one(CaseRow, slide.case_id)
            parts = {row.number: row.part for row in read_whole_case(session, case).report.case.slide_list}
            if parts.get(slide.id) in (Part.COUNTED, Part.NOT_ASSESSED, Part.UNDER_WAY):
                case.deleted_series = sorted({*case.deleted_series, slide.series_uid})
            paths = []
            for number in (slide.id, *session.scalars(select(SlideRow.id).filter_by(label_of=slide.id))):
                files = session.scalars(
                    delete(InstanceRow).filter_by(slide_id=number).returning(InstanceRow.path)
                )
                paths += [*filter(None, files), *delete_results(session, slide_id=number)]
                for table in (ReviewRow, CorrectionRow):
                    session.execute(delete(table).filter_by(slide_id=number))
                session.execute(delete(SlideRow).filter_by(id=number))
            refresh_case(session, case.id)
            refresh_cases_of(session, [slide.accession_key], but=case.id)
            note_files(*paths)
            return paths
