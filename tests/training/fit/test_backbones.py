"""Small networks of keras-hub's families, from random weights."""

import json

import keras
import keras_hub
import numpy as np
import pytest
from keras_hub import models

from models.base.errors import DataError
from models.networks.openvino_runtime import OpenVinoRuntime
from models.networks.runtime import Precision
from training.fit.networks.backbones import context_px, preset_backbone
from training.fit.networks.export import export_graph

FAMILIES = {
    "resnet": lambda: models.ResNetBackbone(
        [64], [7], [64, 16, 16, 16], [1] * 4, [1, 2, 2, 2], "bottleneck_block"
    ),
    "densenet": lambda: models.DenseNetBackbone([1, 1, 1, 1]),
    "vgg": lambda: models.VGGBackbone([1] * 5, [8] * 5),
    "xception": lambda: models.XceptionBackbone(
        [[8, 8], [9, 9], [10, 10], [11, 11], [8, 8]], [False, True, True, True, False]
    ),
    "efficientnet": lambda: models.EfficientNetBackbone(
        stackwise_width_coefficients=[1] * 3,
        stackwise_depth_coefficients=[1] * 3,
        stackwise_kernel_sizes=[3] * 3,
        stackwise_num_repeats=[1] * 3,
        stackwise_input_filters=[8] * 3,
        stackwise_output_filters=[8] * 3,
        stackwise_expansion_ratios=[2] * 3,
        stackwise_squeeze_and_excite_ratios=[0.25] * 3,
        stackwise_strides=[2] * 3,
        stackwise_block_types=["fused", "unfused", "unfused"],
    ),
}


def as_preset(backbone, folder):
    backbone.save_to_preset(str(folder))
    keras_hub.layers.ImageConverter(scale=1 / 128, offset=-1).save_to_preset(str(folder))
    return str(folder)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_preset_becomes_a_plain_backbone_that_keeps_to_its_context_and_runs_in_openvino(tmp_path, family):
    keras.utils.set_random_seed(0)
    backbone = preset_backbone(as_preset(FAMILIES[family](), tmp_path))
    assert "keras_hub" not in json.dumps(keras.saving.serialize_keras_object(backbone))
    context = context_px(backbone)
    pixels = np.random.default_rng(0).uniform(0, 255, (1, 144, 2 * context + 400, 3)).astype(np.float32)
    whole, part = (backbone.predict_on_batch(batch) for batch in (pixels, pixels[:, :, 160:]))
    assert whole.shape[1] == 9
    np.testing.assert_allclose(
        part[:, :, context // 16 :], whole[:, :, 10 + context // 16 :], atol=2e-3 * np.abs(whole).max()
    )

    backbone.save(path := tmp_path / "trunk.keras")
    export_graph(path)
    runtime, batch = OpenVinoRuntime(Precision.FLOAT32), pixels[:, :131, :203].astype(np.uint8)
    expected = np.asarray(backbone(batch.astype(np.float32)))
    (found,) = runtime.load(path, batch.shape)(batch)
    np.testing.assert_allclose(found, expected, atol=1e-3 * np.abs(expected).max())
    assert path.with_suffix(".xml").exists()
    assert "OpenVINO" in runtime.device


def test_the_copy_computes_what_the_preset_does(tmp_path):
    keras.utils.set_random_seed(0)  # the weights decide whether the outermost pixels are felt
    backbone = models.ResNetBackbone([64], [7], [64, 16, 16], [2] * 3, [1, 2, 2], "basic_block")
    copy = preset_backbone(as_preset(backbone, tmp_path))
    pixels = np.random.default_rng(0).uniform(0, 255, (1, 96, 96, 3)).astype(np.float32)
    np.testing.assert_allclose(copy(pixels), backbone(pixels / 128 - 1), atol=1e-4)
    assert context_px(copy) == 112  # ResNet-18's third stage sees 211 px


def test_a_transformer_is_refused(tmp_path):
    with pytest.raises(DataError, match="not a convolutional network"):
        preset_backbone(as_preset(models.ViTBackbone((32, 32, 3), 16, 1, 1, 8, 8), tmp_path))
