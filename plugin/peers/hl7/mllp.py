"""An LIS as a destination. The library's own client has no TLS and no timeout, and reads only one packet."""

import socket
import ssl
import time
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from pydicom.errors import InvalidDicomError

from dicom_io.services import STALL_TIMEOUT_S
from dicom_io.write.kinds import Kind
from plugin.config.addresses import SocketAddress
from plugin.config.settings import Destination, Settings
from plugin.peers.hl7.encoding import read_acknowledgement
from plugin.peers.hl7.oru import Oru, build_oru
from plugin.peers.peer import PeerError

_START, _END = b"\x0b", b"\x1c"
_LONGEST_ANSWER_BYTES = 2**20
_ACCEPTED, _REFUSED = ("AA", "CA"), ("AE", "AR", "CE", "CR")


@dataclass(frozen=True)
class MllpPeer:
    destination: Destination
    settings: Settings

    def ping(self) -> None:
        """MLLP has no echo, and any message would land in the LIS. So this only connects."""
        self._connect().close()

    def store(self, paths: Sequence[Path]) -> Iterator[tuple[Path, str | None]]:
        return self.report(paths, ())

    def report(
        self, paths: Sequence[Path], corrections: Collection[Path]
    ) -> Iterator[tuple[Path, str | None]]:
        for path in paths:
            yield path, self._report(path, path in corrections)

    def _report(self, path: Path, is_correction: bool) -> str | None:
        if path.name != Kind.CASE_SUMMARY.file_name:
            return "is an LIS, and takes nothing but the node's case summaries"
        try:
            message = build_oru(path, self.destination, self.settings, is_correction)
        except (OSError, ValueError, InvalidDicomError, AttributeError) as error:
            return f"was not sent a summary that cannot be read\n({error})"
        with self._connect() as connection:
            try:
                connection.sendall(_START + message.text.encode() + _END + b"\r")
                return _problem(message, _answer(connection))
            except TimeoutError:
                return f"gave no acknowledgement within {STALL_TIMEOUT_S} s"
            except OSError:
                return f"broke off without an acknowledgement; check {self._tls_advice}"

    def _connect(self) -> socket.socket:
        address = self.destination.address
        assert isinstance(address, SocketAddress)
        context = self.settings.tls.context(ssl.Purpose.SERVER_AUTH) if self.destination.tls else None
        try:
            connection = socket.create_connection((address.host, address.port), STALL_TIMEOUT_S)
            return context.wrap_socket(connection, server_hostname=address.host) if context else connection
        except OSError as error:
            raise PeerError(
                f"does not answer ({error.strerror or error}); "
                f"check its host and port, the firewall, and {self._tls_advice}"
            ) from error

    @property
    def _tls_advice(self) -> str:
        return "both sides' certificates" if self.destination.tls else "whether it wants TLS"


def _answer(connection: socket.socket) -> str:
    """One deadline for all of it, so that a trickle of bytes cannot hold the queue."""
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
    if not (acknowledgement := read_acknowledgement(answer)):
        return "answered with something that is no HL7 acknowledgement"
    code, control_id, explanation = acknowledgement
    # An LIS that cannot parse a message cannot quote its control ID.
    if code in _REFUSED and control_id in ("", message.control_id):
        return f"refused message {message.control_id} with {code}\n({explanation or 'it gave no reason'})"
    if control_id != message.control_id:
        return f"acknowledged another message than {message.control_id}"
    return None if code in _ACCEPTED else "answered with an acknowledgement code that HL7 does not know"
