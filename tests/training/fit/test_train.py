import json
import os
import shutil
import subprocess
from types import SimpleNamespace

import keras
import numpy as np
import pytest

from conformance.phantom import as_pyramid, draw_core
from models.analysis import Model, assess_scan
from models.bundle import Bundle
from models.networks.embeddings import FINE_LAYER
from models.networks.ensembles import load_ensembles
from models.networks.recipe import FAST
from models.networks.runtime import Precision, choose_runtime
from models.slide.reading import read_overview
from models.slide.tissue import segment
from tests.support import (
    BRIEF,
    PROGRAMS,
    gleason_node,
    results_in,
    small_drawing,
    small_slide,
    wait_until,
    without_network,
)
from training.data.cohort import read_cohort
from training.fit import trainers
from training.fit.encoder.fine_tuned import FineTunedBackbone
from training.fit.networks.inception import Inception
from training.fit.run import Run


@pytest.fixture(scope="module")
def trained(drawn_cohort, tiny_preset, tmp_path_factory):
    """On two Dask workers, killed after its first networks, and started again."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "notes.md").write_text("## Licence\n\nDrawings {only}.")
    options = "--trunk", tiny_preset, "--members", "3", "--steps", "5", "--batch-size", "12"
    command = "train", drawn_cohort, "--out", folder / "m", "--notes", folder / "notes.md", *options
    first = folder / "m.work/ensembles-without-fold-1"
    with subprocess.Popen([*BRIEF, *command, "--workers", "2"], stderr=subprocess.PIPE) as killed:
        wait_until(lambda: (first / "trunk.keras").exists() or killed.poll() is not None, 400)
        killed.kill()
        log = killed.stderr.read().decode()
    assert (first / "trunk.keras").exists(), log
    assert not (folder / "m").exists()
    written = (first / "trunk.keras").stat().st_mtime_ns
    subprocess.run([*BRIEF, *command], check=True)
    return SimpleNamespace(bundle=folder / "m", first=first, written=written, command=command, log=log)


@pytest.mark.long
def test_a_killed_run_goes_on_from_what_was_finished(trained):
    assert (trained.first / "trunk.keras").stat().st_mtime_ns == trained.written
    assert not list(trained.first.parent.glob("**/.draft-*"))
    assert "Training networks: 0%" in trained.log


@pytest.mark.long
def test_a_new_bundle_brings_its_graphs(trained):
    manifest = Bundle.open(trained.bundle).manifest
    graphs = {name + suffix for name in ("trunk", "detection", "pattern") for suffix in (".xml", ".bin")}
    assert manifest.format_version == 3
    assert graphs < manifest.sha256.keys()


@pytest.mark.long
def test_a_new_model_tells_new_drawings_apart(drawn_cohort, tiny_preset, tmp_path):
    options = "--trunk", tiny_preset, "--members", "3", "--steps", "300", "--batch-size", "12"
    one_thread = os.environ | {"OMP_NUM_THREADS": "1"}  # as in BRIEF
    gleason_node("train", drawn_cohort, "--out", tmp_path / "m", *options, check=True, env=one_thread)
    model = Model.load(Bundle.open(tmp_path / "m"))
    benign, cancer = (assess_scan(as_pyramid(draw_core([n], 2, seed=7)), model)[0] for n in (0, 5))
    assert (benign.status, cancer.status) == ("benign", "cancer")
    assert cancer.cancer_probability > benign.cancer_probability + 0.3


@pytest.mark.long
def test_the_seed_alone_decides_the_weights_not_the_worker_or_the_order(trained, drawn_cohort, tmp_path):
    recipe, here = Bundle.open(trained.bundle).manifest.recipe, tmp_path / trained.first.name
    run = Run(read_cohort([drawn_cohort]), recipe, 0, tmp_path, lambda *_: None)
    run.cut_patches()
    trainers.trainer_for(recipe).train_networks(run, [run.split(0)])
    for name in recipe.network_files:
        both = (keras.saving.load_model(folder / name).get_weights() for folder in (here, trained.first))
        for weights, from_worker in zip(*both, strict=True):
            np.testing.assert_allclose(weights, from_worker, atol=1e-3)


@pytest.mark.long
def test_the_card_gives_the_manifests_figures_and_the_notes(trained):
    card = (trained.bundle / "MODEL_CARD.md").read_text("utf-8")
    figures = json.loads((trained.bundle / "manifest.json").read_text())["training"]["figures"]
    assert {figure["tissue"] for figure in figures} == {"Fields, drawn", "Pattern 5"} | {
        "Composite cores" + kind for kind in ("", ", full length", ", shorter")
    }
    table = (trained.bundle / "figures.csv").read_text("utf-8")
    for figure in figures:
        count, value = figure["count"], figure["estimate"]["value"]
        assert f",{count},{value}," in table
        if (figure["tissue"], figure["measure"]) == ("Composite cores, full length", "AUC for cancer"):
            assert f"| AUC for cancer | {value:.2f} (" in card
    assert "Drawings {only}." in card


@pytest.mark.long
def test_a_run_does_not_resume_with_another_seed(trained, tmp_path):
    run = gleason_node(*trained.command, "--out", tmp_path, "--work", trained.first.parent, "--seed", "1")
    assert run.returncode == 2
    assert "other data or settings" in run.stderr


@pytest.mark.long
def test_a_model_is_not_evaluated_on_its_training_data(trained, drawn_cohort, tmp_path):
    (tmp_path / "t.csv").write_text("slide,patient,isup,um_per_px\n0-3.png,renamed,1,0.9")
    run = gleason_node(
        "evaluate", tmp_path / "t.csv", "--slides", drawn_cohort, "--model", trained.bundle, "--out", tmp_path
    )
    assert run.returncode == 2
    assert "a leak: the model was trained on the image 0-3.png" in run.stderr


class OwnEncoder(FineTunedBackbone):
    def accepts(self, recipe):
        return recipe.first_weights == "our-own"

    def backbone(self, recipe):
        pixels = keras.Input((None, None, 3))
        fine = keras.layers.Conv2D(8, 4, 4, "same", name=FINE_LAYER)(
            keras.layers.Rescaling(1 / 64, -2)(pixels)
        )
        return keras.Model(pixels, keras.layers.Conv2D(8, 4, 4, "same", activation="relu")(fine))


def test_an_encoder_of_one_class_and_one_line_trains_and_scores_all_tissue(
    drawn_cohort, tmp_path, monkeypatch
):
    """The first stages alone. The tests that are marked long take a run to its end."""
    monkeypatch.setattr(trainers, "TRAINERS", [OwnEncoder(), *trainers.TRAINERS])
    asked = FAST.model_copy(update={"first_weights": "our-own", "members": 2, "steps": 2, "batch_size": 4})
    trainer = trainers.trainer_for(asked)
    run = Run(read_cohort([drawn_cohort]), recipe := trainer.prepare(asked), 0, tmp_path, lambda *_: None)
    run.cut_patches(trainer.cut)
    trainer.train(run, [split := run.split(None)])
    slide = as_pyramid(small_drawing())
    masks = segment(read_overview(slide, recipe.mask_um_per_px), recipe.mask_um_per_px)
    ensembles = load_ensembles(split.folder, recipe, choose_runtime())
    patches, scores = ensembles.score(slide[0], masks, lambda done: None)
    assert (patches.judged == masks.tissue).all()
    assert scores.patterns.shape == (len(patches.cells), 2, 3)
    assert 0 < scores.cancer.min() < scores.cancer.max() < 1


def test_the_command_never_overwrites_a_folder(drawn_cohort, tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    run = gleason_node("train", drawn_cohort, "--out", tmp_path)
    assert run.returncode == 2
    assert "never overwritten" in run.stderr
    assert (tmp_path / "thesis.txt").read_text() == "precious"


@pytest.mark.long
def test_imagenet_weights_that_cannot_be_fetched_stop_the_run_at_once(drawn_cohort, tmp_path):
    command = PROGRAMS / "gleason-node", "train", drawn_cohort, "--recipe", "paper", "--out", tmp_path / "m"
    environment = os.environ | {"KERAS_HOME": str(tmp_path / "keras"), "HF_HOME": str(tmp_path / "hf")}
    run = subprocess.run([*without_network(), *command], capture_output=True, text=True, env=environment)
    assert run.returncode == 2
    assert "Give --weights" in run.stderr
    assert not (tmp_path / "m.work").exists()


def test_inception_starts_from_a_file_that_the_user_names(tmp_path):
    published = keras.applications.InceptionV3(include_top=False, weights=None)
    published.save_weights(path := str(tmp_path / "notop.weights.h5"))
    ours = Inception.build(2, path).backbone.get_weights()
    for weights, expected in zip(ours, published.get_weights(), strict=True):
        np.testing.assert_array_equal(weights, expected)


@pytest.mark.long
def test_the_paper_recipe_trains_and_serves(drawn_cohort, tmp_path):
    """At full geometry, with two members and one step each. It shows no accuracy."""
    rows = [f"{patient}-{n}.png,{patient},{n}+{n},0.9" for patient in range(3) for n in (0, 3, 4, 5)]
    (tmp_path / "t.csv").write_text("\n".join(["slide,patient,gleason_score,um_per_px", *rows]))
    options = "--members", "2", "--steps", "1", "--batch-size", "2"
    bundle, data = tmp_path / "paper", (tmp_path / "t.csv", "--slides", drawn_cohort)
    subprocess.run([*BRIEF, "train", *data, "--recipe", "paper", "--out", bundle, *options], check=True)

    recipe = Bundle.open(bundle).manifest.recipe
    assert (recipe.window_px, recipe.um_per_px, len(recipe.network_files)) == (598, 0.9, 4)
    assert len(list(bundle.glob("*.xml"))) == 4
    slide = as_pyramid(small_drawing()[:300, :600])
    masks = segment(read_overview(slide, 14.4), 14.4)
    ensembles = load_ensembles(bundle, recipe, choose_runtime(Precision.FLOAT32))
    patches, scores = ensembles.score(slide[0], masks, lambda done: None)
    assert (patches.judged == masks.tissue).all()
    assert (scores.cancer.shape, scores.patterns.shape) == ((2, 2), (2, 2, 3))
    assert (scores.cancer[:, 0] != scores.cancer[:, 1]).all()  # the members were trained apart

    small_slide(tmp_path / "slide", pixels=np.tile(small_drawing(), (1, 2, 1)))  # enough tissue to be benign
    gleason_node("analyze", tmp_path / "slide", "--out", tmp_path / "out", "--model", bundle, check=True)
    (result,) = results_in(tmp_path / "out").values()
    assert (result["model"]["recipe"], result["judged_share"]) == ("paper", 1)
    assert result["files"][0] == "cancer.dcm"
    shutil.rmtree(tmp_path)  # over a gigabyte
