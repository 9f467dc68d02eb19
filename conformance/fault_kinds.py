"""What goes wrong in a trial. Another kind is a function, and its name in FAULTS."""

import random
import socket
import time
from contextlib import ExitStack, suppress

import psutil
from werkzeug import Request, Response

from conformance.fault_trial import STALL_S, Trial
from conformance.lis import acknowledgement
from conformance.pacs import half_sent
from dicom_io.services.pynetdicom_internals import connection_of

_NOTICE_WITHIN_S = 12 * STALL_S
_HALF_A_PDU = b"\x04\0\0\0\x10\0half"


def kill_node(trial: Trial) -> None:
    trial.pause(6)
    trial.node.process.kill()
    trial.node.process.wait()
    trial.start_node()


def kill_worker(trial: Trial) -> None:
    trial.pause(4)
    for worker in _workers(trial):
        with suppress(psutil.NoSuchProcess):
            worker.kill()


def drop_association(trial: Trial) -> None:
    study, files = trial.new_slide()
    with half_sent(files[0], trial.node.dicom_port) as (association, _):
        trial.pause(0.3)
        connection_of(association).shutdown(socket.SHUT_RDWR)
    trial.send(study, files)


def pacs_down(trial: Trial) -> None:
    with trial.pacs.down():
        trial.pause(4)


def pacs_warns(trial: Trial) -> None:
    _answer_for_a_while(trial, (0xB000, 0xB007))


def pacs_fails(trial: Trial) -> None:
    _answer_for_a_while(trial, (0xA700, 0xC000, 0x0110, 0))


def fill_disk(trial: Trial) -> None:
    trial.pause(1)
    filler = trial.folder / "disk/filler"
    with suppress(OSError), filler.open("wb", buffering=0) as file:
        while True:
            file.write(bytes(2**20))
    trial.send(*trial.new_slide())
    trial.pause(3)
    filler.unlink()


def stop_worker(trial: Trial) -> None:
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
    """The same slide comes whole on another association meanwhile."""
    study, files = trial.new_slide()
    with half_sent(files[0], trial.node.dicom_port) as (association, _):
        connection_of(association).sendall(_HALF_A_PDU)
        trial.send(study, files)
        trial.pause(3)
        with suppress(OSError):
            connection_of(association).shutdown(socket.SHUT_RDWR)


def silent_callers(trial: Trial) -> None:
    with ExitStack() as callers:
        for port in [trial.node.dicom_port, trial.node.web_port] * 50:
            callers.enter_context(socket.create_connection(("127.0.0.1", port)))
        trial.send(*trial.new_slide())
        trial.node.get("/healthz")


def web_pacs_fails(trial: Trial) -> None:
    rng = random.Random(trial.rng.random())

    def answer(_: Request) -> Response:
        return Response("<html>Log in</html>", rng.choice((200, 401, 409, 503)))

    trial.web_pacs.intercept = answer
    trial.pause(4)
    trial.web_pacs.intercept = lambda request: None
    with trial.web_pacs.down():
        trial.pause(1)


def archive_down(trial: Trial) -> None:
    trial.archive_a_slide()
    trial.pause(2)
    with trial.watched.down():
        trial.pause(4)


def archive_withholds(trial: Trial) -> None:
    trial.watched.withholds = lambda instance: True
    trial.archive_a_slide()
    trial.pause(5)
    trial.watched.withholds = lambda instance: False


def lis_fails(trial: Trial) -> None:
    rng = random.Random(trial.rng.random())
    trial.lis.answer = lambda message: acknowledgement(message, rng.choice(("AE", "AR")), "not now")
    trial.pause(4)
    trial.lis.answer = acknowledgement
    with trial.lis.down():
        trial.pause(1)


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
)


def _workers(trial: Trial) -> list[psutil.Process]:
    workers = []
    for child in psutil.Process(trial.node.process.pid).children():
        with suppress(psutil.NoSuchProcess):
            if "spawn_main" in " ".join(child.cmdline()):
                workers.append(child)
    return workers


def _answer_for_a_while(trial: Trial, statuses: tuple[int, ...]) -> None:
    rng = random.Random(trial.rng.random())
    trial.pacs.answer = lambda dataset: rng.choice(statuses)
    trial.pause(4)
    trial.pacs.answer = lambda dataset: 0
