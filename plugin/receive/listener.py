"""Listens for DICOM: C-ECHO, C-STORE straight to disk, and both sides of Storage Commitment."""

import logging
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from typing import cast

from pydicom import Dataset, uid
from pynetdicom import build_context, evt
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import register_uid, uid_to_service_class
from pynetdicom.transport import ThreadedAssociationServer

from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import STORAGE_COMMITMENT, VERIFICATION, StoreStatus
from plugin.config.settings import Settings
from plugin.deliver.sender import note_commitment
from plugin.peers.dimse.server import dimse_server
from plugin.receive.commitment import Committer
from plugin.receive.intake import Intake, Outcome
from plugin.receive.transfers import Transfers
from plugin.store.exchange.outbox import Outbox

_logger = logging.getLogger(__name__)

_SLIDE = uid.VLWholeSlideMicroscopyImageStorage
_HIGH_PRIORITY = 1  # PS3.7 table 9.3-1


@dataclass(frozen=True)
class Receiver:
    """The services of the node's DICOM port."""

    settings: Settings
    intake: Intake
    outbox: Outbox
    transfers: Transfers
    committer: Committer

    def listen(self) -> AbstractContextManager[ThreadedAssociationServer]:
        """Return a context in which the port is open."""
        handlers = [
            (evt.EVT_C_STORE, self._answer_store),
            (evt.EVT_N_EVENT_REPORT, self._answer_report),
            (evt.EVT_N_ACTION, self.committer.answer),
        ]
        return dimse_server(self.settings, self._offer, self.transfers.new_file, handlers)

    def _offer(self, event: evt.Event) -> list[PresentationContext]:
        """Return the presentation contexts that the node supports for what a caller proposes."""
        request = event.assoc.requestor.primitive
        assert request is not None
        proposed: dict[uid.UID, list[str]] = {}
        for context in request.presentation_context_definition_list:
            proposed.setdefault(uid.UID(context.abstract_syntax or ""), []).extend(context.transfer_syntax)
        contexts = [build_context(VERIFICATION), build_context(_SLIDE, [*READABLE_SYNTAXES])]
        # A PACS that brings a report needs the context too, and not every one negotiates its role.
        awaits_reports = any(peer.storage_commitment for peer in self.settings.destinations.values())
        if self.settings.answer_storage_commitment or awaits_reports:
            contexts.append(commitment := build_context(STORAGE_COMMITMENT))
            commitment.scu_role = commitment.scp_role = True
        elif STORAGE_COMMITMENT in proposed:
            self.committer.note_refusal(request.calling_ae_title)
        if self.settings.other_objects == "discard":
            for sop_class in proposed.keys() - {_SLIDE}:
                contexts += _storage(sop_class, proposed[sop_class])
        if proposed.keys().isdisjoint(
            [STORAGE_COMMITMENT, *(context.abstract_syntax for context in contexts)]
        ):
            _logger.warning(
                "Refused what %r offered: no whole-slide image among it", request.calling_ae_title
            )
        return contexts

    def _answer_store(self, event: evt.Event) -> Dataset:
        """Answer a C-STORE whose data set is already on disk."""
        if event.request.AffectedSOPClassUID == _SLIDE:
            is_urgent = cast(C_STORE, event.request).Priority == _HIGH_PRIORITY
            outcome = self.intake.take(self.transfers.at(event.dataset_path), is_urgent=is_urgent)
        elif self.settings.other_objects == "discard":
            outcome = Outcome(StoreStatus.SUCCESS)
        else:
            outcome = Outcome(StoreStatus.SOP_CLASS_NOT_SUPPORTED, "not a whole-slide image")
        response = Dataset()
        response.Status = int(outcome.status)
        if outcome.status:
            response.ErrorComment = outcome.cause.encode("ascii", "replace").decode().replace("\\", "/")[:64]
        return response

    def _answer_report(self, event: evt.Event) -> tuple[int, None]:
        """Take a destination's Storage Commitment report."""
        note_commitment(self.outbox, event.event_information)
        return StoreStatus.SUCCESS, None


def _storage(sop_class: uid.UID, syntaxes: list[str]) -> list[PresentationContext]:
    """Return a context for a SOP Class if it is one of storage, as a private class is taken to be."""
    if sop_class.is_private and uid_to_service_class(sop_class) is ServiceClass:
        with suppress(ValueError):
            register_uid(sop_class, f"Private{sop_class.replace('.', '_')}", StorageServiceClass)
    is_storage = uid_to_service_class(sop_class) is StorageServiceClass
    return [build_context(sop_class, syntaxes)] if is_storage else []
