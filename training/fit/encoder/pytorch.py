"""Loads a timm or transformers model as one PyTorch module, and exports it for OpenVINO."""

import hashlib
import json
import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import torch

from models.base.arrays import Rgb
from models.base.errors import DataError
from models.networks.encoder.frozen_encoder import ENCODER_OUTPUTS
from models.networks.encoder.tiles import Encoded
from models.networks.openvino_library import ov
from models.networks.recipe import FEATURE_STRIDE_PX, Pretrained, Recipe
from training.fit.encoder.source import Source

_MOST_RELATIVE_ERROR = 0.001


class TorchEncoder(torch.nn.Module):  # type: ignore[misc]
    """A pretrained model that takes tiles of RGB values from 0 to 255."""

    def __init__(self, source: Source) -> None:
        super().__init__()
        self.source = source
        self.absent: set[str] = set()  # weights that its files lack, and that no output depends on
        try:
            load = self._from_timm if source.library == "timm" else self._from_transformers
            with warnings.catch_warnings(action="ignore"):  # the libraries' notes to programmers
                self.model, self.input_px, self.mean, self.std = load()
            self.register_buffer("offset", 255 * torch.tensor(self.mean), persistent=False)
            self.register_buffer("scale", 255 * torch.tensor(self.std), persistent=False)
            self.eval().requires_grad_(False)
            self._probed = self.encode(self._trial_tile())
        except (DataError, ImportError):
            raise
        except Exception as error:  # the libraries' exceptions have no common base
            raise DataError(f"cannot use {source.name} as an encoder: {str(error)[:600]}") from error

    @property
    def tile_px(self) -> int:
        """The size nearest to the model's own whose half is whole pixels of the tissue mask."""
        return int(max(round(self.input_px / (2 * FEATURE_STRIDE_PX)), 1) * 2 * FEATURE_STRIDE_PX)

    def completed(self, recipe: Recipe) -> Recipe:
        """Return the recipe with this encoder's full name and description, and with patches of its size."""
        sizes = {"window_px": self.tile_px, "stride_px": self.tile_px // 2, "crop_px": self.tile_px}
        names = {"first_weights": self.source.name, "pretrained": self.description()}
        return recipe.model_copy(update=names | sizes)

    def description(self) -> Pretrained:
        """Return what a bundle records of this encoder, with a checksum of its weights."""
        settings = self.source.config, repr(self.source.published), self.input_px, self.mean, self.std
        digest = hashlib.sha256(json.dumps(settings, sort_keys=True).encode())
        weights = {name: value for name, value in self.model.state_dict().items() if name not in self.absent}
        for name in sorted(weights):
            digest.update(np.ascontiguousarray(weights[name].cpu().numpy()).data)
        return Pretrained(
            library=self.source.library,
            licence=self.source.licence(),
            sha256=digest.hexdigest(),
            input_px=self.input_px,
            mean=self.mean,
            std=self.std,
            parameters=sum(value.numel() for value in weights.values()),
            width=self._probed.pooled.shape[-1] + self._probed.tokens.shape[-1],
        )

    def forward(self, tiles: Any) -> tuple[Any, Any, Any]:
        """Return an early layer's map, the last layer's map and the pooled vector of each tile."""
        pictures = ((tiles - self.offset) / self.scale).permute(0, 3, 1, 2)
        if self.tile_px != self.input_px:
            pictures = torch.nn.functional.interpolate(pictures, self.input_px, mode="bilinear")
        if self.source.library == "timm":
            if hasattr(self.model, "forward_intermediates"):
                last, maps = self.model.forward_intermediates(pictures)
            else:
                maps = [last := self.model.forward_features(pictures)]
            pooled = self.model.forward_head(last, pre_logits=True)
            is_channels_last = getattr(self.model, "output_fmt", None) == "NHWC"
            tokens = last if is_channels_last else _as_map(last)
            # A model that is configured not to pool, as Virchow is, gives all its tokens.
            return _as_map(maps[len(maps) // 4]), tokens, pooled[:, 0] if pooled.ndim == 3 else pooled
        output = self.model(pixel_values=pictures, output_hidden_states=True)
        last, maps = output.last_hidden_state, output.hidden_states
        has_class_token = last.ndim == 3 and math.isqrt(int(last.shape[1])) ** 2 < int(last.shape[1])
        pooled = last[:, 0] if has_class_token else _as_map(last).mean((1, 2))
        return _as_map(maps[len(maps) // 4]), _as_map(last), pooled

    def move_to_gpu(self, expected: Pretrained) -> None:
        """Move to the GPU. Raises DataError if there is none, or if the weights are not the expected ones."""
        if self.description().sha256 != expected.sha256:
            raise DataError(f"{self.source.name} is no longer the encoder that this run began with")
        if not torch.cuda.is_available():
            raise DataError(f"PyTorch {torch.__version__} cannot use it")
        self.cuda()

    def encode(self, tiles: Rgb) -> Encoded:
        """Encode some tiles, on the device that the model is on."""
        with torch.no_grad():
            outputs = self(torch.tensor(np.ascontiguousarray(tiles), device=self.offset.device).float())
        return Encoded(*(output.cpu().numpy() for output in outputs))

    def export(self, path: Path) -> None:
        """Write an OpenVINO graph for one tile, and refuse one that differs from PyTorch."""
        tile = self._trial_tile().astype(np.float32)
        try:
            with warnings.catch_warnings(action="ignore"):  # that the trace holds for this shape alone
                traced = torch.jit.trace(self, torch.zeros(tile.shape), check_trace=False)
                graph = ov.convert_model(traced, example_input=torch.zeros(tile.shape), input=[tile.shape])
        except Exception as error:  # the converter's exceptions have no common base
            raise DataError(f"OpenVINO cannot run {self.source.name}: {str(error)[:600]}") from error
        found = ov.Core().compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(tile).to_tuple()
        for from_graph, expected in zip(found, self._probed, strict=True):
            if not np.abs(from_graph - expected).mean() <= _MOST_RELATIVE_ERROR * np.abs(expected).mean():
                raise DataError(f"{self.source.name} gives other numbers in OpenVINO than in PyTorch")
        for output, name in zip(graph.outputs, ENCODER_OUTPUTS, strict=True):
            output.get_tensor().add_names({name})
        ov.save_model(graph, path, compress_to_fp16=False)

    def _trial_tile(self) -> Rgb:
        """Return a tile of noise, the same each time."""
        return np.random.default_rng(0).integers(0, 256, (1, self.tile_px, self.tile_px, 3), np.uint8)

    def _from_timm(self) -> tuple[Any, int, Any, Any]:
        """Load a timm model, and return it with its input size, means and deviations."""
        import timm  # noqa: PLC0415 - either library takes seconds, and one is needed

        source, published = self.source, self.source.published
        arguments = published.arguments | {"num_classes": 0}
        if published.has_swiglu:
            arguments |= {"mlp_layer": timm.layers.SwiGLUPacked, "act_layer": torch.nn.SiLU}
        where = "local-dir" if source.is_folder else "hf-hub"
        model = timm.create_model(f"{where}:{source.name}", pretrained=True, **arguments)
        settings = timm.data.resolve_model_data_config(model)
        _, height, width = settings["input_size"]
        if height != width:
            raise DataError(f"{source.name} takes {width} x {height} px; only squares can be used")
        mean, std = published.normalisation or (settings["mean"], settings["std"])
        return model, published.input_px or width, tuple(mean), tuple(std)

    def _from_transformers(self) -> tuple[Any, int, Any, Any]:
        """Load a transformers model, and return it with its input size, means and deviations."""
        import transformers  # noqa: PLC0415

        preprocessing = self.source.preprocessing()
        transformers.logging.set_verbosity_error()  # it would list the classifier's weights as unused
        model, report = transformers.AutoModel.from_pretrained(
            self.source.name, dtype=torch.float32, trust_remote_code=False, output_loading_info=True
        )
        self.absent = set(report["missing_keys"])
        # The library fills in random weights for missing ones, and goes on.
        if lacking := sorted(name for name in self.absent if not name.startswith("pooler.")):
            raise DataError(f"the weights of {self.source.name} do not fit it: they lack {lacking[0]}")
        return getattr(model, "vision_model", model), *preprocessing


def _as_map(features: Any) -> Any:
    """Return a layer's output as a map with its channels last.

    In a row of tokens, class and register tokens come first. They are dropped.
    """
    if features.ndim == 4:
        return features.permute(0, 2, 3, 1)
    side = math.isqrt(int(features.shape[1]))
    return features[:, -(side**2) :].unflatten(1, (side, side))
