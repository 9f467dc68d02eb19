"""Keeps a case's row, and so its place in the worklist, in step with what `case_findings` says."""

import unicodedata
from collections.abc import Collection, Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from models.case.findings import CaseFindings
from models.case.identity.identifiers import identifier_key
from models.case.report import CaseReport
from models.case.slides import Role
from models.grading.findings import Status
from plugin.store.case.feed import note_change
from plugin.store.case.grades import differing_reviews, latest_reviews, readers_disagree
from plugin.store.case.whole_case import read_whole_case
from plugin.store.schema import SETTLED, CaseRow, CaseStatus, SlideRow

# Cancer adds its grade, and every case its highest probability.
_SUSPICION = {
    CaseStatus.CANCER: 10,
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


def refresh_case(session: Session, number: int, is_changed: bool = False) -> None:
    """`is_changed` has it looked at for a summary even if it says what it said before."""
    if case := session.get(CaseRow, number, populate_existing=True):
        whole = read_whole_case(session, case)
        case.changes += is_changed or whole.key != case.summary_key
        case.summary_key = whole.key
        _derive(case, whole.slides, whole.report)
        note_change(session, case, whole)


def refresh_cases_of(session: Session, accession_keys: Collection[str], but: int | None = None) -> None:
    query = select(CaseRow.id).where(CaseRow.accession_key.in_(set(accession_keys) - {""}), CaseRow.id != but)
    for number in session.scalars(query).all():
        refresh_case(session, number)


def refresh_rack(session: Session, slide: SlideRow) -> None:
    """A slide without an accession holds up every case of its study."""
    if not slide.accession_key:
        others = (
            select(SlideRow.case_id)
            .filter_by(study_uid=slide.study_uid)
            .where(SlideRow.case_id != slide.case_id)
        )
        for number in set(session.scalars(others)):
            refresh_case(session, number)


def worklist_status(findings: CaseFindings) -> CaseStatus:
    if findings.status != Status.NOT_ASSESSED or findings.not_assessed or findings.has_conflict:
        return CaseStatus(findings.status)
    if all(slide.part == Role.SKIPPED for slide in findings.slide_list):
        return CaseStatus.SKIPPED
    return CaseStatus.UNDER_WAY if findings.is_partial else CaseStatus.NOT_ASSESSED


def _derive(case: CaseRow, slides: Sequence[SlideRow], report: CaseReport) -> None:
    findings = report.case
    parts = {slide.number: slide.part for slide in findings.slide_list}
    counted = [slide for slide in slides if parts[slide.id] == Role.COUNTED]
    case.status, case.highest_isup = worklist_status(findings), findings.highest_isup
    case.accession, case.accession_key = findings.accession or "", identifier_key(findings.accession)
    case.patient_id, case.patient_name = report.patient
    case.is_under_way = any(slide.state not in SETTLED for slide in slides)
    case.has_conflict = findings.has_conflict
    case.has_warning = any(slide.has_warning for slide in counted)
    _derive_reading(case, slides, parts)
    is_benign = case.status == CaseStatus.BENIGN
    is_doubted = case.has_warning or bool(case.readers_isup) or any(slide.is_uncertain for slide in counted)
    # What a rule skipped was never judged, and what a pathologist changed is not the model's finding.
    is_the_models = Role.SKIPPED not in parts.values() and not findings.is_corrected
    models = {slide.model_id for slide in counted}
    case.benign_under = (
        models.pop() if is_benign and not is_doubted and is_the_models and len(models) == 1 else None
    )
    probability = max((slide.cancer_probability or 0 for slide in counted), default=0)
    if isup := max(findings.highest_isup or 0, case.readers_isup or 0):
        case.suspicion = _SUSPICION[CaseStatus.CANCER] + isup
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


def _derive_reading(case: CaseRow, slides: Sequence[SlideRow], parts: dict[int | None, Role]) -> None:
    for slide in slides:
        slide.is_to_read = parts[slide.id] in (Role.COUNTED, Role.NOT_ASSESSED, Role.UNDER_WAY)
    case.is_begun = any(slide.reviews or slide.standing_corrections for slide in slides)
    case.is_reviewed = case.is_begun and all(slide.reviews for slide in slides if slide.is_to_read)
    kept = [slide for slide in slides if parts[slide.id] != Role.EXCLUDED]
    grades = (review.isup for slide in kept for review in latest_reviews(slide).values())
    case.readers_isup = max(grades, default=None)
    case.readers_disagree = any(map(readers_disagree, kept))
    case.readers_differ = any(differing_reviews(slide, parts[slide.id]) for slide in kept)


def searchable(text: str) -> str:
    """Without letter case, accents, strokes, and the marks between the parts of a name."""
    plain = unicodedata.normalize("NFKD", text.casefold()).translate(_PLAIN)
    return "".join(letter for letter in plain if not unicodedata.combining(letter))
