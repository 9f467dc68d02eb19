"""The local Dask cluster. Its ports are on loopback and take only the holder of this run's keys."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Self

import dask
from distributed import Client, LocalCluster, Security, Status, Worker, WorkerPlugin

from plugin.process import keep_values_out_of_logs, set_up_process

_CONFIG = {
    "distributed.scheduler.allowed-failures": 0,  # the job store counts the attempts
    "distributed.scheduler.http.routes": [],
    "distributed.worker.http.routes": [],
    "distributed.worker.profile.enabled": False,
    # Dask would hold the numerical libraries to one thread; a worker has the machine to itself.
    "distributed.nanny.pre-spawn-environ.OMP_NUM_THREADS": None,
    "distributed.nanny.pre-spawn-environ.MKL_NUM_THREADS": None,
    "distributed.nanny.pre-spawn-environ.OPENBLAS_NUM_THREADS": None,
}


class _WorkerSetUp(WorkerPlugin):
    def setup(self, worker: Worker) -> None:
        set_up_process()
        keep_values_out_of_logs()
        worker.http_server.stop()


class Workers:
    def __init__(self, count: int = 1) -> None:
        self._count = count
        self._running = ExitStack()

    def __enter__(self) -> Self:
        self._cluster, self.client = self._running.enter_context(_local_cluster(self._count))
        return self

    def __exit__(self, *_: object) -> None:
        self._running.close()

    @property
    def are_gone(self) -> bool:
        """Dask replaces a worker that dies, but gives up for good if the new one fails to start."""
        return all(nanny.status in (Status.closed, Status.failed) for nanny in self._cluster.workers.values())

    def restart(self) -> None:
        self.__exit__()
        self.__enter__()


@contextmanager
def _local_cluster(workers: int) -> Iterator[tuple[LocalCluster, Client]]:
    logging.getLogger("distributed").setLevel(logging.WARNING)
    security = Security.temporary()
    with (
        tempfile.TemporaryDirectory(prefix="gleason-dask-") as scratch,
        dask.config.set(_CONFIG | {"temporary-directory": scratch}),
        LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tls://",
            security=security,
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
            memory_limit=0,
            silence_logs=logging.ERROR,
        ) as cluster,
        Client(cluster, security=security, set_as_default=False) as client,
    ):
        # Dask opens HTTP ports even without a dashboard.
        cluster.sync(_stop_http, cluster)
        client.register_plugin(_WorkerSetUp())
        yield cluster, client


async def _stop_http(cluster: LocalCluster) -> None:
    assert cluster.scheduler is not None
    cluster.scheduler.http_server.stop()
