"""Keeps the results of a past year's slides on the node: no one waits for them in the PACS or the LIS."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, exists, select, update
from sqlalchemy.orm import Mapped, aliased, mapped_column

from plugin.store.database import Transactions
from plugin.store.schema import Base, DeliveryRow, ResultRow, SlideRow

KEPT_BACK = "backfill, kept from "  # before a delivery's destination


class BackfilledSlideRow(Base):
    __tablename__ = "backfilled_slides"

    study_uid: Mapped[str] = mapped_column(primary_key=True)
    series_uid: Mapped[str] = mapped_column(primary_key=True)


@dataclass(frozen=True)
class Backfill:
    _do: Transactions

    def add(self, study_uid: str, series_uid: str) -> None:
        with self._do.write() as session:
            session.merge(BackfilledSlideRow(study_uid=study_uid, series_uid=series_uid))

    def without_the_kept_back(self, due: Sequence[DeliveryRow]) -> list[DeliveryRow]:
        kept = self._keep_back(DeliveryRow.id.in_([delivery.id for delivery in due])) if due else set()
        return [delivery for delivery in due if delivery.id not in kept]

    def keep_all_back(self) -> None:
        self._keep_back(DeliveryRow.delivered_at.is_(None))

    def _keep_back(self, among: ColumnElement[bool]) -> set[int]:
        """Closes the deliveries of backfilled slides, and of cases of them alone, unless they are resends."""
        is_backfilled = exists().where(
            BackfilledSlideRow.study_uid == SlideRow.study_uid,
            BackfilledSlideRow.series_uid == SlideRow.series_uid,
        )
        is_its_slide = (SlideRow.id == ResultRow.slide_id) | (SlideRow.case_id == ResultRow.case_id)
        earlier = aliased(DeliveryRow)
        is_resend = exists().where(
            earlier.result_id == DeliveryRow.result_id,
            earlier.path == DeliveryRow.path,
            earlier.destination == KEPT_BACK + DeliveryRow.destination,
        )
        query = (
            select(DeliveryRow.id)
            .join(ResultRow)
            .where(
                among,
                exists().where(is_its_slide, is_backfilled),
                ~exists().where(is_its_slide, ~is_backfilled),
                ~is_resend,
            )
        )
        with self._do.read() as session:
            is_in_use = session.scalar(select(BackfilledSlideRow).limit(1))
            kept = set(session.scalars(query)) if is_in_use else set()
        if kept:
            closed = {
                "destination": KEPT_BACK + DeliveryRow.destination,
                "delivered_at": time.time(),
                "error": "",
            }
            with self._do.write() as session:
                session.execute(update(DeliveryRow).where(DeliveryRow.id.in_(kept)).values(closed))
        return kept
