"""Orders hold what the LIS has said of cases: their slides, sites and cores."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from models.case.identity.identifiers import identifier_key, meant
from models.case.identity.labelling import Labelling, OrderLine
from plugin.store.case.filing import find_or_create_case, note_accession
from plugin.store.case.status import refresh_case, refresh_cases_of, refresh_held_up_cases
from plugin.store.case.whole_case import labelling_for
from plugin.store.database import Transactions
from plugin.store.schema import CaseRow, OrderLineRow, SlideRow

_ORDERS_AT_ONCE = 200  # so that a large table does not keep the listener from writing


@dataclass(frozen=True)
class Orders:
    """This part of the job store keeps the LIS's orders, and refreshes the cases that they bear on."""

    _do: Transactions

    def labelling(self, slide: SlideRow) -> Labelling:
        """Return the barcode pattern and the lines of orders that bear on this slide."""
        with self._do.read() as session:
            return labelling_for(session, [(slide.barcode, slide.accession_number)])

    def replace(self, lines: Iterable[OrderLine]) -> None:
        """Store order lines in place of their accessions' earlier ones. Other accessions keep theirs."""
        orders = defaultdict(list)
        for line in lines:
            accession_key = identifier_key(line.accession)
            orders[accession_key, "" if accession_key else identifier_key(line.container)].append(line)
        waiting = list(orders.items())
        for start in range(0, len(waiting), _ORDERS_AT_ONCE):
            with self._do.write() as session:
                for (accession_key, barcode_key), order in waiting[start : start + _ORDERS_AT_ONCE]:
                    _replace_order(session, accession_key, barcode_key, order)

    def cancel(self, accession: str) -> bool:
        """Drop the order of an accession, and tell whether there was one."""
        key = identifier_key(accession)
        with self._do.write() as session:
            if is_known := bool(key and session.scalar(select(OrderLineRow.id).filter_by(accession_key=key))):
                _replace_order(session, key, "", [])
            return is_known


def _replace_order(
    session: Session, accession_key: str, barcode_key: str, order: Sequence[OrderLine]
) -> None:
    """Store one order unless it is unchanged, and file again the slides that it names or named.

    A line without an accession is an order of its own, known by its barcode.
    """
    is_same = (
        OrderLineRow.accession_key == accession_key
        if accession_key
        else OrderLineRow.barcode_key == barcode_key
    )
    documents = [line.model_dump_json() for line in order]
    if (
        session.scalars(select(OrderLineRow.document).where(is_same).order_by(OrderLineRow.id)).all()
        == documents
    ):
        return
    keys = [identifier_key(line.container) for line in order]
    outdated = delete(OrderLineRow).where(is_same | OrderLineRow.barcode_key.in_(set(keys) - {""}))
    removed = session.execute(outdated.returning(OrderLineRow.accession_key, OrderLineRow.barcode_key)).all()
    for key, document in zip(keys, documents, strict=True):
        session.add(OrderLineRow(accession_key=accession_key, barcode_key=key, document=document))
    barcodes = {*keys, *(key for _, key in removed)} - {""}
    for slide in session.scalars(select(SlideRow).where(SlideRow.barcode_key.in_(barcodes))).all():
        _file_again(session, slide)
    refresh_cases_of(session, {accession_key, *(key for key, _ in removed)})


def _file_again(session: Session, slide: SlideRow) -> None:
    """Apply a changed order to a slide that came before it, and refresh the cases concerned.

    A slide whose header names no accession moves to the order's case.
    """
    former_key, former = slide.accession_key, session.get_one(CaseRow, slide.case_id)
    filing = note_accession(session, slide)
    if slide.accession_key != former_key and not meant(slide.accession_number):
        case = find_or_create_case(session, slide, filing)
        slide.case_id, case.is_urgent = case.id, case.is_urgent or former.is_urgent
        case.closes_at = max(filter(None, (case.closes_at, former.closes_at)), default=None)
    for number in {former.id, slide.case_id}:
        refresh_case(session, number)
    if not (former_key and slide.accession_key):  # it held other cases up, or does now
        refresh_held_up_cases(session, slide)
