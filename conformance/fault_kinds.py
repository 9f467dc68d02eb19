"""The faults of a trial. To add a kind, write a function and name it in FAULTS."""

import os
import random
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psutil
from werkzeug import Request, Response

from conformance import fault_launcher
from conformance.fault_trial import STALL_S, Trial
from conformance.lis import acknowledgement
from conformance.node_process import free_ports
from conformance.pacs import half_sent
from dicom_io.services.pynetdicom_internals import connection_of

_NOTICE_WITHIN_S = 12 * STALL_S
_HALF_A_PDU = b"\x04\0\0\0\x10\0half"


def kill_node(trial: Trial) -> None:
    """Kill the node, and start it again."""
    trial.pause(6)
    trial.node.process.kill()
    trial.node.process.wait()
    trial.start_node()


def kill_worker(trial: Trial) -> None:
    """Kill the node's workers, whatever they are doing."""
    trial.pause(4)
    for worker in _workers(trial):
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def drop_association(trial: Trial) -> None:
    """Break off a transfer halfway, and then send the slide whole."""
    study, files = trial.new_slide()
    with half_sent(files[0], trial.node.dicom_port) as (association, _):
        trial.pause(0.3)
        connection_of(association).shutdown(socket.SHUT_RDWR)
    trial.send(study, files)


def pacs_down(trial: Trial) -> None:
    """Take the PACS down for some seconds."""
    with trial.pacs.down():
        trial.pause(4)


def pacs_warns(trial: Trial) -> None:
    """Let the PACS store with warnings for some seconds."""
    _answer_for_a_while(trial, (0xB000, 0xB007))


def pacs_fails(trial: Trial) -> None:
    """Let the PACS refuse most objects for some seconds."""
    _answer_for_a_while(trial, (0xA700, 0xC000, 0x0110, 0))


def fill_disk(trial: Trial) -> None:
    """Fill the data folder's disk, send a slide, and make room again."""
    trial.pause(1)
    filler = trial.folder / "disk/filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    trial.send(*trial.new_slide())
    trial.expect_health("disk", "of disk is free")
    trial.pause(3)
    filler.unlink()


def stop_worker(trial: Trial) -> None:
    """Suspend the node's workers, and count those that it fails to replace."""
    trial.pause(4)
    deadline = time.monotonic() + _NOTICE_WITHIN_S
    while not (workers := _workers(trial)) and time.monotonic() < deadline:
        time.sleep(0.1)
    for worker in workers:
        with suppress(psutil.NoSuchProcess):
            worker.suspend()
    for worker in psutil.wait_procs(workers, _NOTICE_WITHIN_S)[1]:
        trial.unnoticed_stops += 1
        worker.kill()


def stall_in_pdu(trial: Trial) -> None:
    """Fall silent within a PDU, while the same slide comes whole on another association."""
    study, files = trial.new_slide()
    with half_sent(files[0], trial.node.dicom_port) as (association, _):
        connection_of(association).sendall(_HALF_A_PDU)
        trial.send(study, files)
        trial.pause(3)
        with suppress(OSError):
            connection_of(association).shutdown(socket.SHUT_RDWR)


def silent_callers(trial: Trial) -> None:
    """Hold 50 silent connections to each port, while a slide and a request come."""
    with ExitStack() as callers:
        for port in [trial.node.dicom_port, trial.node.web_port] * 50:
            callers.enter_context(socket.create_connection(("127.0.0.1", port)))
        trial.send(*trial.new_slide())
        trial.node.get("/healthz")


def web_pacs_fails(trial: Trial) -> None:
    """Let the DICOMweb destination answer with a login page, and then go down."""
    rng = random.Random(trial.rng.random())

    def answer(_: Request) -> Response:
        return Response("<html>Log in</html>", rng.choice((200, 401, 409, 503)))

    trial.web_pacs.intercept = answer
    trial.pause(4)
    trial.web_pacs.intercept = lambda request: None
    with trial.web_pacs.down():
        trial.pause(1)


def archive_down(trial: Trial) -> None:
    """Put a slide into the watched archive, and take that down for some seconds."""
    trial.archive_a_slide()
    trial.pause(2)
    with trial.watched.down():
        trial.pause(4)


def archive_withholds(trial: Trial) -> None:
    """Let the watched archive list a slide that it does not give for some seconds."""
    trial.watched.withholds = lambda instance: True
    trial.archive_a_slide()
    trial.pause(5)
    trial.watched.withholds = lambda instance: False


def lis_fails(trial: Trial) -> None:
    """Let the LIS reject messages for some seconds, and then go down."""
    rng = random.Random(trial.rng.random())
    trial.lis.answer = lambda message: acknowledgement(message, rng.choice(("AR", "CR")), "not now")
    trial.pause(4)
    trial.lis.answer = acknowledgement
    with trial.lis.down():
        trial.pause(1)


def store_vanishes(trial: Trial) -> None:
    """Take the job store from under the node, send a slide, and put the store back."""
    store = trial.node.data / "jobs.sqlite"
    away = store.rename(trial.folder / "disk/away.sqlite")
    trial.expect_health("data_folder", "jobs.sqlite was deleted")
    trial.send(*trial.new_slide())
    away.rename(store)


def folder_vanishes(trial: Trial) -> None:
    """Put an empty folder in the data folder's place, as a share that is unmounted leaves one."""
    trial.pause(2)
    with _mounted(trial.node.data, "-t", "tmpfs", "tmpfs"):
        trial.expect_health("data_folder", "mount the data folder again")
        trial.send(*trial.new_slide())


