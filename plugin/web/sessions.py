"""Who is logged in, and who has guessed too often. Both end with the process."""

import math
import secrets
import threading
import time
from dataclasses import dataclass, field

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
    password_hash: str  # so that a new password ends it
    began_at: float = field(default_factory=time.monotonic)
    active_at: float = field(default_factory=time.monotonic)
    noted_at: dict[tuple[str, str], float] = field(default_factory=dict)  # in the audit trail

    @property
    def is_over(self) -> bool:
        now = time.monotonic()
        return now - self.active_at > _IDLE_S or now - self.began_at > _LONGEST_S


class Sessions:
    def __init__(self) -> None:
        self._visits: dict[str, Visit] = {}

    def begin(self, visit: Visit) -> str:
        for token in [token for token, one in dict(self._visits).items() if one.is_over]:
            self.end(token)
        self._visits[token := secrets.token_urlsafe()] = visit
        return token

    def find(self, token: str) -> Visit | None:
        visit = self._visits.get(token)
        return visit if visit and not visit.is_over else None

    def end(self, token: str) -> None:
        self._visits.pop(token, None)


class Throttle:
    """One address cannot lock a name out for the others."""

    def __init__(self) -> None:
        self._attempts: list[tuple[float, str, str]] = []
        self._lock = threading.Lock()

    def wait_minutes(self, name: str, address: str) -> int:
        """0 lets an attempt through, and counts it as failed until it is forgiven."""
        with self._lock:
            now = time.monotonic()
            self._attempts = [one for one in self._attempts if now - one[0] < _THROTTLE_S]
            failures = {
                "name and address": [at for at, *who in self._attempts if who == [name, address]],
                "address": [at for at, _, own in self._attempts if own == address],
                "name": [at for at, own, _ in self._attempts if own == name],
            }
            if full := [times[0] for kind, times in failures.items() if len(times) >= _MOST_FAILURES[kind]]:
                return math.ceil((max(full) + _THROTTLE_S - now) / 60)
            self._attempts.append((now, name, address))
            return 0

    def forgive(self, name: str, address: str) -> None:
        with self._lock:
            self._attempts = [one for one in self._attempts if one[1:] != (name, address)]
