"""What the node has committed to keep, and the Storage Commitment reports that it still owes."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import JSON, delete, exists, func, select, update
from sqlalchemy.orm import Mapped, mapped_column

from plugin.store.database import Transactions
from plugin.store.exchange.rejections import has_waited
from plugin.store.schema import Base, DeliveryRow, InstanceRow

_UIDS_AT_ONCE = 500
_LONGEST_WAIT_S = 300
_REPORT_LIFE_S = 30 * 86400

IS_COMMITTED = func.coalesce(InstanceRow.committed_checksum, "") > ""
IS_FORWARDED = exists().where(
    DeliveryRow.instance_id == InstanceRow.id, DeliveryRow.delivered_at.is_not(None)
)


class CommitmentReportRow(Base):
    """A request for Storage Commitment whose sender has not yet taken its report."""

    __tablename__ = "commitment_reports"

    ae_title: Mapped[str] = mapped_column(primary_key=True)
    transaction_uid: Mapped[str] = mapped_column(primary_key=True)
    instances: Mapped[list[list[str]]] = mapped_column(JSON)  # a SOP Class UID and a SOP Instance UID each
    asked_at: Mapped[float]
    due_at: Mapped[float]
    attempts: Mapped[int]
    error: Mapped[str]


@dataclass(frozen=True)
class Commitments:
    """The job store's part in answering Storage Commitment."""

    _do: Transactions

    def commit(self, sop_uids: Sequence[str], has_file: Callable[[str], bool]) -> set[str]:
        """Commit to those of these instances that the node or a destination holds, and return their UIDs.

        Retention deletes files within a transaction of its own, so it cannot take one in between.
        """
        committed = set()
        with self._do.write() as session:
            for start in range(0, len(sop_uids), _UIDS_AT_ONCE):
                some = sop_uids[start : start + _UIDS_AT_ONCE]
                query = select(InstanceRow, IS_FORWARDED).where(InstanceRow.sop_uid.in_(some))
                for row, is_forwarded in session.execute(query).all():
                    if row.path and has_file(row.path):
                        if row.committed_checksum != row.checksum:  # no destination has had this copy
                            session.execute(delete(DeliveryRow).filter_by(instance_id=row.id))
                        row.committed_checksum = row.checksum
                        committed.add(row.sop_uid)
                    elif is_forwarded and row.committed_checksum == row.checksum:
                        committed.add(row.sop_uid)
        return committed

    def has_received(self, sop_uid: str) -> bool:
        """Tell whether a slide has an instance with this UID."""
        with self._do.read() as session:
            return bool(session.scalar(select(exists().where(InstanceRow.sop_uid == sop_uid))))

    def commit_unrecorded(self) -> int:
        """Commit to each instance in the spool of which that is not known, and return how many they are."""
        unrecorded = update(InstanceRow).where(
            InstanceRow.path > "", InstanceRow.committed_checksum.is_(None)
        )
        marked = unrecorded.values(committed_checksum=InstanceRow.checksum).returning(InstanceRow.id)
        with self._do.write() as session:
            return len(session.scalars(marked).all())

    def mark_unrecorded(self) -> None:
        """Note that the node may have committed to any instance, as it must after a loss of the job store."""
        with self._do.write() as session:
            session.execute(
                update(InstanceRow).filter_by(committed_checksum="").values(committed_checksum=None)
            )

    def add_report(
        self, ae_title: str, transaction_uid: str, instances: list[list[str]]
    ) -> CommitmentReportRow:
        """Note that a report is owed. It is due at once, and replaces one for the same transaction."""
        row = CommitmentReportRow(ae_title=ae_title, transaction_uid=transaction_uid, instances=instances)
        row.asked_at, row.due_at, row.attempts, row.error = time.time(), 0, 0, ""
        with self._do.write() as session:
            return session.merge(row)

    def resume(self) -> None:
        """Make every report due at once, as it is after a start."""
        with self._do.write() as session:
            session.execute(update(CommitmentReportRow).values(due_at=0))

    def due_reports(self) -> Sequence[CommitmentReportRow]:
        """Return the reports that are to be tried now, the oldest first."""
        is_due = has_waited(CommitmentReportRow.due_at, _LONGEST_WAIT_S)
        query = select(CommitmentReportRow).where(is_due).order_by(CommitmentReportRow.asked_at)
        with self._do.read() as session:
            return session.scalars(query).all()

    def remove_report(self, report: CommitmentReportRow) -> None:
        """Forget a report that its sender has taken."""
        with self._do.write() as session:
            session.execute(delete(CommitmentReportRow).filter_by(**_key(report)))

    def put_off(self, reports: Sequence[CommitmentReportRow], error: str) -> None:
        """Try these reports again after a wait that grows. One that is 30 days old is given up."""
        now = time.time()
        with self._do.write() as session:
            for report in reports:
                attempts = report.attempts + 1
                later = {"attempts": attempts, "due_at": now + min(attempts**2, _LONGEST_WAIT_S)}
                session.execute(
                    update(CommitmentReportRow).filter_by(**_key(report)).values(**later, error=error)
                )
            session.execute(
                delete(CommitmentReportRow).where(CommitmentReportRow.asked_at < now - _REPORT_LIFE_S)
            )

    def errors(self) -> dict[str, int]:
        """Return how many reports wait, by the cause."""
        query = select(CommitmentReportRow.error, func.count()).where(CommitmentReportRow.error > "")
        with self._do.read() as session:
            return {row[0]: row[1] for row in session.execute(query.group_by(CommitmentReportRow.error))}


def _key(report: CommitmentReportRow) -> dict[str, str]:
    return {"ae_title": report.ae_title, "transaction_uid": report.transaction_uid}
