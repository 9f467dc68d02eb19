"""Takes a worker's signs of life from outside its process.

Dask's heartbeats will not do: they go on while a task hangs, and stop while a long step holds the GIL.
"""

import time
from contextlib import suppress
from typing import Any, Self

import psutil
from distributed import Nanny, Status
from tornado.ioloop import PeriodicCallback

SIGNS_OF_LIFE = "signs of life"
_INTERVAL_S = 2
_NOISE_S = 0.1  # processor time is counted in ticks, and idle threads wake now and then


class WatchfulNanny(Nanny):
    """Tells the pool when its worker has used the processor: at all, and outside Dask's own thread."""

    def __init__(self, *arguments: Any, stall_seconds: float, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._stall_s, self._ran_at = stall_seconds, time.monotonic()
        self._pid, self._total_s, self._task_s = 0, 0.0, 0.0

    async def start_unsafe(self) -> Self:
        """Begin to watch the worker, and then start it."""
        self.periodic_callbacks[SIGNS_OF_LIFE] = watch = PeriodicCallback(self._look, 1000 * _INTERVAL_S)
        watch.start()  # now, since a worker may stall while it starts
        await super().start_unsafe()  # type: ignore[no-untyped-call]
        return self

    def _look(self) -> None:
        """Look at the worker's process, if there is one."""
        with suppress(psutil.Error):
            if self.pid:
                self._look_at(psutil.Process(self.pid))

    def _look_at(self, process: psutil.Process) -> None:
        """Report the processor time that the worker has used, or kill one that stalls as it starts."""
        threads = {thread.id: thread.user_time + thread.system_time for thread in process.threads()}
        total_s = sum(process.cpu_times()[:2])
        task_s = total_s - threads.get(process.pid, 0)
        has_run = process.pid != self._pid or total_s > self._total_s
        has_worked = process.pid != self._pid or task_s > self._task_s + _NOISE_S
        self._pid, self._total_s = process.pid, total_s
        has_joined = self.process and self.process.status == Status.running
        if has_worked:
            self._task_s = task_s
        if has_run:
            self._ran_at = time.monotonic()
            if has_joined:
                sign = {"worker": self.worker_address, "has_worked": has_worked}
                self.log_event(SIGNS_OF_LIFE, sign)  # type: ignore[no-untyped-call]
        elif not has_joined and time.monotonic() - self._ran_at > self._stall_s:
            process.kill()  # the pool does not know of it yet
