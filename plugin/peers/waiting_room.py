"""Tracks the connections to a port that have not yet said what they want, so that they crowd out no other."""

import logging
import math
import socket
import threading
import time
from contextlib import suppress

_logger = logging.getLogger(__name__)

_CROWD, _MOST_WAITING = 16, 200  # two ports' worth must leave room within 1,024 file descriptors
_LOG_INTERVAL_S = 60
Caller = tuple[str, int]


class WaitingRoom:
    """The silent connections of one port, oldest first."""

    def __init__(self, port_name: str) -> None:
        self._port_name, self._lock, self._logged_at = port_name, threading.Lock(), -math.inf
        self._waiting: dict[Caller, socket.socket] = {}

    def enter(self, caller: Caller, connection: socket.socket) -> None:
        """Add a connection. When the room is full, the one that has waited longest is cut off."""
        with self._lock:
            self._waiting[caller] = connection
            if len(self._waiting) > _MOST_WAITING:
                longest = self._waiting.pop(next(iter(self._waiting)))
                with suppress(OSError):
                    socket.socket.shutdown(longest, socket.SHUT_RDWR)  # beneath TLS, which its thread is in
            if len(self._waiting) >= _CROWD and time.monotonic() - self._logged_at > _LOG_INTERVAL_S:
                self._logged_at = time.monotonic()
                _logger.warning(
                    "%d or more connections to the %s port are silent, the longest from %s",
                    len(self._waiting),
                    self._port_name,
                    next(iter(self._waiting))[0],
                )

    def leave(self, caller: Caller) -> None:
        """Remove a connection that has spoken or closed."""
        with self._lock:
            self._waiting.pop(caller, None)
