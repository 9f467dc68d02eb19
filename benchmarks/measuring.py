"""These are the benchmark's clocks, its processes, and the lines of its report."""

import multiprocessing
import os
import re
import subprocess
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from typing import TypeVar

from models.networks.runtime import choose_runtime
from plugin.cli.terminal import console
from plugin.cluster.connection import local_cluster
from plugin.config.process import set_up_process

_T = TypeVar("_T")
PRODUCT = Path(sys.executable).with_name("gleason-node")
PROJECT = Path(__file__).parents[1]
RELEASE = "f9f08d5"
REPEATS_VARIABLE = "BENCHMARK_REPEATS"  # so that the workers hear of it too


@dataclass(frozen=True)
class Inputs:
    """These are the command's options, which every part is given."""

    work: Path
    slide: Path
    model: Path
    tissue: Path | None
    peers: list[str]
    core: Path | None = None  # a real one, which the slides are built of
    against: str = RELEASE


def repeats() -> int:
    """Return how many runs a time is the median of."""
    return int(os.environ.get(REPEATS_VARIABLE, 5))


def seconds(action: Callable[[], object], repeats: int = 1) -> float:
    """Return the median time of an action over so many runs."""
    times_s = []
    for _ in range(repeats):
        began = time.perf_counter()
        action()
        times_s.append(time.perf_counter() - began)
    return median(times_s)


def compile_sources(project: Path) -> None:
    """Write the project's bytecode, as an installation has it, even where Python is told to write none."""
    run(sys.executable, "-m", "compileall", "-q", *(path.parent for path in project.glob("*/__init__.py")))


def run(*command: str | Path) -> str:
    """Run a command and return its output, or end the benchmark if it fails."""
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{command[0]} failed:\n{done.stdout}{done.stderr}")
    return done.stdout


def apart(function: Callable[..., _T], *arguments: object) -> _T:
    """Call a function in a new process, so that it inherits no memory and no warm model."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), set_up_process) as pool:
        return pool.submit(function, *arguments).result()


def in_worker(function: Callable[..., _T], *arguments: object) -> _T:
    """Call a function in a new Dask worker, started as `serve` starts one."""
    with local_cluster(1) as connection:
        result: _T = connection.client.submit(function, *arguments).result()
        return result


def device() -> str:
    """Name the device that `precision = "auto"` chooses here."""
    return choose_runtime().device


def peak_mb(process: int | str = "self") -> float:
    """Return the most memory that a process has held so far."""
    (kib,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{process}/status").read_text())
    return int(kib) * 1024 / 1e6


def say(title: str, value: float | str, unit: str = "") -> None:
    """Print one line of the report."""
    console.print(
        f"{title:<66}{value if isinstance(value, str) else f'{value:9,.2f}'} {unit}", soft_wrap=True
    )
