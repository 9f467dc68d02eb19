"""The application is served here with Cheroot, which streams a request's body and speaks TLS."""

import io
import math
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from cheroot import wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter
from flask import Flask

from plugin.config.settings import Settings
from plugin.peers.peer import PortError
from plugin.peers.waiting_room import WaitingRoom
from plugin.web.bodies import DISCARD_WHOLE_BODY, ChunkedBody

_IDLE_TIMEOUT_S = 60
_LARGEST_HEADER_BYTES = _DISCARD_AT_ONCE_BYTES = 2**16
# Hanging up on what is still on its way would reset the connection, and the caller could lose the answer.
_MOST_DISCARDED_BYTES = 2**22


class _Tls(BuiltinSSLAdapter):
    """This adapter leaves the TLS handshake to the request's own thread.

    Cheroot shakes hands on the thread that accepts, where one silent caller would block all others.
    """

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        """Wrap an accepted socket in TLS, without shaking hands yet."""
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


class _Gateway(wsgi.Gateway_10):
    """This hangs up after a request whose body was left unread. Cheroot would read all of it first."""

    def get_environ(self) -> dict[str, Any]:  # type: ignore[override]
        """Return the WSGI environment, with a reader of chunked bodies that holds no whole chunk."""
        environ: dict[str, Any] = super().get_environ()  # type: ignore[no-untyped-call]
        self._chunked = ChunkedBody(self.req.conn.rfile) if self.req.chunked_read else None
        if self._chunked:
            environ["wsgi.input"] = io.BufferedReader(self._chunked)
        return environ

    def start_response(self, status: str, headers: Any, exc_info: Any = None) -> Any:
        """Begin the answer, and note how much of an unread body is to be thrown away after it."""
        is_read = self._chunked.is_at_end if self._chunked else not self.req.rfile.remaining
        if not is_read:
            self.req.close_connection = True
            self.req.conn.discard_bytes = (
                math.inf if DISCARD_WHOLE_BODY in self.env else _MOST_DISCARDED_BYTES
            )
        return super().start_response(status, headers, exc_info)


class _Server(wsgi.Server):
    """This server gives each request a thread.

    In Cheroot's pool, a few silent callers would take them all.
    """

    def __init__(self, address: tuple[str, int], app: Flask) -> None:
        super().__init__(address, self._answer, 1, "gleason-node", request_queue_size=128)
        self._app, self._room = app, WaitingRoom("web")
        self.gateway = _Gateway
        self.timeout, self.max_request_header_size = _IDLE_TIMEOUT_S, _LARGEST_HEADER_BYTES

    def process_conn(self, conn: Any) -> None:
        """Put a connection in the waiting room, and start a thread for its next request."""
        self._room.enter((conn.remote_addr, conn.remote_port), conn.socket)
        threading.Thread(target=self._communicate, args=[conn], daemon=True).start()

    def _communicate(self, connection: Any) -> None:
        """Answer one request, then keep its connection for the next, or close it."""
        is_kept_open = False
        with suppress(OSError):
            is_kept_open = connection.communicate()
            self._discard_unread_body(connection)
        self._room.leave((connection.remote_addr, connection.remote_port))
        with suppress(OSError):
            if is_kept_open:
                self.put_conn(connection)
            else:
                connection.close()

    def _discard_unread_body(self, connection: Any) -> None:
        """Throw away what still comes of a body that was answered unread, beneath TLS and up to a limit."""
        if left_bytes := getattr(connection, "discard_bytes", 0):
            self._room.enter((connection.remote_addr, connection.remote_port), connection.socket)
            socket.socket.shutdown(connection.socket, socket.SHUT_WR)
            while left_bytes > 0 and (piece := socket.socket.recv(connection.socket, _DISCARD_AT_ONCE_BYTES)):
                left_bytes -= len(piece)

    def _answer(self, environ: dict[str, Any], start_response: Any) -> Any:
        """Take a caller whose headers have come out of the waiting room, and run the application."""
        self._room.leave((environ["REMOTE_ADDR"], int(environ["REMOTE_PORT"])))
        return self._app(environ, start_response)


@contextmanager
def serve_web(app: Flask, settings: Settings) -> Iterator[str]:
    """Serve the application in the background for the time of the block, and yield its URL."""
    host, port, tls = str(settings.web_host), settings.web_port, settings.tls
    server = _Server((host, port), app)
    if settings.web_tls:
        server.ssl_adapter = _Tls(str(tls.certificate), str(tls.key or tls.certificate))
    try:
        server.prepare()
    except OSError as error:
        raise PortError(f"cannot serve the page on {host}:{port}: {error}") from error
    threading.Thread(target=server.serve, daemon=True).start()
    try:
        yield f"{'https' if settings.web_tls else 'http'}://{host}:{port}/"
    finally:
        server.stop()
