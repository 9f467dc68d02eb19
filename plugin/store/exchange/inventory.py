"""Which instances the node has received."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from plugin.store.database import Transactions
from plugin.store.schema import InstanceRow, SlideRow

_UIDS_AT_ONCE = 500


@dataclass(frozen=True)
class Inventory:
    _do: Transactions

    def paths(self, sop_uids: Sequence[str]) -> dict[str, str]:
        """Of those among them whose file retention has left."""
        held: dict[str, str] = {}
        with self._do.read() as session:
            for start in range(0, len(sop_uids), _UIDS_AT_ONCE):
                is_asked = InstanceRow.sop_uid.in_(sop_uids[start : start + _UIDS_AT_ONCE])
                rows = session.execute(select(InstanceRow.sop_uid, InstanceRow.path).where(is_asked))
                held |= {sop_uid: path for sop_uid, path in rows if path}
        return held

    def ever_received(self, study_uid: str, series_uid: str) -> set[str]:
        query = (
            select(InstanceRow.sop_uid).join(SlideRow).filter_by(study_uid=study_uid, series_uid=series_uid)
        )
        with self._do.read() as session:
            return set(session.scalars(query))
