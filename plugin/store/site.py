"""How fast the node is at this site, how its slides look, and which model is active."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

from models.quality.drift import RECENT_CASES, median_by_group
from plugin.store.database import Transactions
from plugin.store.schema import DeliveryRow, ResultRow, SlideRow, SwitchRow

RECENT_SLIDES = 1000


@dataclass(frozen=True)
class Site:
    _do: Transactions

    def turnarounds_s(self) -> tuple[list[float], list[float]]:
        """Of recent slides, from the last instance to the result, and to its first delivery."""
        delivered_at = (
            select(func.min(DeliveryRow.delivered_at)).filter_by(result_id=ResultRow.id).scalar_subquery()
        )
        query = select(ResultRow.created_at - ResultRow.received_at, delivered_at - ResultRow.received_at)
        query = query.where(ResultRow.received_at.is_not(None)).order_by(ResultRow.id.desc())
        with self._do.read() as session:
            rows = session.execute(query.limit(RECENT_SLIDES)).all()
        return [made for made, _ in rows], [sent for _, sent in rows if sent is not None]

    def recent_unfamiliarity(self, model_id: str) -> list[float]:
        query = select(SlideRow.case_id, SlideRow.unfamiliarity).filter_by(model_id=model_id)
        with self._do.read() as session:
            rows = session.execute(query.order_by(SlideRow.id.desc()).limit(RECENT_SLIDES))
            return median_by_group((case, value) for case, value in rows)[:RECENT_CASES]

    def last_switches(self) -> Sequence[SwitchRow]:
        """The newest first."""
        with self._do.read() as session:
            return session.scalars(select(SwitchRow).order_by(SwitchRow.id.desc()).limit(2)).all()

    def note_switch(self, choice: str, setting: str) -> None:
        with self._do.write() as session:
            session.add(SwitchRow(choice=choice, setting=setting))
