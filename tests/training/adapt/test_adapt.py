"""Models are adapted to a lab whose benign glands are drawn as pattern 3."""

import shutil
from dataclasses import replace
from types import SimpleNamespace

import keras
import numpy as np
import pytest
from keras import layers
from PIL import Image

from conformance.phantom import as_pyramid, draw_small_core
from models.analysis import Model, assess_scan
from models.base.errors import DataError, GleasonError
from models.bundle import STARTER_BUNDLE, Bundle, checksums
from models.grading.trees import Trees
from models.networks.embeddings import FINE_LAYER, Embeddings
from models.networks.encoder.frozen_encoder import ENCODER_OUTPUTS
from models.networks.openvino_library import ops, ov
from models.networks.recipe import ENCODER, ENSEMBLE_CLASSES, PAPER, Pretrained
from models.networks.runtime import choose_runtime
from models.networks.separate_networks import DEEP_LAYER
from models.quality.out_of_distribution import Reference
from tests.support import gleason_node, shared
from tests.training.data.test_seen import plain_hash
from training.adapt.adapt import adapt_bundle
from training.adapt.comparison import Verdict
from training.adapt.plan import Plan, adapting_recipe
from training.data.cohort import read_cohort
from training.data.labels import Label
from training.data.seen import Seen
from training.evaluate.prediction_tables import read_predictions
from training.fit.encoder.fine_tuned import FineTunedBackbone
from training.fit.networks import heads
from training.fit.options import old_model
from training.fit.run import Run


@pytest.fixture(scope="module")
def cores(tmp_path_factory):
    """Nine patients, each with a benign core and one of 4+4."""
    folder, lines = tmp_path_factory.mktemp("cores"), ["slide,patient,gleason_score,um_per_px"]
    for patient in range(9):
        for drawn, score in ((3, "benign"), (4, "4+4")):
            name = f"{patient}-{drawn}.png"
            picture = draw_small_core([drawn], 10 * patient + drawn, length_mm=0.7)
            Image.fromarray(picture).save(folder / name, compress_level=0)
            lines.append(f"{name},P{patient},{score},0.9")
    (folder / "slides.csv").write_text("\n".join(lines))
    return read_cohort([folder])


def run_of(samples, old, work):
    return Run(samples, adapting_recipe(old, 4, 8), 0, work, lambda *_: None, old=old)


@pytest.fixture(scope="module")
def adapted(cores, tmp_path_factory):
    """From a calibrated bundle of format 1, which was trained on one patient and calibrated on another."""
    folder = tmp_path_factory.mktemp("adapted")
    shutil.copytree(shared("released/v1/bundle"), folder / "old", copy_function=shutil.copyfile)
    seen = Seen.load(folder / "old")
    seen.patients.append(plain_hash(cores[0].patient))
    seen.calibration_patients = [plain_hash(cores[2].patient)]
    (folder / "old/seen.json").write_text(seen.model_dump_json(exclude={"format_version", "key_ids"}))
    (folder / "notes.md").write_text("Our own drawings.")
    options = "--from", folder / "old", "--out", folder / "new", "--notes", folder / "notes.md"
    run = gleason_node("train", cores[0].files[0].parent, *options, "--steps", "4", "--batch-size", "8")
    assert run.returncode == 0, run.stderr
    old, new = (Bundle.open(folder / name) for name in ("old", "new"))
    return SimpleNamespace(old=old, new=new, said=run.stdout, work=folder / "new.work")


@pytest.mark.long
def test_the_new_model_is_better_on_patients_that_the_old_one_never_saw(adapted, cores):
    assert "Held out: 14 slides of 7 patients" in adapted.said
    assert "The new model is better on held-out patients." in adapted.said
    for name in ("old", "new"):
        listed = read_predictions(adapted.work / f"{name}_predictions.csv").judged
        assert {row.slide for row in listed} == {core.name for core in cores[4:]}
    slides = [as_pyramid(draw_small_core([drawn], 999, 0.7)) for drawn in (3, 4)]
    for bundle, statuses in ((adapted.old, ["cancer", "cancer"]), (adapted.new, ["benign", "cancer"])):
        model = Model.load(bundle)
        assert [assess_scan(slide, model)[0].status for slide in slides] == statuses


