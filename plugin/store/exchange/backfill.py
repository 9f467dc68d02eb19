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
    """A slide that the backfill has fetched, and whose results are not to be sent."""

    __tablename__ = "backfilled_slides"

    study_uid: Mapped[str] = mapped_column(primary_key=True)
    series_uid: Mapped[str] = mapped_column(primary_key=True)


@dataclass(frozen=True)
class Backfill:
    """The job store's record of the slides whose results stay on the node."""

    _do: Transactions

    def add(self, study_uid: str, series_uid: str) -> None:
        """Note that a slide's results are to stay on the node."""
        with self._do.write() as session:
            session.merge(BackfilledSlideRow(study_uid=study_uid, series_uid=series_uid))

    def without_the_kept_back(self, due: Sequence[DeliveryRow]) -> list[DeliveryRow]:
        """Close those of these deliveries that are to stay on the node, and return the others."""
        kept = self._keep_back(DeliveryRow.id.in_([delivery.id for delivery in due])) if due else set()
        return [delivery for delivery in due if delivery.id not in kept]

    def keep_all_back(self) -> None:
        """Close every open delivery that is to stay on the node."""
        self._keep_back(DeliveryRow.delivered_at.is_(None))

    def _keep_back(self, among: ColumnElement[bool]) -> set[int]:
        """Close the deliveries of backfilled slides and of cases of them alone, and return their IDs.

        A delivery that someone has asked for again is left open.
        """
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
