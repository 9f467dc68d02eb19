"""Storage Commitment, as its provider: tells a sender which of its instances the node will not lose.

Retention keeps a committed instance until a destination holds it. A report stays in the job store until its
sender has taken it.
"""

import logging
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from io import BytesIO

from pydicom import Dataset, uid
from pynetdicom import build_role, evt
from pynetdicom.association import Association
from pynetdicom.dimse_primitives import N_EVENT_REPORT
from pynetdicom.dsutils import encode
from sqlalchemy.exc import OperationalError

from dicom_io.services import STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE
from dicom_io.services.pynetdicom_internals import report_while_serving
from plugin.config.addresses import DimseAddress
from plugin.config.settings import Destination, Settings
from plugin.peers.dimse.association import associated
from plugin.peers.dimse.storage import REQUEST_COMMITMENT
from plugin.peers.peer import PeerError
from plugin.store.exchange.commitments import CommitmentReportRow, Commitments
from plugin.store.folder.data_folder import DataFolder

_logger = logging.getLogger(__name__)

# PS3.7 annex C, and PS3.3 C.14.1.1.
_PROCESSING_FAILURE, _NO_SUCH_INSTANCE, _INVALID_ARGUMENT, _CLASS_CONFLICT = 0x0110, 0x0112, 0x0115, 0x0119
_CLASS_NOT_SUPPORTED, _NO_SUCH_ACTION, _NOT_AUTHORISED, _RESOURCE_LIMITATION = 0x0122, 0x0123, 0x0124, 0x0213
_ALL_COMMITTED, _SOME_FAILED = 1, 2
_SLIDE = uid.VLWholeSlideMicroscopyImageStorage
_RELEASE_WAIT_S = 0.5  # a sender that wants its report on a new association has released by then
_SAME_ASSOCIATION_TIMEOUT_S = 5
_MOST_OPEN_REQUESTS = 256


