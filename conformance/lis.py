"""A small LIS on loopback that keeps the HL7 messages that it accepts, and files their observations."""

import socketserver
import ssl
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from socket import socket
from typing import NamedTuple, Self

_END = b"\x1c\r"


class Chart(NamedTuple):
    """The place of one report in an LIS: PID-3, OBR-2 and OBR-3. The patient is empty without a PID."""

    patient: str
    accession: str
    filler_number: str


def filed(messages: Iterable[str]) -> dict[Chart, dict[tuple[str, str], str]]:
    """Apply messages as an LIS does, and return each report's values by their code and sub-ID.

    An observation stands until another replaces it or status D deletes it. A repeated control ID is ignored.
    """
    charts: dict[Chart, dict[tuple[str, str], str]] = {}
    seen = set()
    for message in messages:
        if control_id(message) in seen:
            continue
        seen.add(control_id(message))
        patient = ""
        for fields in (segment.split("|") for segment in message.split("\r")):
            if fields[0] == "PID":
                patient = fields[3]
            elif fields[0] == "OBR":
                report = charts.setdefault(Chart(patient, fields[2], fields[3]), {})
            elif fields[0] == "OBX":
                key = fields[3].partition("^")[0], fields[4]
                if fields[11] == "D":
                    report.pop(key, None)
                else:
                    report[key] = fields[5]
    return {chart: report for chart, report in charts.items() if report}


def control_id(message: str) -> str:
    """Return a message's MSH-10."""
    return message.split("|")[9]


def acknowledgement(message: str, code: str = "AA", text: str = "") -> str:
    """Return the answer to a message, with this code in MSA-1 and this text in MSA-3."""
    header = r"MSH|^~\&|TESTLIS||||20000101000000||ACK^R01^ACK|1|P|2.5.1"
    return f"{header}\rMSA|{code}|{control_id(message)}|{text}\r"


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


class Lis:
    """An MLLP server that listens from the moment it is made.

    `answer` gives the reply to each message, or None for silence. Those answered with AA are kept.
    """

    def __init__(
        self, answer: Callable[[str], str | None] = acknowledgement, tls: ssl.SSLContext | None = None
    ) -> None:
        self.answer, self._tls = answer, tls
        self._messages: list[str] = []
        self._port = self._listen(0)
        self.address = f"mllp://127.0.0.1:{self._port}"

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @contextmanager
    def down(self) -> Iterator[None]:
        """Refuse connections within the block, and then listen on the same port again."""
        self.__exit__()
        yield
        self._listen(self._port)

    def messages(self) -> list[str]:
        """Return the accepted messages, in the order in which they came."""
        return list(self._messages)

    def _listen(self, port: int) -> int:
        """Start serving on a port, or on a free one for 0, and return the port."""
        self._server = _Server(("127.0.0.1", port), self._serve)  # type: ignore[arg-type]
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self._server.server_address[1]

    def _serve(self, caller: socket, *_: object) -> None:
        """Answer each framed message of one connection."""
        received = b""
        with (
            suppress(OSError),
            self._tls.wrap_socket(caller, server_side=True) if self._tls else caller as connection,
        ):
            while chunk := connection.recv(2**16):
                *frames, received = (received + chunk).split(_END)
                for message in (frame.removeprefix(b"\x0b").decode() for frame in frames):
                    if (reply := self.answer(message)) is not None:
                        if "\rMSA|AA|" in reply:
                            self._messages.append(message)
                        connection.sendall(b"\x0b" + reply.encode() + _END)
