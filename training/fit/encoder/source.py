"""Finds an encoder's files, in a folder or on the Hugging Face hub, and reads its settings from them."""

import json
import re
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from models.base.errors import DataError

_PREFIXES = re.compile(r"^(hf://|hf[-_]hub:|local-dir:|https://huggingface\.co/)")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_LICENCE_FILES = ("LICENSE", "LICENSE.txt", "LICENSE.md")
UNSTATED_LICENCE = "not stated in its files; ask its publisher"

Channels = tuple[float, float, float]


@dataclass(frozen=True)
class Published:
    """What a pathology encoder needs beyond its configuration files, as its model card gives it."""

    arguments: dict[str, Any] = field(default_factory=dict)  # for timm
    has_swiglu: bool = False  # timm's SwiGLUPacked with SiLU, which a configuration file cannot name
    input_px: int | None = None
    normalisation: tuple[Channels, Channels] | None = None  # means and standard deviations


_LAYER_SCALE = {"init_values": 1e-5}
_H_OPTIMUS = Published(
    _LAYER_SCALE | {"dynamic_img_size": False},
    input_px=224,
    normalisation=((0.707223, 0.578729, 0.703617), (0.211883, 0.230117, 0.177517)),
)
_UNI2 = {
    "img_size": 224,
    "patch_size": 14,
    "depth": 24,
    "num_heads": 24,
    "embed_dim": 1536,
    "mlp_ratio": 2.66667 * 2,
    "no_embed_class": True,
    "reg_tokens": 8,
    "dynamic_img_size": True,
}
PUBLISHED = {
    "MahmoodLab/UNI": Published(_LAYER_SCALE | {"dynamic_img_size": True}),
    "MahmoodLab/UNI2-h": Published(_LAYER_SCALE | _UNI2, has_swiglu=True, input_px=224),
    "paige-ai/Virchow": Published(has_swiglu=True),
    "paige-ai/Virchow2": Published(has_swiglu=True),
    "bioptimus/H-optimus-0": _H_OPTIMUS,
    "bioptimus/H-optimus-1": _H_OPTIMUS,
    "kaiko-ai/midnight": Published(input_px=224, normalisation=((0.5, 0.5, 0.5), (0.5, 0.5, 0.5))),
}


def published(name: str, is_folder: bool) -> Published:
    """Return the extra settings of an encoder, which most have none of.

    A folder is known by the name that `git clone` gives it, or by its place in the hub's cache.
    """
    for repository, settings in PUBLISHED.items():
        owner, model = repository.lower().split("/")
        path = Path(name.lower())
        is_copy = path.name == model or f"models--{owner}--{model}" in path.parts
        if is_copy if is_folder else name.lower() == repository.lower():
            return settings
    return Published()


