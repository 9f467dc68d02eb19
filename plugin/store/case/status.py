"""A case's row, and so its place in the worklist and the API's changes, is kept in step with its report."""

import hashlib
import time
import unicodedata
from collections.abc import Collection, Sequence
from contextlib import suppress

from sqlalchemy import exists, func, select, update
from sqlalchemy.exc import OperationalError
from sqlalchemy.orm import Mapped, Session, mapped_column

from models.case.findings import CaseFindings, ListedSlide
from models.case.identity.identifiers import accession_keys_within, identifier_key
from models.case.report import CaseReport
from models.case.slides import Role
from models.grading.findings import Status
from plugin.store.case.grades import (
    differing_reviews,
    held_reviews,
    latest_reviews,
    readers_disagree,
    reported_grade,
    status_of,
)
from plugin.store.case.whole_case import WholeCase, read_whole_case
from plugin.store.database import Transactions
from plugin.store.schema import SETTLED, Base, CaseRow, CaseStatus, ReviewRow, SlideRow
from plugin.store.second_read.comparing import compare_with_diagnosis
from plugin.store.second_read.lab_tasks import store_lab_tasks
from plugin.store.site_grades import store_grade_pairs

FLAGGED = CaseStatus.CANCER, CaseStatus.SUSPICIOUS
_BEHIND = "behind"  # as a `summary_key`, so that no summary passes for up to date
# Cancer adds its grade, and every case the highest probability of what still counts.
_SUSPICION = {
    CaseStatus.CANCER: 10,
    CaseStatus.SUSPICIOUS: 9,
    CaseStatus.NOT_ASSESSED: 8,
    CaseStatus.UNDER_WAY: 6,
    CaseStatus.BENIGN: 2,
    CaseStatus.SKIPPED: 0,
}
_FOR_A_DOUBT = 2
# Letters that Unicode does not take apart, as an English keyboard types them.
_PLAIN = str.maketrans(
    dict(zip("øłđðħŧıŋəɓɗƙ’ʼ^,", "olddhtinebdk''  ", strict=True)) | {"æ": "ae", "œ": "oe", "þ": "th"}  # noqa: RUF001
)


class CaseChangeRow(Base):
    """This row says when a case last changed, for the API. It outlasts its case."""

    __tablename__ = "case_changes"

    case_id: Mapped[int] = mapped_column(primary_key=True)
    changed_at_us: Mapped[int] = mapped_column(index=True)
    fingerprint: Mapped[str]
    accession: Mapped[str]
    is_deleted: Mapped[bool]


def refresh_case(session: Session, number: int, is_changed: bool = False) -> None:
    """Bring a case's row up to date after a change, or leave that to `catch_up` while its slides come in.

    `is_changed` has the case looked at for a summary even if it says what it said before.
    """
    if not (case := session.get(CaseRow, number, populate_existing=True)):
        return
    under_way = SlideRow.case_id == number, SlideRow.label_of.is_(None), SlideRow.state.not_in(SETTLED)
    is_under_way = bool(session.scalar(select(exists().where(*under_way))))
    # Working out a case at each file that arrives would cost the square of its size.
    if (is_under_way or case.closes_at) and _may_fall_behind(session, case):
        case.summary_key, case.changes, case.is_under_way = _BEHIND, case.changes + 1, is_under_way
        # A blind reader must not see the result of one of these before the case has caught up.
        unmarked = update(SlideRow).where(*under_way, ~(SlideRow.is_to_read & SlideRow.needs_blind_grade))
        session.execute(unmarked.values(is_to_read=True, needs_blind_grade=True))
    else:
        case.changes += is_changed
        refresh_case_now(session, case)


def refresh_case_now(session: Session, case: CaseRow) -> WholeCase:
    """Work out a case from all its slides, store what follows from its report, and return it."""
    whole = read_whole_case(session, case)
    case.changes += case.summary_key not in (whole.key, _BEHIND)
    case.summary_key = whole.key
    _derive(case, whole.slides, whole.report)
    _note_change(session, case, whole)
    store_grade_pairs(session, case.id, whole)
    compare_with_diagnosis(session, case, whole)
    store_lab_tasks(session, case, whole)
    return whole


def catch_up(transactions: Transactions) -> None:
    """Refresh the cases that `refresh_case` has left behind. Whoever shows cases' rows calls this first."""
    behind = select(CaseRow).where(CaseRow.changes > 0, CaseRow.summary_key == _BEHIND)
    with transactions.read() as session:
        if not session.scalar(behind.limit(1)):
            return
    # On a full disk the pages must still open, and they say that the node is not well.
    with suppress(OperationalError), transactions.write() as session:
        for case in session.scalars(behind).all():
            refresh_case_now(session, case)


