"""A worker as the pool knows it, and the task that it has."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from typing import Any

import distributed

from models.base.errors import GleasonError
from plugin.cluster.worker_check import Demands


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
class Member:
    address: str
    device: str | None = None  # once it has passed
    refusal: str | None = None
    task: Task | None = None
    examined: tuple[Demands, float] | None = None
    silence_s: float = 0  # since its last sign of life; with a task, only that task's work is one
