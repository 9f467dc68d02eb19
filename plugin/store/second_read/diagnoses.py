"""Stores the diagnoses that the LIS sends, and brings their cases up to date."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlalchemy import delete, exists, select
from sqlalchemy.orm import Session

from models.case.diagnoses import SignOut
from models.case.identity.identifiers import identifier_key
from plugin.store.audit import Named, audit_line
from plugin.store.case.status import refresh_case_now
from plugin.store.database import Transactions
from plugin.store.schema import CaseRow
from plugin.store.second_read.comparing import patient_key_of, sign_out_of
from plugin.store.second_read.tables import (
    SIGN_OUT,
    ClosureRow,
    DiagnosisRow,
    DiscrepancyRow,
    Outcome,
    TableEntryRow,
)

_CASES_AT_ONCE = 50  # so that a large table does not keep the listener from writing


class Sender(NamedTuple):
    """Who has sent a diagnosis, and from where, as the audit trail names them."""

    user: str
    address: str = ""


@dataclass(frozen=True)
class Diagnoses:
    """This part of the job store keeps signed diagnoses. Each change is audited in its own transaction."""

    _do: Transactions

    def put(self, sign_out: SignOut, sender: Sender) -> bool:
        """Store a diagnosis in place of the earlier one, and tell whether it fits a case."""
        with self._do.write() as session:
            cases = _replace(session, [sign_out], sender)
            return any(sign_out_of(session, case) == sign_out for case in cases)

    def put_table(self, sign_outs: Iterable[SignOut], sender: Sender) -> None:
        """Store what the LIS's table says differently from last time. What has left the table stays.

        So an old row, read again, never undoes an amendment that came through the API.
        """
        by_accession = defaultdict(list)
        for sign_out in sign_outs:
            by_accession[identifier_key(sign_out.accession)].append(sign_out)
        with self._do.read() as session:
            known = dict(session.execute(select(TableEntryRow.accession_key, TableEntryRow.digest)).all())
        changed = [key for key, said in by_accession.items() if known.get(key) != _digest(said)]
        for start in range(0, len(changed), _CASES_AT_ONCE):
            with self._do.write() as session:
                for key in changed[start : start + _CASES_AT_ONCE]:
                    _replace(session, by_accession[key], sender)
                    session.merge(TableEntryRow(accession_key=key, digest=_digest(by_accession[key])))

    def withdraw(self, accession: str, sender: Sender) -> None:
        """Drop every diagnosis of an accession."""
        key = identifier_key(accession)
        with self._do.write() as session:
            for row in session.scalars(select(DiagnosisRow).filter_by(accession_key=key)).all():
                session.delete(row)
                _audit(session, sender, "withdrew", row.sign_out)
            for case in _cases_of(session, key):
                refresh_case_now(session, case)

    def of_case(self, case: CaseRow) -> SignOut | None:
        """Return a case's diagnosis, if one has come that is surely its patient's."""
        with self._do.read() as session:
            return sign_out_of(session, case)

    def not_matched(self, limit: int) -> list[tuple[CaseRow, list[SignOut]]]:
        """Return the newest cases that are not signed out, though a diagnosis has their accession."""
        has_diagnosis = exists().where(DiagnosisRow.accession_key == CaseRow.accession_key)
        query = select(CaseRow).where(~CaseRow.is_signed_out, has_diagnosis, CaseRow.slides.any())
        with self._do.read() as session:
            cases = session.scalars(query.order_by(CaseRow.id.desc()).limit(limit)).all()
            return [(case, [row.sign_out for row in _rows_of(session, case.accession_key)]) for case in cases]


def _replace(session: Session, sign_outs: Sequence[SignOut], sender: Sender) -> Sequence[CaseRow]:
    """Store one accession's diagnoses, refresh its cases, and return them."""
    key = identifier_key(sign_outs[0].accession)
    cases, rows = _cases_of(session, key), {row.patient_key: row for row in _rows_of(session, key)}
    patients = {patient_key_of(case.patient_id) for case in cases}
    sent, is_changed = {patient_key_of(sign_out.patient_id): sign_out for sign_out in sign_outs}, False
    for patient, sign_out in sent.items():
        earlier = [rows.pop(other) for other in list(rows) if _replaces(patient, other, patients, sent)]
        own = [row.sign_out for row in earlier if row.patient_key in {"", patient, *patients}]
        filled = _filled_in(sign_out, own[0]) if own else sign_out
        if [row.sign_out for row in earlier] != [filled]:
            replaced = DiagnosisRow.patient_key.in_([row.patient_key for row in earlier])
            session.execute(delete(DiagnosisRow).filter_by(accession_key=key).where(replaced))
            document, is_changed = SIGN_OUT.dump_json(filled).decode(), True
            session.add(DiagnosisRow(accession_key=key, patient_key=patient, document=document))
            _audit(session, sender, "amended" if earlier else "sent", filled)
    for case in cases if is_changed else ():
        _refresh_after_amendment(session, case)
    return cases


