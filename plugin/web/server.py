"""Serves the pages and STOW-RS with Cheroot, which streams a request's body and speaks TLS."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from cheroot import wsgi
from cheroot.ssl.builtin import BuiltinSSLAdapter
from flask import Flask

from models.base.errors import GleasonError
from plugin.config.settings import Settings

_THREADS = 24
_IDLE_TIMEOUT_S = 60
_LARGEST_HEADER_BYTES = 2**16


class _Tls(BuiltinSSLAdapter):
    """Cheroot shakes hands on the thread that accepts, where one silent caller would block all others."""

    def wrap(self, sock: socket.socket) -> tuple[ssl.SSLSocket, dict[str, str]]:
        wrapped = self.context.wrap_socket(sock, server_side=True, do_handshake_on_connect=False)
        return wrapped, {"wsgi.url_scheme": "https", "HTTPS": "on"}


@contextmanager
def serve_web(app: Flask, settings: Settings) -> Iterator[str]:
    """Yields the URL."""
    host, port, tls = str(settings.web_host), settings.web_port, settings.tls
    server = wsgi.Server(
        (host, port), app, _THREADS, "gleason-node", request_queue_size=64, timeout=_IDLE_TIMEOUT_S
    )
    server.max_request_header_size = _LARGEST_HEADER_BYTES
    if settings.web_tls:
        server.ssl_adapter = _Tls(str(tls.certificate), str(tls.key or tls.certificate))
    try:
        server.prepare()
    except OSError as error:
        raise GleasonError(f"cannot serve the page on {host}:{port}: {error}") from error
    threading.Thread(target=server.serve, daemon=True).start()
    try:
        yield f"{'https' if settings.web_tls else 'http'}://{host}:{port}/"
    finally:
        server.stop()
