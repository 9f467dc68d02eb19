import json
from contextlib import closing

import numpy as np
import pytest
from PIL import Image

from conformance.phantom import draw_tissue
from models.base.errors import DataError
from models.networks.encoder.frozen_encoder import FrozenEncoder
from models.networks.recipe import ENCODER
from models.networks.runtime import choose_runtime
from tests.support import require
from training.fit.encoder.cache import Cache
from training.fit.encoder.pytorch_process import PytorchProcess
from training.fit.encoder.source import Source, published

SMALL_VIT = {"depth": 2, "embed_dim": 24, "num_heads": 2}
SMALL_LAYERS = {"hidden_size": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "image_size": 64}


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("GLEASON_CACHE", str(tmp_path / "cache"))


def tile(side_px):
    return draw_tissue(3, side_px, side_px, np.random.default_rng(0))


def load_pytorch_encoder(name):
    from training.fit.encoder.pytorch import TorchEncoder

    return TorchEncoder(Source.named(name))


def as_served(name):
    """The recipe, and what a bundle's runtime makes of a tile."""
    encoder = load_pytorch_encoder(str(name))
    Cache(recipe := encoder.completed(ENCODER)).add_graph(encoder.export)
    served = FrozenEncoder.on_processor(Cache(recipe).graph.parent, recipe, choose_runtime())
    return recipe, served.encode(tile(recipe.window_px)[None])


def normalised(torch, side_px, mean=(0.6, 0.5, 0.7), std=(0.2, 0.3, 0.25)):
    return torch.tensor((tile(side_px) / 255 - mean) / std).float().permute(2, 0, 1)[None]


def assert_same(ours, theirs):
    theirs = theirs.detach().numpy()
    np.testing.assert_allclose(ours.reshape(theirs.shape), theirs, atol=2e-4 * np.abs(theirs).max())


def from_hub(name):
    from huggingface_hub import hf_hub_download

    try:
        hf_hub_download(name, "model.safetensors")
    except OSError:
        require(False, f"{name} from the Hugging Face hub")
    return name


def test_a_timm_model_gives_the_features_that_timm_gives():
    import timm

    name = from_hub("timm/vit_small_patch16_224.dino")
    recipe, ours = as_served(name.removeprefix("timm/"))
    model = timm.create_model(f"hf-hub:{name}", pretrained=True).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model) | {"crop_pct": 1})
    picture = transform(Image.fromarray(tile(224)))[None]
    assert_same(ours.pooled, model(picture))
    assert_same(ours.tokens, model.forward_features(picture)[:, 1:])
    assert (recipe.first_weights, recipe.pretrained.licence) == (name, "apache-2.0")


def test_a_transformers_model_gives_the_features_that_transformers_gives():
    from transformers import AutoModel, BitImageProcessorPil

    name = from_hub("facebook/dinov2-small")
    recipe, ours = as_served(f"hf://{name}")
    picture = BitImageProcessorPil.from_pretrained(name)(tile(224), do_resize=False, return_tensors="pt")
    theirs = AutoModel.from_pretrained(name)(**picture)
    assert_same(ours.pooled, theirs.pooler_output)
    assert_same(ours.tokens, theirs.last_hidden_state[:, 1:])
    assert (recipe.window_px, recipe.pretrained.licence) == (224, "apache-2.0")  # its config.json says 518


def test_a_convolutional_folder_brings_its_own_size_and_normalisation(torch, save_timm, tmp_path):
    model = save_timm(tmp_path / "my encoder", "test_resnet", 160)
    recipe, ours = as_served(tmp_path / "my encoder")
    assert (recipe.window_px, recipe.stride_px, recipe.pretrained.licence) == (160, 80, "cc-by-nc-4.0")
    assert_same(ours.pooled, model(normalised(torch, 160)))
    assert_same(ours.tokens, model.forward_features(normalised(torch, 160)).permute(0, 2, 3, 1))


