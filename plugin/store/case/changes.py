"""What people change of slides and cases is stored here."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from models.case.corrections import Correction, CorrectionError, check_correction, combined
from models.case.slides import Role
from plugin.store.case.cases import delete_results
from plugin.store.case.grades import corrected_grade, latest_reviews
from plugin.store.case.status import refresh_case, refresh_cases_held_up_by, refresh_cases_of
from plugin.store.case.whole_case import read_whole_case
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


@dataclass(frozen=True)
class Changes:
    """This part of the job store takes grades, corrections, deletions and requests for a new analysis."""

    _do: Transactions

    def analyse_again(self, slide: SlideRow) -> bool:
        """Queue a slide for a new analysis. Returns False if it is under way already."""
        settled = update(SlideRow).filter_by(id=slide.id).where(SlideRow.state.in_(SETTLED))
        values = {"state": State.QUEUED, "note": "", "attempts": 0, "due_at": time.time(), "is_forced": True}
        with self._do.write() as session:
            changed = session.scalar(
                settled.values(**values, revision=SlideRow.revision + 1).returning(SlideRow.id)
            )
            refresh_case(session, slide.case_id)
            return changed is not None

    def mark_urgent(self, case: CaseRow, is_urgent: bool) -> None:
        """Mark a case as urgent, which has its slides analysed first, or as routine."""
        with self._do.write() as session:
            session.execute(update(CaseRow).filter_by(id=case.id).values(is_urgent=is_urgent))

    def review(self, slide: SlideRow, user: str, review: ReviewRow | None) -> None:
        """Store a user's grade of a slide, or withdraw it with None. A blind one always stays on record."""
        with self._do.write() as session:
            _replace_review(session, slide, user, review)
            refresh_case(session, slide.case_id)

    def correct(self, slide: SlideRow, correction: Correction) -> None:
        """Store a pathologist's correction of a slide, which may also stand as their grade of it.

        Raises CorrectionError for one that cannot be right.
        """
        with self._do.write() as session:
            now = session.get_one(SlideRow, slide.id)
            if not now.current or not slide.current or now.current.id != slide.current.id:
                raise CorrectionError(
                    "reason", "The slide is being analysed. Correct it once it has its result."
                )
            earlier = [row.correction for row in now.standing_corrections]
            check_correction(correction, now.current.result, earlier)
            document, at = correction.model_dump_json(), time.time()
            session.add(
                CorrectionRow(slide_id=now.id, result_id=now.current.id, document=document, created_at=at)
            )
            # Otherwise the grades would hold every agreement with the model, and none of its mistakes.
            is_first = correction.user not in latest_reviews(now)
            grade = corrected_grade(now.current.result, [*earlier, correction])
            if grade and (correction.grade or (is_first and (correction.changes_numbers or correction.core))):
                length_mm = combined([*earlier, correction]).cancer_length_mm
                review = ReviewRow(**grade._asdict(), cancer_length_mm=length_mm, created_at=at)
                _replace_review(session, now, correction.user, review)
            refresh_case(session, now.case_id)
            refresh_cases_held_up_by(session, slide)

    def withdraw_correction(self, slide: SlideRow, number: int) -> None:
        """Withdraw a correction, and the grade that came of it. The correction stays on record."""
        with self._do.write() as session:
            standing = update(CorrectionRow).filter_by(id=number, slide_id=slide.id, withdrawn_at=None)
            made_at = session.scalar(
                standing.values(withdrawn_at=time.time()).returning(CorrectionRow.created_at)
            )
            session.execute(delete(ReviewRow).filter_by(slide_id=slide.id, created_at=made_at))
            refresh_case(session, slide.case_id)
            refresh_cases_held_up_by(session, slide)

    def delete_slide(self, slide: SlideRow, note_files: Callable[..., None]) -> list[str]:
        """Delete a slide and its labels, and return their files, which `note_files` gets first.

        A case that is left empty stays until `Cases.purge` takes it.
        """
        with self._do.write() as session:
            case = session.get_one(CaseRow, slide.case_id)
            parts = {row.number: row.part for row in read_whole_case(session, case).report.case.slide_list}
            if parts.get(slide.id) in (Role.COUNTED, Role.NOT_ASSESSED, Role.UNDER_WAY):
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
            refresh_cases_held_up_by(session, slide)
            note_files(*paths)
            return paths


def _replace_review(session: Session, slide: SlideRow, user: str, review: ReviewRow | None) -> None:
    """Put a grade, or none, in place of the user's grade of a slide. Their blind grade stays."""
    session.execute(delete(ReviewRow).filter_by(slide_id=slide.id, user=user, is_blind=False))
    if review:
        review.slide_id, review.user = slide.id, user
        if session.get(ReviewRow, (slide.id, user, True)):  # the form was sent twice
            review.is_blind = False
        session.add(review)
