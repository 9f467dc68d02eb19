"""Finds the slides that an upload may repeat or join."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import select

from dicom_io.read.instance import SlideKey
from models.case.identity.identifiers import identifier_key
from plugin.store.database import Transactions
from plugin.store.schema import SlideRow


@dataclass(frozen=True)
class Uploaded:
    _do: Transactions

    def of_accession(self, accession: str) -> Sequence[SlideRow]:
        query = select(SlideRow).filter_by(accession_key=identifier_key(accession), label_of=None)
        with self._do.read() as session:
            return session.scalars(query.order_by(SlideRow.id)).all()

    def slide(self, key: SlideKey) -> SlideRow | None:
        with self._do.read() as session:
            return session.scalar(select(SlideRow).filter_by(**key._asdict()))
