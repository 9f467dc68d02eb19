"""How the model does at this site, and which one is active."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from sqlalchemy import func, select

from models.case.identity.identifiers import meant
from models.quality.drift import RECENT_CASES, one_for_each
from plugin.store.database import Transactions
from plugin.store.documents import SlideResult
from plugin.store.schema import DeliveryRow, ResultRow, ReviewRow, SlideRow, State, SwitchRow

RECENT_SLIDES = 1000


class Graded(NamedTuple):
    slide: str
    patient: str
    review: ReviewRow
    result: SlideResult


@dataclass(frozen=True)
class Site:
    _do: Transactions

    def graded_models(self) -> dict[str, int]:
        """How many slides with a pathologist's grade each model has analysed."""
        query = select(ResultRow.model_id, func.count(ResultRow.slide_id.distinct()))
        query = query.where(ResultRow.slide_id.in_(select(ReviewRow.slide_id))).group_by(ResultRow.model_id)
        with self._do.read() as session:
            return {str(model_id): count for model_id, count in session.execute(query)}

    def graded(self, model_id: str) -> list[Graded]:
        """For each slide, the latest grade beside that model's latest result."""
        names = SlideRow.id, SlideRow.container_id, SlideRow.patient_id, SlideRow.case_id
        query = (
            select(*names, ReviewRow, ResultRow.document)
            .join_from(ReviewRow, SlideRow)
            .join(ResultRow)
            .where(ResultRow.model_id == model_id, SlideRow.state == State.DONE)
            .order_by(SlideRow.id, ResultRow.id, ReviewRow.created_at)
        )
        with self._do.read() as session:
            latest = {row[0]: row for row in session.execute(query)}
        return [
            Graded(
                f"{name} (No. {number})".strip(),
                meant(patient) or f"case {case}",
                review,
                SlideResult.model_validate_json(document),
            )
            for number, name, patient, case, review, document in latest.values()
        ]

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
            return one_for_each((case, value) for case, value in rows)[:RECENT_CASES]

    def last_switches(self) -> Sequence[SwitchRow]:
        """The newest first."""
        with self._do.read() as session:
            return session.scalars(select(SwitchRow).order_by(SwitchRow.id.desc()).limit(2)).all()

    def note_switch(self, choice: str, setting: str) -> None:
        with self._do.write() as session:
            session.add(SwitchRow(choice=choice, setting=setting))
