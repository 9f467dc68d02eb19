import shutil

import pytest

from models.base.errors import DataError
from models.networks.recipe import FAST
from training.data.cohort import read_cohort
from training.fit.costs import Cost
from training.fit.needs import estimate_needs
from training.fit.run import Run
from training.fit.train import train_bundle


def test_a_short_disk_stops_the_run_before_it_cuts(drawn_cohort, tiny_preset, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=5_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    recipe, said = FAST.model_copy(update={"first_weights": tiny_preset}), []
    run = Run(read_cohort([drawn_cohort]), recipe, 0, tmp_path / "work", lambda *_: None)
    with pytest.raises(DataError, match=r"has 5 MB free, and training needs \d+ MB more.*--work"):
        train_bundle(run, tmp_path / "model", "m", "", said.append)
    assert said[0].startswith("24 samples with about")
    assert {path.name for path in run.folder.iterdir()} <= {"run.json", "run.lock"}


def test_the_disk_that_is_named_holds_the_shards_and_is_not_twice_too_large(drawn_cohort, tmp_path):
    run = Run(read_cohort([drawn_cohort]), FAST, 0, tmp_path, lambda *_: None)
    needs = estimate_needs(run, lambda *_: Cost(0, 0, 0))
    run.cut_patches()
    written = sum(path.stat().st_size for path in tmp_path.rglob("*.sqlite"))
    assert written < needs.work_bytes < 2 * written


def test_a_large_cohort_gets_the_steps_to_see_all_its_patches(tmp_path):
    run = Run([], FAST, 0, tmp_path, print)
    assert run.fitted_recipe(None, 100).steps == FAST.steps
    assert run.fitted_recipe(None, 2_000_000).steps * FAST.batch_size == 2_000_000
