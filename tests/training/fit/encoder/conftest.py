import json
import sys
from importlib.util import find_spec

import pytest

from tests.support import require


@pytest.fixture(scope="session", autouse=True)
def torch():
    require(all(map(find_spec, ("torch", "timm", "transformers"))), "the encoder extra")
    # These tests compare with PyTorch in a process that has loaded TensorFlow, which Triton would crash.
    with pytest.MonkeyPatch.context() as patch:
        patch.setitem(sys.modules, "triton", None)
        import torch

        yield torch


@pytest.fixture(scope="session")
def save_timm(torch):
    """Writes a model with random weights as the hub holds it, and gives the model."""
    import timm
    from safetensors.torch import save_file

    def save(folder, architecture, side_px, in_code=None, mean=(0.6, 0.5, 0.7), **arguments):
        torch.manual_seed(0)
        model = timm.create_model(architecture, num_classes=0, **arguments, **in_code or {}).eval()
        settings = {"input_size": [3, side_px, side_px], "mean": mean, "std": [0.2, 0.3, 0.25]}
        config = {"architecture": architecture, "model_args": arguments, "pretrained_cfg": settings}
        folder.mkdir(parents=True)
        (folder / "config.json").write_text(json.dumps(config | {"num_classes": 0}))
        (folder / "README.md").write_text("---\nlicense: cc-by-nc-4.0\n---\n")
        save_file(model.state_dict(), folder / "model.safetensors")
        return model

    return save
