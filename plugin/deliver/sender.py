"""Sends results to one destination, again and again until it has taken each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import generate_uid

from plugin.config.settings import Settings
from plugin.deliver.rejecter import Outcomes, Rejecter
from plugin.peers.connect import peer_for
from plugin.peers.dimse.storage import DimsePeer
from plugin.peers.peer import CorrectingPeer, PeerError
from plugin.store.exchange.backfill import Backfill
from plugin.store.exchange.outbox import Outbox
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import DeliveryRow

_logger = logging.getLogger(__name__)

_OBJECTS_AT_ONCE = 50
_LONGEST_WAIT_S = 300
_COMMITMENT_WAIT_S = (5, 3600)


@dataclass(frozen=True)
class Sender:
    name: str
    settings: Settings
    folder: DataFolder
    outbox: Outbox
    backfill: Backfill
    rejecter: Rejecter | None = None

    def step(self) -> None:
        if self.rejecter:
            self.rejecter.withdraw_replaced()
        destination = self.settings.destinations[self.name]
        due = self.backfill.without_the_kept_back(self.outbox.due(self.name, _OBJECTS_AT_ONCE))
        unsent = {
            self._path(delivery): delivery
            for delivery in due
            if not (delivery.is_sent and destination.storage_commitment)
        }
        if unsent:
            self._send(unsent)
        elif due:
            self._ask_commitment(due)
        if self.rejecter:
            self.rejecter.send_next_note()

    def _send(self, waiting: dict[Path, DeliveryRow]) -> None:
        destination = self.settings.destinations[self.name]
        try:
            for path, problem in self._store(dict(waiting)):
                if problem:
                    self._try_later([waiting.pop(path)], problem)
                else:
                    self.outbox.sent(waiting.pop(path), is_final=not destination.storage_commitment)
        except PeerError as error:
            self._try_later(list(waiting.values()), str(error))

    def _store(self, waiting: dict[Path, DeliveryRow]) -> Outcomes:
        peer = peer_for(self.settings.destinations[self.name], self.settings)
        if isinstance(peer, CorrectingPeer):
            corrections = self.outbox.corrections(waiting.values())
            return peer.report(list(waiting), [path for path in waiting if waiting[path].id in corrections])
        outcomes = peer.store(list(waiting))
        return self.rejecter.recording(waiting, outcomes) if self.rejecter else outcomes

    def _ask_commitment(self, sent: Sequence[DeliveryRow]) -> None:
        peer = peer_for(self.settings.destinations[self.name], self.settings)
        assert isinstance(peer, DimsePeer)
        transaction_uid = generate_uid(prefix=None)
        # Noted first, since the report may come before the answer.
        self.outbox.asked(transaction_uid, sent, *_COMMITMENT_WAIT_S)
        try:
            peer.ask_commitment(
                transaction_uid,
                list(map(self._path, sent)),
                lambda report: note_commitment(self.outbox, report),
            )
        except (PeerError, OSError) as error:
            self._try_later(sent, str(error))

    def _try_later(self, deliveries: Sequence[DeliveryRow], problem: str) -> None:
        address = self.settings.destinations[self.name].address
        _logger.warning("%s %s. Will try again", address, problem.partition("\n")[0])
        self.outbox.put_off(deliveries, " ".join(f"{address} {problem}".splitlines()), _LONGEST_WAIT_S)

    def _path(self, delivery: DeliveryRow) -> Path:
        return self.folder.root / delivery.path


def note_commitment(outbox: Outbox, report: Dataset) -> None:
    """What the PACS does not commit to is sent again."""
    kept = [item.ReferencedSOPInstanceUID for item in report.get("ReferencedSOPSequence") or ()]
    failed = [item.ReferencedSOPInstanceUID for item in report.get("FailedSOPSequence") or ()]
    outbox.answered(str(report.TransactionUID), kept, failed, _LONGEST_WAIT_S)
