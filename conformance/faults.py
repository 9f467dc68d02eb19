"""Tries to make a node lose a slide: python -m conformance.faults FAULTS SEED [SHARDS]

It mounts a small disk to fill, so run it under `unshare -m` (or `-rm`). Shards share out the faults and run
side by side, each with a node and a network of its own.
The promise: every slide that was acknowledged, or put into the watched archive, ends with a report at each
destination, and no object arrives under a second UID. No report blames a slide for a fault of the machine,
and /healthz and /metrics name each fault that stops the work.
"""

import json
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

import psutil

from conformance.fault_kinds import FAULTS
from conformance.fault_trial import Trial
from models.base.errors import GleasonError

_DISK = "size=600m"
_BROKEN_PROMISES = "lost", "under_a_second_uid", "unnoticed_stops", "wrong_health", "blamed_on_the_slide"


def run_faults(count: int, seed: int) -> dict[str, int]:
    """Take one node through so many faults, and return the verdict with the count of each kind.

    Each kind comes as often as the others, in a seeded order.
    """
    with tempfile.TemporaryDirectory(prefix="gleason-faults-") as scratch, ExitStack() as undo:
        (disk := Path(scratch, "disk")).mkdir()
        if Path("/proc/self/ns/mnt").readlink() == _parents_mounts():
            raise GleasonError("run this under unshare -m, so that its disk is mounted for no one else")
        subprocess.run(["mount", "-t", "tmpfs", "-o", _DISK, "tmpfs", disk], check=True)
        undo.callback(lambda: subprocess.run(["umount", "--lazy", disk]))
        trial = undo.enter_context(Trial(Path(scratch), seed))
        faults = [FAULTS[number % len(FAULTS)] for number in range(count)]
        trial.rng.shuffle(faults)
        for done, fault in enumerate(faults):
            sys.stderr.write(f"Seed {seed}: fault {done + 1} of {count}: {fault.__name__}\n")
            trial.traffic()
            fault(trial)
        verdict = trial.verdict()
        if any(verdict[promise] for promise in _BROKEN_PROMISES):
            sys.stderr.write(trial.node.log[-5000:])
        return verdict | Counter(fault.__name__ for fault in faults)


def run_shards(count: int, seed: int, shards: int) -> dict[str, int]:
    """Share the faults among several nodes, and return the sum of their verdicts.

    A shard's seed is 1,000 times the given one, plus its number.
    """
    script = 'ip link set lo up && exec "$0" -m conformance.faults "$1" "$2"'
    processes = [
        subprocess.Popen(
            [
                "unshare",
                "-mn",
                "sh",
                "-c",
                script,
                sys.executable,
                str(len(range(shard, count, shards))),
                str(1000 * seed + shard),
            ],
            stdout=subprocess.PIPE,
        )
        for shard in range(shards)
    ]
    verdicts = [process.communicate()[0] for process in processes]
    if not all(verdicts):
        raise GleasonError(f"a shard gave no verdict; the others gave {[*filter(None, verdicts)]}")
    total = Counter[str]()
    for verdict in verdicts:
        total.update(json.loads(verdict))
    return dict(total)


def _parents_mounts() -> Path | None:
    """Return the mount namespace of the parent process, if it may be seen."""
    with suppress(PermissionError):
        return Path(f"/proc/{psutil.Process().ppid()}/ns/mnt").readlink()
    return None


if __name__ == "__main__":
    numbers = list(map(int, sys.argv[1:4]))
    outcome = run_shards(*numbers) if len(numbers) == 3 else run_faults(*numbers)
    sys.stdout.write(json.dumps(outcome) + "\n")
    sys.exit(any(outcome[promise] for promise in _BROKEN_PROMISES))