def folder_is_read_only(trial: Trial) -> None:
    """Make the data folder read-only for a moment, and send a slide."""
    trial.pause(2)
    with _mounted(trial.node.data, "--bind", "-o", "ro", str(trial.node.data)):
        trial.expect_health("data_folder", "cannot be written")
        trial.send(*trial.new_slide())


def certificates_expire(trial: Trial) -> None:
    """Let the node's certificate near its end and pass it, and then the LIS's."""
    for days_left, words in ((3, "expires on"), (-1, "expired on")):
        trial.authority.issue(trial.folder / "node.pem", days_left)
        trial.expect_health("certificate", words)
    trial.authority.issue(trial.folder / "node.pem")
    trial.lis_tls.load_cert_chain(trial.authority.issue(trial.folder / "lis.pem", -1))
    trial.send(*trial.new_slide())
    trial.expect_health("destination", "shows a certificate that has expired")
    trial.lis_tls.load_cert_chain(trial.authority.issue(trial.folder / "lis.pem"))


def clock_is_set_back(trial: Trial) -> None:
    """Let slides come and deliveries fail while the node's clock is a year ahead, and then set it right."""
    trial.node.process.send_signal(fault_launcher.AHEAD)
    with trial.pacs.down():
        trial.archive_a_slide()
        trial.pause(4)
        trial.send(*trial.new_slide())
        trial.node.process.send_signal(fault_launcher.BACK)


def sqlite_is_too_old(trial: Trial) -> None:
    """Start another node on the SQLite of RHEL 9, which it must refuse."""
    command = [sys.executable, "-m", fault_launcher.__name__, "serve", "--data", str(trial.folder / "old")]
    environment = os.environ | {fault_launcher.SQLITE_VARIABLE: "3.34.1"}
    run = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=_NOTICE_WITHIN_S)
    trial.wrong_health += run.returncode != 2 or "SQLite 3.34.1" not in run.stderr


def cluster_fails(trial: Trial) -> None:
    """Move the node to a cluster that lacks a worker, then the worker's share, and then its scheduler."""
    settings = trial.folder / "cluster.toml"
    cluster = f'scheduler = "127.0.0.1:{free_ports(1)[0]}"\ncluster_key = "cluster.pem"'
    settings.write_text(cluster + (trial.folder / "node.toml").read_text())
    with _running(trial, settings, "scheduler") as scheduler:
        trial.node.__exit__()
        while scheduler.poll() is None and not (trial.folder / "cluster.pem").exists():
            time.sleep(0.1)
        trial.start_node(settings.name)
        trial.expect_health("workers", "no worker has joined")
        with _running(trial, settings, "worker") as worker:
            deadline = time.monotonic() + _NOTICE_WITHIN_S
            while "gleason_workers 1.0" not in trial.node.get("/metrics")[1] and time.monotonic() < deadline:
                time.sleep(0.2)
            with _mounted(trial.node.data, "-t", "tmpfs", "tmpfs", pid=worker.pid):
                trial.send(*trial.new_slide())
                trial.expect_health("workers", "is not the same folder")
            scheduler.kill()
            trial.expect_health("scheduler", "does not answer")
    trial.node.__exit__()
    trial.start_node()


FAULTS = (
    kill_node,
    kill_worker,
    drop_association,
    pacs_down,
    pacs_warns,
    pacs_fails,
    fill_disk,
    stop_worker,
    stall_in_pdu,
    silent_callers,
    web_pacs_fails,
    archive_down,
    archive_withholds,
    lis_fails,
    store_vanishes,
    folder_vanishes,
    folder_is_read_only,
    certificates_expire,
    clock_is_set_back,
    sqlite_is_too_old,
    cluster_fails,
)


@contextmanager
def _mounted(folder: Path, *source: str, pid: int | None = None) -> Iterator[None]:
    """Mount something over a folder for a while, for the trial or for one process with mounts of its own."""
    enter = ["nsenter", "--mount", f"--target={pid}"] if pid else []
    subprocess.run([*enter, "mount", *source, folder], check=True)
    try:
        yield
    finally:
        subprocess.run([*enter, "umount", "--lazy", folder], check=True)


@contextmanager
def _running(trial: Trial, settings: Path, command: str) -> Iterator[subprocess.Popen[bytes]]:
    """Run a process of a cluster with mounts of its own, as if on another machine, and then kill it."""
    arguments = ["unshare", "--mount", sys.executable, "-m", "plugin", command, "--config", str(settings)]
    with (
        (trial.folder / "cluster.log").open("ab") as log,
        subprocess.Popen(arguments, stdout=log, stderr=log, start_new_session=True) as process,
    ):
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def _workers(trial: Trial) -> list[psutil.Process]:
    """Return the processes of the node's own workers."""
    workers = []
    for child in psutil.Process(trial.node.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if "spawn_main" in " ".join(child.cmdline()):
                workers.append(child)
    return workers


def _answer_for_a_while(trial: Trial, statuses: tuple[int, ...]) -> None:
    """Let the PACS answer each object with one of these statuses for some seconds."""
    rng = random.Random(trial.rng.random())
    trial.pacs.answer = lambda dataset: rng.choice(statuses)
    trial.pause(4)
    trial.pacs.answer = lambda dataset: 0
