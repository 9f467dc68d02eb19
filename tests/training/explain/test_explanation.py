import keras
import numpy as np
import pytest

from conformance.phantom import draw_tissue
from models.bundle import STARTER_BUNDLE
from models.networks.keras_runtime import load_model
from tests.support import gleason_node, small_slide
from training.explain.relevance import relevance_map
from training.fit.networks.inception import Inception


def test_relevance_is_conserved_and_lies_on_the_tissue_of_its_patch():
    backbone, head = (load_model(STARTER_BUNDLE / f"{name}.keras") for name in ("trunk", "detection"))
    pixels = draw_tissue(4, 640, 416, np.random.default_rng(0))
    pooling = np.zeros((26, 40), np.float32)
    pooling[7:19, 7:19] = 1
    probability, relevance = relevance_map(backbone, head, pixels, pooling)
    features = backbone(pixels[None].astype(np.float32))[:, 7:19, 7:19]
    assert probability == pytest.approx(np.mean(head(np.mean(features, axis=(1, 2)))[..., 1]), rel=1e-3)
    assert relevance.sum() == pytest.approx(probability, rel=0.01)
    assert relevance.min() >= -1e-9
    assert relevance[96:320, 96:320].sum() > 0.8 * probability
    assert not relevance[:, 420:].any()


def test_relevance_is_conserved_through_inception():
    keras.utils.set_random_seed(0)
    network = Inception.build(2)
    probability, relevance = relevance_map(
        network.backbone, network.head, draw_tissue(3, 299, 299, np.random.default_rng(0)), None
    )
    assert relevance.sum() == pytest.approx(probability, rel=0.01)


@pytest.mark.long
def test_the_command_draws_a_chosen_region(tmp_path):
    small_slide(tmp_path / "slide")
    command = "explain", tmp_path / "slide", "--out", tmp_path / "out", "--region"
    refused = gleason_node(*command, "0.6", "0.45", "0.1", "0.1")
    assert refused.returncode == 2
    assert "no tissue in that region" in refused.stderr
    assert (run := gleason_node(*command, "0.15", "0.1", "0.3", "0.15")).returncode == 0, run.stderr
    assert {path.name for path in (tmp_path / "out").iterdir()} == {
        "explanation.html",
        "relevance.npy",
        "relevance.png",
        "tsne.png",
    }
    total = np.load(tmp_path / "out/relevance.npy").sum()
    page = (tmp_path / "out/explanation.html").read_text("utf-8")
    assert "2 patches cover" in page
    assert float(page.split("These add up to ")[1].split(",")[0]) == pytest.approx(total, abs=0.01)
