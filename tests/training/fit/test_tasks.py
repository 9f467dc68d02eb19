"""Tests that a stage's tasks tell how far they are."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from training.fit.tasks import run_tasks


def test_a_workers_progress_is_told_while_its_task_runs(tmp_path):
    told, is_heard = [], threading.Event()

    def task(path, _rng, progress):
        progress(0.5)
        assert is_heard.wait(120)
        path.touch()

    def hear(share):
        told.append(share)
        if share:
            is_heard.set()

    with ThreadPoolExecutor(1) as workers:
        run_tasks({tmp_path / "done": task}, tmp_path, 0, workers, hear)
    assert next(filter(None, told)) == pytest.approx(0.5, abs=0.01)
    assert told[-1] == 1
    assert (tmp_path / "done").exists()
