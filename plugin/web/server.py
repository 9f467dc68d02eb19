"""Serves the page with Waitress. It has no login, so it is on loopback whatever the DICOM address."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import waitress
from flask import Flask

from models.errors import GleasonError


@contextmanager
def serve_on_loopback(app: Flask, port: int) -> Iterator[None]:
    try:
        server = waitress.create_server(app, host="127.0.0.1", port=port)
    except OSError as error:
        raise GleasonError(f"cannot serve the page on 127.0.0.1:{port}: {error.strerror}") from error
    threading.Thread(target=server.run, daemon=True).start()
    try:
        yield
    finally:
        server.trigger.pull_trigger(server.close)  # on the server's own thread