@pytest.mark.long
def test_the_new_bundle_carries_over_what_the_old_one_learned_from(adapted, cores):
    old, new = adapted.old, adapted.new
    before, seen = Seen.load(old.folder), Seen.load(new.folder)
    assert set(seen.images) == {*before.images, *(plain_hash(core.fingerprint()) for core in cores)}
    assert all(seen.holds([core.patient], [], calibration_too=False) for core in cores)
    assert len(seen.calibration_patients) == 1
    assert not {*before.patients, *before.calibration_patients} & {*seen.patients, *seen.calibration_patients}
    card = (new.folder / "MODEL_CARD.md").read_text("utf-8")
    for text in ("CC BY-NC-SA 4.0", "Our own drawings.", old.manifest.identity.id, "is better"):
        assert text in card
    assert ".png" not in card + (new.folder / "manifest.json").read_text()
    assert (new.manifest.format_version, new.manifest.calibration) == (3, None)
    limits = new.manifest.rule.limits
    assert f"benign under {limits.lower:g}, cancer over {limits.upper:g}" in adapted.said
    assert f"cancer over {limits.upper:g}" in card
    assert new.manifest.recipe == old.manifest.recipe
    first, merged = (Reference.load(bundle.folder / "reference.npz").patches.deep for bundle in (old, new))
    assert len(merged) > len(first)
    np.testing.assert_array_equal(merged[: len(first)], first)


@pytest.mark.long
def test_the_patterns_that_the_new_slides_lack_are_not_forgotten(adapted):
    """These are the rehearsed patches, so this shows that rehearsing works, and no accuracy."""
    assert "too little of pattern 3 and 5" in adapted.said
    reference = Reference.load(adapted.old.folder / "reference.npz")
    for pattern in (3, 5):
        rows = reference.patches.deep[reference.labels == pattern].astype(np.float32)
        for name, answer in (("detection.keras", 1), ("pattern.keras", pattern - 3)):
            loaded = (
                choose_runtime().load(bundle.folder / name, rows.shape)
                for bundle in (adapted.old, adapted.new)
            )
            before, after = (np.mean(head(rows)[0].mean(axis=1).argmax(axis=1) == answer) for head in loaded)
            assert after > before - 0.1 > 0.4


def tiny_paper_bundle(folder, trained_on):
    """Its members have Inception's geometry."""
    sizes = {"members": 2, "window_px": 192, "stride_px": 96, "crop_px": 192, "reference_windows": 40}
    recipe, features = PAPER.model_copy(update=sizes), np.random.default_rng(0).uniform(0, 1, (40, 8))
    folder.mkdir()
    keras.utils.set_random_seed(0)
    for ensemble, classes in ENSEMBLE_CLASSES.items():
        for name in recipe.member_files(ensemble):
            pixels = keras.Input((None, None, 3))
            fine = layers.Conv2D(8, 1, activation="relu", name=FINE_LAYER)(
                layers.Rescaling(1 / 32, -5)(pixels)
            )
            deep = layers.AveragePooling2D(75, 32, name=DEEP_LAYER)(fine)
            keras.Model(pixels, layers.Conv2D(classes, 1)(deep)).save(folder / name)
    Seen().save(folder, trained_on)
    return with_the_starters_trees(folder, recipe, features)


def tiny_encoder_bundle(folder):
    """Its encoder gives the mean colours of a tile's parts."""
    found = Pretrained(
        library="timm",
        licence="mit",
        sha256="0" * 64,
        input_px=224,
        mean=(0,) * 3,
        std=(1,) * 3,
        parameters=1,
        width=6,
    )
    recipe, rng = ENCODER.model_copy(update={"members": 2, "pretrained": found}), np.random.default_rng(0)
    tile = ops.parameter([1, 224, 224, 3], np.float32)
    squares = ops.reshape(ops.divide(tile, np.float32(255)), np.array([1, 14, 16, 14, 16, 3]), False)
    outputs = [ops.reduce_mean(squares, np.array(axes)) for axes in ([2, 4], [4, 2], [1, 2, 3, 4])]
    graph = ov.Model(outputs, [tile])
    for output, name in zip(graph.outputs, ENCODER_OUTPUTS, strict=True):
        output.get_tensor().add_names({name})
    folder.mkdir()
    ov.save_model(graph, folder / "encoder.xml", compress_to_fp16=False)
    for ensemble, classes in ENSEMBLE_CLASSES.items():
        heads.new_heads(rng.uniform(0, 1, (40, 6)), 2, classes, rng).save(folder / f"{ensemble}.keras")
    return with_the_starters_trees(folder, recipe, rng.uniform(0, 1, (40, 3)))


