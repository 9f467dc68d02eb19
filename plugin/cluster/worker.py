"""The pool keeps a record of each worker: its task, its signs of life, and whether it is fit for work."""

import logging
import math
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import distributed

from models.base.errors import GleasonError
from models.base.files import DRAFT_PREFIX
from plugin.cluster.worker_check import Requirements, examine, software, take_probe

_logger = logging.getLogger(__name__)

_CHECK_INTERVAL_S = 10


class WorkerLostError(GleasonError):
    """A worker died or was replaced while it had a task, which may have been the cause."""


class SchedulerLostError(GleasonError):
    """The scheduler went away while a task ran. The task was not the cause."""


@dataclass
class Task:
    """A call on a worker. The pool sets its `outcome`."""

    remote: distributed.Future[Any]
    outcome: Future[Any] = field(default_factory=Future)
    progress: float = 0
    is_routine_check: bool = False


@dataclass
class Worker:
    """One process of the cluster, which takes one task at a time."""

    address: str
    device: str | None = None  # once it has passed its check
    refusal: str | None = None
    task: Task | None = None
    checked_for: Requirements | None = None
    idle_since: float = 0
    doubted_at: float = -math.inf  # when its machine last failed a task
    silence_s: float = 0  # since its last sign of life; with a task, only that task's work is one
    heartbeat_at: float = 0  # by the scheduler's clock
    without_heartbeat_s: float = 0
    without_running_s: float = 0  # since its process last used the processor at all

    @property
    def is_busy(self) -> bool:
        """Tell whether it has a task other than a routine check."""
        task = self.task
        return bool(task and not task.is_routine_check)

    def grow_older(self, elapsed_s: float, heartbeat_at: float, stall_s: float) -> None:
        """Add the time since the pool's last look to its silence, unless it has shown life."""
        is_idle_and_alive = not self.task and heartbeat_at != self.heartbeat_at
        self.silence_s = 0 if is_idle_and_alive else self.silence_s + elapsed_s
        self.without_heartbeat_s = (
            self.without_heartbeat_s + elapsed_s if heartbeat_at == self.heartbeat_at else 0
        )
        self.heartbeat_at = heartbeat_at
        self.without_running_s += elapsed_s
        # Dask's own thread works for a task while it sends no heartbeats: it imports what the task needs.
        if self.without_heartbeat_s > stall_s / 4:
            self.silence_s = min(self.silence_s, self.without_running_s)

    def note_life(self, has_worked: bool) -> None:
        """Note that its process has used the processor, and whether that was for its task."""
        self.without_running_s = 0
        if has_worked or not self.task:
            self.silence_s = 0

    def doubt(self) -> None:
        """Have it checked again before its next task, since its machine has failed one."""
        self.checked_for, self.doubted_at = None, time.monotonic()

    def check_if_due(self, requirements: Requirements, is_outside: bool, submit: Callable[..., Task]) -> None:
        """Give this idle worker the check that is due, whose outcome sets its device or its refusal.

        A refused worker gets another chance, and one on another machine shows that it still has the share.
        """
        is_time = time.monotonic() - self.idle_since > _CHECK_INTERVAL_S
        is_whole_check = self.checked_for != requirements or (is_time and not self.device)
        if not is_whole_check and not (is_time and is_outside):
            return
        probe = requirements.shared / f"{DRAFT_PREFIX}{uuid.uuid4().hex}" if is_outside else None
        self.checked_for = requirements
        try:
            if probe:
                probe.touch()
        except OSError as error:
            self._refuse(f"{requirements.shared} cannot be written from here ({error.strerror})")
            self.idle_since = time.monotonic()
            return
        if is_whole_check:
            self.device = None
            task = submit(self, examine, software() if is_outside else None, requirements, probe)
        else:
            task = submit(self, take_probe, probe, self.device)
            task.is_routine_check = True
        task.outcome.add_done_callback(partial(self._note_check, probe))

    def _note_check(self, probe: Path | None, outcome: Future[tuple[bool, str]]) -> None:
        """Admit or refuse the worker by the outcome of its check."""
        if probe:
            with suppress(OSError):
                probe.unlink()
        if isinstance(error := outcome.exception(), WorkerLostError | SchedulerLostError):
            return
        is_fit, text = (False, f"it cannot run this version ({error!r})") if error else outcome.result()
        if not is_fit:
            self._refuse(text)
        elif not self.device:
            self.device, self.refusal = text, None
            _logger.info("Worker %s is ready: %s", self.address, text)

    def _refuse(self, cause: str) -> None:
        """Take the worker out of use. The log gives each cause only once."""
        if cause != self.refusal:
            _logger.error("Worker %s is refused: %s", self.address, cause)
        self.device, self.refusal = None, cause
