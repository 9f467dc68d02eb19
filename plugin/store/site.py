"""The job store tells here how fast the node is, how the site's slides look, and which model is active."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import func, select

from models.quality.drift import RECENT_CASES, median_by_group
from plugin.store.database import Transactions
from plugin.store.schema import DeliveryRow, ResultRow, SlideRow, SwitchRow

RECENT_SLIDES = 1000


@dataclass(frozen=True)
class Site:
    """This part of the job store gives the turnaround and drift, and keeps the switches of the model."""

    _do: Transactions

    def turnarounds_s(self) -> tuple[list[float], list[float]]:
        """Return recent slides' times from their last instance to their result, and to its delivery."""
        delivered_at = (
            select(func.min(DeliveryRow.delivered_at)).filter_by(result_id=ResultRow.id).scalar_subquery()
        )
        query = select(ResultRow.created_at - ResultRow.received_at, delivered_at - ResultRow.received_at)
        query = query.where(ResultRow.received_at.is_not(None)).order_by(ResultRow.id.desc())
        with self._do.read() as session:
            rows = session.execute(query.limit(RECENT_SLIDES)).all()
        return [made for made, _ in rows], [sent for _, sent in rows if sent is not None]

    def recent_unfamiliarity(self, model_id: str) -> list[float]:
        """Return the median out-of-distribution score of each recent case under this model."""
        query = select(SlideRow.case_id, SlideRow.unfamiliarity).filter_by(model_id=model_id)
        with self._do.read() as session:
            rows = session.execute(query.order_by(SlideRow.id.desc()).limit(RECENT_SLIDES))
            return median_by_group((case, value) for case, value in rows)[:RECENT_CASES]

    def last_switches(self) -> Sequence[SwitchRow]:
        """Return the last two switches of the model, the newest first."""
        with self._do.read() as session:
            return session.scalars(select(SwitchRow).order_by(SwitchRow.id.desc()).limit(2)).all()

    def note_switch(self, choice: str, setting: str) -> None:
        """Record that a model was chosen, and what the `model` setting was at that time."""
        with self._do.write() as session:
            session.add(SwitchRow(choice=choice, setting=setting))
