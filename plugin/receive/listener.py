"""The DICOM listener: C-ECHO, C-STORE straight to disk, and reports of Storage Commitment."""

import logging
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from typing import Any, cast

from pydicom import Dataset, uid
from pynetdicom import AE, _config, build_context, dimse_messages, evt
from pynetdicom.dimse_primitives import C_STORE
from pynetdicom.presentation import PresentationContext
from pynetdicom.service_class import ServiceClass, StorageServiceClass
from pynetdicom.sop_class import register_uid, uid_to_service_class
from pynetdicom.transport import ThreadedAssociationServer

from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import (
    IDLE_TIMEOUT_S,
    LARGEST_PDU_BYTES,
    MOST_ASSOCIATIONS,
    STORAGE_COMMITMENT,
    VERIFICATION,
    StoreStatus,
)
from models.base.errors import GleasonError
from plugin.config.settings import Settings
from plugin.deliver.sender import note_commitment
from plugin.receive.intake import Intake, Outcome
from plugin.receive.pdu_reading import decode_without_copies, read_in_large_pieces
from plugin.receive.transfers import Transfers
from plugin.store.outbox import Outbox

_logger = logging.getLogger(__name__)

_SLIDE = uid.VLWholeSlideMicroscopyImageStorage
_HANDSHAKE_TIMEOUT_S = 30
_HIGH_PRIORITY = 1  # PS3.7 table 9.3-1
# PS3.8 table 9-21: permanent, by the service user, calling AE title not recognised.
_UNKNOWN_CALLER = (1, 1, 3)


class _Server(ThreadedAssociationServer):
    """pynetdicom shakes hands on the thread that accepts, where one silent caller would block all others."""

    tls: ssl.SSLContext | None = None
    daemon_threads = True

    def finish_request(self, request: Any, client_address: Any) -> None:
        if self.tls:
            try:
                request.settimeout(_HANDSHAKE_TIMEOUT_S)
                request = self.tls.wrap_socket(request, server_side=True)
                request.settimeout(None)
            except OSError as error:
                _logger.warning("Refused %s in TLS: %s", client_address[0], error)
                return
        request.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        super().finish_request(request, client_address)


@dataclass(frozen=True)
class Receiver:
    settings: Settings
    intake: Intake
    outbox: Outbox
    transfers: Transfers

    @contextmanager
    def listen(self) -> Iterator[ThreadedAssociationServer]:
        _config.STORE_RECV_CHUNKED_DATASET = True
        # pynetdicom has no setting for where it writes, and forgets the file of a dropped connection.
        dimse_messages.NamedTemporaryFile = self.transfers.new_file  # type: ignore[attr-defined, assignment]
        entity = AE(self.settings.ae_title)
        entity.maximum_pdu_size = LARGEST_PDU_BYTES
        entity.maximum_associations = MOST_ASSOCIATIONS
        entity.network_timeout = IDLE_TIMEOUT_S
        entity.add_supported_context(VERIFICATION)
        address = str(self.settings.host), self.settings.dicom_port
        handlers = [
            (evt.EVT_CONN_OPEN, read_in_large_pieces),
            (evt.EVT_CONN_OPEN, decode_without_copies),
            (evt.EVT_REQUESTED, self._negotiate),
            (evt.EVT_C_STORE, self._answer_store),
            (evt.EVT_N_EVENT_REPORT, self._answer_report),
        ]
        try:
            server = entity.make_server(address, evt_handlers=handlers, server_class=_Server)  # type: ignore[arg-type]
        except OSError as error:
            raise GleasonError(
                f"cannot listen for DICOM on {address[0]}:{address[1]}: {error.strerror}"
            ) from error
        assert isinstance(server, _Server)
        server.tls = self.settings.tls.context(ssl.Purpose.CLIENT_AUTH) if self.settings.dicom_tls else None
        entity._servers.append(server)  # as start_server does, which takes no class
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server
        finally:
            entity.shutdown()

    def _negotiate(self, event: evt.Event) -> None:
        """Storage is offered here alone, so that a fault in this check lets no one store."""
        requestor = event.assoc.requestor
        request = requestor.primitive
        assert request is not None
        title, allowed = request.calling_ae_title, self.settings.allow
        if allowed and not any(caller.matches(title, requestor.address) for caller in allowed):
            _logger.warning("Refused %r at %s: not among the allowed callers", title, requestor.address)
            event.assoc.acse.send_reject(*_UNKNOWN_CALLER)
            event.assoc.kill()
            return
        # In the sender's order, which starts with what it has: another choice could cost a lossy conversion.
        offered: dict[uid.UID, dict[uid.UID, None]] = {_SLIDE: {}}
        for one in request.presentation_context_definition_list:
            offered.setdefault(uid.UID(one.abstract_syntax or ""), {}).update(
                dict.fromkeys(one.transfer_syntax)
            )
        syntaxes = [
            one for one in offered[_SLIDE] | dict.fromkeys(READABLE_SYNTAXES) if one in READABLE_SYNTAXES
        ]
        commitment = build_context(STORAGE_COMMITMENT)
        commitment.scu_role = commitment.scp_role = True
        contexts = [build_context(VERIFICATION), build_context(_SLIDE, [*syntaxes]), commitment]
        if self.settings.other_objects == "discard":
            contexts += [
                one for kind, own in offered.items() if kind != _SLIDE for one in _storage(kind, [*own])
            ]
        event.assoc.acceptor.supported_contexts = contexts
        if not any(offered.get(uid.UID(one.abstract_syntax or "")) for one in contexts):
            _logger.warning("Refused what %r offered: no whole-slide image among it", title)

    def _answer_store(self, event: evt.Event) -> Dataset:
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
        note_commitment(self.outbox, event.event_information)
        return StoreStatus.SUCCESS, None


def _storage(kind: uid.UID, syntaxes: list[str]) -> list[PresentationContext]:
    """A vendor's private class is taken for one of storage."""
    if kind.is_private and uid_to_service_class(kind) is ServiceClass:
        with suppress(ValueError):
            register_uid(kind, f"Private{kind.replace('.', '_')}", StorageServiceClass)
    return [build_context(kind, syntaxes)] if uid_to_service_class(kind) is StorageServiceClass else []
