"""Serves the pages and STOW-RS with Cheroot, which streams a request's body and speaks TLS."""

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

_IDLE_TIMEOUT_S = 60
_LARGEST_HEADER_BYTES = 2**16


class _Tls(BuiltinSSLAdapter):
    """Cheroot shakes hands on the thread that accepts, where one silent caller would block all others."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


class _Server(wsgi.Server):
    """Each request has a thread. In Cheroot's pool, a few dozen silent callers would take them all."""

    def __init__(self, address: tuple[str, int], app: Flask) -> None:
        super().__init__(address, self._answer, 1, "gleason-node", request_queue_size=128)
        self._app, self._room = app, WaitingRoom("web")
        self.timeout, self.max_request_header_size = _IDLE_TIMEOUT_S, _LARGEST_HEADER_BYTES

    def process_conn(self, conn: Any) -> None:
        self._room.enter((conn.remote_addr, conn.remote_port), conn.socket)
        threading.Thread(target=self._communicate, args=[conn], daemon=True).start()

    def _communicate(self, connection: Any) -> None:
        is_kept_open = False
        with suppress(OSError):
            is_kept_open = connection.communicate()
        self._room.leave((connection.remote_addr, connection.remote_port))
        with suppress(OSError):
            if is_kept_open:
                self.put_conn(connection)
            else:
                connection.close()

    def _answer(self, environ: dict[str, Any], start_response: Any) -> Any:
        self._room.leave((environ["REMOTE_ADDR"], int(environ["REMOTE_PORT"])))
        return self._app(environ, start_response)


@contextmanager
def serve_web(app: Flask, settings: Settings) -> Iterator[str]:
    """Yields the URL."""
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
