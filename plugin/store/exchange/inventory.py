"""Which slides and instances the node has received, and which of their images it must forward."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import exists, select, update

from dicom_io.read.instance import SlideKey
from dicom_io.write.kinds import Kind
from models.case.identity.identifiers import identifier_key
from plugin.store.database import Transactions
from plugin.store.exchange.commitments import IS_COMMITTED
from plugin.store.schema import DeliveryRow, InstanceRow, ResultRow, SlideRow


@dataclass(frozen=True)
class Inventory:
    """The job store's record of what has come, as uploads, the watch and forwarding need it."""

    _do: Transactions

    def slide(self, key: SlideKey) -> SlideRow | None:
        """Return the slide that is this series of this study, if the node has it."""
        with self._do.read() as session:
            return session.scalar(select(SlideRow).filter_by(**key._asdict()))

    def of_accession(self, accession: str) -> Sequence[SlideRow]:
        """Return the slides with this accession number in any spelling, the first to arrive first."""
        query = select(SlideRow).filter_by(accession_key=identifier_key(accession), label_of=None)
        with self._do.read() as session:
            return session.scalars(query.order_by(SlideRow.id)).all()

    def latest_uploads(self, limit: int) -> Sequence[SlideRow]:
        """Return the slides that came wholly from a browser, the latest first."""
        uploaded = select(InstanceRow.slide_id).where(InstanceRow.is_uploaded)
        query = select(SlideRow).where(
            SlideRow.id.in_(uploaded), ~SlideRow.instances.any(~InstanceRow.is_uploaded)
        )
        with self._do.read() as session:
            return session.scalars(
                query.filter_by(label_of=None).order_by(SlideRow.id.desc()).limit(limit)
            ).all()

    def ever_received(self, study_uid: str, series_uid: str) -> set[str]:
        """Return the UIDs of a slide's instances, also of those whose files retention has deleted."""
        query = (
            select(InstanceRow.sop_uid).join(SlideRow).filter_by(study_uid=study_uid, series_uid=series_uid)
        )
        with self._do.read() as session:
            return set(session.scalars(query))

    def mark_uploaded(self, key: SlideKey, sop_uid: str) -> None:
        """Note that an instance came from a browser, so that its image goes with the heat maps."""
        slide = select(SlideRow.id).filter_by(**key._asdict()).scalar_subquery()
        with self._do.write() as session:
            session.execute(
                update(InstanceRow).filter_by(slide_id=slide, sop_uid=sop_uid).values(is_uploaded=True)
            )

    def forward_next(self, destination: str) -> None:
        """Queue one more slide's image: a committed one, or an upload that its heat maps have left behind.

        Nothing is queued while another such image is due, so that no result waits behind many of them.
        """
        to_it = DeliveryRow.destination == destination
        with_result = exists().where(
            to_it, DeliveryRow.result_id == ResultRow.id, ResultRow.slide_id == InstanceRow.slide_id
        )
        is_left_behind = (
            InstanceRow.is_uploaded
            & with_result.where(DeliveryRow.path.endswith(f"/{Kind.HEAT_MAPS.file_name}"))
            & ~with_result.where(DeliveryRow.sop_uid == InstanceRow.sop_uid)
        )
        unsent = select(InstanceRow).where(
            InstanceRow.path > "",
            IS_COMMITTED | is_left_behind,
            ~exists().where(to_it, DeliveryRow.instance_id == InstanceRow.id),
        )
        is_busy = exists().where(
            to_it,
            DeliveryRow.instance_id.is_not(None),
            DeliveryRow.delivered_at.is_(None),
            DeliveryRow.due_at <= time.time(),
        )
        with self._do.read() as session:
            first = None if session.scalar(select(is_busy)) else session.scalar(unsent.limit(1))
        if first:
            with self._do.write() as session:
                session.add_all(
                    DeliveryRow(
                        destination=destination, instance_id=row.id, path=row.path, sop_uid=row.sop_uid
                    )
                    for row in session.scalars(unsent.filter_by(slide_id=first.slide_id)).all()
                )
