"""What people change of slides and cases is stored here."""

import time
from collections.abc import Callable
from dataclasses import dataclass

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from models.case.corrections import Correction, CorrectionError
from models.case.refusals import check_correction
from models.case.slides import Role
from plugin.store.case.cases import delete_results
from plugin.store.case.grades import latest_reviews
from plugin.store.case.status import refresh_case, refresh_cases_held_up_by, refresh_cases_of
from plugin.store.case.whole_case import read_case_slides, read_whole_case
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

    def review(self, slide: SlideRow, user: str, review: ReviewRow | None) -> bool:
        """Store a user's own grade of a slide, or withdraw it with None, and tell whether anything changed.

        A blind grade always stays on record.
        """
        with self._do.write() as session:
            earlier = latest_reviews(session.get_one(SlideRow, slide.id)).get(user)
            if _entered(review) == _entered(earlier) or (earlier and earlier.is_blind and not review):
                return False
            session.execute(delete(ReviewRow).filter_by(slide_id=slide.id, user=user, is_blind=False))
            if review:
                review.slide_id, review.user = slide.id, user
                review.is_blind = bool(review.is_blind) and not earlier
                session.add(review)
            refresh_case(session, slide.case_id)
            return True

    def correct(self, slide: SlideRow, correction: Correction) -> None:
        """Add a correction to a slide's history. Nobody's own grade changes with it.

        Raises CorrectionError for one that cannot be right, or that would change nothing.
        """
        with self._do.write() as session:
            now = session.get_one(SlideRow, slide.id)
            slides = read_case_slides(session, now.case_id)
            own = next((one for one in slides if one.number == now.id), None)
            if not (own and now.current and slide.current and now.current.id == slide.current.id):
                raise CorrectionError(
                    "reason", "The slide is being analysed. Correct it once it has its result."
                )
            check_correction(correction, own, slides)
            document = correction.model_dump_json()
            session.add(CorrectionRow(slide_id=now.id, result_id=now.current.id, document=document))
            refresh_case(session, now.case_id)
            refresh_cases_held_up_by(session, slide)

    def withdraw_correction(self, slide: SlideRow, number: int) -> bool:
        """Take a correction out of a slide's history, and tell whether it was in it. It stays on record."""
        with self._do.write() as session:
            standing = update(CorrectionRow).filter_by(id=number, slide_id=slide.id, withdrawn_at=None)
            if not session.scalar(standing.values(withdrawn_at=time.time()).returning(CorrectionRow.id)):
                return False
            refresh_case(session, slide.case_id)
            refresh_cases_held_up_by(session, slide)
            return True

    def delete_slide(self, slide: SlideRow, note_files: Callable[..., None]) -> list[str]:
        """Delete a slide and its labels, and return their files, which `note_files` gets first.

        A case that is left empty stays until `Cases.purge` takes it.
        """
        with self._do.write() as session:
            case = session.get_one(CaseRow, slide.case_id)
            parts = {row.number: row.part for row in read_whole_case(session, case).report.case.slide_list}
            if parts.get(slide.id) in (Role.COUNTED, Role.NOT_ASSESSED, Role.UNDER_WAY):
                case.deleted_series = sorted({*case.deleted_series, slide.series_uid})
            note_files(*(paths := remove_slide(session, slide)))
            return paths


def remove_slide(session: Session, slide: SlideRow) -> list[str]:
    """Remove a slide and its labels from the store, refresh the cases it bore on, and return its files."""
    paths = []
    for number in (slide.id, *session.scalars(select(SlideRow.id).filter_by(label_of=slide.id))):
        files = session.scalars(delete(InstanceRow).filter_by(slide_id=number).returning(InstanceRow.path))
        paths += [*filter(None, files), *delete_results(session, slide_id=number)]
        for table in (ReviewRow, CorrectionRow):
            session.execute(delete(table).filter_by(slide_id=number))
        session.execute(delete(SlideRow).filter_by(id=number))
    refresh_case(session, slide.case_id)
    refresh_cases_of(session, [slide.accession_key], but=slide.case_id)
    refresh_cases_held_up_by(session, slide)
    return paths


def _entered(review: ReviewRow | None) -> tuple[object, ...] | None:
    """Return what a reader entered as their grade."""
    return (review.isup, review.gleason_score, review.cancer_length_mm) if review else None