@dataclass(frozen=True)
class Source:
    """Where an encoder's files are."""

    name: str  # on the hub, or of a folder
    is_folder: bool

    @classmethod
    def named(cls, given: str) -> "Source":
        """Find the encoder that a user named.

        A name without an owner is one of timm's own, as in timm itself.
        """
        name = _PREFIXES.sub("", given.strip())
        if (path := Path(name).expanduser()).is_dir():
            return cls(str(path.resolve()), True)
        if path.is_file():
            raise DataError(f"{name} is a file; name the encoder's folder, which holds its config.json")
        if not _HUB_NAME.fullmatch(name := name.rstrip("/")):
            raise DataError(f"there is no folder {given}, nor is that a name like owkin/phikon")
        return cls(name if "/" in name else _of_timm(name), False)

    @property
    def published(self) -> Published:
        """The settings that its files lack."""
        return published(self.name, self.is_folder)

    @cached_property
    def config(self) -> dict[str, Any]:
        """The contents of its config.json."""
        return self._json("config.json")

    @property
    def library(self) -> str:
        """The library that loads it: timm or transformers."""
        if "architecture" in self.config:
            return "timm"
        if "model_type" in self.config:
            return "transformers"
        raise DataError(f"the config.json of {self.name} is neither timm's nor that of transformers")

    def preprocessing(self) -> tuple[int, Channels, Channels]:
        """Return a transformers model's input size, and its means and deviations on a scale of 1."""
        if self.published.input_px and self.published.normalisation:
            return self.published.input_px, *self.published.normalisation
        settings = self._json("preprocessor_config.json")
        is_cropped = settings.get("do_center_crop", True) and settings.get("crop_size")
        try:
            size = settings["crop_size" if is_cropped else "size"]
            sides = {side for side in size.values() if side} if isinstance(size, dict) else {size}
            mean, std = (0, 1)
            if settings.get("do_normalize", True):
                mean, std = settings["image_mean"], settings["image_std"]
        except KeyError as error:
            raise DataError(f"the preprocessor_config.json of {self.name} lacks {error}") from error
        if len(sides) != 1:
            raise DataError(f"{self.name} takes pictures of {size}; only square ones can be used")
        full = 255 * settings.get("rescale_factor", 1 / 255) if settings.get("do_rescale", True) else 255
        return sides.pop(), _channels(mean, full), _channels(std, full)

    def licence(self) -> str:
        """Read its licence from the head of its model card, its configuration, or a licence file."""
        from huggingface_hub import ModelCard  # noqa: PLC0415 - of the encoder extra

        stated = dict(self.config.get("pretrained_cfg") or self.config)
        if (card := self._optional("README.md")).lstrip().startswith("---"):
            try:
                stated |= ModelCard(card, ignore_metadata_errors=True).data.to_dict()  # type: ignore[no-untyped-call]
            except Exception as error:  # YAML's exceptions, and the hub's
                raise DataError(f"the README.md of {self.name} has a damaged head: {error}") from error
        terms = [stated.get(key) for key in ("license", "license_name", "license_link")]
        if named := [" and ".join(term) if isinstance(term, list) else str(term) for term in terms if term]:
            return ", ".join(term for term in named if term != "other") or "its own terms; see its model card"
        file = next((name for name in _LICENCE_FILES if self._optional(name)), None)
        return f"see its file {file}" if file else UNSTATED_LICENCE

    def _json(self, name: str) -> dict[str, Any]:
        """Read one of its JSON files, or raise DataError with the cause."""
        try:
            return dict(json.loads(self._file(name).read_bytes()))
        except OSError as error:
            raise DataError(self._why_not(name, error)) from error
        except (ValueError, TypeError) as error:
            raise DataError(f"the {name} of {self.name} is damaged: {error}") from error

    def _optional(self, name: str) -> str:
        """Return the text of one of its files, which is empty if there is no such file."""
        try:
            return self._file(name).read_text("utf-8-sig", "replace")
        except OSError:
            return ""

    def _file(self, name: str) -> Path:
        """Return the path of one of its files, downloading that from the hub if need be."""
        from huggingface_hub import hf_hub_download  # noqa: PLC0415 - of the encoder extra
        from huggingface_hub.errors import EntryNotFoundError  # noqa: PLC0415

        try:
            return Path(self.name, name) if self.is_folder else Path(hf_hub_download(self.name, name))
        except EntryNotFoundError as error:
            raise FileNotFoundError(error) from error

    def _why_not(self, name: str, error: OSError) -> str:
        """Explain to the user why a file could not be read."""
        if self.is_folder:
            return f"{self.name} is no timm or transformers model: cannot read its {name} ({error.strerror})"
        return (
            f"cannot get the {name} of {self.name} from the Hugging Face hub, and there is no such folder. "
            "Check the name and the network; for a gated model, accept its terms there and run "
            f"`hf auth login`. The hub said: {str(error).splitlines()[0]}"
        )


def _of_timm(name: str) -> str:
    """Return the hub's name for a timm model. One without a tag stands for timm's default weights."""
    if "." in name:
        return f"timm/{name}"
    import timm  # noqa: PLC0415 - of the encoder extra

    if not (timm.is_model(name) and (repository := timm.models.get_pretrained_cfg(name).hf_hub_id)):
        raise DataError(f"there is no folder {name}, and timm has no pretrained model of that name")
    return str(repository)


def _channels(values: float | list[float], full: float) -> Channels:
    """Return a value for each of the three colours, as a share of `full`."""
    red, green, blue = values if isinstance(values, list) else [values] * 3
    return red / full, green / full, blue / full
