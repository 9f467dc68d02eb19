"""Someone who is logged in to a node's pages, without a browser."""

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
    """Gives the password."""
    password = secrets.token_hex(8)
    command = [sys.executable, "-P", "-m", "plugin", "user", "add", name, "--role", role, "--data", str(data)]
    subprocess.run(command, input=password, text=True, check=True, stdout=subprocess.DEVNULL)
    return password


class Visitor:
    def __init__(self, url: str, authority: Path | None = None) -> None:
        self._url, self.session = url.rstrip("/"), requests.Session()
        self.session.trust_env = False
        self.session.verify = str(authority) if authority else True
        self.session.headers["Connection"] = "close"

    def log_in(self, name: str, password: str, path: str = "/login") -> requests.Response:
        return self.post(path, name=name, password=password)

    def get(self, path: str = "/", **query: str) -> requests.Response:
        return self.session.get(self._url + path, params=query, timeout=_TIMEOUT_S)

    def post(self, path: str, /, **fields: str) -> requests.Response:
        (token,) = re.findall(r'name="csrf_token" value="(.+?)"', self.get("/login").text)[:1]
        form, referrer = {"csrf_token": token} | fields, {"Referer": self._url + "/"}
        return self.session.post(self._url + path, form, headers=referrer, timeout=_TIMEOUT_S)

    def worklist(self, **query: str) -> list[dict[str, str]]:
        (response := self.get("/worklist.csv", **query)).raise_for_status()
        return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))
