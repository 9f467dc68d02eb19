"""Serves a DICOM port on which no silent or stalled caller holds up another."""

import logging
import socket
import ssl
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from selectors import EVENT_READ, PollSelector
from typing import Any

from pydicom import uid
from pynetdicom import AE, evt
from pynetdicom.presentation import PresentationContext
from pynetdicom.transport import ThreadedAssociationServer

from dicom_io.read.syntaxes import READABLE_SYNTAXES
from dicom_io.services import (
    EVICTION_SILENCE_S,
    IDLE_TIMEOUT_S,
    MOST_ASSOCIATIONS,
    STALL_TIMEOUT_S,
    VERIFICATION,
)
from dicom_io.services import pynetdicom_internals as internals
from dicom_io.services.entity import application_entity
from plugin.config.settings import Settings
from plugin.peers.peer import PortError
from plugin.peers.waiting_room import WaitingRoom

_logger = logging.getLogger(__name__)

# PS3.8 table 9-21: result, source and reason.
_UNKNOWN_CALLER, _LIMIT_EXCEEDED = (1, 1, 3), (2, 3, 2)
Offer = Callable[[evt.Event], list[PresentationContext]]


class _Server(ThreadedAssociationServer):
    """A server that hands a caller to pynetdicom only once it has spoken.

    pynetdicom shakes hands on the thread that accepts, and counts a silent caller as an association.
    """

    daemon_threads, request_queue_size = True, 128

    def __init__(self, *arguments: Any, tls: ssl.SSLContext | None, room: WaitingRoom, **options: Any):
        self._tls, self._room = tls, room
        super().__init__(*arguments, **options)

    def finish_request(self, request: Any, client_address: Any) -> None:
        """Shake hands and wait for the first byte on the caller's own thread, and then serve it."""
        try:
            request.settimeout(STALL_TIMEOUT_S)
            request.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
            if self._tls:
                request = self._tls.wrap_socket(request, server_side=True, do_handshake_on_connect=False)
            self._room.enter(client_address, request)
            if self._tls:
                request.do_handshake()
            with PollSelector() as selector:
                selector.register(request, EVENT_READ)
                if not selector.select(STALL_TIMEOUT_S):
                    raise TimeoutError(f"it said nothing for {STALL_TIMEOUT_S} s")
            has_spoken = bool(socket.socket.recv(request, 1, socket.MSG_PEEK))  # beneath TLS
        except OSError as error:
            _logger.warning("Refused %s%s: %s", client_address[0], " in TLS" if self._tls else "", error)
            has_spoken = False
        if has_spoken:
            super().finish_request(request, client_address)
        else:
            self._room.leave(client_address)
            request.close()


@contextmanager
def dimse_server(
    settings: Settings, offer: Offer, new_file: Callable[[], internals.ReceivedFile], handlers: Sequence[Any]
) -> Iterator[ThreadedAssociationServer]:
    """Listen for DICOM for the length of the block.

    `offer` gives the presentation contexts for a caller who is let in, and `new_file` the file for each
    instance.
    """
    entity, room = application_entity(settings.ae_title), WaitingRoom("DICOM")
    entity.maximum_associations = sys.maxsize  # _has_place counts them
    entity.network_timeout = IDLE_TIMEOUT_S
    entity.add_supported_context(VERIFICATION)

    def leave_room(event: evt.Event) -> None:
        room.leave((event.assoc.requestor.address, event.assoc.requestor.port))

    own_handlers = [
        (evt.EVT_CONN_OPEN, internals.tune_connection),
        (evt.EVT_CONN_OPEN, internals.receive_into, [new_file]),
        (evt.EVT_CONN_CLOSE, leave_room),
        (evt.EVT_CONN_CLOSE, internals.stop_waiting_for_request),
        (evt.EVT_REQUESTED, leave_room),
        (evt.EVT_REQUESTED, _negotiate, [settings, offer]),
    ]
    host, port = str(settings.host), settings.dicom_port
    tls = settings.tls.context(ssl.Purpose.CLIENT_AUTH) if settings.dicom_tls else None
    try:
        server = internals.start_server(
            entity, (host, port), [*own_handlers, *handlers], partial(_Server, tls=tls, room=room)
        )
    except OSError as error:
        raise PortError(f"cannot listen for DICOM on {host}:{port}: {error.strerror}") from error
    try:
        yield server
    finally:
        for association in entity.active_associations:
            if not association.is_established:  # one that is in the middle of a PDU would not hear an abort
                _cut_off(association)
        entity.shutdown()


def _negotiate(event: evt.Event, settings: Settings, offer: Offer) -> None:
    """Reject a caller that is not allowed or finds no place, and offer the services to any other.

    They are offered here alone, so that a fault in these checks lets no one store.
    """
    association, requestor = event.assoc, event.assoc.requestor
    assert requestor.primitive is not None
    title = requestor.primitive.calling_ae_title
    if settings.allow and not any(caller.matches(title, requestor.address) for caller in settings.allow):
        refusal, cause = _UNKNOWN_CALLER, "not among the allowed callers"
    elif not _has_place(association.ae):
        refusal, cause = _LIMIT_EXCEEDED, f"{MOST_ASSOCIATIONS} others are sending"
    else:
        association.acceptor.supported_contexts = offer(event)
        for context in requestor.primitive.presentation_context_definition_list:
            _keep_first_syntax(context)
        return
    _logger.warning("Refused %r at %s: %s", title, requestor.address, cause)
    association.acse.send_reject(*refusal)
    association.kill()


def _keep_first_syntax(context: PresentationContext) -> None:
    """Narrow a slide's presentation context to its first readable transfer syntax.

    A sender starts each context with what it has, so another choice could cost a lossy conversion.
    """
    syntaxes = context.transfer_syntax
    if context.abstract_syntax == uid.VLWholeSlideMicroscopyImageStorage:
        readable = [syntax for syntax in syntaxes if syntax in READABLE_SYNTAXES]
        context.transfer_syntax = [*(readable[:1] or syntaxes)]


def _has_place(entity: AE) -> bool:
    """Tell whether one more association fits, aborting a long silent one to make room."""
    established = [association for association in entity.active_associations if association.is_established]
    if len(established) < MOST_ASSOCIATIONS:
        return True
    idlest = max(established, key=internals.silence_s)
    if internals.silence_s(idlest) < EVICTION_SILENCE_S:
        return False
    _logger.warning("Cut off %s, which was silent, to make room", idlest.requestor.address)
    idlest.abort(block=False)
    return True


def _cut_off(association: Any) -> None:
    """Shut an association's socket down, beneath TLS if there is any."""
    with suppress(OSError):
        socket.socket.shutdown(internals.connection_of(association), socket.SHUT_RDWR)