def _replaces(patient: str, earlier: str, with_cases: set[str], sent: Iterable[str]) -> bool:
    """Tell whether a diagnosis takes the place of an earlier one of its accession, by their patients' keys.

    It never takes that of one which is another patient's.
    """
    if patient == earlier or earlier in sent or (patient and earlier):
        return patient == earlier
    return with_cases <= {patient, ""} if patient else len(with_cases) <= 1


def _filled_in(sign_out: SignOut, earlier: SignOut) -> SignOut:
    """Return a sign-out in which each specimen that now lacks a diagnosis keeps its earlier one."""
    known = {identifier_key(specimen.name): specimen.grade for specimen in earlier.specimens}
    specimens = (
        replace(one, grade=one.grade or known.get(identifier_key(one.name))) for one in sign_out.specimens
    )
    return replace(sign_out, specimens=tuple(specimens))


def _refresh_after_amendment(session: Session, case: CaseRow) -> None:
    """Refresh a case, and record as amended each discrepancy that its new diagnosis has ended."""
    of_case = select(DiscrepancyRow).filter_by(case_id=case.id)
    before = [(row.kind, row.specimen, row.signed, row.evidence) for row in session.scalars(of_case)]
    refresh_case_now(session, case)
    after = {(row.kind, core) for row in session.scalars(of_case) for core in row.evidence}
    for kind, specimen, signed, evidence in before if case.is_signed_out else ():
        if signed and not any((kind, core) in after for core in evidence):
            closure = ClosureRow(case_id=case.id, kind=kind, specimen=specimen, signed=signed)
            closure.evidence, closure.outcome = evidence, Outcome.AMENDED
            session.add(closure)


def _cases_of(session: Session, accession_key: str) -> Sequence[CaseRow]:
    """Load the cases that have this accession and any slide."""
    query = select(CaseRow).filter_by(accession_key=accession_key).where(CaseRow.slides.any())
    return session.scalars(query).all()


def _rows_of(session: Session, accession_key: str) -> Sequence[DiagnosisRow]:
    """Load the diagnoses of an accession."""
    return session.scalars(select(DiagnosisRow).filter_by(accession_key=accession_key)).all()


def _audit(session: Session, sender: Sender, verb: str, sign_out: SignOut) -> None:
    """Record in the audit trail what was done with a diagnosis."""
    subject = Named(f"accession {sign_out.accession}", sign_out.accession, sign_out.patient_id)
    session.add(audit_line(session, *sender, f"{verb} the diagnosis “{sign_out}” of", subject))


def _digest(sign_outs: Sequence[SignOut]) -> str:
    """Return a digest of what some diagnoses say, whatever the order of their specimens."""
    said = sorted(f"{one.patient_id} {part.name} {part.grade}" for one in sign_outs for part in one.specimens)
    return hashlib.sha256(repr(said).encode()).hexdigest()[:16]
