"""Networks that `train` exports run in OpenVINO as they do in Keras."""

import shutil

import keras
import numpy as np

from models.bundle import STARTER_BUNDLE
from models.networks.embeddings import FINE_LAYER
from models.networks.interface import LAST_LAYER, Precision
from models.networks.keras_runtime import KerasRuntime
from models.networks.openvino_runtime import OpenVinoRuntime
from tests.support import small_drawing
from training.fit.networks.export import export_graph

BATCH = np.tile(small_drawing(), (2, 2, 1))[None, :500, :512]


def test_the_starters_graphs_give_what_its_keras_files_give(tmp_path):
    exact = OpenVinoRuntime(Precision.FLOAT32)
    for name in ("trunk.keras", "pattern.keras"):
        shutil.copyfile(STARTER_BUNDLE / name, tmp_path / name)
        export_graph(tmp_path / name)
        (tmp_path / name).unlink()  # so that only the graph can answer

    layers = FINE_LAYER, LAST_LAYER
    expected = KerasRuntime().load(STARTER_BUNDLE / "trunk.keras", BATCH.shape, layers)(BATCH)
    found = exact.load(tmp_path / "trunk.keras", BATCH.shape, layers)(BATCH)
    for feature_map, same in zip(found, expected, strict=True):
        np.testing.assert_allclose(feature_map, same, atol=1e-4 * same.max())

    features = expected[-1][0].mean(axis=0)
    np.testing.assert_allclose(
        exact.load(tmp_path / "pattern.keras", features.shape)(features),
        KerasRuntime().load(STARTER_BUNDLE / "pattern.keras", features.shape)(features),
        atol=1e-4,
    )


def test_a_graph_that_gives_other_numbers_is_not_kept(tmp_path, monkeypatch, caplog):
    export = keras.Model.export

    def export_faultily(model, *arguments, **options):
        negated = keras.Model(model.inputs[0], -model.outputs[0])
        negated(BATCH.astype(np.float32))
        export(negated, *arguments, **options)

    pixels = keras.Input((None, None, 3))
    keras.Model(pixels, keras.layers.Conv2D(2, 3)(pixels)).save(tmp_path / "trunk.keras")
    monkeypatch.setattr(keras.Model, "export", export_faultily)
    export_graph(tmp_path / "trunk.keras")
    assert [path.name for path in tmp_path.iterdir()] == ["trunk.keras"]
    assert "other numbers than Keras" in caplog.text


def test_a_folder_may_have_any_name(tmp_path):
    (path := tmp_path / "Gewebe ü" / "trunk.keras").parent.mkdir()
    pixels = keras.Input((None, None, 3))
    keras.Model(pixels, keras.layers.DepthwiseConv2D(3)(pixels)).save(path)
    export_graph(path)
    runtime = OpenVinoRuntime(Precision.FLOAT32)
    assert runtime.load(path, BATCH.shape)(BATCH)[0].shape == (1, 498, 510, 3)
    assert "OpenVINO" in runtime.device