@pytest.mark.parametrize(
    ("architecture", "arguments"),
    [
        ("test_convnext", {}),
        ("test_efficientnet", {}),
        ("deit_tiny_distilled_patch16_224", {"img_size": 64, **SMALL_VIT}),
        ("eva02_tiny_patch14_224", {"img_size": 64, "patch_size": 16, **SMALL_VIT}),
        ("swin_tiny_patch4_window7_224", {"img_size": 64, "embed_dim": 12, "depths": [1, 1, 1, 1]}),
    ],
)
def test_other_kinds_of_timm_model_are_pooled_as_by_timm(architecture, arguments, torch, save_timm, tmp_path):
    model = save_timm(tmp_path / "m", architecture, 64, **arguments)
    ours = load_pytorch_encoder(str(tmp_path / "m")).encode(tile(64)[None])
    assert_same(ours.pooled, model(normalised(torch, 64)))
    assert ours.tokens.shape[1] == ours.tokens.shape[2] < ours.tokens.shape[3] == model.num_features


def test_a_timm_architecture_stands_for_its_default_weights():
    assert Source.named("resnet18") == Source.named("hf-hub:timm/resnet18.a1_in1k")
    with pytest.raises(DataError, match="timm has no pretrained model"):
        Source.named("phikon")


def test_tiles_are_resized_for_a_model_of_an_odd_size(save_timm, tmp_path):
    save_timm(tmp_path / "odd", "vit_tiny_patch16_224", 70, img_size=70, patch_size=14, **SMALL_VIT)
    recipe, ours = as_served(tmp_path / "odd")
    assert (recipe.window_px, recipe.pretrained.input_px, ours.tokens.shape) == (64, 70, (1, 5, 5, 24))


def test_virchows_layers_and_register_tokens_are_known_by_its_name(torch, save_timm, tmp_path):
    from timm.layers import SwiGLUPacked

    layers = {"mlp_layer": SwiGLUPacked, "act_layer": torch.nn.SiLU}
    like_it = {"img_size": 224, "reg_tokens": 4, "global_pool": "", "init_values": 0.5, **SMALL_VIT}
    tokens = save_timm(tmp_path / "Virchow2", "vit_huge_patch14_224", 224, layers, **like_it)(
        normalised(torch, 224)
    )
    _, ours = as_served(tmp_path / "Virchow2")
    assert_same(ours.pooled, tokens[:, 0])
    assert_same(ours.tokens, tokens[:, 5:])
    with pytest.raises(DataError, match=r"(?s)cannot use .*renamed as an encoder.*size mismatch"):
        load_pytorch_encoder(str((tmp_path / "Virchow2").rename(tmp_path / "renamed")))


