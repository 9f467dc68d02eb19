"""Keeps a case's entries in the list for the lab in step with its slides."""

import time

from sqlalchemy import exists, select
from sqlalchemy.orm import Session

from models.case.lab_work import TaskKind, lab_tasks
from plugin.store.case.whole_case import WholeCase
from plugin.store.exchange.backfill import BackfilledSlideRow
from plugin.store.schema import CaseRow, SlideRow
from plugin.store.second_read.tables import LabTaskRow

_OLDEST_CASE_S = 14 * 86400  # an upgrade works out old cases too, which were read long ago


def store_lab_tasks(session: Session, case: CaseRow, whole: WholeCase) -> None:
    """List what the lab can newly do for a case, and drop the entries that no longer hold."""
    rows = {
        (row.kind, row.key): row for row in session.scalars(select(LabTaskRow).filter_by(case_id=case.id))
    }
    # Until then, a missing slide or a block's next level may simply be on its way.
    is_settled = not case.is_under_way and not (whole.case.is_open and whole.report.case.is_partial)
    for task in lab_tasks(whole.case, whole.report.case):
        if row := rows.pop((task.kind, task.key), None):
            row.reason, row.slide_id = task.reason, task.slide_number
            row.is_open &= task.sections <= set(row.sections)
        elif (is_settled or task.kind == TaskKind.RESCAN) and _is_routine(session, case):
            row = LabTaskRow(case_id=case.id, kind=task.kind, key=task.key, subject=task.subject)
            row.reason, row.slide_id, row.sections = task.reason, task.slide_number, sorted(task.sections)
            session.add(row)
    for row in rows.values():
        if row.is_open:
            session.delete(row)


def _is_routine(session: Session, case: CaseRow) -> bool:
    """Tell whether a case is of these days, and was not fetched from a past year."""
    is_backfilled = exists().where(
        SlideRow.case_id == case.id,
        BackfilledSlideRow.study_uid == SlideRow.study_uid,
        BackfilledSlideRow.series_uid == SlideRow.series_uid,
    )
    return case.received_at > time.time() - _OLDEST_CASE_S and not session.scalar(select(is_backfilled))
