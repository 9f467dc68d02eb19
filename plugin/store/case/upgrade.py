"""The cases that an earlier release stored are worked out anew here, a few at a time, while the node runs."""

import logging
from collections.abc import Sequence

from sqlalchemy import delete, func, select, update
from sqlalchemy.dialects.sqlite import insert
from sqlalchemy.orm import Mapped, Session, mapped_column, selectinload

from models.case.identity.filing import Filing
from models.case.identity.identifiers import Patient, identifier_key
from models.case.identity.origin import Origin
from plugin.store.case.filing import slide_accession_key
from plugin.store.case.status import refresh_case_now
from plugin.store.case.whole_case import labelling_for
from plugin.store.database import Transactions
from plugin.store.schema import Base, CaseRow, ResultRow, SlideRow, State

_logger = logging.getLogger(__name__)

_CASES_AT_ONCE = 25  # the listener cannot write meanwhile
_CASES_TO_FILE_AT_ONCE = _CASES_BETWEEN_LOG_LINES = 500
_MAIN_FINDINGS = {
    "status",
    "has_conflict",
    "highest_isup",
    "overall_isup",
    "positive_cores",
    "total_cores",
    "cancer_length_mm",
}


class CaseToUpgradeRow(Base):
    """A case waits here until this release has worked it out. A migration that changes the rules adds it."""

    __tablename__ = "cases_to_upgrade"

    case_id: Mapped[int] = mapped_column(primary_key=True)


def count_cases_to_upgrade(session: Session) -> int:
    """Count the cases whose rows still say what an earlier release made of them."""
    return session.scalar(select(func.count()).select_from(CaseToUpgradeRow)) or 0


def file_first_release_cases(session: Session) -> bool:
    """Give some of the first release's cases what filing and the worklist need, without reading results.

    Returns whether there were any. All must have this before the node takes a slide or shows a page.
    """
    is_unfiled = CaseRow.summary_key == ""
    numbers = session.scalars(select(CaseRow.id).where(is_unfiled).limit(_CASES_TO_FILE_AT_ONCE)).all()
    if not numbers:
        return False
    left = session.scalar(select(func.count(CaseRow.id)).where(is_unfiled))
    _logger.info("Upgrading the job store: %d cases are still to index", left)
    latest_result = select(func.max(ResultRow.id)).filter_by(slide_id=SlideRow.id).scalar_subquery()
    identity = SlideRow.barcode, SlideRow.accession_number, SlideRow.patient_id, SlideRow.patient_name
    query = select(SlideRow.id, SlideRow.case_id, SlideRow.state, latest_result.label("result_id"), *identity)
    slides = session.execute(query.where(SlideRow.case_id.in_(numbers)).order_by(SlideRow.id)).all()
    labelling = labelling_for(session, [])  # that release had no orders
    keys = []
    results: dict[int, list[str]] = {number: [] for number in numbers}
    cases: dict[int, dict[str, object]] = {}
    for slide in slides:
        by_barcode = labelling.origin(slide.barcode, Origin()).accession
        key = slide_accession_key(Filing("", slide.accession_number, by_barcode, Patient()))
        keys.append({"id": slide.id, "barcode_key": identifier_key(slide.barcode), "accession_key": key})
        cases.setdefault(
            slide.case_id,
            {
                "accession": slide.accession_number or by_barcode or "",
                "accession_key": key,
                "patient_id": slide.patient_id,
                "patient_name": slide.patient_name,
            },
        )
        if slide.state == State.DONE and slide.result_id:
            results[slide.case_id].append(str(slide.result_id))
    # That release knew a summary to be up to date by the numbers of its slides' results.
    columns = [
        {"id": number, "summary_key": " ".join(results[number]) or "none", **cases.get(number, {})}
        for number in numbers
    ]
    session.execute(update(SlideRow), keys)
    session.execute(update(CaseRow), columns)
    of_these = update(SlideRow).where(SlideRow.case_id.in_(numbers))
    session.execute(of_these.values(is_to_read=SlideRow.state != State.SKIPPED))
    highest_isup = select(func.max(SlideRow.isup)).filter_by(case_id=CaseRow.id).scalar_subquery()
    is_begun = CaseRow.slides.any(SlideRow.reviews.any())
    these = update(CaseRow).where(CaseRow.id.in_(numbers))
    session.execute(these.values(highest_isup=highest_isup, is_begun=is_begun))
    session.execute(insert(CaseToUpgradeRow).on_conflict_do_nothing(), [{"case_id": n} for n in numbers])
    return True


def upgrade_next_cases(session: Session) -> None:
    """Work out the newest of the waiting cases by this release's rules, and log the progress."""
    newest = select(CaseToUpgradeRow.case_id).order_by(CaseToUpgradeRow.case_id.desc()).limit(_CASES_AT_ONCE)
    _upgrade_cases(session, numbers := session.scalars(newest).all())
    if not (left := count_cases_to_upgrade(session)):
        _logger.info("The job store is upgraded")
    elif left % _CASES_BETWEEN_LOG_LINES < len(numbers):
        _logger.info("Upgrading the job store: %d cases are left", left)


def upgrade_out_of_turn(transactions: Transactions, number: int) -> None:
    """Upgrade this case now if it still waits, so that its page never mixes two releases' answers."""
    with transactions.read() as session:
        if not session.get(CaseToUpgradeRow, number):
            return
    with transactions.write() as session:
        _upgrade_cases(session, [number])


def _upgrade_cases(session: Session, numbers: Sequence[int]) -> None:
    """Take these cases out of the queue, and upgrade those that were in it."""
    taken = delete(CaseToUpgradeRow).where(CaseToUpgradeRow.case_id.in_(numbers))
    query = select(CaseRow).where(
        CaseRow.id.in_(session.scalars(taken.returning(CaseToUpgradeRow.case_id)).all())
    )
    for case in session.scalars(query.options(selectinload(CaseRow.results))).all():
        _upgrade(session, case)


def _upgrade(session: Session, case: CaseRow) -> None:
    """Refresh a case. Its up-to-date summary stays so, unless the case now has other main findings."""
    summary, changes = case.current, case.changes
    findings = refresh_case_now(session, case).report.case.model_dump(include=_MAIN_FINDINGS)
    if summary and summary.summary.model_dump(include=_MAIN_FINDINGS) == findings:
        summary.input_key, case.changes = case.summary_key, changes
