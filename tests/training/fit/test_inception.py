"""A member of the `paper` recipe that starts from timm's weights, against timm itself."""

import json
import shutil
from importlib.util import find_spec

import numpy as np
import pytest
from safetensors.numpy import save_file

from conformance.phantom import draw_tissue
from models.base.errors import DataError
from models.networks.embeddings import FINE_LAYER
from models.networks.interface import LAST_LAYER, Precision, graph_files
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.recipe import PAPER
from models.networks.separate_networks import DEEP_LAYER
from tests.support import require
from training.explain.relevance import relevance_map
from training.fit.networks.export import export_graph
from training.fit.networks.inception import Inception
from training.fit.networks.separate_training import first_weights
from training.fit.networks.timm_inception import Checkpoint

PIXELS = draw_tissue(3, 203, 171, np.random.default_rng(0))[None]


def published_model():
    require(find_spec("timm"), "the encoder extra")
    import timm

    return timm.create_model("inception_v3.tv_in1k", pretrained=True)


def features_in_timm(model, settings):
    import torch

    scaled = (PIXELS / 255 - settings["mean"]) / settings["std"]
    with torch.no_grad():
        features = model.eval().forward_features(torch.tensor(scaled).float().permute(0, 3, 1, 2))
    return features.permute(0, 2, 3, 1).numpy()


def assert_same(found, expected):
    np.testing.assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max())


@pytest.fixture(scope="module")
def expected():
    model = published_model()
    return features_in_timm(model, model.pretrained_cfg)


@pytest.fixture(scope="module")
def member():
    return first_weights(PAPER)


@pytest.fixture(scope="module")
def saved(member, tmp_path_factory):
    member.save(path := tmp_path_factory.mktemp("member") / "detection-01.keras")
    yield path
    shutil.rmtree(path.parent)


def assert_runs_in_openvino(path, member, expected):
    runtime = OpenVinoRuntime(Precision.FLOAT32)
    logits, _, deep = runtime.load(path, PIXELS.shape, (LAST_LAYER, FINE_LAYER, DEEP_LAYER))(PIXELS)
    kernel, bias = member.head.get_weights()
    assert "OpenVINO" in runtime.device
    assert_same(deep, expected)
    assert_same(logits, expected @ kernel + bias)


def test_the_recipe_starts_with_timms_features(member, expected):
    assert_same(member.backbone(PIXELS.astype(np.float32)), expected)


@pytest.mark.long
def test_an_exported_member_gives_them_in_openvino(member, saved, expected, tmp_path):
    export_graph(path := shutil.copyfile(saved, tmp_path / saved.name))
    assert graph_files(path)[0].exists()
    assert_runs_in_openvino(path, member, expected)
    shutil.rmtree(tmp_path)


def test_relevance_is_conserved_through_a_saved_member(saved):
    loaded = Inception.load(saved)
    probability, relevance = relevance_map(loaded.backbone, loaded.head, PIXELS[0], None)
    assert relevance.sum() == pytest.approx(probability, rel=0.01)


def test_a_folder_brings_its_own_normalisation_and_scales(tmp_path):
    """Every scale of the published weights is 1, which would hide a fault."""
    model, rng = published_model(), np.random.default_rng(0)
    tensors = {name: tensor.numpy() for name, tensor in model.state_dict().items()}  # these share its memory
    for name, tensor in tensors.items():
        if name.endswith("bn.weight"):
            tensor[:] = rng.uniform(0.8, 1.2, tensor.shape)
    settings = {"mean": [0.485, 0.456, 0.406], "std": [0.229, 0.224, 0.225]}
    save_file(tensors, weights := tmp_path / "model.safetensors")
    assert Checkpoint.find(str(weights)) == Checkpoint(weights)
    config = {"architecture": "inception_v3", "pretrained_cfg": settings}
    (tmp_path / "config.json").write_text(json.dumps(config))

    backbone = Inception.build(2, str(tmp_path)).backbone
    assert_same(backbone(PIXELS.astype(np.float32)), features_in_timm(model, settings))
    assert Checkpoint.find(str(weights)) == Checkpoint.find(str(tmp_path))
    shutil.rmtree(tmp_path)


def test_another_network_is_refused(tmp_path):
    (tmp_path / "config.json").write_text('{"architecture": "resnet18"}')
    with pytest.raises(DataError, match="not timm's inception_v3"):
        first_weights(PAPER.model_copy(update={"first_weights": str(tmp_path)}))
