"""Offers a pool of workers as an Executor, for the commands that run once: `analyze` and `train`."""

import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Executor, Future
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from models.base.errors import NoWorkersError
from plugin.cluster.pool import MOST_ATTEMPTS, Pool, SchedulerLostError, Worker, WorkerLostError

_STEP_S = 0.01
_PATIENCE_S = 120


@dataclass
class _Call:
    """A function that waits for a worker, with the attempts that it has cost."""

    function: Callable[[], Any]
    outcome: Future[Any] = field(default_factory=Future)
    attempts: int = 0


class PoolExecutor(Executor):
    """An executor that runs a task again if its worker, its machine or the scheduler failed it.

    Dask's own executor would cancel it.
    """

    def __init__(self, pool: Pool) -> None:
        self._pool, self._stop = pool, threading.Event()
        self._waiting: deque[_Call] = deque()
        self._thread = threading.Thread(target=self._drive, daemon=True)
        self._thread.start()

    def submit(self, function: Callable[..., Any], /, *arguments: Any, **options: Any) -> Future[Any]:
        """Queue a call for the next idle worker, and return its future."""
        self._waiting.append(call := _Call(partial(function, *arguments, **options)))
        return call.outcome

    def shutdown(self, wait: bool = True, *, cancel_futures: bool = False) -> None:
        """Close the pool at once. Calls that have not ended are not waited for."""
        self._stop.set()
        self._thread.join()

    def _drive(self) -> None:
        """Hand waiting calls to idle workers until the shutdown, and fail them if no worker comes."""
        served_at = time.monotonic()
        with closing(self._pool) as pool:
            while not self._stop.wait(_STEP_S):
                try:
                    pool.step()
                    for worker in pool.idle()[: len(self._waiting)]:
                        task = pool.submit(worker, self._waiting[0].function)
                        task.outcome.add_done_callback(partial(self._settle, worker, self._waiting.popleft()))
                    if not self._waiting or any(worker.device for worker in pool.workers.values()):
                        served_at = time.monotonic()
                    elif time.monotonic() - served_at > _PATIENCE_S:
                        raise NoWorkersError("; ".join(pool.problems()) or "no worker came up")
                except Exception as error:  # noqa: BLE001 - it is raised where the results are awaited
                    while self._waiting:
                        self._waiting.popleft().outcome.set_exception(error)

    def _settle(self, worker: Worker, call: _Call, attempt: Future[Any]) -> None:
        """Pass an attempt's outcome on to its caller, or queue the call again."""
        error = attempt.exception()
        call.attempts += not isinstance(error, SchedulerLostError)
        if isinstance(error, OSError):
            worker.doubt()
        if (
            isinstance(error, WorkerLostError | SchedulerLostError | OSError)
            and call.attempts < MOST_ATTEMPTS
        ):
            self._waiting.appendleft(call)
        elif error:
            call.outcome.set_exception(error)
        else:
            call.outcome.set_result(attempt.result())
