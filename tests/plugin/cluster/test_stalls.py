"""A worker that has stopped or hangs is replaced. One that is busy without a word is not."""

import os
import signal
import threading
import time
from contextlib import closing
from functools import partial
from itertools import takewhile

import pytest

from conformance.node_process import NodeProcess
from plugin.cluster.pool import Pool, WorkerLostError
from plugin.cluster.worker_check import Requirements
from plugin.config.settings import Settings
from tests.support import wait_until, worker_processes

pytestmark = pytest.mark.long
STALL_S = 10


@pytest.fixture(scope="module")
def pool(tmp_path_factory):
    with (
        pytest.MonkeyPatch.context() as patch,
        closing(
            Pool(Settings(stall_seconds=STALL_S), Requirements(tmp_path_factory.mktemp("pool")), 1)
        ) as pool,
    ):
        patch.setattr("plugin.cluster.worker.examine", lambda *_: (True, "CPU"))  # no model is needed here
        yield pool


def run(pool, function, *arguments):
    """The outcome, and whether the worker was called stalled meanwhile."""
    (worker,) = wait_until(lambda: pool.step() or pool.idle())
    task, seen = pool.submit(worker, function, *arguments), []
    wait_until(lambda: pool.step() or seen.extend(pool.problems()) or task.outcome.done())
    return task.outcome, any("has done nothing" in problem for problem in seen)


def test_a_hung_task_and_a_stopped_worker_are_shown_and_replaced(pool):
    def stop():
        os.kill(os.getpid(), signal.SIGSTOP)

    before = pool.stalls
    for fault in (partial(time.sleep, 600), stop):
        outcome, was_shown = run(pool, fault)
        with pytest.raises(WorkerLostError, match="did nothing for 10 s"):
            outcome.result()
        assert was_shown
    idle_worker = run(pool, os.getpid)[0].result()
    os.kill(idle_worker, signal.SIGSTOP)
    wait_until(lambda: pool.step() or pool.stalls == before + 3)
    assert run(pool, os.getpid)[0].result() != idle_worker


def test_a_long_step_that_holds_the_gil_is_left_alone(pool):
    def long_step():
        """One call into C, during which neither progress nor Dask's heartbeat gets out."""
        is_before_the_end = (time.monotonic() + 2 * STALL_S).__gt__
        return all(takewhile(is_before_the_end, iter(time.monotonic, None)))

    outcome, was_shown = run(pool, long_step)
    assert (outcome.result(), was_shown) == (True, False)


def test_a_task_that_is_slow_to_unpack_is_left_alone(pool):
    """Dask unpickles it on its own thread, and so imports there what the task needs."""
    worker = run(pool, os.getpid)[0].result()

    def unpack():
        if os.getpid() != worker:  # the scheduler unpacks it too
            return SlowToUnpack()
        end = time.monotonic() + 2 * STALL_S
        while time.monotonic() < end:
            pass
        return threading.current_thread().name

    class SlowToUnpack:
        def __reduce__(self):
            return unpack, ()

    outcome, was_shown = run(pool, str, SlowToUnpack())
    assert (outcome.result(), was_shown) == ("MainThread", False)


def test_a_node_says_that_its_worker_has_stopped_and_replaces_it_even_while_it_starts(tmp_path):
    def shows(line):
        return f"\ngleason_{line}\n" in node.get("/metrics")[1]

    (tmp_path / "node.toml").write_text(f"stall_seconds = {STALL_S}")
    with NodeProcess(tmp_path / "data", "--config", tmp_path / "node.toml") as node:
        wait_until(lambda: shows("workers 1.0"))
        (first,) = worker_processes(node.process)
        first.suspend()
        wait_until(
            lambda: shows("stalled_workers 1.0") and shows("workers 0.0") and node.get("/healthz")[0] == 503
        )
        (starting,) = wait_until(lambda: set(worker_processes(node.process)) - {first})
        starting.suspend()
        wait_until(lambda: shows("workers 1.0"), 200)
        assert (first.is_running(), starting.is_running()) == (False, False)
        assert shows("worker_stalls_total 1.0")
        assert node.get("/healthz")[0] == 200
