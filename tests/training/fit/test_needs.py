import shutil
from dataclasses import replace

import pytest

from models.base.errors import DataError
from models.networks.recipe import FAST
from training.data.cohort import read_cohort
from training.fit.encoder.fine_tuned import FineTunedBackbone
from training.fit.needs import TimedProgress, estimate_needs
from training.fit.run import Run
from training.fit.train import train_bundle
from training.fit.trainer import Disk


def test_a_short_disk_stops_the_run_before_it_cuts(drawn_cohort, tiny_preset, tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=5_000_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda folder: usage)
    recipe, said = FAST.model_copy(update={"first_weights": tiny_preset}), []
    run = Run(read_cohort([drawn_cohort]), recipe, 0, tmp_path / "work", lambda *_: None)
    with pytest.raises(DataError, match=r"has 5 MB free, and training needs \d+ MB more.*--work"):
        train_bundle(run, tmp_path / "model", "m", "", said.append)
    assert said[0].startswith("24 samples with about")
    assert {path.name for path in run.folder.iterdir()} <= {"run.json", "run.lock"}


class WithoutNetworks(FineTunedBackbone):
    def disk(self, run, patches):
        return Disk(0, 0)


def test_the_disk_that_is_named_holds_the_shards_and_is_not_twice_too_large(drawn_cohort, tmp_path):
    run = Run(read_cohort([drawn_cohort]), FAST, 0, tmp_path, lambda *_: None)
    needs = estimate_needs(run, WithoutNetworks())
    run.cut_patches()
    written = sum(path.stat().st_size for path in tmp_path.rglob("*.sqlite"))
    assert written < needs.work_bytes < 2 * written


def test_a_large_cohort_gets_the_steps_to_see_all_its_patches(drawn_cohort, tmp_path):
    run = Run(read_cohort([drawn_cohort]), FAST, 0, tmp_path, lambda *_: None)
    run.cut_patches()
    patches = sum(len(patch_set.cover) for patch_set in run.patch_sets(None))
    assert run.split(None).recipe.steps == FAST.steps
    short = replace(run, recipe=FAST.model_copy(update={"steps": 1, "batch_size": 1}))
    assert short.split(None).recipe.steps == patches > short.split(0).recipe.steps


def test_a_long_stage_tells_its_time_once_and_leaves_compiling_out_of_its_pace():
    now_s, said = 0, []
    progress = TimedProgress(lambda *_: None, said.append, lambda: now_s)
    for stage, steps in (("Short", 5), ("Long", 1000)):
        progress(stage, 0)
        now_s += 300
        for step in range(1, steps + 1):
            now_s += 3
            progress(stage, step / steps)
    assert said == ["Long: about 50 minutes to go, at the pace of its first steps."]
