"""Runs a real node in a process of its own, on free loopback ports, and sees it only from outside."""

import http.client
import os
import secrets
import socket
import ssl
import subprocess
import sys
import time
from contextlib import ExitStack, closing, suppress
from functools import partial
from pathlib import Path
from typing import Any, Self

from conformance.visitor import Visitor, add_user
from models.base.errors import GleasonError

_START_TIMEOUT_S = 180
_STOP_TIMEOUT_S = 60


def free_ports(count: int) -> list[int]:
    """Return so many different loopback ports that are free at this moment."""
    with ExitStack() as sockets:
        servers = [sockets.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [server.getsockname()[1] for server in servers]


class NodeProcess:
    """A running `gleason-node serve`. Entering it waits until it answers, and leaving it stops it."""

    def __init__(
        self,
        data: Path,
        *options: str | Path,
        log: Path | None = None,
        tls: ssl.SSLContext | None = None,
        module: str = "plugin",
    ) -> None:
        self.data, self._tls = data, tls
        self.dicom_port, self.web_port = free_ports(2)
        self.url = f"http{'s' if tls else ''}://127.0.0.1:{self.web_port}/"
        self._log_file = log or data.with_suffix(".log")
        command = [sys.executable, "-P", "-m", module, "serve", "--data", str(data), *map(str, options)]
        command += ["--dicom-port", str(self.dicom_port), "--web-port", str(self.web_port)]
        # The settings of a real node on this machine must not reach this one.
        environment = {
            name: value for name, value in os.environ.items() if not name.upper().startswith("GLEASON_")
        }
        with self._log_file.open("ab") as file:
            self.process = subprocess.Popen(command, stdout=file, stderr=file, env=environment)

    def __enter__(self) -> Self:
        deadline = time.monotonic() + _START_TIMEOUT_S
        while self.is_running and time.monotonic() < deadline:
            with suppress(OSError):
                if self.get("/healthz")[0] in (200, 503):
                    return self
            time.sleep(0.1)
        self.__exit__()
        raise GleasonError(f"the node did not start. Its log:\n{self.log}")

    def __exit__(self, *_: object) -> None:
        self.process.terminate()
        try:
            self.process.wait(_STOP_TIMEOUT_S)
        finally:
            self.process.kill()

    @property
    def is_running(self) -> bool:
        return self.process.poll() is None

    @property
    def log(self) -> str:
        """Return all that the node has logged so far."""
        return self._log_file.read_text("utf-8", "replace")

    def visitor(self, role: str = "admin", authority: Path | None = None) -> Visitor:
        """Add a user with this role, and return a visitor who is logged in as that user."""
        visitor, name = Visitor(self.url, authority), f"{role}-{secrets.token_hex(2)}"
        visitor.log_in(name, add_user(self.data, name, role)).raise_for_status()
        return visitor

    def api(self, token: str, path: str, body: object = None) -> Any:
        """GET an address of the API, or PUT a body to it, and return the answer. A refusal raises."""
        session = Visitor(self.url).session
        session.headers["Authorization"] = f"Bearer {token}"
        response = session.request(
            "PUT" if body else "GET", f"{self.url}api/v1/{path}", json=body, timeout=60
        )
        response.raise_for_status()
        return response.json()

    def get(self, path: str = "/", **headers: str) -> tuple[int, str]:
        """Request a page without a login, and return its status and text."""
        kind = (
            partial(http.client.HTTPSConnection, context=self._tls)
            if self._tls
            else http.client.HTTPConnection
        )
        with closing(kind("127.0.0.1", self.web_port, timeout=30)) as connection:
            connection.request("GET", path, headers=headers)
            response = connection.getresponse()
            return response.status, response.read().decode()
