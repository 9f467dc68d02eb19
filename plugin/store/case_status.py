"""Keeps a case's place in the worklist in step with its slides."""

import unicodedata
from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session, lazyload

from dicom_io.read.pyramid import are_different_patients
from models.grading.findings import Status
from plugin.store.schema import SETTLED, CaseRow, CaseStatus, SlideRow, State

# Cancer adds its grade, and every case its highest probability.
_SUSPICION = {
    CaseStatus.CANCER: 10,
    CaseStatus.NOT_ASSESSED: 8,
    CaseStatus.UNDER_WAY: 6,
    CaseStatus.BENIGN: 2,
    CaseStatus.SKIPPED: 0,
}
_FOR_A_DOUBT = 2


def refresh_case(session: Session, number: int) -> None:
    query = (
        select(SlideRow)
        .filter_by(case_id=number)
        .options(lazyload(SlideRow.instances), lazyload(SlideRow.results))
    )
    slides = session.scalars(query.execution_options(populate_existing=True)).all()
    if slides and (case := session.get(CaseRow, number)):
        derive(case, slides)


def derive(case: CaseRow, slides: Sequence[SlideRow]) -> None:
    counted = [one for one in slides if one.state != State.SKIPPED]
    done = [one for one in counted if one.state == State.DONE]
    statuses, models = {one.status for one in done}, {one.model_id for one in done}
    case.is_under_way = any(one.state not in SETTLED for one in slides)
    case.has_conflict = are_different_patients([(one.patient_id, one.patient_name) for one in counted])
    if case.has_conflict:
        case.standing = CaseStatus.NOT_ASSESSED
    elif Status.CANCER in statuses:
        case.standing = CaseStatus.CANCER
    elif statuses - {Status.BENIGN} or case.deleted_series:
        case.standing = CaseStatus.NOT_ASSESSED
    else:
        case.standing = (
            CaseStatus.UNDER_WAY if case.is_under_way else CaseStatus.BENIGN if done else CaseStatus.SKIPPED
        )
    case.has_warning = any(one.has_warning for one in done)
    case.is_reviewed = bool(counted) and all(one.reviews for one in counted)
    is_benign = case.standing == CaseStatus.BENIGN
    is_doubted = case.has_warning or any(
        one.is_uncertain or any(own.isup for own in one.reviews) for one in done
    )
    # A slide that a rule skipped was never judged either.
    is_certain = is_benign and not is_doubted and len(models) == 1 and len(done) == len(slides)
    case.benign_under = models.pop() if is_certain else None
    highest = max(((one.isup or 0) + (one.cancer_probability or 0) * 0.99 for one in done), default=0)
    case.suspicion = _SUSPICION[CaseStatus(case.standing)] + _FOR_A_DOUBT * (is_benign and is_doubted)
    case.suspicion += 0 if case.has_conflict else highest
    case.received_at = max(one.received_at for one in slides)
    texts = (
        text
        for one in slides
        for text in (one.accession_number, one.container_id, one.patient_id, one.patient_name)
    )
    case.search_text = searchable(" ".join(dict.fromkeys(texts)))


def searchable(text: str) -> str:
    """Without letter case, accents, and the marks between the parts of a name."""
    plain = unicodedata.normalize("NFKD", text.casefold().replace("^", " ").replace(",", " "))
    return "".join(one for one in plain if not unicodedata.combining(one))
