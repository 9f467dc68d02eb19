"""Dask clusters: one of the node's own, or one on several machines. Every port takes only a key's holder."""

import logging
import math
import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

import dask
from distributed import Client, LocalCluster, Status, Worker, WorkerPlugin

from models.networks.runtime import visible_cards
from plugin.cluster.key import security_of, temporary_security
from plugin.cluster.nanny import WatchfulNanny
from plugin.cluster.worker_check import software
from plugin.config.process import keep_values_out_of_logs, set_up_process
from plugin.config.settings import Settings

_CONNECT_TIMEOUT_S = 5
_CONFIG = {
    "distributed.scheduler.allowed-failures": 0,  # whoever gave the task counts the attempts
    "distributed.deploy.lost-worker-timeout": "10 minutes",  # a busy machine takes over 15 s to start one
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Dask's own timers would keep an idle node busy. There is no dashboard, and no task to steal or copy.
    "distributed.admin.tick.interval": "250 ms",
    "distributed.admin.system-monitor.interval": "5 s",
    "distributed.scheduler.work-stealing": False,
    "distributed.scheduler.active-memory-manager.start": False,
    # With Dask's value, glibc maps each large array afresh, and a worker spends much time on page faults.
    "distributed.nanny.pre-spawn-environ.MALLOC_TRIM_THRESHOLD_": None,
    # malloc_trim leaves the top of each thread's own arena, which adds up to 100 MB.
    "distributed.nanny.pre-spawn-environ.MALLOC_ARENA_MAX": 1,
    # Dask would hold the numerical libraries to one thread; a worker has the machine to itself.
    "distributed.nanny.pre-spawn-environ.OMP_NUM_THREADS": None,
    "distributed.nanny.pre-spawn-environ.MKL_NUM_THREADS": None,
    "distributed.nanny.pre-spawn-environ.OPENBLAS_NUM_THREADS": None,
}


class Connection(NamedTuple):
    client: Client
    is_alive: Callable[[], bool] = lambda: True


class WorkerSetUp(WorkerPlugin):
    def __init__(self, cards: Sequence[str] = ()) -> None:
        self._cards = cards

    def setup(self, worker: Worker) -> None:
        set_up_process()
        keep_values_out_of_logs()
        software()  # as it is now, not after an upgrade under its feet
        worker.http_server.stop()  # Dask opens HTTP ports even without a dashboard
        if self._cards:
            os.environ["CUDA_VISIBLE_DEVICES"] = self._cards[int(worker.name) % len(self._cards)]


@contextmanager
def dask_configured() -> Iterator[None]:
    logging.getLogger("distributed").setLevel(logging.WARNING)
    with (
        tempfile.TemporaryDirectory(prefix="gleason-dask-") as scratch,
        dask.config.set(_CONFIG | {"temporary-directory": scratch}),
    ):
        yield


@contextmanager
def local_cluster(workers: int | None = None, stall_seconds: float = math.inf) -> Iterator[Connection]:
    """On loopback, with keys made for this run. One worker for each GPU, unless a number is given."""
    security, cards = temporary_security(), visible_cards()
    count = workers or len(cards) or 1
    with (
        dask_configured(),
        LocalCluster(
            n_workers=count,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tls://",
            security=security,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.ERROR,
            worker_class=WatchfulNanny,
            stall_seconds=stall_seconds,
            plugins=[WorkerSetUp(cards)],
        ) as cluster,
        Client(cluster, security=security, set_as_default=False) as client,
    ):
        cluster.sync(_stop_http, cluster)
        # Dask replaces a worker that dies, but gives up for good if the new one fails or is slow to start.
        given_up = Status.closed, Status.failed
        yield Connection(
            client, lambda: sum(nanny.status not in given_up for nanny in cluster.workers.values()) == count
        )


@contextmanager
def outside_cluster(settings: Settings) -> Iterator[Connection]:
    address, security = str(settings.scheduler), security_of(settings.cluster_key)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # the pool says what is wrong, and once
    with Client(address, security=security, timeout=_CONNECT_TIMEOUT_S, set_as_default=False) as client:
        yield Connection(client)


async def _stop_http(cluster: LocalCluster) -> None:
    assert cluster.scheduler is not None
    cluster.scheduler.http_server.stop()
