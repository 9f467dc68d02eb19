"""Holds every use of a private part of pynetdicom, whose version is therefore pinned.

Each keeps a peer from hanging the node, a slide out of memory, or a message from being lost.
"""

import math
import queue
import socket
import tempfile
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Protocol, TypeVar
from weakref import WeakKeyDictionary

from pynetdicom import AE, _config, dimse_messages, evt
from pynetdicom.association import Association
from pynetdicom.dimse_primitives import C_STORE, N_EVENT_REPORT
from pynetdicom.dsutils import split_dataset
from pynetdicom.pdu import P_DATA_TF
from pynetdicom.pdu_primitives import P_DATA
from pynetdicom.transport import ThreadedAssociationServer

from dicom_io.services import LARGEST_PDU_BYTES, STALL_TIMEOUT_S

_MOST_QUEUED_BYTES = 2**24
_LOOK_INTERVAL_S = 0.5
_Server = TypeVar("_Server", bound=ThreadedAssociationServer)


class ReceivedFile(Protocol):
    """The part of a temporary file that pynetdicom uses when it writes an instance into one."""

    name: str

    @property
    def file(self) -> "ReceivedFile":
        """Return the file itself."""

    def write(self, data: bytes, /) -> int:
        """Append these bytes, and return their count."""

    def flush(self) -> None:
        """Write out what is buffered."""

    def close(self) -> None:
        """End the use of the file."""


_heard_at: WeakKeyDictionary[Association, float] = WeakKeyDictionary()
_file_makers: WeakKeyDictionary[threading.Thread, Callable[[], ReceivedFile]] = WeakKeyDictionary()
_report_turns: WeakKeyDictionary[Association, threading.Lock] = WeakKeyDictionary()


def start_server(
    entity: AE, address: tuple[str, int], handlers: Sequence[Any], kind: Callable[..., _Server]
) -> _Server:
    """Start a server of this class in a thread. AE.start_server does the same, but takes no class."""
    server: _Server = entity.make_server(address, evt_handlers=list(handlers), server_class=kind)  # type: ignore[arg-type, assignment]
    entity._servers.append(server)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    return server


def tune_connection(event: evt.Event) -> None:
    """Give a new connection timeouts that count silence. It is a handler for EVT_CONN_OPEN.

    Left to itself, pynetdicom waits for ever in the middle of a PDU.
    """
    connection_of(event.assoc).settimeout(STALL_TIMEOUT_S)
    _note_heard(event)
    event.assoc.bind(evt.EVT_DATA_RECV, _note_heard)
    _wait_while_data_arrives(event.assoc)


def _note_heard(event: evt.Event) -> None:
    """Note that the peer has just been heard."""
    _heard_at[event.assoc] = time.monotonic()


def silence_s(association: Association) -> float:
    """Return how long ago the last PDU came on a connection that `tune_connection` has set up."""
    return time.monotonic() - _heard_at.get(association, time.monotonic())


def _waited_s(association: Association, started_at: float) -> float:
    """Return how long an answer has been waited for. Each PDU that arrives starts the wait anew."""
    return min(time.monotonic() - started_at, silence_s(association))


def _wait_while_data_arrives(association: Association) -> None:
    """Make the DIMSE timeout count silence, and end the wait when the connection does.

    pynetdicom's timeout is for a whole message, which a C-GET of a slide may outlast. It also sits out that
    timeout if the association was aborted just before it began to wait.
    """
    messages = association.dimse.msg_queue

    def get(block: bool = False) -> Any:
        started_at = time.monotonic()
        while True:
            is_connected = association.dul.is_alive()
            with suppress(queue.Empty):
                return messages.get(block, _LOOK_INTERVAL_S)
            waited_s = _waited_s(association, started_at)
            if not block or not is_connected or waited_s > (association.dimse_timeout or math.inf):
                return None, None

    association.dimse.get_msg = get  # type: ignore[method-assign]


