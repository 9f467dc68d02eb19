"""Tries to make a node lose a slide: python -m conformance.faults FAULTS SEED

It mounts a small disk to fill, so run it under `unshare -m` (or `-rm`).
The promise: every acknowledged slide ends with a report at the PACS,
and no object arrives under a second UID.
"""

import json
import random
import socket
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import ExitStack, suppress
from pathlib import Path

import numpy as np
import psutil
from pydicom import Dataset

from conformance.identity import made_up_identity
from conformance.node_process import NodeProcess, free_ports
from conformance.pacs import CASE_SUMMARY, REPORT, Pacs, half_sent, send_files
from conformance.phantom import as_pyramid, draw_tissue
from conformance.report_text import report_groups
from dicom_io.convert.slide_writer import write_slide
from dicom_io.services.pynetdicom_internals import connection_of
from models.base.errors import GleasonError

_DISK = "size=600m"
_SETTLE_TIMEOUT_S = 900
_SETTINGS = "quiet_seconds = 0.5\nincomplete_seconds = 1\nmin_free_gb = 0.01\nkeep_days = 0.0001"


class Trial:
    def __init__(self, folder: Path, seed: int) -> None:
        self.folder, self.rng = folder, random.Random(seed)
        self.pacs = Pacs(free_ports(1)[0])
        self.pixels = draw_tissue(4, 300, 300, np.random.default_rng(seed))
        self.acknowledged: dict[str, list[Path]] = {}
        self.refused = 0
        (folder / "node.toml").write_text(_SETTINGS)
        self.node = self._start()

    def kill_node(self) -> None:
        self._pause(6)
        self.node.process.kill()
        self.node.process.wait()
        self.node = self._start()

    def kill_worker(self) -> None:
        self._pause(4)
        for child in psutil.Process(self.node.process.pid).children():
            with suppress(psutil.NoSuchProcess):
                if "spawn_main" in " ".join(child.cmdline()):
                    child.kill()

    def drop_association(self) -> None:
        study, files = self._new_slide()
        with half_sent(files[0], self.node.dicom_port) as (association, _):
            self._pause(0.3)
            connection_of(association).shutdown(socket.SHUT_RDWR)
        self.send(study, files)

    def pacs_down(self) -> None:
        with self.pacs.down():
            self._pause(4)

    def pacs_warns(self) -> None:
        self._answer_for_a_while((0xB000, 0xB007))

    def pacs_fails(self) -> None:
        self._answer_for_a_while((0xA700, 0xC000, 0x0110, 0))

    def fill_disk(self) -> None:
        self._pause(1)
        filler = self.folder / "disk/filler"
        with suppress(OSError), filler.open("wb", buffering=0) as file:
            while True:
                file.write(bytes(2**20))
        self.send(*self._new_slide())
        self._pause(3)
        filler.unlink()

    def send(self, study: str, files: list[Path]) -> None:
        if all(response.get("Status") == 0 for response in send_files(files, self.node.dicom_port)):
            self.acknowledged[study] = files
        else:
            self.refused += 1

    def traffic(self) -> None:
        """A new slide, or now and then an old one again."""
        is_resend = self.acknowledged and self.rng.random() < 0.3
        self.send(*(self.rng.choice(list(self.acknowledged.items())) if is_resend else self._new_slide()))

    def verdict(self) -> dict[str, int]:
        deadline = time.monotonic() + _SETTLE_TIMEOUT_S
        while time.monotonic() < deadline and (self._lacking(CASE_SUMMARY) or self._is_busy()):
            time.sleep(0.5)
        uids = defaultdict(set)
        for one in self.pacs.objects():
            if "PredecessorDocumentsSequence" not in one:  # a new version is no copy
                uids[one.StudyInstanceUID, one.SeriesDescription].add(one.SOPInstanceUID)
        latest = {one.StudyInstanceUID: one for one in self.pacs.reports()}
        return {
            "acknowledged": len(self.acknowledged),
            "refused": self.refused,
            "not_assessed": sum(map(_is_declined, latest.values())),
            "lost": len(self._lacking(REPORT) | self._lacking(CASE_SUMMARY)),
            "under_a_second_uid": sum(len(own) > 1 for own in uids.values()),
            "objects": len({one.SOPInstanceUID for one in self.pacs.objects()}),
        }

    def _is_busy(self) -> bool:
        lines = (line for line in self.node.get("/metrics")[1].splitlines() if not line.endswith(" 0.0"))
        return any(
            line.startswith(("gleason_undelivered", "gleason_slides{")) and "done" not in line
            for line in lines
        )

    def _lacking(self, title: str) -> set[str]:
        return set(self.acknowledged) - {one.StudyInstanceUID for one in self.pacs.reports(title=title)}

    def _answer_for_a_while(self, statuses: tuple[int, ...]) -> None:
        own = random.Random(self.rng.random())
        self.pacs.answer = lambda dataset: own.choice(statuses)
        self._pause(4)
        self.pacs.answer = lambda dataset: 0

    def _new_slide(self) -> tuple[str, list[Path]]:
        identity = made_up_identity("FAULTS")
        study = str(identity.StudyInstanceUID)
        return study, write_slide(as_pyramid(self.pixels, downsamples=[1]), identity, self.folder / study)

    def _start(self) -> NodeProcess:
        options = "--pacs", self.pacs.address, "--config", str(self.folder / "node.toml")
        return NodeProcess(self.folder / "disk/data", *options, log=self.folder / "node.log").__enter__()

    def _pause(self, longest_s: float) -> None:
        time.sleep(self.rng.uniform(0, longest_s))


_FAULTS = "kill_node", "kill_worker", "drop_association", "pacs_down", "pacs_warns", "pacs_fails", "fill_disk"


def run_faults(count: int, seed: int) -> dict[str, int]:
    """Each kind comes as often as the others, in a seeded order."""
    with tempfile.TemporaryDirectory(prefix="gleason-faults-") as scratch, ExitStack() as undo:
        (disk := Path(scratch, "disk")).mkdir()
        if Path("/proc/self/ns/mnt").readlink() == _parents_mounts():
            raise GleasonError("run this under unshare -m, so that its disk is mounted for no one else")
        subprocess.run(["mount", "-t", "tmpfs", "-o", _DISK, "tmpfs", disk], check=True)
        undo.callback(lambda: subprocess.run(["umount", "--lazy", disk]))
        trial = Trial(Path(scratch), seed)
        undo.enter_context(trial.pacs)
        undo.callback(lambda: trial.node.__exit__())
        faults = [_FAULTS[number % len(_FAULTS)] for number in range(count)]
        trial.rng.shuffle(faults)
        for fault in faults:
            trial.traffic()
            getattr(trial, fault)()
        verdict = trial.verdict()
        if verdict["lost"]:
            sys.stderr.write(trial.node.log[-5000:])
        return verdict | Counter(faults)


def _parents_mounts() -> Path | None:
    with suppress(PermissionError):
        return Path(f"/proc/{psutil.Process().ppid()}/ns/mnt").readlink()
    return None


def _is_declined(report: Dataset) -> bool:
    return dict(report_groups(report)["Slide"])["Finding"] == "Not assessed"


if __name__ == "__main__":
    outcome = run_faults(*map(int, sys.argv[1:3]))
    sys.stdout.write(json.dumps(outcome) + "\n")
    sys.exit(bool(outcome["lost"] or outcome["under_a_second_uid"]))
