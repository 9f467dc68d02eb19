"""Runs a stage's tasks here, or side by side on workers. What a task writes is its checkpoint."""

import tempfile
from collections.abc import Callable, Mapping
from concurrent.futures import FIRST_EXCEPTION, Executor, wait
from functools import partial
from pathlib import Path

import numpy as np

from models.base.files import DRAFT_PREFIX, new_file
from models.networks.patches import Progress

# It writes a file or folder at the path that it is given, and perhaps more files beside that.
Task = Callable[[Path, np.random.Generator, Progress], None]
_POLL_S = 1
_BYTES_WHEN_DONE = 1000


def run_tasks(
    tasks: Mapping[Path, Task], folder: Path, seed: int, workers: Executor | None, progress: Progress
) -> None:
    """Run each task whose path in `folder` does not exist yet.

    A task's random numbers depend on the seed and its path alone, so order and worker do not matter.
    A worker tells how far it is by the size of a file in `folder`, which all of them can reach.
    """
    waiting = [
        partial(_checkpoint, task, path, [seed, *path.relative_to(folder).as_posix().encode()])
        for path, task in tasks.items()
        if not path.exists()
    ]
    if not waiting:
        return
    progress(0)
    if workers is None:
        for done, task in enumerate(waiting):
            task(lambda share, done=done: progress((done + share) / len(waiting)))  # type: ignore[misc]
    else:
        with tempfile.TemporaryDirectory(prefix=DRAFT_PREFIX, dir=folder) as scratch:
            notes = [Path(scratch, str(number)) for number in range(len(waiting))]
            pending = {
                workers.submit(task, partial(_note, path)) for task, path in zip(waiting, notes, strict=True)
            }
            while pending:
                finished, pending = wait(pending, _POLL_S, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                written = sum(path.stat().st_size for path in notes if path.exists())
                progress(written / (_BYTES_WHEN_DONE + 1) / len(waiting))
    progress(1)


def _checkpoint(task: Task, path: Path, seed: list[int], progress: Progress) -> None:
    """Run a task on a draft. Its path appears last, and so says that the files beside it are whole."""
    with new_file(path) as draft:
        task(draft, np.random.default_rng(seed), progress)
        for beside in set(draft.parent.iterdir()) - {draft}:
            beside.replace(path.with_name(beside.name))
    progress(1)


def _note(path: Path, share: float) -> None:
    """Tell a worker's progress by the size of a file."""
    with path.open("ab") as file:
        file.truncate(int(_BYTES_WHEN_DONE * share))