def report_while_serving(
    association: Association, context_id: int, report: N_EVENT_REPORT, timeout_s: float
) -> int | None:
    """Send a report to a server's caller, and return its status, or None if it hangs up or falls silent.

    send_n_event_report takes a request that crosses the report for its answer, and aborts. Here the
    association's own thread sends the report between two requests, and goes on serving.
    """
    provider, unsent, statuses = association.dimse, [report], queue.SimpleQueue[int | None]()

    def get(block: bool = False) -> Any:
        if unsent:
            provider.send_msg(unsent.pop(), context_id)
        return get_request(block)

    def put(item: Any) -> None:
        if not isinstance(message := item[1], N_EVENT_REPORT):
            put_request(item)
        elif message.MessageIDBeingRespondedTo == report.MessageID:
            statuses.put(message.Status)

    with _report_turns.setdefault(association, threading.Lock()):
        get_request, put_request, started_at = provider.get_msg, provider.msg_queue.put, time.monotonic()
        provider.msg_queue.put, provider.get_msg = put, get  # type: ignore[method-assign, assignment]
        try:
            while association.is_established:
                with suppress(queue.Empty):
                    return statuses.get(timeout=_LOOK_INTERVAL_S)
                if _waited_s(association, started_at) > timeout_s:
                    break
            return None if statuses.empty() else statuses.get()
        finally:
            provider.get_msg, provider.msg_queue.put = get_request, put_request  # type: ignore[method-assign]


def receive_into(event: evt.Event, new_file: Callable[[], ReceivedFile]) -> None:
    """Have a connection write each instance into a file from `new_file`. It is a handler for EVT_CONN_OPEN.

    pynetdicom has no setting for where it writes, and leaves broken-off files.
    """
    _file_makers[event.assoc.dul] = new_file
    _config.STORE_RECV_CHUNKED_DATASET = True
    dimse_messages.NamedTemporaryFile = _new_file  # type: ignore[attr-defined, assignment]


def _new_file(**options: Any) -> Any:
    """Return the file for this connection's next instance, or a temporary one for others' connections."""
    new_file = _file_makers.get(threading.current_thread())
    return new_file() if new_file else tempfile.NamedTemporaryFile(**options)


def send_from_disk(association: Association) -> None:
    """Make an association send files from disk, with only a little of each in memory at a time.

    pynetdicom queues all of a file's PDUs at once, and makes one of it for a peer that sets no limit.
    """
    _config.STORE_SEND_CHUNKED_DATASET = True
    answer, provider, send = association.acceptor.primitive, association.dul, association.dul.send_pdu
    assert answer is not None
    pdu_bytes = min(answer.maximum_length_received or LARGEST_PDU_BYTES, LARGEST_PDU_BYTES)
    answer.maximum_length_received = pdu_bytes

    def send_in_turn(primitive: Any) -> None:
        while isinstance(primitive, P_DATA) and (
            provider.to_provider_queue.qsize() * pdu_bytes > _MOST_QUEUED_BYTES
        ):
            if not provider.is_alive():
                raise ConnectionAbortedError("it broke off, or stopped reading")
            time.sleep(0.001)
        send(primitive)

    provider.send_pdu = send_in_turn  # type: ignore[method-assign]


def connection_of(association: Association) -> socket.socket:
    """Return an association's socket, or raise ConnectionAbortedError if it is closed."""
    transport = association.dul.socket
    if not transport or not transport.socket:
        raise ConnectionAbortedError("the connection is closed")
    return transport.socket


def store_request_pdus(path: Path, pdu_bytes: int) -> list[P_DATA]:
    """Return a file's C-STORE request on the first presentation context, for a misbehaving sender."""
    meta, data_set_start = split_dataset(path)
    request, message = C_STORE(), dimse_messages.C_STORE_RQ()
    request.MessageID, request.Priority = 1, 2
    request.AffectedSOPClassUID = meta.MediaStorageSOPClassUID
    request.AffectedSOPInstanceUID = meta.MediaStorageSOPInstanceUID
    request._dataset_path = path, data_set_start
    message.primitive_to_message(request)
    return list(message.encode_msg(1, pdu_bytes))


def send_pdus(association: Association, pdus: Sequence[P_DATA]) -> None:
    """Write PDUs straight to the socket, so that they are on the wire when this returns."""
    for pdu in pdus:
        connection_of(association).sendall(P_DATA_TF(pdu).encode())


def stop_waiting_for_request(event: evt.Event) -> None:
    """End the wait for a caller that has hung up without a request. It is a handler for EVT_CONN_CLOSE.

    Such a caller would keep a thread waiting, and with it the node's stop.
    """
    if event.assoc.requestor.primitive is None:
        to_association: queue.Queue[Any] = event.assoc.dul.to_user_queue
        to_association.put(None)  # as at the end of its ACSE timeout
