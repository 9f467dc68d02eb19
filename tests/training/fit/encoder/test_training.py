import os
import shutil
import subprocess
import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest

from conformance.phantom import as_pyramid, draw_core
from models.analysis import Model, assess_scan
from models.bundle import Bundle
from models.grading.decision import Limits
from models.slide.levels import grading_level
from models.slide.reading import read_overview
from models.slide.tissue import segment
from tests.support import results_in, small_drawing, small_slide, without_network
from training.data.cohort import read_cohort
from training.explain.explanation import write_explanation
from training.fit.alterations import altered
from training.fit.encoder.cache import Cache
from training.fit.encoder.pretrained import PretrainedEncoder
from training.fit.needs import estimate_needs
from training.fit.options import chosen_recipe
from training.fit.run import Run
from training.fit.train import train_bundle

pytestmark = pytest.mark.long
WITHOUT_PYTORCH = """
from importlib.machinery import PathFinder
absent, find = ("torch", "timm", "transformers", "huggingface_hub"), PathFinder.find_spec
PathFinder.find_spec = lambda name, *where: None if name in absent else find(name, *where)
from plugin.cli.app import main
main()
"""


def quiet(*_):
    pass


@pytest.fixture(scope="module")
def trained(drawn_cohort, save_timm, tmp_path_factory):
    folder = tmp_path_factory.mktemp("encoder")
    save_timm(folder / "vit", "vit_tiny_patch16_224", 128, img_size=128, depth=2, embed_dim=48, num_heads=2)
    recipe = chosen_recipe("encoder", None, None, str(folder / "vit"), members=3, composite_cores=240)
    samples, said = read_cohort([drawn_cohort]), []
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLEASON_CACHE", str(folder / "cache"))
        train_bundle(Run(samples, recipe, 0, folder / "work", quiet), folder / "m", "site", "", said.append)
        shutil.rmtree(folder / "vit")
        bundle = Bundle.open(folder / "m")
        yield SimpleNamespace(
            bundle=bundle, recipe=bundle.manifest.recipe, samples=samples, folder=folder, said=said
        )


def cached_files(trained):
    return {path: path.stat().st_mtime_ns for path in Cache(trained.recipe).folder.rglob("*.npz")}


def patterns_of(trained, sample, is_from_cache, alteration=None):
    ensembles = Model.load(trained.bundle).ensembles
    ensembles = PretrainedEncoder().for_sample(ensembles, sample) if is_from_cache else ensembles
    with sample.open() as slide:
        levels = altered(slide.levels, alteration, 0) if alteration else slide.levels
        masks = segment(read_overview(levels, 14.4), 14.4)
        return ensembles.score(grading_level(levels), masks, quiet)[1].patterns


def test_the_model_finds_cancer_where_it_is_drawn(trained):
    """At the paper's one threshold, since trees of so few cores leave most between the limits."""
    model = Model.load(trained.bundle)
    rule = model.manifest.rule
    limits = Limits(lower=rule.cancer_threshold, upper=rule.cancer_threshold)
    manifest = model.manifest.model_copy(update={"rule": rule.model_copy(update={"fitted_limits": limits})})
    slide = as_pyramid(draw_core([0, 5], 2, seed=7))
    findings, maps = assess_scan(slide, replace(model, manifest=manifest))
    assert findings.cancer_length_mm == pytest.approx(2, abs=0.5)
    heat = maps.heat_maps
    along_mm = heat.patches.cells[:, 1] * trained.recipe.stride_px * 0.9 / 1000
    middle_mm = slide[0].width_px * slide[0].spacing.x_um / 2000
    assert heat.probabilities[along_mm < middle_mm - 0.3, 0].mean() < 0.3
    assert heat.probabilities[along_mm > middle_mm + 0.3, 0].mean() > 0.7


