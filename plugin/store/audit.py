"""The audit trail records who has seen and changed what."""

import json
import re
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import ColumnElement, Select, and_, func, select
from sqlalchemy.orm import Mapped, Session, mapped_column

from models.case.identity.identifiers import identifier_key
from plugin.store.case.status import searchable
from plugin.store.database import Transactions
from plugin.store.schema import Base, CaseRow, SlideRow
from plugin.store.users import user_name


class AuditRow(Base):
    """One line of the audit trail says who did what to whom, and when."""

    __tablename__ = "audit"

    id: Mapped[int] = mapped_column(primary_key=True)
    at: Mapped[float] = mapped_column(default=time.time, index=True)
    user: Mapped[str]
    address: Mapped[str]
    action: Mapped[str]
    subject: Mapped[str]
    patient_id: Mapped[str] = mapped_column(default="", server_default="")
    patient_name: Mapped[str] = mapped_column(default="", server_default="")
    # These two are for searching: the patient as `searchable` gives it, and the key of each accession.
    patient: Mapped[str] = mapped_column(default="", server_default="")
    accession: Mapped[str] = mapped_column(default="", server_default="")


class Named(NamedTuple):
    """This subject has an accession or a patient but is no slide or case, such as a refused file."""

    text: str
    accession: str
    patient_id: str = ""
    patient_name: str = ""


Subject = SlideRow | CaseRow | Named | str

_MOST_WORDS = 10
# The first release noted neither patient nor accession apart, but named its subjects as they are named now.
_SUBJECT = re.compile(r"(slide|case) \d+ \((.*, )?accession (?P<accession>.*)\)", re.DOTALL)
_IS_OF_FIRST_RELEASE = (AuditRow.patient == "") & (AuditRow.accession == "")


class AuditSearch(NamedTuple):
    """These are the filters of the Audit page. An empty one lets every line through."""

    words: str = ""
    patient: str = ""
    accession: str = ""
    user: str = ""
    since: float | None = None
    before: float | None = None
    in_actions: bool = True  # whether the words may stand there


def subject_name(subject: Subject) -> str:
    """Name a slide or a case in words that still mean something once it is deleted."""
    if isinstance(subject, SlideRow):
        return f"slide {subject.id} ({subject.container_id}, accession {subject.accession_number})"
    if isinstance(subject, CaseRow):
        return f"case {subject.id} (accession {subject.accession})"
    return subject.text if isinstance(subject, Named) else subject


def is_about_a_case(line: AuditRow) -> bool:
    """Tell whether a line of the audit trail is about a case or one of its slides."""
    return bool(line.patient or line.accession or _SUBJECT.match(line.subject))


@dataclass(frozen=True)
class Audit:
    """This part of the job store writes and searches the audit trail."""

    _do: Transactions

    def add(self, user: str, address: str, action: str, subject: Subject) -> None:
        """Record an action. The patient and accession of a slide or case are kept for searching."""
        with self._do.write() as session:
            session.add(audit_line(session, user, address, action, subject))

    def users(self) -> Sequence[str]:
        """Return every name that the audit trail has, in alphabetical order."""
        with self._do.read() as session:
            return session.scalars(select(AuditRow.user).distinct().order_by(AuditRow.user)).all()

    def newest(self, search: AuditSearch, limit: int, offset: int) -> Sequence[AuditRow]:
        """Return one page of the lines that match a search, the newest first."""
        text = func.printf(
            "%s %s %s", AuditRow.user, AuditRow.action if search.in_actions else "", AuditRow.subject
        )
        query = select(AuditRow).where(text.contains(search.words.strip(), autoescape=True))
        if user := search.user.strip():
            query = query.where(AuditRow.user.in_([user, user_name(user)]))
        if search.since is not None:
            query = query.where(AuditRow.at >= search.since)
        if search.before is not None:
            query = query.where(AuditRow.at < search.before)
        with self._do.read() as session:
            if words := searchable(search.patient).split()[:_MOST_WORDS]:
                query = query.where(_of_patient(session, words))
            if search.accession.strip():
                query = query.where(_of_accession(session, identifier_key(search.accession)))
            return session.scalars(query.order_by(AuditRow.id.desc()).limit(limit).offset(offset)).all()


def audit_line(session: Session, user: str, address: str, action: str, subject: Subject) -> AuditRow:
    """Return the line that records an action, for a caller who adds it to a transaction of its own."""
    line = AuditRow(user=user, address=address, action=action, subject=subject_name(subject))
    if not isinstance(subject, str):
        line.patient_id, line.patient_name = subject.patient_id, subject.patient_name
        line.patient = searchable(f"{subject.patient_id} {subject.patient_name}").strip()
        line.accession = " | ".join(sorted(_accession_keys(session, subject) - {""}))
    return line


def _accession_keys(session: Session, subject: SlideRow | CaseRow | Named) -> set[str]:
    """Return the key of each accession under which someone may look for a subject.

    A slide's header, its barcode and its case may each name another.
    """
    if not isinstance(subject, SlideRow):
        return {identifier_key(subject.accession)}
    of_case = session.scalar(select(CaseRow.accession_key).filter_by(id=subject.case_id))
    return {identifier_key(subject.accession_number), subject.accession_key, of_case or ""}


def _of_patient(session: Session, words: Sequence[str]) -> ColumnElement[bool]:
    """Return the condition that a line is about a patient whose ID or name holds all these words.

    Lines of the first release are found through the slides that the node still has.
    """
    likely = and_(*(CaseRow.search_text.contains(word, autoescape=True) for word in words))
    columns = SlideRow.id, SlideRow.case_id, SlideRow.patient_id, SlideRow.patient_name
    subjects = set()
    for slide, case, patient_id, name in session.execute(select(*columns).join(CaseRow).where(likely)):
        if all(word in searchable(f"{patient_id} {name}") for word in words):
            subjects |= {f"slide {slide} (", f"case {case} ("}
    subject = func.substr(AuditRow.subject, 1, func.instr(AuditRow.subject, "("))
    is_named = and_(*(AuditRow.patient.contains(word, autoescape=True) for word in words))
    return is_named | (_IS_OF_FIRST_RELEASE & subject.in_(_any_number_of(subjects)))


def _of_accession(session: Session, key: str) -> ColumnElement[bool]:
    """Return the condition that a line is about an accession that holds this key as whole parts.

    S26-1 finds s26-001 and not S26-10, and S26 finds both.
    """
    subjects = session.scalars(select(AuditRow.subject).distinct().where(_IS_OF_FIRST_RELEASE))
    matching = {
        subject
        for subject in subjects
        if key
        and (named := _SUBJECT.match(subject))
        and f" {key} " in f" {identifier_key(named['accession'])} "
    }
    is_named = (AuditRow.accession != "") & func.printf(" %s ", AuditRow.accession).contains(f" {key} ")
    return is_named | AuditRow.subject.in_(_any_number_of(matching))


def _any_number_of(texts: set[str]) -> Select[str]:
    """Return a query that gives these texts. They go as one parameter, since SQLite takes only so many."""
    return select(func.json_each(json.dumps(sorted(texts))).table_valued("value").c.value)