@dataclass(frozen=True)
class Committer:
    """Answers requests for Storage Commitment, and delivers their reports.

    A report is first offered on the requester's own association, since the node may not know its address.
    """

    settings: Settings
    folder: DataFolder
    commitments: Commitments
    _offered: set[tuple[str, str]] = field(default_factory=set)  # by AE title and transaction UID

    def resume(self) -> None:
        """Take up what an earlier run has promised. It must be called before retention runs."""
        self.commitments.resume()
        if self.settings.answer_storage_commitment or self.settings.commitment_senders:
            self._keep_unrecorded()
        if self.settings.commitment_senders and not self.settings.answer_storage_commitment:
            _logger.warning("commitment_senders are refused until answer_storage_commitment = true is set")

    def problems(self) -> list[str]:
        """Return a line for each cause that holds up reports, or keeps committed slides on the disk."""
        if not self.settings.answer_storage_commitment:
            return []
        lines = [
            f"{count} commitment reports wait: {why}" for why, count in self.commitments.errors().items()
        ]
        if not any(destination.takes_images for destination in self.settings.destinations.values()):
            lines.append("committed slides stay on this disk, since no destination takes image or heat_maps")
        return lines

    def note_refusal(self, ae_title: str) -> None:
        """Log that a sender was refused, and keep what an earlier release may have promised it."""
        _logger.warning("Refused Storage Commitment to %r; see answer_storage_commitment", ae_title)
        with suppress(OperationalError):  # it must not cost the caller its association
            self._keep_unrecorded()

    def answer(self, event: evt.Event) -> tuple[int, None]:
        """Handle an N-ACTION. Success means that the commitment and the report that is owed are on disk."""
        title = event.assoc.requestor.ae_title
        if not self.settings.answer_storage_commitment:
            self.note_refusal(title)
            return _NOT_AUTHORISED, None
        if event.action_type != REQUEST_COMMITMENT:
            return _NO_SUCH_ACTION, None
        request = event.action_information
        asked = [
            [str(item.get("ReferencedSOPClassUID") or ""), str(item.get("ReferencedSOPInstanceUID") or "")]
            for item in request.get("ReferencedSOPSequence") or ()
        ]
        if not request.get("TransactionUID") or not asked or not all(map(all, asked)):
            return _INVALID_ARGUMENT, None
        if len(self._offered) >= _MOST_OPEN_REQUESTS:
            return _RESOURCE_LIMITATION, None
        self._offered.add(key := (title, str(request.TransactionUID)))
        try:
            self._commit(asked)
            owed = self.commitments.add_report(*key, asked)
        except OperationalError:
            self._offered.discard(key)
            return _PROCESSING_FAILURE, None
        threading.Thread(target=self._offer_where_asked, args=(event, owed), daemon=True).start()
        return 0, None

    def step(self) -> None:
        """Deliver the reports that are due, each on a new association."""
        due: dict[str, list[CommitmentReportRow]] = {}
        offered = set(self._offered)  # as before the query too, in which time a sender may take its report
        for owed in self.commitments.due_reports() if self.settings.answer_storage_commitment else ():
            if (owed.ae_title, owed.transaction_uid) not in offered | self._offered:
                due.setdefault(owed.ae_title, []).append(owed)
        for reports in due.values():
            try:
                while reports:
                    if self._call_back(reports[0]):
                        self.commitments.remove_report(reports.pop(0))
                    else:  # it may have forgotten this transaction, and still take the next
                        self._put_off([reports.pop(0)], "does not take them")
            except PeerError as error:
                self._put_off(reports, str(error))

    def _put_off(self, reports: list[CommitmentReportRow], cause: str) -> None:
        """Leave one sender's reports for later, and log the cause when a report first fails."""
        if not all(owed.attempts for owed in reports):
            _logger.warning("Commitment reports wait: %r %s", reports[0].ae_title, cause)
        self.commitments.put_off(reports, f"{reports[0].ae_title} {cause}")

    def _keep_unrecorded(self) -> None:
        """Count as committed every instance of which the job store cannot tell."""
        if count := self.commitments.commit_unrecorded():
            _logger.warning("%d instances may have been committed to, and stay until a PACS has them", count)

    def _offer_where_asked(self, event: evt.Event, owed: CommitmentReportRow) -> None:
        """Send the report on the requester's association if that stays open. Otherwise `step` sends it."""
        try:
            time.sleep(_RELEASE_WAIT_S)
            if event.assoc.is_established and _send_where_asked(event, self._report(owed)):
                self.commitments.remove_report(owed)
        finally:
            self._offered.discard((owed.ae_title, owed.transaction_uid))

    def _call_back(self, owed: CommitmentReportRow) -> bool:
        """Send the report on a new association, and tell whether it was taken."""
        contexts = [(STORAGE_COMMITMENT, uid.ImplicitVRLittleEndian)]
        roles = [build_role(STORAGE_COMMITMENT, scp_role=True)]
        with associated(self._sender(owed.ae_title), self.settings, contexts, roles=roles) as association:
            return _send(association, self._report(owed))

    def _sender(self, title: str) -> Destination:
        """Return the peer with this AE title among the commitment senders and the destinations."""
        senders = [
            Destination.model_construct(address=address, tls=self.settings.dicom_tls)
            for address in self.settings.commitment_senders
        ]
        for sender in (*senders, *self.settings.destinations.values()):
            if isinstance(sender.address, DimseAddress) and sender.address.ae_title == title:
                return sender
        raise PeerError("cannot be called back; give its address in commitment_senders")

    def _commit(self, asked: list[list[str]]) -> set[str]:
        """Commit to the whole-slide images among these that are held, and return their UIDs."""
        slides = [sop_uid for sop_class, sop_uid in asked if sop_class == _SLIDE]
        return self.commitments.commit(slides, lambda path: (self.folder.root / path).is_file())

    def _report(self, owed: CommitmentReportRow) -> Dataset:
        """Return the report as things stand now, since a slide may have come or gone after the request."""
        kept = self._commit(owed.instances)
        committed, failed = list[Dataset](), list[Dataset]()
        for sop_class, sop_uid in owed.instances:
            item = Dataset()
            item.ReferencedSOPClassUID, item.ReferencedSOPInstanceUID = sop_class, sop_uid
            if sop_class != _SLIDE:
                is_known = self.commitments.has_received(sop_uid)
                item.FailureReason = _CLASS_CONFLICT if is_known else _CLASS_NOT_SUPPORTED
            elif sop_uid not in kept:
                item.FailureReason = _NO_SUCH_INSTANCE
            (failed if "FailureReason" in item else committed).append(item)
        report = Dataset()
        report.TransactionUID = owed.transaction_uid
        if committed:
            report.ReferencedSOPSequence = committed
        if failed:
            report.FailedSOPSequence = failed
        return report


def _event_type(report: Dataset) -> int:
    """Return the Event Type ID that says whether a report lists a failure."""
    return _SOME_FAILED if "FailedSOPSequence" in report else _ALL_COMMITTED


def _send_where_asked(event: evt.Event, report: Dataset) -> bool:
    """Send a report on the association of its request, and tell whether it was taken."""
    message, syntax = N_EVENT_REPORT(), event.context.transfer_syntax
    message.MessageID, message.EventTypeID = event.message_id, _event_type(report)
    message.AffectedSOPClassUID = STORAGE_COMMITMENT
    message.AffectedSOPInstanceUID = STORAGE_COMMITMENT_INSTANCE
    encoded = encode(report, syntax.is_implicit_VR, syntax.is_little_endian, syntax.is_deflated)
    assert encoded
    message.EventInformation = BytesIO(encoded)
    status = report_while_serving(event.assoc, event.context.context_id, message, _SAME_ASSOCIATION_TIMEOUT_S)
    return status == 0


def _send(association: Association, report: Dataset) -> bool:
    """Send a report on an association that the node has opened, and tell whether it was taken."""
    with suppress(RuntimeError):  # the association has ended
        answer, _ = association.send_n_event_report(
            report, _event_type(report), STORAGE_COMMITMENT, STORAGE_COMMITMENT_INSTANCE
        )
        return bool(answer.get("Status") == 0)
    return False
