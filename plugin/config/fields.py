"""These kinds of setting take values as people type them."""

from pathlib import Path
from typing import Annotated

from pydantic import (
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    StringConstraints,
)


def listed(value: object) -> object:
    """Split a text at its commas. Any other value is returned as it is."""
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def word(value: object) -> object:
    """Spell a text in lower case with underscores. Any other value is returned as it is."""
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


def _not_a_switch(value: object) -> object:
    """Refuse true and false, which would pass for the numbers 1 and 0."""
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def _path(value: object) -> object:
    """Turn a text into a path with ~ expanded, and refuse an empty one."""
    if isinstance(value, str) and not value.strip():
        raise ValueError("it must name a folder or file")
    return Path(value.strip()).expanduser() if isinstance(value, str) else value


FilePath = Annotated[Path, BeforeValidator(_path)]
Port = Annotated[int, Field(ge=1, lt=2**16), BeforeValidator(_not_a_switch)]
Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]
Phrases = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...],
    BeforeValidator(listed),
]


class Section(BaseModel):
    """A section of the settings, which cannot be changed and refuses unknown keys."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)