def test_the_licence_is_told_before_training_and_in_the_card(trained):
    assert "its licence is cc-by-nc-4.0" in trained.said[0]
    assert "cc-by-nc-4.0" in (trained.bundle.folder / "MODEL_CARD.md").read_text("utf-8")


def test_the_bundle_serves_without_pytorch_a_network_or_the_cache(trained, tmp_path):
    small_slide(tmp_path / "slide")
    command = "analyze", tmp_path / "slide", "--out", tmp_path / "out", "--model", trained.bundle.folder
    environment = os.environ | {"GLEASON_CACHE": str(tmp_path / "none")}
    subprocess.run(
        [*without_network(), sys.executable, "-c", WITHOUT_PYTORCH, *command], check=True, env=environment
    )
    (result,) = results_in(tmp_path / "out").values()
    expected, _ = assess_scan(as_pyramid(small_drawing()), Model.load(trained.bundle))
    assert (result["status"], result["model"]["recipe"]) == (expected.status, "encoder")
    assert result["unfamiliarity"] == pytest.approx(expected.unfamiliarity, rel=0.3)
    assert not (tmp_path / "none").exists()


def test_a_run_with_another_seed_table_and_folder_runs_no_encoder(trained, tmp_path):
    run, trainer = Run(trained.samples[:3:-1], trained.recipe, 1, tmp_path, quiet), PretrainedEncoder()
    before, needs = cached_files(trained), estimate_needs(run, trainer)
    assert "has the features of 20 of the samples" in str(needs)
    assert needs.cache_bytes == 0
    run.cut_patches(trainer.cut)
    trainer.train_networks(run, [again := run.split(None)])
    assert cached_files(trained) == before
    first = Run(trained.samples, trained.recipe, 0, trained.folder / "work", quiet).split(None)
    np.testing.assert_array_equal(
        trainer.features(first, first.sets[-1]), trainer.features(again, again.sets[0])
    )


def test_a_fold_is_scored_from_the_cache_as_the_bundle_scores(trained):
    before = cached_files(trained)
    cached, served = (
        patterns_of(trained, trained.samples[2], is_from_cache) for is_from_cache in (True, False)
    )
    np.testing.assert_allclose(cached, served, atol=0.01)
    assert cached_files(trained) == before


@pytest.mark.parametrize("change", ["turned", "rescaled", "restained"])
def test_an_altered_slide_is_not_taken_from_the_cache(trained, change):
    before = cached_files(trained)
    patterns_of(trained, trained.samples[0], True, change)
    assert len(cached_files(trained)) == len(before) + 1


def test_a_cut_off_file_in_the_cache_is_made_again(trained):
    sample = trained.samples[1]
    path = min(
        Cache(trained.recipe).folder.glob(f"{sample.fingerprint()[:24]}/*"), key=lambda file: len(file.name)
    )
    whole = np.load(path)["cells"]
    path.write_bytes(path.read_bytes()[:500])
    patterns_of(trained, sample, True)
    np.testing.assert_array_equal(np.load(path)["cells"], whole)


def test_with_a_gpu_the_model_says_that_it_runs_on_the_processor(trained, caplog):
    model = Model.load(trained.bundle, SimpleNamespace(device="A100, mixed float16, Keras"))
    assert model.device == "CPU, float32, OpenVINO"
    assert "runs on the processor, not on A100" in caplog.text


def test_explaining_covers_parts_of_the_patches(trained, tmp_path):
    files = small_slide(tmp_path / "slide")
    write_explanation(files, Model.load(trained.bundle), (0.15, 0.1, 0.2, 0.1), tmp_path / "out", quiet)
    page, relevance = (tmp_path / "out/explanation.html").read_text(), np.load(tmp_path / "out/relevance.npy")
    assert "<h2>Occlusion" in page
    assert float(page.split("These add up to ")[1].split(",")[0]) == pytest.approx(relevance.sum(), abs=0.01)
    assert relevance.max() > 1.5 * relevance.mean() > 0
