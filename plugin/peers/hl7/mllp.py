"""Sends HL7 messages to an LIS over MLLP, and judges its acknowledgements.

The library's own client has no TLS and no timeout, and reads only one packet.
"""

import socket
import ssl
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from pydicom.errors import InvalidDicomError

from dicom_io.services import STALL_TIMEOUT_S
from dicom_io.write.kinds import Kind
from plugin.config.addresses import SocketAddress
from plugin.config.settings import Destination, Settings
from plugin.peers.hl7.encoding import read_acknowledgement
from plugin.peers.hl7.oru import Oru, OruWriter
from plugin.peers.peer import ContentFault, Outcomes, PeerError
from plugin.peers.tls import require_welcome, tls_problem

UNREADABLE = OSError, ValueError, InvalidDicomError, AttributeError  # from reading a damaged summary
_START, _END = b"\x0b", b"\x1c"
_LONGEST_ANSWER_BYTES = 2**20
_ACCEPTED, _ERRORS, _REJECTIONS = ("AA", "CA"), ("AE", "CE"), ("AR", "CR")
# Of HL7's table 0357: a fault in a segment, a field or a key. A rejection for any other cause may pass.
_CONTENT_ERROR_CODES = {"100", "101", "102", "103", "200", "201", "202", "203", "204", "205"}


class Unconfirmed(str):
    """A problem that leaves open whether the LIS has filed the message."""


@dataclass(frozen=True)
class MllpPeer:
    """A destination at mllp://HOST:PORT."""

    destination: Destination
    settings: Settings

    @property
    def writer(self) -> OruWriter:
        """The writer of this LIS's messages."""
        return OruWriter(self.destination, self.settings)

    def ping(self) -> None:
        """Connect, and raise PeerError if that fails. MLLP has no echo, and any message would be filed."""
        with self._connect() as connection:
            require_welcome(connection)

    def store(self, paths: Sequence[Path]) -> Outcomes:
        """Send each case summary as a first report, and yield it with its problem, if any."""
        for path in paths:
            yield path, self._store(path)

    def send(self, message: Oru) -> str | None:
        """Send a message, and return the problem unless the LIS accepts it. PeerError means it never left."""
        with self._connect() as connection:
            try:
                connection.sendall(_START + message.text.encode() + _END + b"\r")
                return _problem(message, _read_answer(connection))
            except TimeoutError:
                return Unconfirmed(f"gave no acknowledgement within {STALL_TIMEOUT_S} s")
            except OSError as error:
                return Unconfirmed(
                    tls_problem(error) or f"broke off without an acknowledgement; check {self._tls_advice}"
                )

    def _store(self, path: Path) -> str | None:
        """Send one summary as a first report, and return its problem, if any."""
        if path.name != Kind.CASE_SUMMARY.file_name:
            return "is an LIS, and takes nothing but the node's case summaries"
        try:
            report = self.writer.read(path)
        except UNREADABLE as error:
            return unreadable_summary(error)
        return self.send(self.writer.message(report, report.filler_number))

    def _connect(self) -> socket.socket:
        """Open a connection, with TLS if the destination asks for it, or raise PeerError."""
        address = self.destination.address
        assert isinstance(address, SocketAddress)
        context = self.settings.tls.context(ssl.Purpose.SERVER_AUTH) if self.destination.tls else None
        try:
            connection = socket.create_connection((address.host, address.port), STALL_TIMEOUT_S)
            return context.wrap_socket(connection, server_hostname=address.host) if context else connection
        except OSError as error:
            raise PeerError(
                tls_problem(error)
                or f"does not answer ({error.strerror or error}); "
                f"check its host and port, the firewall, and {self._tls_advice}"
            ) from error

    @property
    def _tls_advice(self) -> str:
        """What to check about TLS when a connection fails."""
        return "both sides' certificates" if self.destination.tls else "whether it wants TLS"


def unreadable_summary(error: Exception) -> str:
    """Describe the problem of a summary whose files cannot be read."""
    return f"was not sent a summary that cannot be read\n({error})"


def _read_answer(connection: socket.socket) -> str:
    """Read one framed answer. It has one deadline, so that a trickle of bytes cannot hold the queue."""
    deadline, received = time.monotonic() + STALL_TIMEOUT_S, b""
    while _END not in received and len(received) < _LONGEST_ANSWER_BYTES:
        if (left_s := deadline - time.monotonic()) <= 0:
            raise TimeoutError
        connection.settimeout(left_s)
        if not (chunk := connection.recv(2**16)):
            raise ConnectionError
        received += chunk
    return received.partition(_END)[0].rpartition(_START)[2].decode("utf-8-sig", "replace")


def _problem(message: Oru, answer: str) -> str | None:
    """Return the problem that an answer shows, or None if it accepts this message."""
    if not (acknowledgement := read_acknowledgement(answer)):
        return Unconfirmed("answered with something that is no HL7 acknowledgement")
    code, control_id, explanation, error_codes = acknowledgement
    # An LIS that cannot parse a message cannot quote its control ID.
    if code in (*_ERRORS, *_REJECTIONS) and control_id in ("", message.control_id):
        problem = f"refused message {message.control_id} with {code}\n({explanation or 'it gave no reason'})"
        return ContentFault(problem) if code in _ERRORS or error_codes & _CONTENT_ERROR_CODES else problem
    if control_id != message.control_id:
        return Unconfirmed(f"acknowledged another message than {message.control_id}")
    if code not in _ACCEPTED:
        return Unconfirmed("answered with an acknowledgement code that HL7 does not know")
    return None
