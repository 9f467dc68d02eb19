"""Storage Commitment, as its provider: tells a sender which of its instances are safely in the spool."""

import logging
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO

from pydicom import Dataset, uid
from pynetdicom import build_role, evt
from pynetdicom.association import Association
from pynetdicom.dimse_primitives import N_EVENT_REPORT
from pynetdicom.dsutils import encode

from dicom_io.services import STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE
from dicom_io.services.pynetdicom_internals import report_while_serving
from plugin.config.addresses import DimseAddress
from plugin.config.settings import Destination, Settings
from plugin.peers.dimse.association import associated
from plugin.peers.dimse.storage import REQUEST_COMMITMENT
from plugin.peers.peer import PeerError
from plugin.store.exchange.inventory import Inventory
from plugin.store.folder.data_folder import DataFolder

_logger = logging.getLogger(__name__)

# PS3.7 annex C, and PS3.3 C.14.1.1.
_NO_SUCH_INSTANCE, _INVALID_ARGUMENT, _CLASS_CONFLICT = 0x0112, 0x0115, 0x0119
_CLASS_NOT_SUPPORTED, _NO_SUCH_ACTION, _RESOURCE_LIMITATION = 0x0122, 0x0123, 0x0213
_ALL_COMMITTED, _SOME_FAILED = 1, 2
_RELEASE_WAIT_S = 0.5  # a sender that wants its report on a new association has released by then
_SAME_ASSOCIATION_TIMEOUT_S = 5
_WAITS_S = 0, 5, 30, 300, 3600  # before each try on a new association
_MOST_OPEN_REQUESTS = 256


@dataclass(frozen=True)
class Committer:
    settings: Settings
    folder: DataFolder
    inventory: Inventory
    _places: threading.Semaphore = field(default_factory=lambda: threading.Semaphore(_MOST_OPEN_REQUESTS))

    def answer(self, event: evt.Event) -> tuple[int, None]:
        if event.action_type != REQUEST_COMMITMENT:
            return _NO_SUCH_ACTION, None
        request = event.action_information
        asked = [
            (str(item.get("ReferencedSOPClassUID") or ""), str(item.get("ReferencedSOPInstanceUID") or ""))
            for item in request.get("ReferencedSOPSequence") or ()
        ]
        if not request.get("TransactionUID") or not asked or not all(map(all, asked)):
            return _INVALID_ARGUMENT, None
        if not self._places.acquire(blocking=False):
            return _RESOURCE_LIMITATION, None
        arguments = event, request.TransactionUID, asked
        threading.Thread(target=self._report_in_time, args=arguments, daemon=True).start()
        return 0, None

    def _report_in_time(
        self, event: evt.Event, transaction_uid: str, asked: Sequence[tuple[str, str]]
    ) -> None:
        title = event.assoc.requestor.ae_title
        try:
            time.sleep(_RELEASE_WAIT_S)
            if _is_taken_where_asked(event, self._report(transaction_uid, asked)):
                return
            if not (sender := self._sender(title)):
                _logger.warning("%r gets no commitment report; give its address in commitment_senders", title)
                return
            for wait_s in _WAITS_S:
                time.sleep(wait_s)
                try:
                    self._report_to(sender, self._report(transaction_uid, asked))
                    return
                except PeerError as error:
                    _logger.warning("A commitment report was not delivered: %s %s", sender.address, error)
        finally:
            self._places.release()

    def _report_to(self, sender: Destination, report: Dataset) -> None:
        contexts = [(STORAGE_COMMITMENT, uid.ImplicitVRLittleEndian)]
        roles = [build_role(STORAGE_COMMITMENT, scp_role=True)]
        with associated(sender, self.settings, contexts, roles=roles) as association:
            if not _is_taken(association, report):
                raise PeerError("does not take it")

    def _sender(self, title: str) -> Destination | None:
        senders = [
            Destination.model_construct(address=address, tls=self.settings.dicom_tls)
            for address in self.settings.commitment_senders
        ]
        for sender in (*senders, *self.settings.destinations.values()):
            if isinstance(sender.address, DimseAddress) and sender.address.ae_title == title:
                return sender
        return None

    def _report(self, transaction_uid: str, asked: Sequence[tuple[str, str]]) -> Dataset:
        paths = self.inventory.paths([sop_uid for _, sop_uid in asked])
        committed, failed = list[Dataset](), list[Dataset]()
        for sop_class, sop_uid in asked:
            item = Dataset()
            item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = sop_class, sop_uid
            is_held = sop_uid in paths and (self.folder.root / paths[sop_uid]).is_file()
            if sop_class != uid.VLWholeSlideMicroscopyImageStorage:
                item.FailureReason = _CLASS_CONFLICT if is_held else _CLASS_NOT_SUPPORTED
            elif not is_held:
                item.FailureReason = _NO_SUCH_INSTANCE
            (failed if "FailureReason" in item else committed).append(item)
        report = Dataset()
        report.TransactionUID = transaction_uid
        if committed:
            report.ReferencedSOPSequence = committed
        if failed:
            report.FailedSOPSequence = failed
        return report


def _event_type(report: Dataset) -> int:
    return _SOME_FAILED if "FailedSOPSequence" in report else _ALL_COMMITTED


def _is_taken_where_asked(event: evt.Event, report: Dataset) -> bool:
    message, syntax = N_EVENT_REPORT(), event.context.transfer_syntax
    message.MessageID, message.EventTypeID = event.message_id, _event_type(report)
    message.AffectedSOPClassUID, message.AffectedSOPInstanceUID = (
        STORAGE_COMMITMENT,
        STORAGE_COMMITMENT_INSTANCE,
    )
    encoded = encode(report, syntax.is_implicit_VR, syntax.is_little_endian, syntax.is_deflated)
    assert encoded
    message.EventInformation = BytesIO(encoded)
    return (
        report_while_serving(event.assoc, event.context.context_id, message, _SAME_ASSOCIATION_TIMEOUT_S) == 0
    )


def _is_taken(association: Association, report: Dataset) -> bool:
    with suppress(RuntimeError):  # the association has ended
        answer, _ = association.send_n_event_report(
            report, _event_type(report), STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE
        )
        return bool(answer.get("Status") == 0)
    return False
