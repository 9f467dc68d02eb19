"""Gives the list for the lab, and dismisses its entries."""

import time
from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import exists, select, update
from sqlalchemy.orm import Session

from models.case.identity.labelling import Labelling
from models.case.lab_work import TaskKind, missing_slide
from models.case.orders import missing_lines
from plugin.store.audit import Named, Subject
from plugin.store.case.status import catch_up
from plugin.store.case.whole_case import CaseRules
from plugin.store.database import Transactions
from plugin.store.schema import CaseRow, OrderLineRow
from plugin.store.second_read.tables import DiagnosisRow, LabTaskRow

_PREFIX = "task-"


class LabEntry(NamedTuple):
    """One thing for the lab to do."""

    id: str
    kind: TaskKind
    accession: str
    subject: str
    reason: str
    since: float
    case: CaseRow | None = None  # None for an order of which no slide has come
    slide_id: int | None = None

    @property
    def audited(self) -> Subject:
        """What the audit trail files it under."""
        return self.case or Named(f"accession {self.accession}", self.accession)


@dataclass(frozen=True)
class LabList:
    """This part of the job store says what is to be done for the cases that are not yet signed out."""

    _do: Transactions
    overdue_s: float = 0  # after which an order of which no slide has come is listed

    def entries(self) -> list[LabEntry]:
        """Return the open entries by kind, those of urgent cases first, and then the oldest."""
        catch_up(self._do)
        query = select(LabTaskRow, CaseRow).join(CaseRow).where(LabTaskRow.is_open, ~CaseRow.is_signed_out)
        with self._do.read() as session:
            entries = [
                LabEntry(
                    f"{_PREFIX}{row.id}",
                    TaskKind(row.kind),
                    case.accession,
                    row.subject,
                    row.reason,
                    row.listed_at,
                )._replace(case=case, slide_id=row.slide_id)
                for row, case in session.execute(query)
            ]
            entries += _never_begun(session, time.time() - self.overdue_s)
        kinds = list(TaskKind)
        return sorted(
            entries, key=lambda one: (kinds.index(one.kind), not (one.case and one.case.is_urgent), one.since)
        )

    def dismiss(self, entry: LabEntry) -> None:
        """Take an entry off the list for good."""
        with self._do.write() as session:
            if entry.case:
                number = int(entry.id.removeprefix(_PREFIX))
                session.execute(update(LabTaskRow).filter_by(id=number).values(is_open=False))
            else:
                row = LabTaskRow(kind=entry.kind, key=entry.id, subject=entry.subject, reason=entry.reason)
                row.sections, row.is_open = [], False
                session.add(row)


def _never_begun(session: Session, before: float) -> list[LabEntry]:
    """Return an entry for each slide of the orders from before then that have no case and no diagnosis."""
    query = select(OrderLineRow).where(
        OrderLineRow.ordered_at <= before,
        OrderLineRow.accession_key != "",
        ~exists().where(CaseRow.accession_key == OrderLineRow.accession_key),
        ~exists().where(DiagnosisRow.accession_key == OrderLineRow.accession_key),
    )
    orders = defaultdict(list)
    for row in session.scalars(query.order_by(OrderLineRow.id)):
        orders[row.accession_key].append(row)
    dismissed = set(session.scalars(select(LabTaskRow.key).filter_by(case_id=None)))
    labelling, entries = Labelling(he_names=CaseRules.of(session).containers.he_names), []
    for key, rows in orders.items():
        for line, name in missing_lines([row.line for row in rows], (), labelling).items():
            task, since = missing_slide(name), rows[0].ordered_at or 0
            if (entry_id := f"order {key}.{task.key}".replace(" ", "-")) not in dismissed:
                entries.append(LabEntry(entry_id, task.kind, line.accession or "", name, task.reason, since))
    return entries
