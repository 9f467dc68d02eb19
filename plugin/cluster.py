"""The local Dask cluster. Its ports are on loopback and take only the holder of this run's keys."""

import logging
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager

import dask
from distributed import Client, LocalCluster, Security, Worker, WorkerPlugin

from plugin.process import set_up_process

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
        worker.http_server.stop()


@contextmanager
def local_cluster(workers: int = 1) -> Iterator[Client]:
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
        yield client


async def _stop_http(cluster: LocalCluster) -> None:
    assert cluster.scheduler is not None
    cluster.scheduler.http_server.stop()
