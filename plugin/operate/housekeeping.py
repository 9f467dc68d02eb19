"""Deletes delivered slides once their time is up, and files that no job owns."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import Timeout

from dicom_io.write.kinds import Kind
from plugin.store.data_folder import DataFolder
from plugin.store.documents import OVERVIEW_FILE
from plugin.store.retention import Retention

_logger = logging.getLogger(__name__)

_INTERVAL_S = (1, 600)
_SWEEP_INTERVAL_S = 6 * 3600
_GRACE_S = 3600  # a file is in place a moment before its row is
_PATHS_AT_ONCE = 5000
# Later reports and summaries refer to these.
_KEPT_FILES = Kind.REPORT.file_name, Kind.REGIONS.file_name


@dataclass
class Housekeeper:
    folder: DataFolder
    retention: Retention
    keep_s: float
    in_use: Callable[[], set[Path]]
    _looked_at: float = -math.inf
    _swept_at: float = -math.inf

    def step(self) -> None:
        now = time.monotonic()
        if now - self._looked_at >= min(max(self.keep_s / 10, _INTERVAL_S[0]), _INTERVAL_S[1]):
            self._looked_at = now
            with suppress(Timeout), self.folder.deletion_lock.acquire(blocking=False):
                self._release()
            if now - self._swept_at >= _SWEEP_INTERVAL_S:
                self.sweep(_GRACE_S)

    def sweep(self, grace_s: float) -> None:
        root, in_use = self.folder.root, self.in_use()
        with suppress(Timeout), self.folder.deletion_lock.acquire(blocking=False):
            self._swept_at = time.monotonic()
            names = [
                f"{folder}/{path.name}"
                for folder in ("spool", "results")
                for path in (root / folder).iterdir()
            ]
            for start in range(0, len(names), _PATHS_AT_ONCE):
                for name in self.retention.unknown(names[start : start + _PATHS_AT_ONCE]):
                    with suppress(FileNotFoundError):
                        if (
                            root / name not in in_use
                            and time.time() - (root / name).stat().st_ctime >= grace_s
                        ):
                            self.folder.remove(name)

    def _release(self) -> None:
        while released := self.retention.release(time.time() - self.keep_s):
            for paths, results in released:
                objects = (
                    f"{row.folder}/{name}"
                    for row in results
                    for name in (*row.result.files, OVERVIEW_FILE)
                    if name not in _KEPT_FILES
                )
                for path in (*paths, *objects):
                    (self.folder.root / path).unlink(missing_ok=True)
            _logger.info("Deleted the pixels of %d slides", len(released))
