import numpy as np
import pytest
from hypothesis import settings
from PIL import Image

from conformance.phantom import draw_tissue
from plugin.config.process import set_up_process

set_up_process()
settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def _patient_key(tmp_path_factory):
    """No test writes a lab's key into the real home folder."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("GLEASON_PATIENT_KEY", str(tmp_path_factory.mktemp("key") / "patient.key"))
        yield


@pytest.fixture(scope="session")
def drawn_cohort(tmp_path_factory):
    """Six patients, each with a drawn field of benign glands and of every pattern."""
    folder = tmp_path_factory.mktemp("cohort")
    rng = np.random.default_rng(0)
    lines = ["image,source,patient,um_per_px,label"]
    for patient in range(6):
        for pattern in (0, 3, 4, 5):
            name = f"{patient}-{pattern}.png"
            Image.fromarray(draw_tissue(pattern, 384, 384, rng)).save(folder / name)
            lines.append(f"{name},drawn,{patient},0.9,{pattern or 'benign'}")
    (folder / "fields.csv").write_text("\n".join(lines))
    return folder


@pytest.fixture(scope="session")
def tiny_preset(tmp_path_factory):
    """A narrow ResNet from random weights, so that nothing is downloaded."""
    import keras
    import keras_hub

    keras.utils.set_random_seed(0)
    preset = str(tmp_path_factory.mktemp("preset"))
    keras_hub.models.ResNetBackbone(
        [64], [3], [64, 16, 32], [1, 1, 1], [1, 2, 2], "basic_block"
    ).save_to_preset(preset)
    keras_hub.layers.ResNetImageConverter(scale=1 / 64, offset=-2.5).save_to_preset(preset)
    return preset
