"""Every question put to the job store, and every change to it, each as one transaction."""

import time
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from sqlalchemy import func, select, update
from sqlalchemy.orm import sessionmaker

from dicom_io.instance import Instance
from plugin.result import SlideResult
from plugin.store.database import open_database
from plugin.store.schema import DeliveryRow, InstanceRow, ResultRow, SlideRow, State

_DESTINATION = "pacs"


class JobStore:
    """The rows that it returns are snapshots."""

    def __init__(self, path: Path) -> None:
        self._engine = open_database(path)
        self._transaction = sessionmaker(self._engine, expire_on_commit=False).begin

    def close(self) -> None:
        self._engine.dispose()

    def stored_path(self, instance: Instance) -> str | None:
        query = select(InstanceRow.path).filter_by(sop_uid=instance.sop_uid).join(SlideRow)
        with self._transaction() as session:
            return session.scalar(query.filter_by(**instance.key._asdict()))

    def add_instance(self, instance: Instance, path: str, quiet_s: float) -> int:
        """Add or replace it, start its slide's quiet period anew, and return the slide's number."""
        key = instance.key._asdict()
        with self._transaction() as session:
            slide = session.scalar(select(SlideRow).filter_by(**key)) or SlideRow(**key, revision=0)
            slide.container_id = instance.text("ContainerIdentifier") or slide.container_id or ""
            slide.accession_number = instance.text("AccessionNumber") or slide.accession_number or ""
            slide.state, slide.note, slide.attempts = State.RECEIVING, "", 0
            slide.revision += 1
            slide.received_at = time.time()
            slide.due_at = slide.received_at + quiet_s
            if known := next((row for row in slide.instances if row.sop_uid == instance.sop_uid), None):
                known.path = path
            else:
                slide.instances.append(InstanceRow(sop_uid=instance.sop_uid, path=path))
            session.add(slide)
        return slide.id

    def resume(self, quiet_s: float) -> None:
        """After a start: senders get time to go on, broken-off work is queued, and the PACS is tried."""
        with self._transaction() as session:
            waiting = update(SlideRow).where(SlideRow.state.in_([State.RECEIVING, State.INCOMPLETE]))
            session.execute(waiting.values(due_at=time.time() + quiet_s))
            session.execute(update(SlideRow).filter_by(state=State.ANALYSING).values(state=State.QUEUED))
            session.execute(update(DeliveryRow).filter_by(delivered_at=None).values(due_at=0))

    def slide(self, number: int) -> SlideRow:
        with self._transaction() as session:
            return session.get_one(SlideRow, number)

    def due_slides(self, *states: State, limit: int | None = None) -> Sequence[SlideRow]:
        query = select(SlideRow).where(SlideRow.state.in_(states), SlideRow.due_at <= time.time())
        with self._transaction() as session:
            return session.scalars(query.order_by(SlideRow.due_at).limit(limit)).all()

    def newest_slides(self, limit: int, offset: int = 0) -> tuple[Sequence[SlideRow], int]:
        """Some slides, and the number of all."""
        query = select(SlideRow).order_by(SlideRow.id.desc()).limit(limit).offset(offset)
        with self._transaction() as session:
            return session.scalars(query).all(), session.scalar(select(func.count(SlideRow.id))) or 0

    def move(self, slide: SlideRow, state: State, note: str = "", **values: float) -> None:
        """Nothing changes if an instance has arrived since the snapshot."""
        unchanged = update(SlideRow).filter_by(id=slide.id, revision=slide.revision)
        with self._transaction() as session:
            session.execute(unchanged.values(state=state, note=note, **values))

    def add_result(self, slide: SlideRow, input_key: str, folder: str, result: SlideResult) -> None:
        deliveries = [
            DeliveryRow(
                destination=_DESTINATION,
                path=str(PurePosixPath(folder, name)),
                attempts=0,
                due_at=0,
                error="",
            )
            for name in result.files
        ]
        row = ResultRow(slide_id=slide.id, input_key=input_key, folder=folder, deliveries=deliveries)
        row.document, row.created_at = result.model_dump_json(), time.time()
        unchanged = update(SlideRow).filter_by(id=slide.id, revision=slide.revision)
        with self._transaction() as session:
            session.add(row)
            session.execute(unchanged.values(state=State.DONE, note=""))

    def due_deliveries(self, limit: int) -> Sequence[DeliveryRow]:
        query = select(DeliveryRow).filter_by(delivered_at=None).where(DeliveryRow.due_at <= time.time())
        with self._transaction() as session:
            return session.scalars(query.order_by(DeliveryRow.due_at, DeliveryRow.id).limit(limit)).all()

    def delivered(self, delivery: DeliveryRow) -> None:
        self._attempted(delivery, delivered_at=time.time(), error="")

    def not_delivered(self, delivery: DeliveryRow, error: str, wait_s: float) -> None:
        self._attempted(delivery, due_at=time.time() + wait_s, error=error)

    def _attempted(self, delivery: DeliveryRow, **values: float | str) -> None:
        change = (
            update(DeliveryRow).filter_by(id=delivery.id).values(attempts=delivery.attempts + 1, **values)
        )
        with self._transaction() as session:
            session.execute(change)
