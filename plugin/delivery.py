"""Sends results to the PACS by C-STORE, again and again until it has taken each."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass

from pydicom import dcmread, uid
from pydicom.errors import InvalidDicomError
from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.status import STATUS_SUCCESS, STATUS_WARNING, code_to_category

from plugin.data_folder import DataFolder
from plugin.settings import Destination
from plugin.store.jobs import JobStore
from plugin.store.schema import DeliveryRow

_logger = logging.getLogger(__name__)

_OBJECTS_PER_ASSOCIATION = 50
_LONGEST_WAIT_S = 300
_TIMEOUT_S = 30


@dataclass(frozen=True)
class Courier:
    own_ae_title: str
    pacs: Destination
    folder: DataFolder
    store: JobStore

    def step(self) -> None:
        if not (deliveries := self.store.due_deliveries(_OBJECTS_PER_ASSOCIATION)):
            return
        entity = AE(self.own_ae_title)
        entity.connection_timeout = entity.acse_timeout = entity.dimse_timeout = _TIMEOUT_S
        for sop_class in (uid.SegmentationStorage, uid.ComprehensiveSRStorage):
            entity.add_requested_context(sop_class, [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
        try:
            association = entity.associate(self.pacs.host, self.pacs.port, ae_title=self.pacs.ae_title)
        except OSError as error:
            self._try_later(deliveries, f"cannot be found: {error.strerror}")
            return
        if not association.is_established:
            self._try_later(deliveries, _why_not_established(association))
            return
        try:
            for delivery in deliveries:
                if not association.is_established:
                    break
                if problem := self._send(association, delivery):
                    self._try_later([delivery], problem)
                else:
                    self.store.delivered(delivery)
        finally:
            association.release()

    def _send(self, association: Association, delivery: DeliveryRow) -> str | None:
        try:
            dataset = dcmread(self.folder.root / delivery.path)
        except (OSError, InvalidDicomError) as error:
            return f"was not sent a result that cannot be read: {error}"
        if not any(
            context.abstract_syntax == dataset.SOPClassUID for context in association.accepted_contexts
        ):
            return f"does not accept {dataset.SOPClassUID.name}"
        try:
            status = association.send_c_store(dataset).get("Status")
        except (RuntimeError, ValueError, AttributeError) as error:
            return f"could not be sent a result: {error}"
        if status is None:
            return "broke off without an answer"
        is_stored = code_to_category(status) in (STATUS_SUCCESS, STATUS_WARNING)
        return None if is_stored else f"refused {dataset.SOPClassUID.name} with status 0x{status:04X}"

    def _try_later(self, deliveries: Sequence[DeliveryRow], problem: str) -> None:
        _logger.warning("%s %s; will try again", self.pacs, problem)
        for delivery in deliveries:
            wait_s = min(2**delivery.attempts, _LONGEST_WAIT_S)
            self.store.not_delivered(delivery, f"{self.pacs} {problem}", wait_s)


def _why_not_established(association: Association) -> str:
    if association.is_rejected:
        return "rejected the association; check both AE titles"
    return (
        "accepts neither Segmentation nor SR objects" if association.rejected_contexts else "does not answer"
    )
