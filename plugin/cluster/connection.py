"""Starts a Dask cluster of this process, or connects to one on several machines. Every port needs a key."""

import logging
import math
import os
import ssl
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

import dask
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from distributed import Client, LocalCluster, Security, Status, Worker, WorkerPlugin

from models.networks.runtime import visible_cards
from plugin.cluster.nanny import WatchfulNanny
from plugin.cluster.worker_check import software
from plugin.config.process import keep_values_out_of_logs, set_up_process
from plugin.config.settings import Settings, SettingsError

_logger = logging.getLogger(__name__)

_CONNECT_TIMEOUT_S = 5
_HARMLESS_SETBACK_S = 2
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
    """A client of a cluster, with a way to ask whether the cluster still replaces its workers."""

    client: Client
    is_alive: Callable[[], bool] = lambda: True


class ClockWatch:
    """Notices that the clock has been set back, after which Dask must be started anew.

    Its timers go by the time of day, so its heartbeats and messages would pause for as long as the setback.
    """

    def __init__(self) -> None:
        self._lead_s = time.time() - time.monotonic()

    def was_set_back(self) -> bool:
        """Tell whether that has happened since the last call."""
        before_s, self._lead_s = self._lead_s, time.time() - time.monotonic()
        if is_set_back := before_s - self._lead_s > _HARMLESS_SETBACK_S:
            _logger.warning("The clock was set back by %.0f s, so Dask starts anew", before_s - self._lead_s)
        return is_set_back


class WorkerSetUp(WorkerPlugin):
    """Prepares each worker's process: its logs, its ports and its GPU."""

    def __init__(self, cards: Sequence[str] = ()) -> None:
        self._cards = cards

    def setup(self, worker: Worker) -> None:
        """Prepare a worker's process as it starts."""
        set_up_process()
        keep_values_out_of_logs()
        software()  # as it is now, not after an upgrade under its feet
        worker.http_server.stop()  # Dask opens HTTP ports even without a dashboard
        if self._cards:
            os.environ["CUDA_VISIBLE_DEVICES"] = self._cards[int(worker.name) % len(self._cards)]


@contextmanager
def dask_configured() -> Iterator[None]:
    """Apply the node's configuration of Dask, with a scratch folder that is removed afterwards."""
    logging.getLogger("distributed").setLevel(logging.WARNING)
    with (
        tempfile.TemporaryDirectory(prefix="gleason-dask-") as scratch,
        dask.config.set(_CONFIG | {"temporary-directory": scratch}),
    ):
        yield


@contextmanager
def local_cluster(workers: int | None = None, stall_seconds: float = math.inf) -> Iterator[Connection]:
    """Run a cluster on loopback, with a key made for this run.

    It has one worker for each GPU, or one for the processor, unless a number is given.
    """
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
    """Connect to the scheduler that the settings name."""
    address, security = str(settings.scheduler), security_of(settings.cluster_key)
    logging.getLogger("distributed").setLevel(logging.CRITICAL)  # the pool says what is wrong, and once
    with Client(address, security=security, timeout=_CONNECT_TIMEOUT_S, set_as_default=False) as client:
        yield Connection(client)


async def _stop_http(cluster: LocalCluster) -> None:
    """Close the HTTP port that Dask's scheduler opens even without a dashboard."""
    assert cluster.scheduler is not None
    cluster.scheduler.http_server.stop()


# No date ends a key (RFC 5280, 4.1.2.5), so neither a long run nor a change of the clock locks workers out.
_VALIDITY = datetime(1970, 1, 1, tzinfo=UTC), datetime(9999, 12, 31, 23, 59, 59, tzinfo=UTC)


def write_cluster_key(path: Path) -> None:
    """Write a new key to a new file, which only its owner can read."""
    path.touch(mode=0o600, exist_ok=False)
    path.write_text(_new_key())


def security_of(key: Path | None) -> Security:
    """Return Dask's TLS settings for the key in this file. Raise SettingsError if it holds none."""
    try:
        ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT).load_cert_chain(str(key), password="")
    except OSError as error:
        raise SettingsError(
            f"wrong setting: cluster_key: copy the file that `gleason-node scheduler` made to {key} ({error})"
        ) from error
    return _security(str(key))


def temporary_security() -> Security:
    """Return Dask's TLS settings for a key of this run alone. Dask's own would end after 365 days."""
    return _security(_new_key())


def _security(file_or_pem: str) -> Security:
    """Return TLS settings in which one key serves every role, and is its own authority."""
    certificates = {f"tls_{role}_cert": file_or_pem for role in ("client", "scheduler", "worker")}
    return Security(require_encryption=True, tls_ca_file=file_or_pem, **certificates)


def _new_key() -> str:
    """Return a private key and its self-signed certificate as PEM."""
    key, name = (
        ec.generate_private_key(ec.SECP256R1()),
        x509.Name.from_rfc4514_string("CN=gleason-node cluster"),
    )
    builder = x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number(), *_VALIDITY)
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return (private + builder.sign(key, hashes.SHA256()).public_bytes(pem)).decode()
