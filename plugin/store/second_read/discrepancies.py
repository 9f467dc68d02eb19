"""Lists the discrepancies between model and sign-out, closes them, and gives the Site page its pairs."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Row, delete, func, select, true
from sqlalchemy.orm import Session

from models.bundle import ModelIdentity
from models.case.second_read import DiscrepancyKind
from plugin.store.case.status import catch_up, refresh_case_now
from plugin.store.database import Transactions
from plugin.store.schema import CaseRow, ResultRow
from plugin.store.second_read.tables import ClosureRow, DiscrepancyRow, Outcome, SignedPairRow

OPEN = "open"  # beside the outcomes


@dataclass(frozen=True)
class Discrepancies:
    """This part of the job store holds the second read's results.

    With `signed_only`, which is for blind readers, it leaves out cases whose diagnosis lacks a specimen.
    """

    _do: Transactions
    cancer_only: bool = False

    def open(
        self, signed_only: bool = False, limit: int | None = None, offset: int = 0
    ) -> Sequence[Row[DiscrepancyRow, CaseRow]]:
        """Return the open discrepancies with their cases, the most suspicious first."""
        catch_up(self._do)
        query = select(DiscrepancyRow, CaseRow).join(CaseRow).where(self._is_open(signed_only))
        query = query.order_by(DiscrepancyRow.suspicion.desc(), CaseRow.id, DiscrepancyRow.specimen)
        with self._do.read() as session:
            return session.execute(query.limit(limit).offset(offset)).all()

    def of_case(self, case_id: int, signed_only: bool = False) -> Sequence[DiscrepancyRow]:
        """Return a case's open discrepancies, the most suspicious first."""
        query = select(DiscrepancyRow).filter_by(case_id=case_id).join(CaseRow)
        with self._do.read() as session:
            return session.scalars(query.where(self._is_open(signed_only)).order_by(DiscrepancyRow.id)).all()

    def counts(self, signed_only: bool = False) -> dict[str, int]:
        """Count the open discrepancies of each kind."""
        query = select(DiscrepancyRow.kind, func.count()).join(CaseRow).where(self._is_open(signed_only))
        with self._do.read() as session:
            counts = dict(session.execute(query.group_by(DiscrepancyRow.kind)).all())
        return {kind: counts.get(kind, 0) for kind in DiscrepancyKind}

    def close(self, case_id: int, fingerprint: str, outcome: Outcome, user: str) -> ClosureRow | None:
        """Close the open discrepancy that a page has shown, or return None if it is no longer as shown."""
        with self._do.write() as session:
            if not (row := _shown(session, case_id, fingerprint)):
                return None
            closure = ClosureRow(case_id=case_id, kind=row.kind, specimen=row.specimen, signed=row.signed)
            closure.evidence, closure.outcome, closure.user = row.evidence, outcome, user
            row.is_open = False
            session.add(closure)
            return closure

    def reopen(self, case_id: int, closure_id: int) -> ClosureRow | None:
        """Take back a person's closing of a discrepancy and return it, or None if there is no such one."""
        by_hand = delete(ClosureRow).filter_by(id=closure_id, case_id=case_id).where(ClosureRow.user > "")
        with self._do.write() as session:
            if closure := session.scalar(by_hand.returning(ClosureRow)):
                refresh_case_now(session, session.get_one(CaseRow, case_id))
            return closure

    def last_closed(self, limit: int, signed_only: bool = False) -> Sequence[Row[ClosureRow, CaseRow]]:
        """Return the latest closures with their cases, the newest first."""
        query = select(ClosureRow, CaseRow).join(CaseRow).where(CaseRow.is_unblinded | (not signed_only))
        with self._do.read() as session:
            return session.execute(query.order_by(ClosureRow.id.desc()).limit(limit)).all()

    def outcomes(self) -> dict[int, list[str]]:
        """Return for each signed case how its discrepancies stand: `OPEN`, or their last outcome."""
        latest: dict[int, dict[tuple[str, str | None], str]] = defaultdict(dict)
        with self._do.read() as session:
            closed = select(ClosureRow).join(CaseRow).where(CaseRow.is_signed_out).order_by(ClosureRow.id)
            for closure in session.scalars(closed):
                latest[closure.case_id][closure.kind, closure.specimen] = closure.outcome
        for row, _ in self.open(signed_only=True):
            latest[row.case_id][row.kind, row.specimen] = OPEN
        return {case_id: list(matters.values()) for case_id, matters in latest.items()}

    def models(self) -> dict[str, ModelIdentity]:
        """Return the models that have assessed tissue with a signed diagnosis, by their IDs."""
        results = select(func.max(SignedPairRow.result_id)).group_by(SignedPairRow.model_id)
        with self._do.read() as session:
            rows = session.scalars(select(ResultRow).where(ResultRow.id.in_(results)))
            return {row.result.model.id: row.result.model for row in rows}

    def pairs(self, model_id: str, signed_only: bool = False) -> Sequence[Row[SignedPairRow, CaseRow]]:
        """Return each signed diagnosis beside this model's findings, with its case."""
        query = select(SignedPairRow, CaseRow).filter_by(model_id=model_id).join(CaseRow)
        query = query.where(CaseRow.is_unblinded | (not signed_only))
        with self._do.read() as session:
            return session.execute(query.order_by(CaseRow.id, SignedPairRow.id)).all()

    def _is_open(self, signed_only: bool) -> ColumnElement[bool]:
        """Return the condition that a discrepancy is open, and of the kind that the site wants to hear of."""
        is_wanted = DiscrepancyRow.is_cancer if self.cancer_only else true()
        return DiscrepancyRow.is_open.is_(True) & is_wanted & (CaseRow.is_unblinded | (not signed_only))


def _shown(session: Session, case_id: int, fingerprint: str) -> DiscrepancyRow | None:
    """Load a case's open discrepancy that has this fingerprint."""
    query = select(DiscrepancyRow).filter_by(case_id=case_id, fingerprint=fingerprint, is_open=True)
    return session.scalar(query)