def _may_fall_behind(session: Session, case: CaseRow) -> bool:
    """Tell whether nobody has read a case yet, and all its slides have its row's accession and patient."""
    if not case.summary_key or case.is_begun:
        return False
    is_read = SlideRow.reviews.any() | SlideRow.corrections.any()
    query = select(SlideRow.accession_key, SlideRow.patient_id, SlideRow.patient_name, is_read).distinct()
    found = session.execute(query.where(SlideRow.case_id == case.id, SlideRow.label_of.is_(None))).all()
    return list(map(tuple, found)) == [(case.accession_key, case.patient_id, case.patient_name, False)]


def refresh_cases_of(session: Session, accession_keys: Collection[str], but: int | None = None) -> None:
    """Refresh every case that has one of these accessions, except the one numbered `but`."""
    query = select(CaseRow.id).where(CaseRow.accession_key.in_(set(accession_keys) - {""}), CaseRow.id != but)
    for number in session.scalars(query).all():
        refresh_case(session, number)


def refresh_cases_held_up_by(session: Session, slide: SlideRow) -> None:
    """Refresh the other cases that a slide holds up, if it has no accession."""
    if not slide.accession_key:
        refresh_held_up_cases(session, slide)


def refresh_held_up_cases(session: Session, slide: SlideRow) -> None:
    """Refresh the other cases that a slide could belong to: those of its study, and any in its barcode."""
    of_study = select(SlideRow.case_id).filter_by(study_uid=slide.study_uid)
    named = select(CaseRow.id).where(CaseRow.accession_key.in_(accession_keys_within(slide.barcode)))
    for number in set(session.scalars(of_study.union(named))) - {slide.case_id}:
        refresh_case(session, number)


def worklist_status(findings: CaseFindings) -> CaseStatus:
    """Return a case's status in the worklist, which tells skipped and under way from not assessed."""
    if findings.status != Status.NOT_ASSESSED or findings.not_assessed or findings.has_conflict:
        return CaseStatus(findings.status)
    if all(slide.part == Role.SKIPPED for slide in findings.slide_list):
        return CaseStatus.SKIPPED
    return CaseStatus.UNDER_WAY if findings.is_partial else CaseStatus.NOT_ASSESSED


def objecting_reviews(slide: SlideRow, role: Role) -> list[ReviewRow]:
    """Return the grades of a slide that differ from the report, and that their readers still hold."""
    return [review for review in differing_reviews(slide, role) if review in held_reviews(slide)]


def worst_grade(reviews: Collection[ReviewRow]) -> int | None:
    """Return the highest grade group of some grades, or None if there is none or the worst is suspicious."""
    return _worst({review.isup for review in reviews})


def _worst(grades: set[int | None]) -> int | None:
    """Return the highest of some grade groups, among which None is suspicious and 0 benign."""
    return max(filter(None, grades), default=0 if grades == {0} else None)


def has_conclusion(case: CaseRow) -> bool:
    """Tell whether a case's report says more than that slides may still come."""
    return not case.is_partial or case.status in FLAGGED


def readers_of(slide: SlideRow) -> set[str]:
    """Return the names of those who have read a slide: who graded it, or corrected its findings."""
    corrections = (row.correction for row in slide.standing_corrections)
    return {
        *latest_reviews(slide),
        *(correction.user for correction in corrections if correction.changes_numbers),
    }


def _derive(case: CaseRow, slides: Sequence[SlideRow], report: CaseReport) -> None:
    """Set the columns by which the worklist shows, filters and sorts a case."""
    findings = report.case
    parts = {slide.number: slide.part for slide in findings.slide_list}
    counted = [slide for slide in slides if parts[slide.id] == Role.COUNTED]
    case.status, case.highest_isup = worklist_status(findings), findings.highest_isup
    case.accession, case.accession_key = findings.accession or "", identifier_key(findings.accession)
    case.patient_id, case.patient_name = report.patient
    case.is_under_way = any(slide.state not in SETTLED for slide in slides)
    case.is_partial, case.has_conflict = findings.is_partial, findings.has_conflict
    case.has_warning = bool(findings.warnings) or findings.has_conflict
    # A specimen whose slide is on its way is not assessed yet, which is the case's wait.
    has_gap = not findings.awaited and any(row.status == Status.NOT_ASSESSED for _, row in report.summaries)
    case.has_unassessed = has_gap or bool(findings.not_assessed) or case.status == CaseStatus.NOT_ASSESSED
    places = {place.number: place for place in findings.slide_list}
    for slide in slides:
        _derive_slide(slide, places[slide.id])
    _derive_reading(case, slides, findings)
    is_benign = case.status == CaseStatus.BENIGN
    is_doubted = case.has_warning or case.readers_differ or any(slide.is_uncertain for slide in counted)
    # What a rule skipped was never judged, and what a pathologist changed is not the model's finding.
    is_the_models = Role.SKIPPED not in parts.values() and not findings.is_corrected
    models = {slide.model_id for slide in counted}
    case.benign_under = (
        models.pop() if is_benign and not is_doubted and is_the_models and len(models) == 1 else None
    )
    probability = max((part.cancer_probability or 0 for part in findings.flagged_cores or counted), default=0)
    if isup := max(findings.highest_isup or 0, case.readers_isup or 0):
        case.suspicion = _SUSPICION[CaseStatus.CANCER] + isup
    elif case.readers_differ and case.readers_isup is None:
        case.suspicion = _SUSPICION[CaseStatus.SUSPICIOUS]
    else:
        case.suspicion = _SUSPICION[case.status] + _FOR_A_DOUBT * (is_benign and is_doubted)
    case.suspicion += 0.99 * probability
    case.received_at = max((slide.received_at for slide in slides), default=0)
    texts = (
        text
        for slide in slides
        for text in (slide.accession_number, slide.container_id, slide.patient_id, slide.patient_name)
    )
    case.search_text = searchable(" ".join(dict.fromkeys((case.accession, *texts))))


