"""The node's settings."""

import ssl
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainValidator,
    SecretStr,
    StringConstraints,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from dicom_io.write.codes import SiteCodes, parse_site_codes
from dicom_io.write.kinds import Kind
from models.base.errors import GleasonError
from models.networks.runtime import Precision
from plugin.config.addresses import (
    Caller,
    DimseAddress,
    SchedulerAddress,
    WebAddress,
    parse_address,
    parse_ae_title,
)

PACS = "pacs"
_QUIET_PERIODS_FOR_INCOMPLETE = 30
_LEAST_TOKEN_LENGTH = 16


class SettingsError(GleasonError):
    """A setting is unknown or has a value that cannot be used."""


def _listed(value: object) -> object:
    return [part for part in value.split(",") if part.strip()] if isinstance(value, str) else value


def _word(value: object) -> object:
    return "_".join(value.lower().replace("-", " ").split()) if isinstance(value, str) else value


def _not_a_switch(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("it must be a number")
    return value


def _path(value: object) -> object:
    if isinstance(value, str) and not value.strip():
        raise ValueError("it must name a folder or file")
    return Path(value.strip()).expanduser() if isinstance(value, str) else value


def _long_enough(token: SecretStr) -> SecretStr:
    if len(token.get_secret_value()) < _LEAST_TOKEN_LENGTH:
        raise ValueError(f"it needs {_LEAST_TOKEN_LENGTH} characters or more; try: openssl rand -hex 16")
    return token


_Path = Annotated[Path, BeforeValidator(_path)]
_Port = Annotated[int, Field(ge=1, lt=2**16), BeforeValidator(_not_a_switch)]
_Amount = Annotated[float, Field(ge=0, allow_inf_nan=False), BeforeValidator(_not_a_switch)]
_Address = Annotated[DimseAddress | WebAddress, PlainValidator(parse_address)]
_Phrases = Annotated[
    tuple[Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)], ...],
    BeforeValidator(_listed),
]


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)


class Destination(_Section):
    address: _Address
    objects: Annotated[
        frozenset[Annotated[Kind, BeforeValidator(_word)]], Field(min_length=1), BeforeValidator(_listed)
    ] = frozenset(Kind) - {Kind.PICTURE}
    tls: bool = False
    storage_commitment: bool = False
    username: str | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None

    @model_validator(mode="after")
    def _fits_its_protocol(self) -> Self:
        if isinstance(self.address, DimseAddress):
            if self.username or self.password or self.token:
                raise ValueError("username, password and token are for a URL, not for AET@HOST:PORT")
        elif self.storage_commitment or (self.tls and not self.address.url.lower().startswith("https")):
            raise ValueError(
                "tls and storage_commitment are for AET@HOST:PORT; a URL asks for TLS with https"
            )
        return self


class Rules(_Section):
    specimen: _Phrases = ()
    stain: _Phrases = ()
    description: _Phrases = ()
    skip_specimen: _Phrases = ()
    skip_stain: _Phrases = ()
    skip_description: _Phrases = ()


class Tls(_Section):
    certificate: _Path | None = None
    key: _Path | None = None
    authority: _Path | None = None

    def context(self, purpose: ssl.Purpose) -> ssl.SSLContext:
        """It shows the node's certificate, and checks the other side's."""
        try:
            context = ssl.create_default_context(purpose, cafile=self.authority)
            if self.certificate:
                context.load_cert_chain(self.certificate, self.key, password="")
        except OSError as error:
            raise SettingsError(
                f"wrong setting: tls: certificate, key and authority must be readable PEM files, "
                f"and the key the certificate's own, without a passphrase ({error})"
            ) from error
        context.verify_mode, context.minimum_version = ssl.CERT_REQUIRED, ssl.TLSVersion.TLSv1_2
        return context


class Settings(BaseSettings):
    model_config = SettingsConfigDict(
        env_prefix="GLEASON_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    format_version: Literal[1] = 1
    data: _Path = Path("gleason-data")
    model: _Path | None = None
    ae_title: Annotated[str, PlainValidator(parse_ae_title)] = "GLEASON"
    host: IPv4Address = IPv4Address("127.0.0.1")
    allow: Annotated[
        tuple[Annotated[Caller, PlainValidator(Caller.parse)], ...], NoDecode, BeforeValidator(_listed)
    ] = ()
    dicom_port: _Port = 11112
    dicom_tls: bool = False
    other_objects: Annotated[Literal["refuse", "discard"], BeforeValidator(_word)] = "refuse"
    web_host: IPv4Address = IPv4Address("127.0.0.1")
    web_port: _Port = 8080
    web_names: Annotated[_Phrases, NoDecode] = ()
    web_tls: bool = False
    web_proxy: bool = False
    stow_token: Annotated[SecretStr, AfterValidator(_long_enough)] | None = None
    pacs: Annotated[_Address | None, NoDecode] = None
    quiet_seconds: _Amount = 30
    incomplete_seconds: _Amount | None = None
    analysis_minutes: Annotated[_Amount, Field(gt=0)] = 60
    drain_seconds: _Amount = 50
    keep_days: _Amount = 30
    min_free_gb: _Amount = 1
    serial_sections: bool = False
    precision: Annotated[Precision, BeforeValidator(_word)] = Precision.AUTO
    scheduler: Annotated[
        Annotated[SchedulerAddress, PlainValidator(SchedulerAddress.parse)] | None, NoDecode
    ] = None
    cluster_key: _Path | None = None
    destinations: dict[str, Destination] = {}
    rules: Rules = Rules()
    tls: Tls = Tls()
    codes: Annotated[SiteCodes, PlainValidator(parse_site_codes)] = {}

    @property
    def patience_s(self) -> float:
        """How long a slide without a usable level waits for one."""
        if self.incomplete_seconds is None:
            return _QUIET_PERIODS_FOR_INCOMPLETE * self.quiet_seconds
        return self.incomplete_seconds

    @model_validator(mode="before")
    @classmethod
    def _pacs_is_a_destination(cls, values: dict[str, Any]) -> dict[str, Any]:
        known = values.get("destinations", {})
        if values.get(PACS) and isinstance(known, dict) and isinstance(known.get(PACS, {}), dict):
            return values | {"destinations": known | {PACS: known.get(PACS, {}) | {"address": values[PACS]}}}
        return values

    @model_validator(mode="after")
    def _keeps_strangers_out(self) -> Self:
        if not self.host.is_loopback and not self.allow:
            raise ValueError(
                f"to listen on {self.host}, name the callers in allow, such as SCANNER@192.0.2.7"
            )
        if not self.web_host.is_loopback and not (self.web_tls or self.web_proxy):
            raise ValueError(
                f"to serve on web_host {self.web_host}, set web_tls, or web_proxy behind a proxy"
            )
        if (self.web_proxy or not self.web_host.is_loopback) and not self.web_names:
            raise ValueError(
                'name in web_names what browsers call this node, such as ["gleason.example.org"]'
            )
        if (self.dicom_tls or self.web_tls) and not self.tls.certificate:
            raise ValueError("dicom_tls and web_tls need certificate and key under [tls]")
        if self.dicom_tls and not self.tls.authority:
            raise ValueError(
                "dicom_tls needs authority under [tls]: whose certificates the callers must have"
            )
        if self.scheduler and not self.cluster_key:
            raise ValueError(
                'scheduler needs cluster_key, such as "cluster.pem"; the scheduler makes that file'
            )
        if self.dicom_port == self.web_port:
            raise ValueError("dicom_port and web_port must differ")
        return self
