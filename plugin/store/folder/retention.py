"""Tells which files the job store still needs."""

import math
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlalchemy import Executable, delete, exists, select, union

from plugin.store.database import Transactions
from plugin.store.exchange.commitments import IS_COMMITTED, IS_FORWARDED
from plugin.store.schema import SETTLED, CommitmentRow, DeliveryRow, InstanceRow, ResultRow, SlideRow, State
from plugin.store.second_read.tables import DiscrepancyRow

_COMMITMENT_LIFE_S = 30 * 86400
_SLIDES_AT_ONCE = 20  # arrivals wait while their files are deleted


@dataclass(frozen=True)
class Retention:
    """The job store's part in deleting what is no longer needed."""

    _do: Transactions

    def release(
        self, before: float, delete_files: Callable[[SlideRow], None], after: float = math.inf
    ) -> int:
        """Delete and forget the files of some slides skipped or delivered before then, and return how many.

        A committed slide stays until a destination holds its image, and any while its case has an open
        discrepancy. A time past `after` comes from a clock that was ahead, and counts as old.
        The files go first, so that a kill leaves none without an owner,
        and the next call ends the work.
        """
        is_needed = DeliveryRow.delivered_at.is_(None) | DeliveryRow.delivered_at.between(before, after)
        is_on_its_way = exists().where(
            DeliveryRow.instance_id == InstanceRow.id, DeliveryRow.delivered_at.is_(None)
        )
        query = select(SlideRow).where(
            SlideRow.id.in_(select(InstanceRow.slide_id).where(InstanceRow.path > "")),
            SlideRow.state.in_(SETTLED),
            ~SlideRow.received_at.between(before, after),
            ~SlideRow.results.any(ResultRow.deliveries.any(is_needed)),
            ~SlideRow.instances.any((IS_COMMITTED & ~IS_FORWARDED) | is_on_its_way),
            ~exists().where(DiscrepancyRow.case_id == SlideRow.case_id, DiscrepancyRow.is_open),
            # With no object at all, the slide itself is all there is to show for it.
            (SlideRow.state == State.SKIPPED) | SlideRow.results.any(ResultRow.deliveries.any()),
        )
        with self._do.write() as session:
            session.execute(
                delete(CommitmentRow).where(CommitmentRow.asked_at < time.time() - _COMMITMENT_LIFE_S)
            )
            slides = session.scalars(query.limit(_SLIDES_AT_ONCE)).all()
            for slide in slides:
                delete_files(slide)
                for row in slide.instances:
                    row.path = None
        return len(slides)

    def unknown(self, paths: Sequence[str]) -> set[str]:
        """Return those of these spool files and result folders that no row names."""
        known: Executable = union(
            select(InstanceRow.path).where(InstanceRow.path.in_(paths)),
            select(ResultRow.folder).where(ResultRow.folder.in_(paths)),
        )
        with self._do.read() as session:
            return set(paths) - set(session.scalars(known))
