"""The `paper` recipe's patches, which share what they overlap in."""

from dataclasses import replace

import keras
import numpy as np
import pytest
from scipy.special import logit

from conformance.phantom import as_pyramid, draw_core
from models.networks.interface import LAST_LAYER, graph_files
from models.networks.openvino_library import ops, ov
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.patches import read_patches
from models.networks.recipe import ENSEMBLE_CLASSES, PAPER
from models.networks.runtime import Precision
from models.networks.separate_networks import SeparateNetworks
from models.slide.levels import Box
from models.slide.reading import read_overview
from models.slide.tissue import segment
from tests.support import small_drawing
from training.fit.networks.export import export_graph
from training.fit.networks.inception import Inception

RECIPE = PAPER.model_copy(update={"members": 1})
RANDOM = np.random.default_rng(0)
EXACT = OpenVinoRuntime(Precision.FLOAT32)


def save_any_network(path, classes):
    """Write only its graph, which is far quicker than exporting a Keras file."""
    pixels = ops.parameter([-1, -1, -1, 3], np.float32)
    kernel = RANDOM.normal(0, 1 / 255, (3, classes)).astype(np.float32)
    logits = ops.matmul(ops.slice(pixels, [0, 0], [10_000] * 2, [32, 32], [1, 2]), kernel, False, False)
    graph = ov.Model([logits], [pixels])
    graph.output().get_tensor().add_names({LAST_LAYER})
    ov.save_model(graph, graph_files(path)[0], compress_to_fp16=False)


@pytest.mark.long
def test_a_lone_patch_gets_what_keras_gives_it(tmp_path):
    keras.utils.set_random_seed(0)
    slide = as_pyramid(draw_core([0, 5], 0.5)[500:1100, :900])
    masks, member = segment(read_overview(slide, 14.4), 14.4), Inception.build(3)
    masks = replace(masks, tissue=np.ones_like(masks.tissue))
    patch = read_patches(slide[0], Box(1, 0, 1, 1), masks, RECIPE)[None, 147:].astype("float32")
    for (
        layer
    ) in member.backbone.layers:  # random weights give every picture the same features, until normalised
        layer.momentum = 0
    member.backbone([patch], training=True)
    expected = member.head(np.mean(member.backbone.predict_on_batch([patch]), axis=(1, 2)))
    member.save(tmp_path / "pattern-01.keras")
    save_any_network(tmp_path / "detection-01.keras", 2)
    loaded = Inception.load(tmp_path / "pattern-01.keras")
    assert loaded.head.get_weights()[0].tolist() == member.head.get_weights()[0].tolist()

    patches, said = SeparateNetworks(tmp_path, RECIPE, EXACT, 304).score(slide[0], masks, print)
    assert patches.cells[1].tolist() == [0, 1]
    np.testing.assert_allclose(said.patterns[1], expected, atol=2e-3)


@pytest.mark.parametrize("region_px", [304, 1536])
def test_patches_stay_in_place_and_leave_out_the_glass(tmp_path, region_px):
    """A network with Inception's geometry says how red its pixels are; the tissue reddens along both axes."""
    pixels = keras.Input((None, None, 3))
    logits = keras.layers.Conv2D(2, 75, 32, use_bias=False)
    model, kernel = keras.Model(pixels, logits(pixels)), np.zeros((75, 75, 3, 2))
    kernel[..., 0, 1] = 0.01 / 75**2
    logits.set_weights([kernel])
    model.save(tmp_path / "detection-01.keras")
    export_graph(tmp_path / "detection-01.keras")
    shape = (1600, 2400)
    rows, columns = np.indices(shape)
    red, tissue = 20 + rows // 16 + columns // 24, np.zeros(shape, bool)
    tissue[400:1104, 208:2208] = True
    picture = np.where(tissue[..., None], np.dstack([red, 0 * red, 0 * red + 200]), 255).astype(np.uint8)
    masks = replace(
        segment(picture[::16, ::16], 14.4), tissue=tissue[::16, ::16], pen=np.zeros((100, 150), bool)
    )
    save_any_network(tmp_path / "pattern-01.keras", 3)

    networks = SeparateNetworks(tmp_path, RECIPE, EXACT, region_px)
    patches, said = networks.score(as_pyramid(picture)[0], masks, lambda done: None)

    assert (patches.judged == masks.tissue).all()
    squares = [np.s_[max(y - 147, 0) : y + 451, max(x - 147, 0) : x + 451] for y, x in patches.cells * 304]
    expected = [red[square][tissue[square]].mean() for square in squares]
    np.testing.assert_allclose(100 * logit(said.cancer[:, 0]), expected, atol=2)


@pytest.mark.parametrize(("members", "loads"), [(PAPER.fold_members, 10), (6, 24)])
def test_a_folds_members_are_loaded_once_for_all_its_slides(tmp_path, monkeypatch, members, loads):
    recipe, runtime, loaded = (
        PAPER.model_copy(update={"members": members}),
        OpenVinoRuntime(Precision.FLOAT32),
        [],
    )
    for ensemble, classes in ENSEMBLE_CLASSES.items():
        for name in recipe.member_files(ensemble):
            save_any_network(tmp_path / name, classes)
    load = runtime.load
    monkeypatch.setattr(runtime, "load", lambda path, *rest: loaded.append(path) or load(path, *rest))
    slide = as_pyramid(small_drawing())
    masks, networks = segment(read_overview(slide, 14.4), 14.4), SeparateNetworks(tmp_path, recipe, runtime)
    first, second = (networks.score(slide[0], masks, lambda done: None)[1] for _ in range(2))
    assert len(loaded) == loads
    assert len(set(first.cancer[0])) == members
    np.testing.assert_array_equal(first.cancer, second.cancer)
