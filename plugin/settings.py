"""The node's settings. A flag beats the environment, which beats the settings file."""

import re
import tomllib
from ipaddress import IPv4Address, IPv4Network
from pathlib import Path
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, PlainValidator, ValidationError, model_validator
from pydantic_settings import BaseSettings, EnvSettingsSource, NoDecode, SettingsConfigDict

from models.errors import GleasonError

_QUIET_PERIODS_FOR_INCOMPLETE = 30


class SettingsError(GleasonError):
    """A setting is unknown or has a value that cannot be used."""


def _ae_title(value: object) -> str:
    title = str(value).strip()
    if not re.fullmatch(r"[ -\[\]-~]{1,16}", title):
        raise ValueError(f"an AE title has 1 to 16 ASCII characters and no backslash, unlike {title!r}")
    return title


class Destination(NamedTuple):
    ae_title: str
    host: str
    port: int

    @classmethod
    def parse(cls, value: object) -> Self:
        match = re.fullmatch(r"(.+)@\s*([\w.-]+)\s*:\s*([0-9]{1,5})", str(value).strip())
        if not match or not 0 < int(match[3]) < 2**16:
            raise ValueError(f"write it as AET@HOST:PORT, such as PACS@127.0.0.1:104, not {value!r}")
        return cls(_ae_title(match[1]), match[2], int(match[3]))

    def __str__(self) -> str:
        return f"{self.ae_title}@{self.host}:{self.port}"


class Caller(NamedTuple):
    ae_title: str
    network: IPv4Network

    @classmethod
    def parse(cls, value: object) -> Self:
        title, _, address = str(value).rpartition("@")
        try:
            network = IPv4Network(address.strip())
        except ValueError:
            raise ValueError(f"write it as AET@ADDRESS or AET@NETWORK/BITS, not {value!r}") from None
        return cls(_ae_title(title), network)

    def matches(self, ae_title: str, address: str) -> bool:
        return ae_title == self.ae_title and IPv4Address(address) in self.network


def _listed(value: object) -> object:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def _folder(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise ValueError("it must name a folder")
    return Path(value.strip()).expanduser() if isinstance(value, str) else value


_Folder = Annotated[Path, BeforeValidator(_folder)]
_Port = Annotated[int, Field(ge=1, lt=2**16), BeforeValidator(_not_a_switch)]
_Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GLEASON_", env_ignore_empty=True, extra="forbid", frozen=True
    )

    format_version: Literal[1] = 1
    data: _Folder = Path("gleason-data")
    model: _Folder | None = None
    ae_title: Annotated[str, PlainValidator(_ae_title)] = "GLEASON"
    host: IPv4Address = IPv4Address("127.0.0.1")
    allow: Annotated[
        tuple[Annotated[Caller, PlainValidator(Caller.parse)], ...], NoDecode, BeforeValidator(_listed)
    ] = ()
    dicom_port: _Port = 11112
    web_port: _Port = 8080
    pacs: Annotated[Annotated[Destination, PlainValidator(Destination.parse)] | None, NoDecode] = None
    quiet_seconds: _Seconds = 30
    incomplete_seconds: _Seconds | None = None

    @property
    def patience_s(self) -> float:
        """How long a slide without a usable level waits for one."""
        if self.incomplete_seconds is None:
            return _QUIET_PERIODS_FOR_INCOMPLETE * self.quiet_seconds
        return self.incomplete_seconds

    @model_validator(mode="after")
    def _keeps_strangers_out(self) -> Self:
        if not self.host.is_loopback and not self.allow:
            raise ValueError(
                f"to listen on {self.host}, name the callers in allow, such as SCANNER@192.0.2.7"
            )
        return self


def load_settings(file: Path | None, **flags: Any) -> Settings:
    values = (_read_file(file) if file else {}) | EnvSettingsSource(Settings)()
    try:
        return Settings(**values | {name: value for name, value in flags.items() if value not in (None, [])})
    except ValidationError as error:
        problems = (
            ": ".join([*map(str, problem["loc"][:1]), problem["msg"].removeprefix("Value error, ")])
            for problem in error.errors()
        )
        raise SettingsError(f"wrong setting: {'; '.join(problems)}") from error


def _read_file(file: Path) -> dict[str, Any]:
    try:
        typed = tomllib.loads(file.read_text("utf-8-sig"))
    except (OSError, ValueError) as error:
        raise SettingsError(f"{file} cannot be read as TOML in UTF-8: {error}") from error
    values: dict[str, Any] = {}
    for key, value in typed.items():
        name = key.lower().replace("-", "_")
        if name not in Settings.model_fields:
            raise SettingsError(
                f"{file}: there is no setting {key!r}; there are {', '.join(Settings.model_fields)}"
            )
        if name in values:
            raise SettingsError(f"{file}: {name} is set twice")
        is_folder = name in ("data", "model") and isinstance(value, str) and value.strip()
        values[name] = file.parent / Path(value.strip()).expanduser() if is_folder else value
    return values
