"""The node remembers here who is logged in, and who has guessed too often. Both end with the process."""

import math
import secrets
import threading
import time
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from flask import Flask, request
from flask.sessions import SecureCookieSessionInterface

_IDLE_S, _LONGEST_S = 3600, 12 * 3600
_THROTTLE_S = 300
_MOST_FAILURES = {"name and address": 5, "address": 25, "name": 50}


class SecureWhereItCanBe(SecureCookieSessionInterface):
    """This session cookie is marked Secure whenever the request came by HTTPS."""

    def get_cookie_secure(self, app: Flask) -> bool:
        """Tell whether the present request came by HTTPS."""
        return request.is_secure


@dataclass
class Visit:
    """A visit is one login of a user. Its times are on the monotonic clock."""

    name: str
    password_hash: str  # so that a new password ends it; empty for a user of the directory
    began_at: float = field(default_factory=time.monotonic)
    active_at: float = field(default_factory=time.monotonic)
    confirmed_at: float = field(default_factory=time.monotonic)  # by the directory
    noted_at: dict[tuple[str, str], float] = field(default_factory=dict)  # in the audit trail
    worklist: dict[str, Any] = field(default_factory=dict)  # its last controls; a cookie would hold names
    passed_cases: set[int] = field(default_factory=set)  # left for the next since the worklist was shown

    @property
    def is_over(self) -> bool:
        """Tell whether the login has been idle for an hour, or has lasted twelve."""
        now = time.monotonic()
        return now - self.active_at > _IDLE_S or now - self.began_at > _LONGEST_S


class Sessions:
    """These are the open logins, each under the random token that its cookie holds."""

    def __init__(self) -> None:
        self._visits: dict[str, Visit] = {}

    def begin(self, visit: Visit) -> str:
        """Keep a new login and return its token. Logins that are over are dropped."""
        for token in [token for token, other in dict(self._visits).items() if other.is_over]:
            self.end(token)
        self._visits[token := secrets.token_urlsafe()] = visit
        return token

    def find(self, token: str) -> Visit | None:
        """Return the login with this token, or None if there is none or it is over."""
        visit = self._visits.get(token)
        return visit if visit and not visit.is_over else None

    def end(self, token: str) -> None:
        """End the login with this token, if there is one."""
        self._visits.pop(token, None)

    def end_of_directory_user(self, name: str) -> None:
        """End every login of the hospital account of that name."""
        for token, visit in dict(self._visits).items():
            if visit.name == name and not visit.password_hash:
                self.end(token)


class _Attempt(NamedTuple):
    """This is one try at a password, which counts as failed until it is forgiven."""

    at: float
    name: str
    address: str


class Throttle:
    """The throttle slows the guessing of passwords, so that one address cannot lock a name out for others."""

    def __init__(self) -> None:
        self._attempts: list[_Attempt] = []
        self._lock = threading.Lock()

    def wait_minutes(self, name: str, address: str) -> int:
        """Return how long this caller must wait before trying a password for this name.

        At 0 the attempt goes through, and counts as failed until it is forgiven.
        """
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
        """Forget the attempts at this name from this address, once its password was right."""
        with self._lock:
            for attempt in self._of(name, address):
                self._attempts.remove(attempt)

    def take_back(self, name: str, address: str) -> None:
        """Forget the last attempt at this name from this address, whose password was never tried."""
        with self._lock:
            for attempt in self._of(name, address)[-1:]:
                self._attempts.remove(attempt)

    def _of(self, name: str, address: str) -> list[_Attempt]:
        """Return the counted attempts at this name from this address."""
        return [attempt for attempt in self._attempts if (attempt.name, attempt.address) == (name, address)]