def test_uni2_gets_the_layers_of_its_model_card(torch):
    import timm

    arguments = published("MahmoodLab/UNI2-h", is_folder=False).arguments
    layers = {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
    with torch.device("meta"):
        model = timm.create_model("vit_giant_patch14_224", num_classes=0, **arguments, **layers)
    assert round(sum(weights.numel() for weights in model.parameters()) / 1e6) == 681  # as published


def save_transformers(folder, model, **preprocessing):
    model.eval().save_pretrained(folder)
    settings = {"size": 64, "image_mean": [0.6, 0.5, 0.7], "image_std": [0.2, 0.3, 0.25]} | preprocessing
    (folder / "preprocessor_config.json").write_text(json.dumps(settings))
    return model


def test_a_folder_like_phikons_has_no_pooler_and_the_same_checksum_each_time(torch, tmp_path):
    from transformers import ViTConfig, ViTModel

    model = ViTModel(ViTConfig(**SMALL_LAYERS), add_pooling_layer=False)
    save_transformers(tmp_path / "m", model, size={"height": 64, "width": 64})
    (tmp_path / "m/README.md").write_text("---\r\nlicense: other\r\nlicense_name: ours\r\n---", "utf-8-sig")
    (recipe, ours), (again, _) = as_served(tmp_path / "m"), as_served(tmp_path / "m")
    assert_same(ours.pooled, model(normalised(torch, 64)).last_hidden_state[:, 0])
    assert recipe.pretrained == again.pretrained
    assert recipe.pretrained.licence == "ours"


def test_other_weights_or_another_normalisation_make_another_encoder(torch, tmp_path):
    from transformers import ViTConfig, ViTModel

    first, second = (ViTModel(ViTConfig(**SMALL_LAYERS)) for _ in range(2))
    checksums = set()
    for model, mean in ((first, 0.5), (second, 0.5), (second, 0.4)):
        save_transformers(tmp_path / "m", model, image_mean=mean)
        checksums.add(load_pytorch_encoder(str(tmp_path / "m")).description().sha256)
    assert len(checksums) == 3


def test_a_convolutional_transformers_model_and_the_picture_half_of_clip(torch, tmp_path):
    from transformers import CLIPConfig, CLIPModel, ResNetConfig, ResNetModel

    picture, sizes = normalised(torch, 64), {"embedding_size": 8, "hidden_sizes": [8, 16], "depths": [1, 1]}
    resnet = save_transformers(tmp_path / "resnet", ResNetModel(ResNetConfig(**sizes)))
    text = {"hidden_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    clip = save_transformers(
        tmp_path / "clip", CLIPModel(CLIPConfig(text_config=text, vision_config=SMALL_LAYERS))
    )
    ours = {
        name: load_pytorch_encoder(str(tmp_path / name)).encode(tile(64)[None]) for name in ("resnet", "clip")
    }
    assert_same(ours["resnet"].pooled, resnet(picture).pooler_output)
    assert_same(ours["clip"].tokens, clip.vision_model(picture).last_hidden_state[:, 1:])


@pytest.mark.parametrize(
    ("file", "text", "message"),
    [
        ("config.json", None, "is no timm or transformers model"),
        ("config.json", "{", "config.json of .* is damaged"),
        ("config.json", "{}", "neither timm's nor"),
        (
            "config.json",
            json.dumps({"model_type": "vit", **SMALL_LAYERS, "num_hidden_layers": 3}),
            "they lack",
        ),
        ("preprocessor_config.json", None, "cannot read its preprocessor_config.json"),
        ("preprocessor_config.json", '{"size": 64}', "lacks 'image_mean'"),
        ("model.safetensors", None, "cannot use"),
        ("model.safetensors", "version https://git-lfs.github.com/spec/v1", "cannot use"),
    ],
)
def test_a_broken_folder_is_refused_with_its_cause(file, text, message, tmp_path):
    from transformers import ViTConfig, ViTModel

    save_transformers(tmp_path / "m", ViTModel(ViTConfig(**SMALL_LAYERS)))
    (tmp_path / "m" / file).unlink()
    if text:
        (tmp_path / "m" / file).write_text(text)
    with pytest.raises(DataError, match=message):
        load_pytorch_encoder(str(tmp_path / "m"))


def test_a_name_that_is_neither_a_folder_nor_to_be_had_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    with pytest.raises(DataError, match="there is no folder"):
        load_pytorch_encoder(str(tmp_path / "missing"))
    with pytest.raises(DataError, match="for a gated model, accept its terms"):
        load_pytorch_encoder("nobody/nothing")


def test_the_encoders_own_process_gives_its_features_and_its_errors(torch, save_timm, tmp_path):
    model = save_timm(tmp_path / "m", "test_resnet", 64)
    with closing(PytorchProcess(str(tmp_path / "m"))) as process:
        assert_same(process.call("encode", tile(64)[None]).pooled, model(normalised(torch, 64)))
        other = process.call("description").model_copy(update={"sha256": "0"})
        with pytest.raises(DataError, match="no longer the encoder that this run began with"):
            process.call("move_to_gpu", other)
