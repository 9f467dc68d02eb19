"""The pool knows which workers may be used, and gives each one task at a time.

Dask runs, watches and restarts the workers. The pool makes up for three things that Dask does: it gives tasks
to a worker with other code, cancels them for good when the scheduler restarts, and lets a cancelled task run
on.
"""

import logging
import math
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import ExitStack, suppress
from typing import Any

import distributed

from plugin.cluster.connection import ClockWatch, Connection, local_cluster, outside_cluster, security_of
from plugin.cluster.nanny import SIGNS_OF_LIFE
from plugin.cluster.worker import SchedulerLostError as SchedulerLostError
from plugin.cluster.worker import Task as Task
from plugin.cluster.worker import Worker as Worker
from plugin.cluster.worker import WorkerLostError as WorkerLostError
from plugin.cluster.worker_check import Requirements, software
from plugin.cluster.worker_count import workers_here
from plugin.config.settings import Settings

_logger = logging.getLogger(__name__)

MOST_ATTEMPTS = 3
_LOOK_INTERVAL_S, _RECONNECT_WAIT_S, _ANSWER_TIMEOUT_S = 1, 2, 60
_SLOW_ANSWER_S = 10
_LONGEST_LOOK_S = 5  # a pause of this process itself is no silence of the workers
PROGRESS_TOPIC = "progress"


