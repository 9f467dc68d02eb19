"""Runs a stage's tasks here, or side by side on workers, with one measure of progress for all."""

import tempfile
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from functools import partial
from pathlib import Path

import numpy as np

from models.base.files import DRAFT_PREFIX
from models.networks.patches import Progress

Task = Callable[[Progress], None]
_POLL_S = 1


def run_tasks(tasks: Sequence[Task], workers: Executor | None, folder: Path, progress: Progress) -> None:
    """A worker tells how far it is by the size of a file in `folder`, which all of them can reach."""
    if not tasks:
        return
    progress(0)
    if workers is None:
        for done, task in enumerate(tasks):
            task(lambda share, done=done: progress((done + share) / len(tasks)))  # type: ignore[misc]
    else:
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as scratch:
            notes = [Path(scratch, str(number)) for number in range(len(tasks))]
            pending = {
                workers.submit(task, partial(_note, path)) for task, path in zip(tasks, notes, strict=True)
            }
            while pending:
                finished, pending = wait(pending, _POLL_S, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                progress(sum(path.stat().st_size for path in notes if path.exists()) / 101 / len(tasks))
    progress(1)


def seeded(seed: int, task: str) -> np.random.Generator:
    return np.random.default_rng([seed, *task.encode()])


def _note(path: Path, share: float) -> None:
    with path.open("ab") as file:
        file.truncate(int(100 * share))
