"""A worker as the pool knows it, and the task that it has."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import distributed

from models.base.errors import GleasonError
from plugin.cluster.worker_check import Requirements


class WorkerLostError(GleasonError):
    """The task may have been the cause."""


class SchedulerLostError(GleasonError):
    """The task was not the cause."""


@dataclass
class Task:
    remote: distributed.Future[Any]
    outcome: Future[Any] = field(default_factory=Future)
    progress: float = 0


@dataclass
class Worker:
    address: str
    device: str | None = None  # once it has passed
    refusal: str | None = None
    task: Task | None = None
    examined: tuple[Requirements, float] | None = None
    silence_s: float = 0  # since its last sign of life; with a task, only that task's work is one
    heartbeat_at: float = 0  # by the scheduler's clock
    without_heartbeat_s: float = 0
    without_running_s: float = 0  # since its process last used the processor at all

    def grow_older(self, elapsed_s: float, heartbeat_at: float, stall_s: float) -> None:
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
        self.without_running_s = 0
        if has_worked or not self.task:
            self.silence_s = 0
