"""Deletes delivered slides once their time is up, and sets aside what broken-off work has left."""

import logging
import math
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from filelock import Timeout

from dicom_io.write.kinds import Kind
from plugin.store.documents import OVERVIEW_FILE
from plugin.store.folder.consistency import find_unowned
from plugin.store.folder.data_folder import DataFolder
from plugin.store.folder.retention import Retention
from plugin.store.schema import SlideRow

_logger = logging.getLogger(__name__)

_INTERVAL_S = (1, 600)
_SWEEP_INTERVAL_S = 6 * 3600
_GRACE_S = 3600  # a file is in place a moment before its row is
_CLOCK_JITTER_S = 5
_NOTE_LIFE_S = 7 * 86400  # a cluster's worker may write a result long after the node has stopped
# Later reports and summaries refer to these.
_KEPT_FILES = Kind.REPORT.file_name, Kind.REGIONS.file_name


@dataclass
class Housekeeper:
    """Keeps the data folder from growing. It deletes nothing while a backup runs."""

    folder: DataFolder
    retention: Retention
    keep_s: float
    in_use: Callable[[], set[Path]]
    _looked_at: float = -math.inf
    _swept_at: float = -math.inf
    # Of the wall clock over the monotonic one.
    _clock_lead_s: float = field(default_factory=lambda: time.time() - time.monotonic())
    _set_back_at: float = field(default_factory=time.monotonic)  # it may have been, just before the start
    _leaps_s: dict[float, float] = field(default_factory=dict)  # of the clock ahead, by when they were seen

    def step(self) -> None:
        """Delete the pixels whose time is up, and sweep the folder, whenever each is due."""
        now = time.monotonic()
        self._drop_notes_of_filed()
        if now - self._looked_at >= min(max(self.keep_s / 10, _INTERVAL_S[0]), _INTERVAL_S[1]):
            self._looked_at = now
            before, after = self._recent_span(now)
            with suppress(Timeout), self.folder.deletion_lock.acquire(blocking=False):
                while count := self.retention.release(before, self._delete_pixels, after):
                    _logger.info("Deleted the pixels of %d slides", count)
                self._delete_replaced_copies()
            if now - self._swept_at >= _SWEEP_INTERVAL_S:
                self.sweep(_GRACE_S)

    def sweep(self, grace_s: float) -> None:
        """Set aside what broken-off work has left for `grace_s` or longer.

        Only drafts and empty files are deleted.
        """
        root, notes, in_use = self.folder.root, self.folder.notes, self.in_use()

        def is_left(name: str) -> bool:
            return root / name not in in_use and time.time() - (root / name).stat().st_ctime >= grace_s

        with suppress(Timeout), self.folder.deletion_lock.acquire(blocking=False):
            self._swept_at = time.monotonic()
            unowned = find_unowned(self.folder)
            for name in (*unowned.scraps, *unowned.leftovers):
                with suppress(FileNotFoundError):
                    if is_left(name) and name in unowned.scraps:
                        self.folder.remove(name)
                    elif is_left(name):
                        self.folder.put_aside(name)
                        _logger.warning("No job owns %s. It is now in %s", name, self.folder.set_aside)
            for name in notes.unfiled():
                with suppress(FileNotFoundError):
                    if not (root / name).exists() and time.time() - notes.unfiled_since(name) > _NOTE_LIFE_S:
                        notes.drop_unfiled(name)
            if unowned.strays:
                _logger.error(
                    "The job store knows nothing of %d files and results. "
                    "Stop the node, and run gleason-node recover",
                    len(unowned.strays),
                )

    def _recent_span(self, now: float) -> tuple[float, float]:
        """Return the first and the last time that keep a slide's pixels.

        A time in the future was noted before the clock was set back, so it is at least as old as that.
        Time that the clock has leapt over has not passed.
        """
        lead_s = time.time() - now
        if lead_s < self._clock_lead_s - _CLOCK_JITTER_S:
            self._set_back_at = now
        elif lead_s > self._clock_lead_s + _CLOCK_JITTER_S:
            self._leaps_s[now] = lead_s - self._clock_lead_s
        self._clock_lead_s = lead_s
        leapt_s = sum(leap_s for seen_at, leap_s in self._leaps_s.items() if now - seen_at < self.keep_s)
        after = time.time() + _GRACE_S if now - self._set_back_at >= self.keep_s else math.inf
        return time.time() - leapt_s - self.keep_s, after

    def _drop_notes_of_filed(self) -> None:
        """Drop the note of each file that has its row, so that a store that loses the row is found out."""
        if present := [name for name in self.folder.notes.unfiled() if (self.folder.root / name).exists()]:
            # With the lock, since whoever deletes a slide notes its files while they still have rows.
            with suppress(Timeout), self.folder.deletion_lock.acquire(blocking=False):
                for name in set(present) - self.retention.unknown(present):
                    self.folder.notes.drop_unfiled(name)

    def _delete_pixels(self, slide: SlideRow) -> None:
        """Delete a slide's instances and its results' objects, except those that later reports refer to."""
        objects = (
            f"{row.folder}/{name}"
            for row in slide.results
            for name in (*row.result.files, OVERVIEW_FILE)
            if name not in _KEPT_FILES
        )
        for name in (*objects, *(row.path for row in slide.instances if row.path)):
            self.folder.remove(name)

    def _delete_replaced_copies(self) -> None:
        """Delete each replaced copy whose successor has gone, by retention or at an administrator's word."""
        root, notes = self.folder.root, self.folder.notes
        for name, successors in notes.successors().items():
            if any((root / successor).exists() for successor in successors) or root / name in self.in_use():
                continue
            unknown = self.retention.unknown([name, *successors])
            if unknown.issuperset(successors):
                if name in unknown:  # or the successor was never filed
                    self.folder.remove(name)
                for successor in successors:
                    notes.drop_replaced(name, successor)
