"""The instances that are on their way in, so that a slide's quiet period does not run meanwhile."""

import math
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from dicom_io.instance import SlideKey, peek_slide_key

_HEADER_WAIT_S = 10


@dataclass
class _Transfer:
    file: IO[bytes]
    connection: threading.Thread
    started_at: float
    key: SlideKey | None = None


class Transfers:
    def __init__(self, folder: Path, quiet_s: float) -> None:
        self._folder = folder
        self._quiet_s = quiet_s
        self._lock = threading.Lock()
        self._open: list[_Transfer] = []
        self._last_seen: dict[SlideKey, float] = {}
        self._looked_at = -math.inf

    def new_file(self, **_: object) -> IO[bytes]:
        """pynetdicom calls this on a connection's own thread, and closes the file once it has answered."""
        file = tempfile.NamedTemporaryFile("wb", dir=self._folder, suffix=".part", delete=False)  # noqa: SIM115
        with self._lock:
            self._open.append(_Transfer(file, threading.current_thread(), time.monotonic()))
        return file

    def look(self) -> None:
        """Note which slides are arriving, and remove what dropped connections have left."""
        self._looked_at = now = time.monotonic()
        with self._lock:
            for transfer in self._open:
                path = Path(transfer.file.name)
                transfer.key = transfer.key or peek_slide_key(path)
                if transfer.key:
                    self._last_seen[transfer.key] = now
                if not transfer.connection.is_alive():
                    path.unlink(missing_ok=True)
                    with suppress(OSError):  # on a full disk, the last bytes cannot be written
                        transfer.file.close()
            self._open = [transfer for transfer in self._open if not transfer.file.closed]
        self._last_seen = {key: seen for key, seen in self._last_seen.items() if now - seen <= self._quiet_s}

    def is_quiet(self, key: SlideKey) -> bool:
        """As of the last look. A transfer that has only just begun may belong to any slide."""
        with self._lock:
            young = (one for one in self._open if self._looked_at - one.started_at < _HEADER_WAIT_S)
            return key not in self._last_seen and all(transfer.key for transfer in young)