def with_the_starters_trees(folder, recipe, features):
    Reference(Embeddings(features, features), np.ones(40)).save(folder / "reference.npz")
    Trees.load(STARTER_BUNDLE).save(folder)
    changes = {"recipe": recipe, "familiar_distance": 1.0, "sha256": checksums(folder, recipe)}
    Bundle.open(STARTER_BUNDLE).manifest.model_copy(update=changes).save(folder)
    return Bundle.open(folder)


@pytest.mark.long
def test_heads_on_an_encoder_are_adapted_from_the_bundle_alone(cores, tmp_path, monkeypatch):
    monkeypatch.setenv("GLEASON_CACHE", str(tmp_path / "cache"))
    old = tiny_encoder_bundle(tmp_path / "old")
    outcome = adapt_bundle(run_of(cores[:6], old, tmp_path / "work"), [], tmp_path / "new", "site", "", print)

    before, after = old.manifest.sha256, Bundle.open(tmp_path / "new").manifest.sha256
    kept = [before[name] == after[name] for name in ("encoder.bin", "pattern.keras", "detection.keras")]
    assert kept == [True, True, False]
    assert (outcome.comparison.slides, outcome.comparison.verdict) == (6, Verdict.UNKNOWN)
    assert len(read_predictions(tmp_path / "work/new_predictions.csv").judged) == 6
    shutil.rmtree(old.folder)
    findings, _ = assess_scan(
        as_pyramid(draw_small_core([4], 999, 0.7)), Model.load(Bundle.open(tmp_path / "new"))
    )
    assert findings.cancer_probability is not None


@pytest.mark.long
def test_members_of_the_paper_recipe_go_on_from_their_own_weights(cores, tmp_path):
    """The old model has seen all but the test rows, so there are no folds, and its rule stays."""
    old, stages = tiny_paper_bundle(tmp_path / "old", cores[:8]), set()
    run = run_of(cores[:8], old, tmp_path / "work")
    outcome = adapt_bundle(run, cores[8:], tmp_path / "new", "site", "", print)

    new = Bundle.open(tmp_path / "new")
    assert (outcome.comparison.patients, new.manifest.rule) == (5, old.manifest.rule)
    assert "the table's test rows" in " ".join(outcome.lines)
    assert Seen.load(new.folder) == Seen.load(old.folder)
    for name in old.manifest.recipe.network_files:
        before, after = (keras.saving.load_model(bundle.folder / name).get_weights() for bundle in (old, new))
        change = max(np.abs(first - second).max() for first, second in zip(before, after, strict=True))
        assert 0 < change < 0.001 if name.startswith("detection") else change == 0

    again = replace(run, progress=lambda stage, done: stages.add(stage))
    adapt_bundle(again, cores[8:], tmp_path / "again", "site", "", print)
    assert stages == {"Estimating"}
    assert Bundle.open(tmp_path / "again").manifest.identity == new.manifest.identity


def test_a_known_image_gives_its_patient_away_and_a_calibration_is_no_test(cores, tmp_path):
    old = Bundle(tmp_path, Bundle.open(STARTER_BUNDLE).manifest)
    run = run_of(cores, old, tmp_path)
    assert "no seen.json" in Plan.of(run, [], old).cautions[0]
    Seen(images=[plain_hash(cores[0].fingerprint())]).save(tmp_path, calibrated_on=[cores[2].patient])
    plan = Plan.of(run, [], old)
    assert plan.held_out == cores[4:]
    assert {core for of_fold in plan.out_of_fold.values() for core in of_fold} == set(cores[2:])
    assert "on 4 of the slides" in plan.cautions[0]


def test_the_starter_rehearses_every_pattern():
    bags = FineTunedBackbone().rehearsed(old_model("starter"))
    for label in (Label.BENIGN, Label.PATTERN_3, Label.PATTERN_4, Label.PATTERN_5):
        assert sum(len(rows) for bag, rows in bags.items() if bag.label == label) > 50


def test_slides_of_one_kind_are_refused_before_any_is_read(cores, tmp_path):
    old = old_model("starter")
    with pytest.raises(DataError, match="needs cancerous tissue"):
        adapt_bundle(run_of(cores[::2], old, tmp_path / "work"), [], tmp_path / "new", "site", "", print)
    assert not list(tmp_path.iterdir())


def test_options_may_not_reshape_the_old_model():
    assert old_model("starter", recipe="fast", members=30, trunk=None).folder == STARTER_BUNDLE.resolve()
    with pytest.raises(GleasonError, match="which is fast; leave out --recipe"):
        old_model("starter", recipe="paper")
