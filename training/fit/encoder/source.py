"""Finds an encoder's files, in a folder or on the Hugging Face hub, and reads its settings from them."""

import json
import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from models.base.errors import DataError
from training.fit.encoder.published import Channels, Published, published

_PREFIXES = re.compile(r"^(hf://|hf[-_]hub:|local-dir:|https://huggingface\.co/)")
_HUB_NAME = re.compile(r"\w[\w.-]*(/\w[\w.-]*)?")
_LICENCE_FILES = ("LICENSE", "LICENSE.txt", "LICENSE.md")
UNSTATED_LICENCE = "not stated in its files; ask its publisher"


@dataclass(frozen=True)
class Source:
    name: str  # on the hub, or of a folder
    is_folder: bool

    @classmethod
    def named(cls, given: str) -> "Source":
        """A name without an owner is one of timm's own, as in timm itself."""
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
        return published(self.name, self.is_folder)

    @cached_property
    def config(self) -> dict[str, Any]:
        return self._json("config.json")

    @property
    def library(self) -> str:
        if "architecture" in self.config:
            return "timm"
        if "model_type" in self.config:
            return "transformers"
        raise DataError(f"the config.json of {self.name} is neither timm's nor that of transformers")

    def preprocessing(self) -> tuple[int, Channels, Channels]:
        """Of a transformers model: the side of its input, and the means and deviations on a scale of 1."""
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
        """From the head of its model card, or else its configuration or a licence file."""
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
        try:
            return dict(json.loads(self._file(name).read_bytes()))
        except OSError as error:
            raise DataError(self._why_not(name, error)) from error
        except (ValueError, TypeError) as error:
            raise DataError(f"the {name} of {self.name} is damaged: {error}") from error

    def _optional(self, name: str) -> str:
        try:
            return self._file(name).read_text("utf-8-sig", "replace")
        except OSError:
            return ""

    def _file(self, name: str) -> Path:
        from huggingface_hub import hf_hub_download  # noqa: PLC0415 - of the encoder extra
        from huggingface_hub.errors import EntryNotFoundError  # noqa: PLC0415

        try:
            return Path(self.name, name) if self.is_folder else Path(hf_hub_download(self.name, name))
        except EntryNotFoundError as error:
            raise FileNotFoundError(error) from error

    def _why_not(self, name: str, error: OSError) -> str:
        if self.is_folder:
            return f"{self.name} is no timm or transformers model: cannot read its {name} ({error.strerror})"
        return (
            f"cannot get the {name} of {self.name} from the Hugging Face hub, and there is no such folder. "
            "Check the name and the network; for a gated model, accept its terms there and run "
            f"`hf auth login`. The hub said: {str(error).splitlines()[0]}"
        )


def _of_timm(name: str) -> str:
    """An architecture without a tag stands for timm's default weights."""
    if "." in name:
        return f"timm/{name}"
    import timm  # noqa: PLC0415 - of the encoder extra

    if not (timm.is_model(name) and (repository := timm.models.get_pretrained_cfg(name).hf_hub_id)):
        raise DataError(f"there is no folder {name}, and timm has no pretrained model of that name")
    return str(repository)


def _channels(values: float | list[float], full: float) -> Channels:
    red, green, blue = values if isinstance(values, list) else [values] * 3
    return red / full, green / full, blue / full
