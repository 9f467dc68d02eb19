"""The workers that may be used, each with one task at a time. One thread drives it; any may read it.

Dask runs, watches and restarts the workers. Here is only what it does not do: it gives tasks to a worker with
other code, cancels them for good when the scheduler restarts, and lets a cancelled task run on.
"""

import logging
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import Any

import distributed

from plugin.cluster.admission import admit, needs_examining
from plugin.cluster.connection import Connection, local_cluster, outside_cluster
from plugin.cluster.key import security_of
from plugin.cluster.nanny import SIGNS_OF_LIFE
from plugin.cluster.worker import SchedulerLostError as SchedulerLostError
from plugin.cluster.worker import Task as Task
from plugin.cluster.worker import Worker as Worker
from plugin.cluster.worker import WorkerLostError as WorkerLostError
from plugin.cluster.worker_check import Requirements, software
from plugin.config.settings import Settings

_logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
_LOOK_INTERVAL_S, _RECONNECT_WAIT_S, _ANSWER_TIMEOUT_S = 1, 2, 60
_LONGEST_LOOK_S = 5  # a pause of this process itself is no silence of the workers
_PROGRESS = "progress"


class Pool:
    def __init__(
        self, settings: Settings, requirements: Requirements, local_workers: int | None = None
    ) -> None:
        self._settings, self.requirements, self._local_workers = settings, requirements, local_workers
        self._open, self._next_look_at, self._outage = ExitStack(), 0.0, ""
        self._connection: Connection | None = None
        self._scheduler_id: str | None = None
        self.members: dict[str, Worker] = {}
        self.stalls, self._looked_at = 0, time.monotonic()
        self._dismissed: set[str] = set()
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
                admit(member, self.requirements, bool(self._settings.scheduler), self.submit)

    def close(self) -> None:
        members, self.members, self._connection, self._scheduler_id = self.members, {}, None, None
        for task in filter(None, (member.task for member in members.values())):
            task.outcome.set_exception(SchedulerLostError("the scheduler went away"))
        self._open.close()

    def idle(self) -> list[Worker]:
        fit = (member for member in self.working() if not self._needs_examining(member))
        return [member for member in fit if not member.task]

    @property
    def is_at_rest(self) -> bool:
        """It has workers, and none has a task."""
        members = list(self.members.values())
        return bool(members) and not any(member.task for member in members)

    def working(self) -> list[Worker]:
        return [member for member in self.members.values() if member.device and not self._is_stalled(member)]

    def stalled(self) -> list[Worker]:
        """They are replaced after as long again."""
        return list(filter(self._is_stalled, self.members.values()))

    def problems(self) -> list[str]:
        members = list(self.members.values())
        lines = [
            f"worker {member.address} is refused: {member.refusal}" for member in members if member.refusal
        ]
        lines += [
            f"worker {member.address} has done nothing for {member.silence_s:.0f} s"
            for member in self.stalled()
        ]
        if self._outage:
            return [self._outage]
        if self._settings.scheduler and not members:
            return ["no worker has joined the scheduler, so the work waits; start gleason-node worker"]
        return lines

    def submit(self, member: Worker, function: Callable[..., Any], *arguments: object) -> Task:
        assert self._connection
        remote = self._connection.client.submit(
            function, *arguments, workers=[member.address], key=uuid.uuid4().hex
        )
        member.task, member.silence_s = Task(remote), 0
        return member.task

    def abort(self, task: Task) -> None:
        for member in [member for member in self.members.values() if member.task is task]:
            self._replace(member, "the task was aborted")

    def _replace(self, member: Worker, cause: str) -> None:
        """Only a new process stops a task. A machine that hangs must not hold up the work of the others."""
        assert self._connection
        client = self._connection.client

        def restart() -> None:
            with suppress(OSError, KeyError, RuntimeError, CancelledError):
                client.restart_workers([member.address], _ANSWER_TIMEOUT_S, raise_for_error=False)

        self._dismissed.add(member.address)
        self._lose(member, cause)
        threading.Thread(target=restart, daemon=True).start()

    def _is_stalled(self, member: Worker) -> bool:
        return member.silence_s > self._settings.stall_seconds / 2

    def _replace_the_stalled(self, heartbeats: dict[str, float]) -> None:
        elapsed_s, self._looked_at = time.monotonic() - self._looked_at, time.monotonic()
        for member in [member for member in self.members.values() if not member.refusal]:
            member.grow_older(
                min(elapsed_s, _LONGEST_LOOK_S), heartbeats[member.address], self._settings.stall_seconds
            )
            if member.silence_s > self._settings.stall_seconds:
                cause = f"the worker did nothing for {self._settings.stall_seconds:g} s (stall_seconds)"
                _logger.error("Worker %s is replaced: %s", member.address, cause)
                self.stalls += 1
                self._replace(member, cause)

    def _look(self) -> None:
        try:
            heartbeats = self._heartbeats()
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
        for member in [member for member in self.members.values() if member.address not in heartbeats]:
            self._lose(member)
        self._dismissed &= set(heartbeats)
        self.members = {
            address: self.members.get(address) or Worker(address)
            for address in heartbeats
            if address not in self._dismissed
        }
        self._replace_the_stalled(heartbeats)

    def _heartbeats(self) -> dict[str, float]:
        """When each running worker sent its last, by its address."""
        if not self._connection:
            self._connection = self._open.enter_context(
                outside_cluster(self._settings)
                if self._settings.scheduler
                else local_cluster(self._local_workers, self._settings.stall_seconds)
            )
            self._connection.client.subscribe_topic(_PROGRESS, self._note_progress)
            self._connection.client.subscribe_topic(SIGNS_OF_LIFE, self._note_life)
        client, is_alive = self._connection
        if client.status != "running" or not client.scheduler or not is_alive():
            raise ConnectionError
        found = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=_ANSWER_TIMEOUT_S)
        self._scheduler_id = self._scheduler_id or found["id"]
        if found["id"] != self._scheduler_id:  # a new one knows nothing of the tasks
            raise ConnectionError
        return {
            address: worker["last_seen"]
            for address, worker in found["workers"].items()
            if worker["status"] == "running"
        }

    def _finish(self, member: Worker, task: Task) -> None:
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

    def _lose(self, member: Worker, cause: str = "the worker died, perhaps for lack of memory") -> None:
        self.members = {address: other for address, other in self.members.items() if other is not member}
        task, member.task = member.task, None
        if task and not task.outcome.done():
            task.remote.release()
            task.outcome.set_exception(WorkerLostError(cause))

    def _needs_examining(self, member: Worker) -> bool:
        return member.address in self.members and needs_examining(member, self.requirements)

    def _note_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        if (member := self.members.get(event[1]["worker"])) and (task := member.task):
            task.progress, member.silence_s = event[1]["done"], 0

    def _note_life(self, event: tuple[float, dict[str, Any]]) -> None:
        if member := self.members.get(event[1]["worker"]):
            member.note_life(event[1]["has_worked"])


def report_progress(done: float) -> None:
    """From a task. Dask's log takes none of NumPy's numbers."""
    worker = distributed.get_worker()
    worker.log_event(_PROGRESS, {"worker": worker.address, "done": float(done)})
