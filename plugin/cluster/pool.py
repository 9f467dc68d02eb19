"""The workers that may be used, each with one task at a time. One thread drives it; any may read it."""

import logging
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError, Future
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Any

import distributed

from models.base.errors import GleasonError
from models.base.files import DRAFT_PREFIX
from plugin.cluster.connection import Connection, local_cluster, outside_cluster
from plugin.cluster.key import security_of
from plugin.cluster.worker_check import Demands, examine, software
from plugin.config.settings import Settings

_logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
_LOOK_INTERVAL_S, _RECONNECT_WAIT_S, _SECOND_CHANCE_S, _ANSWER_TIMEOUT_S = 1, 2, 60, 60
_PROGRESS = "progress"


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


class Pool:
    def __init__(self, settings: Settings, demands: Demands, local_workers: int | None = None) -> None:
        self._settings, self.demands, self._local_workers = settings, demands, local_workers
        self._open, self._next_look_at, self._outage = ExitStack(), 0.0, ""
        self._connection: Connection | None = None
        self._scheduler_id: str | None = None
        self.members: dict[str, Member] = {}
        if settings.scheduler:
            security_of(settings.cluster_key)
            software()

    def step(self) -> None:
        if time.monotonic() >= self._next_look_at:
            self._look()
        for member in list(self.members.values()):
            if member.task and member.task.remote.done():
                self._finish(member, member.task)
            elif not member.task and self._needs_examining(member):
                self._examine(member)

    def close(self) -> None:
        members, self.members, self._connection, self._scheduler_id = self.members, {}, None, None
        for task in filter(None, (member.task for member in members.values())):
            task.outcome.set_exception(SchedulerLostError("the scheduler went away"))
        self._open.close()

    def idle(self) -> list[Member]:
        fit = (one for one in self.members.values() if one.device and not self._needs_examining(one))
        return [one for one in fit if not one.task]

    def problems(self) -> list[str]:
        members = list(self.members.values())
        lines = [f"worker {one.address} is refused: {one.refusal}" for one in members if one.refusal]
        if self._outage:
            return [self._outage]
        if self._settings.scheduler and not members:
            return ["no worker has joined the scheduler, so the work waits; start gleason-node worker"]
        return lines

    def submit(self, member: Member, function: Callable[..., Any], *arguments: object) -> Task:
        assert self._connection
        remote = self._connection.client.submit(
            function, *arguments, workers=[member.address], key=uuid.uuid4().hex
        )
        member.task = Task(remote)
        return member.task

    def abort(self, task: Task) -> None:
        """Only a new process stops a task."""
        for member in [one for one in self.members.values() if one.task is task]:
            assert self._connection
            self._lose(member)
            with suppress(OSError, KeyError):
                self._connection.client.restart_workers([member.address], _ANSWER_TIMEOUT_S, False)

    def _look(self) -> None:
        try:
            addresses = self._addresses()
        except (OSError, RuntimeError, CancelledError) as error:
            outage = "the workers are gone; starting new ones"
            if self._settings.scheduler:
                outage = (
                    f"the scheduler at {self._settings.scheduler} does not answer, or has another cluster_key"
                )
            if outage != self._outage:
                _logger.error("%s (%s)", outage, type(error).__name__)
            self._outage = outage
            self.close()
            self._next_look_at = time.monotonic() + _RECONNECT_WAIT_S
            return
        self._outage, self._next_look_at = "", time.monotonic() + _LOOK_INTERVAL_S
        for member in [one for one in self.members.values() if one.address not in addresses]:
            self._lose(member)
        self.members = {address: self.members.get(address) or Member(address) for address in addresses}

    def _addresses(self) -> list[str]:
        if not self._connection:
            self._connection = self._open.enter_context(
                outside_cluster(self._settings)
                if self._settings.scheduler
                else local_cluster(self._local_workers)
            )
            self._connection.client.subscribe_topic(_PROGRESS, self._note_progress)
        client, is_alive = self._connection
        if client.status != "running" or not client.scheduler or not is_alive():
            raise ConnectionError
        found = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=_ANSWER_TIMEOUT_S)
        self._scheduler_id = self._scheduler_id or found["id"]
        if found["id"] != self._scheduler_id:  # a new one knows nothing of the tasks
            raise ConnectionError
        return [address for address, worker in found["workers"].items() if worker["status"] == "running"]

    def _finish(self, member: Member, task: Task) -> None:
        try:
            if task.remote.status == "error" and not isinstance(
                error := task.remote.exception(_ANSWER_TIMEOUT_S), distributed.KilledWorker
            ):
                member.task = None
                task.outcome.set_exception(error)
                return
            value = task.remote.result(_ANSWER_TIMEOUT_S)
        except (distributed.KilledWorker, OSError, RuntimeError, CancelledError):
            self._look()  # if the scheduler is what went, the task is not to blame
            if member.address in self.members:
                self._lose(member)
        else:
            member.task = None
            task.outcome.set_result(value)

    def _lose(self, member: Member) -> None:
        self.members = {address: one for address, one in self.members.items() if one is not member}
        task, member.task = member.task, None
        if task and not task.outcome.done():
            task.remote.release()
            task.outcome.set_exception(WorkerLostError("the worker died, perhaps for lack of memory"))

    def _needs_examining(self, member: Member) -> bool:
        if member.address not in self.members:
            return False
        demands, at = member.examined or (None, 0)
        return demands != self.demands or (not member.device and time.monotonic() - at > _SECOND_CHANCE_S)

    def _examine(self, member: Member) -> None:
        is_outside, shared = bool(self._settings.scheduler), self.demands.shared
        probe = shared / f"{DRAFT_PREFIX}{uuid.uuid4().hex}" if is_outside else None

        def judge(outcome: Future[tuple[bool, str]]) -> None:
            if isinstance(error := outcome.exception(), WorkerLostError | SchedulerLostError):
                return
            is_fit, text = (False, f"it cannot run this version ({error!r})") if error else outcome.result()
            if is_fit and probe:
                try:
                    probe.unlink()
                except FileNotFoundError:
                    is_fit, text = False, f"its {shared} is not the same folder as here; share it"
            member.device, member.refusal = (text, None) if is_fit else (None, text)
            if is_fit:
                _logger.info("Worker %s is ready: %s", member.address, text)
            else:
                _logger.error("Worker %s is refused: %s", member.address, text)

        member.device, member.examined = None, (self.demands, time.monotonic())
        self.submit(
            member, examine, software() if is_outside else None, self.demands, probe
        ).outcome.add_done_callback(judge)

    def _note_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        if (member := self.members.get(event[1]["worker"])) and (task := member.task):
            task.progress = event[1]["done"]


def report_progress(done: float) -> None:
    """From a task."""
    worker = distributed.get_worker()
    worker.log_event(_PROGRESS, {"worker": worker.address, "done": done})
