"""Who is logged in, and who has guessed too often. Both end with the process."""

import math
import secrets
import threading
import time
from dataclasses import dataclass, field
from typing import NamedTuple

from flask import Flask, request
from flask.sessions import SecureCookieSessionInterface

_IDLE_S, _LONGEST_S = 3600, 12 * 3600
_THROTTLE_S = 300
_MOST_FAILURES = {"name and address": 5, "address": 25, "name": 50}


class SecureWhereItCanBe(SecureCookieSessionInterface):
    def get_cookie_secure(self, app: Flask) -> bool:
        return request.is_secure


@dataclass
class Visit:
    name: str
    password_hash: str  # so that a new password ends it; empty for a user of the directory
    began_at: float = field(default_factory=time.monotonic)
    active_at: float = field(default_factory=time.monotonic)
    confirmed_at: float = field(default_factory=time.monotonic)  # by the directory
    noted_at: dict[tuple[str, str], float] = field(default_factory=dict)  # in the audit trail

    @property
    def is_over(self) -> bool:
        now = time.monotonic()
        return now - self.active_at > _IDLE_S or now - self.began_at > _LONGEST_S


class Sessions:
    def __init__(self) -> None:
        self._visits: dict[str, Visit] = {}

    def begin(self, visit: Visit) -> str:
        for token in [token for token, other in dict(self._visits).items() if other.is_over]:
            self.end(token)
        self._visits[token := secrets.token_urlsafe()] = visit
        return token

    def find(self, token: str) -> Visit | None:
        visit = self._visits.get(token)
        return visit if visit and not visit.is_over else None

    def end(self, token: str) -> None:
        self._visits.pop(token, None)

    def end_of_directory_user(self, name: str) -> None:
        for token, visit in dict(self._visits).items():
            if visit.name == name and not visit.password_hash:
                self.end(token)


class _Attempt(NamedTuple):
    at: float
    name: str
    address: str


class Throttle:
    """One address cannot lock a name out for the others."""

    def __init__(self) -> None:
        self._attempts: list[_Attempt] = []
        self._lock = threading.Lock()

    def wait_minutes(self, name: str, address: str) -> int:
        """0 lets an attempt through, and counts it as failed until it is forgiven."""
        with self._lock:
            now = time.monotonic()
            self._attempts = [attempt for attempt in self._attempts if now - attempt.at < _THROTTLE_S]
            failures = {
                "name and address": self._of(name, address),
                "address": [attempt for attempt in self._attempts if attempt.address == address],
                "name": [attempt for attempt in self._attempts if attempt.name == name],
            }
            if full := [
                failed[0].at for kind, failed in failures.items() if len(failed) >= _MOST_FAILURES[kind]
            ]:
                return math.ceil((max(full) + _THROTTLE_S - now) / 60)
            self._attempts.append(_Attempt(now, name, address))
            return 0

    def forgive(self, name: str, address: str) -> None:
        with self._lock:
            for attempt in self._of(name, address):
                self._attempts.remove(attempt)

    def take_back(self, name: str, address: str) -> None:
        """The last attempt, whose password was never tried."""
        with self._lock:
            for attempt in self._of(name, address)[-1:]:
                self._attempts.remove(attempt)

    def _of(self, name: str, address: str) -> list[_Attempt]:
        return [attempt for attempt in self._attempts if (attempt.name, attempt.address) == (name, address)]
