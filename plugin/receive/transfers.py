"""Tracks the instances that are on their way in, so that a slide's quiet period does not run meanwhile."""

import errno
import logging
import math
import os
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Self

from dicom_io.read.instance import SlideKey, peek_slide_key
from plugin.config.process import kind_of

_logger = logging.getLogger(__name__)

_HEADER_WAIT_S = 10
_BYTES_BETWEEN_DISK_CHECKS = 2**26


class IncomingFile:
    """The file into which one instance is received.

    Without room it is dropped and swallows the rest, so that the sender gets an answer and not a broken
    connection.
    """

    def __init__(self, path: Path, has_room: Callable[[], bool]) -> None:
        self.path, self.name, self._has_room = path, str(path), has_room
        self.connection, self.started_at = threading.current_thread(), time.monotonic()
        self.key: SlideKey | None = None
        self.is_dropped = self.is_closed = False
        self._descriptor: int | None = None
        self._unchecked_bytes = _BYTES_BETWEEN_DISK_CHECKS

    def write(self, data: bytes, /) -> int:
        """Append these bytes, or drop the file if that fails. Either way, return their count."""
        try:
            if not self.is_dropped:
                self._write(memoryview(data))
        except OSError as error:
            _logger.error("An instance could not be written: %s", kind_of(error))
            self.is_dropped = True
            self._remove()
        return len(data)

    def _write(self, data: memoryview) -> None:
        """Append bytes, and look at the free space now and then."""
        if self._unchecked_bytes >= _BYTES_BETWEEN_DISK_CHECKS:
            self._unchecked_bytes = 0
            if not self._has_room():
                raise OSError(errno.ENOSPC, "under min_free_gb")
        if self._descriptor is None:
            self._descriptor = os.open(self.path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
        self._unchecked_bytes += len(data)
        while data:
            data = data[os.write(self._descriptor, data) :]

    @property
    def file(self) -> Self:
        """Return the file itself, as pynetdicom expects of a temporary file."""
        return self

    def flush(self) -> None:
        """Do nothing, since nothing is buffered."""

    def close(self) -> None:
        """Delete the file, unless it has been moved into the spool."""
        self.is_closed = True
        self._remove()

    def _remove(self) -> None:
        descriptor, self._descriptor = self._descriptor, None
        with suppress(OSError):
            if descriptor is not None:
                os.close(descriptor)
            self.path.unlink()


class Transfers:
    """The files that are being received, and the slides that they belong to."""

    def __init__(self, folder: Path, quiet_s: float, has_room: Callable[[], bool]) -> None:
        self._folder, self._quiet_s, self._has_room = folder, quiet_s, has_room
        self._lock = threading.Lock()
        self._open: list[IncomingFile] = []
        self._last_seen: dict[SlideKey, float] = {}
        self._looked_at = -math.inf

    def new_file(self) -> IncomingFile:
        """Return a file for a new transfer. It must be called on the connection's own thread."""
        file = IncomingFile(self._folder / f"{uuid.uuid4().hex}.part", self._has_room)
        with self._lock:
            self._open.append(file)
        return file

    def at(self, path: Path) -> IncomingFile:
        """Return the open file at this path."""
        with self._lock:
            return next(file for file in self._open if file.path == path)

    @property
    def are_idle(self) -> bool:
        """Tell whether nothing is being received."""
        with self._lock:
            return all(file.is_closed for file in self._open)

    def look(self) -> None:
        """Note which slides are arriving, and remove what dropped connections have left."""
        self._looked_at = now = time.monotonic()
        with self._lock:
            for file in self._open:
                file.key = file.key or peek_slide_key(file.path)
                if file.key:
                    self._last_seen[file.key] = now
                if not file.connection.is_alive():
                    file.close()
            self._open = [file for file in self._open if not file.is_closed]
        self._last_seen = {key: seen for key, seen in self._last_seen.items() if now - seen <= self._quiet_s}

    def is_quiet(self, key: SlideKey) -> bool:
        """Tell whether nothing of a slide has been arriving for a quiet period, as of the last look.

        A transfer that has only just begun may belong to any slide.
        """
        with self._lock:
            young = (file for file in self._open if self._looked_at - file.started_at < _HEADER_WAIT_S)
            return key not in self._last_seen and all(file.key or file.is_dropped for file in young)
