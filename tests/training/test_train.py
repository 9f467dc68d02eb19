import json

import pytest

from conformance.phantom import as_pyramid, draw_core
from models.analysis import Model, analyse
from models.bundle import Bundle
from tests.support import gleason_node
from training.labels import TrainingError
from training.train import train_bundle


class KilledError(Exception):
    pass


@pytest.fixture(scope="module")
def trained(drawn_cohort, tiny_recipe, tmp_path_factory):
    """A run that was broken off in its second fold, and resumed."""
    folder = tmp_path_factory.mktemp("trained")
    (folder / "notes.md").write_text("## Licence\n\nDrawings {only}.")
    arguments = (
        [drawn_cohort],
        folder / "bundle",
        folder / "work",
        tiny_recipe,
        "drawn",
        0,
        folder / "notes.md",
    )

    def kill(stage, _done):
        if stage == "Trunk, without fold 2":
            raise KilledError

    with pytest.raises(KilledError):
        train_bundle(*arguments, kill)
    assert not (folder / "bundle").exists()
    stages = set()
    train_bundle(*arguments, lambda stage, _done: stages.add(stage))
    return folder, stages


def test_a_resumed_run_skips_what_is_done(trained):
    _, stages = trained
    assert "Trunk, without fold 2" in stages
    assert "Trunk, without fold 1" not in stages


def test_the_new_model_tells_new_drawings_apart(trained):
    model = Model.load(Bundle.open(trained[0] / "bundle"))
    benign, cancer = (analyse(as_pyramid(draw_core([n], 2, seed=7)), model)[0] for n in (0, 5))
    assert cancer.status == "cancer"
    assert cancer.cancer_probability > benign.cancer_probability + 0.3


def test_the_card_gives_the_manifests_figures_and_the_notes(trained):
    bundle = trained[0] / "bundle"
    card = (bundle / "MODEL_CARD.md").read_text("utf-8")
    figures = json.loads((bundle / "manifest.json").read_text())["training"]["figures"]
    assert {figure["tissue"] for figure in figures} == {"Fields, drawn", "Composite cores"}
    for figure in figures:
        assert f"| {figure['measure']} | {figure['count']} | {figure['estimate']['value']:.2f} (" in card
    assert "Drawings {only}." in card


def test_a_run_does_not_resume_with_another_seed(trained, drawn_cohort, tiny_recipe, tmp_path):
    with pytest.raises(TrainingError, match="other data or settings"):
        train_bundle([drawn_cohort], tmp_path / "new", trained[0] / "work", tiny_recipe, "x", 1, None, print)


def test_the_command_never_overwrites_a_folder(drawn_cohort, tmp_path):
    (tmp_path / "thesis.txt").write_text("precious")
    run = gleason_node("train", drawn_cohort, "--out", tmp_path)
    assert run.returncode == 2
    assert "never overwritten" in run.stderr
    assert (tmp_path / "thesis.txt").read_text() == "precious"
