"""Sends results to one destination, until it has taken each or has refused its content."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydicom import Dataset
from pydicom.uid import generate_uid

from dicom_io.write.kinds import Kind
from plugin.config.settings import Settings
from plugin.deliver.lis_reporter import LisReporter
from plugin.deliver.rejecter import Rejecter
from plugin.peers.connect import peer_for
from plugin.peers.dimse.storage import DimsePeer
from plugin.peers.hl7.mllp import MllpPeer
from plugin.peers.peer import ContentFault, Outcomes, PeerError
from plugin.store.exchange.backfill import Backfill
from plugin.store.exchange.outbox import Outbox
from plugin.store.folder.data_folder import DataFolder
from plugin.store.schema import DeliveryRow

_logger = logging.getLogger(__name__)

_OBJECTS_AT_ONCE = 50


@dataclass(frozen=True)
class Sender:
    """Works through the outbox of the destination that has this name in the settings."""

    name: str
    settings: Settings
    folder: DataFolder
    outbox: Outbox
    backfill: Backfill
    rejecter: Rejecter | None = None

    def step(self) -> None:
        """Send a batch of due objects, or ask for their commitment, and then one rejection note."""
        self.outbox.drop_replaced(self.name)
        if self.rejecter:
            self.rejecter.withdraw_replaced()
        destination = self.settings.destinations[self.name]
        batch = self.outbox.due(self.name, _OBJECTS_AT_ONCE, wants_images=Kind.IMAGE in destination.objects)
        due = self.backfill.without_the_kept_back(batch)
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
        """Send these objects, and record each as sent, parked or put off."""
        destination = self.settings.destinations[self.name]
        try:
            for path, problem in self._store(dict(waiting)):
                if isinstance(problem, ContentFault) and not waiting[path].is_image:
                    self._park(waiting.pop(path), problem)
                elif problem:
                    self._try_later([waiting.pop(path)], problem)
                else:
                    self.outbox.sent(waiting.pop(path), is_final=not destination.storage_commitment)
        except PeerError as error:
            self._try_later(list(waiting.values()), str(error))

    def _store(self, waiting: dict[Path, DeliveryRow]) -> Outcomes:
        """Hand the objects to the peer: to an LIS as reports, and to any other as files."""
        peer = peer_for(self.settings.destinations[self.name], self.settings)
        if isinstance(peer, MllpPeer):
            reporter = LisReporter(peer, self.folder, self.outbox.case_history)
            return ((path, reporter.report(delivery)) for path, delivery in waiting.items())
        outcomes = peer.store(list(waiting))
        return self.rejecter.recording(waiting, outcomes) if self.rejecter else outcomes

    def _ask_commitment(self, sent: Sequence[DeliveryRow]) -> None:
        """Ask the PACS for Storage Commitment of objects that it has taken."""
        peer = peer_for(self.settings.destinations[self.name], self.settings)
        assert isinstance(peer, DimsePeer)
        transaction_uid = generate_uid(prefix=None)
        # Noted first, since the report may come before the answer.
        self.outbox.asked(transaction_uid, sent)
        try:
            peer.ask_commitment(
                transaction_uid,
                list(map(self._path, sent)),
                lambda report: note_commitment(self.outbox, report),
            )
        except (PeerError, OSError) as error:
            self._try_later(sent, str(error))

    def _try_later(self, deliveries: Sequence[DeliveryRow], problem: str) -> None:
        """Log a problem that may pass, and put these deliveries off."""
        self.outbox.put_off(deliveries, self._logged(problem, "Will try again"))

    def _park(self, delivery: DeliveryRow, problem: str) -> None:
        """Log a fault of an object's content, and stop trying it."""
        self.outbox.park(delivery, self._logged(problem, "It is parked until someone sends it again"))

    def _logged(self, problem: str, consequence: str) -> str:
        """Log a problem's first line, which names no patient, and return all of it for the pages."""
        address = self.settings.destinations[self.name].address
        _logger.warning("%s %s. %s", address, problem.partition("\n")[0], consequence)
        return " ".join(f"{address} {problem}".splitlines())

    def _path(self, delivery: DeliveryRow) -> Path:
        return self.folder.root / delivery.path


def note_commitment(outbox: Outbox, report: Dataset) -> None:
    """Record a PACS's Storage Commitment report. What it does not commit to is sent again."""
    kept = [item.ReferencedSOPInstanceUID for item in report.get("ReferencedSOPSequence") or ()]
    failed = [item.ReferencedSOPInstanceUID for item in report.get("FailedSOPSequence") or ()]
    outbox.answered(str(report.TransactionUID), kept, failed)