def _derive_slide(slide: SlideRow, place: ListedSlide) -> None:
    """Set the columns that say what a slide's case reports of it, and who has to read it."""
    grade = reported_grade(slide) if place.part == Role.COUNTED else None
    # Once all of its cores are excluded, nothing is left of a slide.
    role = Role.EXCLUDED if place.part == Role.COUNTED and not grade else place.part
    slide.role, slide.specimen = role, place.specimen or ""
    slide.reported_status, slide.reported_isup = (
        (status_of(grade.isup), grade.isup) if grade else (None, None)
    )
    slide.is_to_read = role in (Role.COUNTED, Role.NOT_ASSESSED, Role.UNDER_WAY)
    slide.needs_blind_grade = slide.is_to_read or _is_quoted(slide, role)


def _is_quoted(slide: SlideRow, role: Role) -> bool:
    """Tell whether a case shows the model's or a reader's word on a slide that does not count."""
    result = slide.current.result if slide.current else None
    is_corrected = any(row.correction.touches_findings for row in slide.standing_corrections)
    if role == Role.EXCLUDED:  # the report says what the model alone had found, and names each correction
        return bool(result and result.cores) or is_corrected
    is_verdict = result and role != Role.LABEL and not result.origin.is_other_stain
    return bool(is_verdict or slide.reviews or is_corrected)


def _derive_reading(case: CaseRow, slides: Sequence[SlideRow], findings: CaseFindings) -> None:
    """Set the columns that say how far a case is read, and what pathologists made of it."""
    case.is_begun = any(slide.reviews or slide.standing_corrections for slide in slides)
    is_read = all(readers_of(slide) for slide in slides if slide.is_to_read)
    case.is_reviewed = case.is_begun and is_read and has_conclusion(case)
    kept = [slide for slide in slides if slide.role != Role.EXCLUDED]
    case.readers_isup = _readers_isup(kept, findings)
    case.readers_disagree = any(map(readers_disagree, kept))
    parts = {slide.number: slide.part for slide in findings.slide_list}
    case.readers_differ = any(objecting_reviews(slide, parts[slide.id]) for slide in kept)


def _readers_isup(slides: Sequence[SlideRow], findings: CaseFindings) -> int | None:
    """Return the worst that pathologists make of a case, or None if none of them holds a grade.

    Whoever has corrected a slide and holds no grade of it stands by what the report says of it.
    """
    held = {slide: held_reviews(slide) for slide in slides}
    if not (grades := {review.isup for reviews in held.values() for review in reviews}):
        return None
    for slide, reviews in held.items():
        if slide.reported_status and readers_of(slide) - {review.user for review in reviews}:
            grades.add(slide.reported_isup)
    if any(entry.is_intraductal_carcinoma for entry in findings.pathologist_findings):
        grades.add(None)
    return _worst(grades)


def _note_change(session: Session, case: CaseRow, whole: WholeCase) -> None:
    """Give a case a new time of change if what the API shows of it has changed.

    Writers take turns, and each time is later than all before it, even if the clock was set back. So a reader
    who goes on from the last time that it saw misses nothing.
    """
    slides = [(slide.state, slide.patient_id) for slide in whole.slides]
    shown = whole.key, whole.report.patient, whole.report.case.slide_list, slides
    fingerprint = hashlib.sha256(repr(shown).encode()).hexdigest()[:16]
    last = session.get(CaseChangeRow, case.id)
    if not last or last.fingerprint != fingerprint:
        latest_us = session.scalar(select(func.max(CaseChangeRow.changed_at_us))) or 0
        change = CaseChangeRow(
            case_id=case.id,
            changed_at_us=max(time.time_ns() // 1000, latest_us + 1),
            fingerprint=fingerprint,
            accession=case.accession,
            is_deleted=not whole.slides,
        )
        session.merge(change)


def searchable(text: str) -> str:
    """Return a text without letter case, accents, strokes, and the marks between the parts of a name."""
    plain = unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN)
    return "".join(letter for letter in plain if not unicodedata.combining(letter))
