"""A small LIS on loopback that keeps the HL7 messages that it accepts."""

import socketserver
import ssl
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from socket import socket
from typing import Self

_END = b"\x1c\r"


def control_id(message: str) -> str:
    return message.split("|")[9]


def acknowledgement(message: str, code: str = "AA", text: str = "") -> str:
    header = r"MSH|^~\&|TESTLIS||||20000101000000||ACK^R01^ACK|1|P|2.5.1"
    return f"{header}\rMSA|{code}|{control_id(message)}|{text}\r"


class _Server(socketserver.ThreadingTCPServer):
    allow_reuse_address = daemon_threads = True


class Lis:
    """`answer` gives the reply to each message, or None for silence. Those answered with AA are kept."""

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
        self.__exit__()
        yield
        self._listen(self._port)

    def messages(self) -> list[str]:
        return list(self._messages)

    def _listen(self, port: int) -> int:
        self._server = _Server(("127.0.0.1", port), self._serve)  # type: ignore[arg-type]
        threading.Thread(target=self._server.serve_forever, args=[0.05], daemon=True).start()
        return self._server.server_address[1]

    def _serve(self, caller: socket, *_: object) -> None:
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