class Pool:
    """The workers of a local or an outside cluster. One thread drives it with `step`, and any may read it."""

    def __init__(
        self, settings: Settings, requirements: Requirements, local_workers: int | None = None
    ) -> None:
        if requirements.model and not settings.scheduler:  # training keeps to one worker for each card
            local_workers = local_workers or settings.workers or workers_here()
        self._settings, self.requirements, self._local_workers = settings, requirements, local_workers
        self._open, self._next_look_at, self.outage = ExitStack(), 0.0, ""
        self._connection: Connection | None = None
        self._scheduler_id: str | None = None
        self.workers: dict[str, Worker] = {}
        self.stalls, self._looked_at = 0, time.monotonic()
        self.staffed_at: float | None = None  # when it last had a fit worker
        self._asked_at = math.inf  # while the scheduler owes an answer
        self._clock = ClockWatch()
        self._dismissed: set[str] = set()
        if settings.scheduler:
            security_of(settings.cluster_key)
            software()

    def step(self) -> None:
        """Ask the scheduler for its workers if that is due, collect finished tasks, and start the workers'
        checks.
        """
        if self._clock.was_set_back():
            self.close()
        if time.monotonic() >= self._next_look_at:
            self._look()
        for worker in list(self.workers.values()):
            if worker.task and worker.task.remote.done():
                self._finish(worker, worker.task)
                worker.idle_since = time.monotonic()
            if not worker.task and worker.address in self.workers:
                worker.check_if_due(self.requirements, bool(self._settings.scheduler), self.submit)
        if self.working():
            self.staffed_at = time.monotonic()

    def close(self) -> None:
        """Fail the running tasks and leave the cluster. A later `step` connects again."""
        workers, self.workers, self._connection, self._scheduler_id = self.workers, {}, None, None
        for task in filter(None, (worker.task for worker in workers.values())):
            task.outcome.set_exception(SchedulerLostError("the scheduler went away"))
        self._open.close()

    def idle(self) -> list[Worker]:
        """Return the workers that can take a task now. One whose machine has failed a task comes last."""
        fit = (worker for worker in self.working() if worker.checked_for == self.requirements)
        return sorted((worker for worker in fit if not worker.task), key=lambda worker: worker.doubted_at)

    @property
    def is_at_rest(self) -> bool:
        """Tell whether it has workers, and none is busy."""
        workers = list(self.workers.values())
        return bool(workers) and not any(worker.is_busy for worker in workers)

    def working(self) -> list[Worker]:
        """Return the workers that have passed their check and have not stalled, busy or not."""
        return [worker for worker in self.workers.values() if worker.device and not self._is_stalled(worker)]

    def stalled(self) -> list[Worker]:
        """Return the workers that have been silent for half of stall_seconds.

        They are replaced at all of it.
        """
        return list(filter(self._is_stalled, self.workers.values()))

    def problems(self) -> list[str]:
        """Return a line for each thing that is wrong with the scheduler or a worker."""
        workers = list(self.workers.values())
        lines = [
            f"worker {worker.address} is refused: {worker.refusal}" for worker in workers if worker.refusal
        ]
        lines += [
            f"worker {worker.address} has done nothing for {worker.silence_s:.0f} s"
            for worker in self.stalled()
        ]
        if self.outage:
            return [self.outage]
        if self._settings.scheduler and time.monotonic() - self._asked_at > _SLOW_ANSWER_S:
            return [f"the scheduler at {self._settings.scheduler} is slow to answer, or has stopped"]
        if self._settings.scheduler and not workers:
            return ["no worker has joined the scheduler, so the work waits; start gleason-node worker"]
        return lines

    def submit(self, worker: Worker, function: Callable[..., Any], *arguments: object) -> Task:
        """Run a function on this worker, and return its task."""
        assert self._connection
        remote = self._connection.client.submit(
            function, *arguments, workers=[worker.address], key=uuid.uuid4().hex
        )
        worker.task, worker.silence_s = Task(remote), 0
        return worker.task

    def abort(self, task: Task) -> None:
        """Stop a task by replacing its worker."""
        for worker in [worker for worker in self.workers.values() if worker.task is task]:
            self._replace(worker, "the task was aborted")

    def _replace(self, worker: Worker, cause: str) -> None:
        """Fail a worker's task and restart its process, since only a new process stops a task.

        The restart has a thread of its own, so that a machine that hangs holds up no other.
        """
        assert self._connection
        client = self._connection.client

        def restart() -> None:
            """Have Dask restart the worker, and ignore a cluster that has gone."""
            with suppress(OSError, KeyError, RuntimeError, CancelledError):
                client.restart_workers([worker.address], _ANSWER_TIMEOUT_S, raise_for_error=False)

        self._dismissed.add(worker.address)
        self._lose(worker, cause)
        threading.Thread(target=restart, daemon=True).start()

    def _is_stalled(self, worker: Worker) -> bool:
        """Tell whether a worker has been silent for half of stall_seconds."""
        return worker.silence_s > self._settings.stall_seconds / 2

    def _replace_the_stalled(self, heartbeats: dict[str, float]) -> None:
        """Age each worker by the time since the last look, and replace those silent for too long."""
        elapsed_s, self._looked_at = time.monotonic() - self._looked_at, time.monotonic()
        for worker in [worker for worker in self.workers.values() if not worker.refusal]:
            worker.grow_older(
                min(elapsed_s, _LONGEST_LOOK_S), heartbeats[worker.address], self._settings.stall_seconds
            )
            if worker.silence_s > self._settings.stall_seconds:
                cause = f"the worker did nothing for {self._settings.stall_seconds:g} s (stall_seconds)"
                _logger.error("Worker %s is replaced: %s", worker.address, cause)
                self.stalls += 1
                self._replace(worker, cause)

    def _look(self) -> None:
        """Bring the list of workers into step with the scheduler's, or note that the scheduler is gone."""
        try:
            heartbeats = self._heartbeats()
        except (OSError, RuntimeError, CancelledError) as error:
            outage = "the workers are gone; starting new ones"
            if self._settings.scheduler:
                outage = (
                    f"the scheduler at {self._settings.scheduler} does not answer, or has another cluster_key"
                )
            if outage != self.outage:
                _logger.error("%s (%s)", outage, type(error).__name__)
            self.outage = outage
            self.close()
            self._next_look_at = time.monotonic() + _RECONNECT_WAIT_S
            return
        self.outage, self._next_look_at = "", time.monotonic() + _LOOK_INTERVAL_S
        for worker in [worker for worker in self.workers.values() if worker.address not in heartbeats]:
            self._lose(worker)
        self._dismissed &= set(heartbeats)
        self.workers = {
            address: self.workers.get(address) or Worker(address)
            for address in heartbeats
            if address not in self._dismissed
        }
        self._replace_the_stalled(heartbeats)

    def _heartbeats(self) -> dict[str, float]:
        """Return when each running worker sent its last heartbeat, by its address. Connect if need be."""
        if not self._connection:
            self._connection = self._open.enter_context(
                outside_cluster(self._settings)
                if self._settings.scheduler
                else local_cluster(self._local_workers, self._settings.stall_seconds)
            )
            self._connection.client.subscribe_topic(PROGRESS_TOPIC, self._note_progress)
            self._connection.client.subscribe_topic(SIGNS_OF_LIFE, self._note_life)
        client, is_alive = self._connection
        if client.status != "running" or not client.scheduler or not is_alive():
            raise ConnectionError
        self._asked_at = time.monotonic()
        try:
            found = client.sync(client.scheduler.identity, n_workers=-1, callback_timeout=_ANSWER_TIMEOUT_S)
        finally:
            self._asked_at = math.inf
        self._scheduler_id = self._scheduler_id or found["id"]
        if found["id"] != self._scheduler_id:  # a new one knows nothing of the tasks
            raise ConnectionError
        return {
            address: worker["last_seen"]
            for address, worker in found["workers"].items()
            if worker["status"] == "running"
        }

    def _finish(self, worker: Worker, task: Task) -> None:
        """Give an ended task its outcome, and free its worker."""
        try:
            if task.remote.status == "error" and not isinstance(
                error := task.remote.exception(_ANSWER_TIMEOUT_S), distributed.KilledWorker
            ):
                worker.task = None
                task.outcome.set_exception(error)
                return
            value = task.remote.result(_ANSWER_TIMEOUT_S)
        except (distributed.KilledWorker, OSError, RuntimeError, CancelledError):
            self._look()  # if the scheduler is what went, the task is not to blame
            if worker.address in self.workers:
                self._lose(worker)
        else:
            worker.task = None
            task.outcome.set_result(value)

    def _lose(self, worker: Worker, cause: str = "the worker died, perhaps for lack of memory") -> None:
        """Forget a worker, and fail its task with this cause."""
        self.workers = {address: other for address, other in self.workers.items() if other is not worker}
        task, worker.task = worker.task, None
        if task and not task.outcome.done():
            task.remote.release()
            task.outcome.set_exception(WorkerLostError(cause))

    def _note_progress(self, event: tuple[float, dict[str, Any]]) -> None:
        """Note the progress that a task has reported, which is a sign of life too."""
        if (worker := self.workers.get(event[1]["worker"])) and (task := worker.task):
            task.progress, worker.silence_s = event[1]["done"], 0

    def _note_life(self, event: tuple[float, dict[str, Any]]) -> None:
        """Pass on a nanny's word that its worker has used the processor."""
        if worker := self.workers.get(event[1]["worker"]):
            worker.note_life(event[1]["has_worked"])


def report_progress(done: float) -> None:
    """Tell the pool, from within a task, what share of it is done."""
    worker = distributed.get_worker()
    worker.log_event(PROGRESS_TOPIC, {"worker": worker.address, "done": float(done)})
