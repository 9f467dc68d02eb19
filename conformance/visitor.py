"""This module uses a node's pages as a person would, without a browser."""

import csv
import io
import re
import secrets
import subprocess
import sys
from pathlib import Path

import requests

_TIMEOUT_S = 60


def add_user(data: Path, name: str, role: str) -> str:
    """Add a user to a node's data folder with the `user add` command, and return the new password."""
    password = secrets.token_hex(8)
    command = [sys.executable, "-P", "-m", "plugin", "user", "add", name, "--role", role, "--data", str(data)]
    subprocess.run(command, input=password, text=True, check=True, stdout=subprocess.DEVNULL)
    return password


class Visitor:
    """An HTTP client of a node's pages, which keeps its cookies and fills in CSRF tokens."""

    def __init__(self, url: str, authority: Path | None = None) -> None:
        self._url, self.session = url.rstrip("/"), requests.Session()
        self.session.trust_env = False
        self.session.verify = str(authority) if authority else True
        self.session.headers["Connection"] = "close"

    def log_in(self, name: str, password: str, path: str = "/login") -> requests.Response:
        """Send the login form."""
        return self.post(path, name=name, password=password)

    def get(self, path: str = "/", **query: str) -> requests.Response:
        """Fetch a page, with these query parameters."""
        return self.session.get(self._url + path, params=query, timeout=_TIMEOUT_S)

    def post(self, path: str, /, **fields: str) -> requests.Response:
        """Send a form with these fields and a valid CSRF token."""
        (token,) = re.findall(r'name="csrf_token" value="(.+?)"', self.get("/login").text)[:1]
        form, referrer = {"csrf_token": token} | fields, {"Referer": self._url + "/"}
        return self.session.post(self._url + path, form, headers=referrer, timeout=_TIMEOUT_S)

    def worklist(self, **query: str) -> list[dict[str, str]]:
        """Return the rows of the worklist's CSV export."""
        (response := self.get("/worklist.csv", **query)).raise_for_status()
        return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
