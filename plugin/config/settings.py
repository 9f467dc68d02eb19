"""The node's settings."""

import ssl
from collections.abc import Mapping
from ipaddress import IPv4Address
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    SecretStr,
    model_validator,
)
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from models.base.errors import GleasonError
from models.networks.runtime import Precision
from plugin.config.accounts import Ldap
from plugin.config.addresses import (
    Caller,
    DimseAddress,
    SchedulerAddress,
    WebAddress,
    parse_address,
    parse_ae_title,
    parse_dimse_address,
)
from plugin.config.containers import Containers
from plugin.config.destination import Destination as Destination
from plugin.config.destination import TypedAddress
from plugin.config.fields import Amount, FilePath, Phrases, Port, Section, listed, word
from plugin.config.second_read import SecondRead
from plugin.config.watch import Watch

PACS = "pacs"
_QUIET_PERIODS_FOR_INCOMPLETE = 30
_QUIET_PERIODS_FOR_CASE = 60
_LEAST_TOKEN_LENGTH = 16


class SettingsError(GleasonError):
    """A setting is unknown or has a value that cannot be used."""


def _long_enough(token: SecretStr) -> SecretStr:
    """Return a token, or raise ValueError if it is short enough to guess."""
    if len(token.get_secret_value()) < _LEAST_TOKEN_LENGTH:
        raise ValueError(f"it needs {_LEAST_TOKEN_LENGTH} characters or more; try: openssl rand -hex 16")
    return token


class Rules(Section):
    """The phrases by which a site says which slides are analysed and which are skipped."""

    specimen: Phrases = ()
    stain: Phrases = ()
    description: Phrases = ()
    skip_specimen: Phrases = ()
    skip_stain: Phrases = ()
    skip_description: Phrases = ()


class Tls(Section):
    """The node's certificate with its key, and the authority that vouches for its peers."""

    certificate: FilePath | None = None
    key: FilePath | None = None
    authority: FilePath | None = None

    def context(self, purpose: ssl.Purpose) -> ssl.SSLContext:
        """Return a TLS context that shows the node's certificate, and checks the other side's."""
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


def _site_codes(typed: object) -> Mapping[str, Any]:
    """Return the codes that a site has put in place of the product's."""
    if typed == {}:
        return {}
    from dicom_io.write.codes import parse_site_codes  # noqa: PLC0415 - the model can load beside pydicom

    return parse_site_codes(typed)


class Settings(BaseSettings):
    """Every setting of the node. settings_template.toml explains each."""

    model_config = SettingsConfigDict(
        env_prefix="GLEASON_", env_nested_delimiter="__", env_ignore_empty=True, extra="forbid", frozen=True
    )

    format_version: Literal[1] = 1
    data: FilePath = Path("gleason-data")
    model: FilePath | None = None
    ae_title: Annotated[str, PlainValidator(parse_ae_title)] = "GLEASON"
    host: IPv4Address = IPv4Address("127.0.0.1")
    allow: Annotated[
        tuple[Annotated[Caller, PlainValidator(Caller.parse)], ...], NoDecode, BeforeValidator(listed)
    ] = ()
    answer_storage_commitment: bool = False
    commitment_senders: Annotated[
        tuple[Annotated[DimseAddress, PlainValidator(parse_dimse_address)], ...],
        NoDecode,
        BeforeValidator(listed),
    ] = ()
    dicom_port: Port = 11112
    dicom_tls: bool = False
    other_objects: Annotated[Literal["refuse", "discard"], BeforeValidator(word)] = "refuse"
    web_host: IPv4Address = IPv4Address("127.0.0.1")
    web_port: Port = 8080
    web_names: Annotated[Phrases, NoDecode] = ()
    web_tls: bool = False
    web_proxy: bool = False
    stow_token: Annotated[SecretStr, AfterValidator(_long_enough)] | None = None
    api_token: Annotated[SecretStr, AfterValidator(_long_enough)] | None = None
    pacs: Annotated[TypedAddress | None, NoDecode] = None
    quiet_seconds: Amount = 30
    incomplete_seconds: Amount | None = None
    case_quiet_seconds: Amount | None = None
    analysis_minutes: Annotated[Amount, Field(gt=0)] = 60
    stall_seconds: Annotated[Amount, Field(ge=10)] = 90
    workers: Annotated[int, Field(ge=1)] | None = None
    drain_seconds: Amount = 50
    keep_days: Amount = 30
    min_free_gb: Amount = 1
    serial_sections: bool = False
    precision: Annotated[Precision, BeforeValidator(word)] = Precision.AUTO
    scheduler: Annotated[
        Annotated[SchedulerAddress, PlainValidator(SchedulerAddress.parse)] | None, NoDecode
    ] = None
    cluster_key: FilePath | None = None
    destinations: dict[str, Destination] = {}
    rules: Rules = Rules()
    containers: Containers = Containers()
    second_read: SecondRead = SecondRead()
    watch: Watch | None = None
    tls: Tls = Tls()
    ldap: Ldap | None = None
    codes: Annotated[Mapping[str, Any], PlainValidator(_site_codes)] = {}

    @property
    def patience_s(self) -> float:
        """Return how long a slide without a usable level waits for one."""
        if self.incomplete_seconds is None:
            return _QUIET_PERIODS_FOR_INCOMPLETE * self.quiet_seconds
        return self.incomplete_seconds

    @property
    def silent_destinations(self) -> list[str]:
        """Return the names of the destinations that get a case only once it is signed out."""
        return [name for name, destination in self.destinations.items() if destination.after_sign_out]

    @property
    def case_quiet_s(self) -> float:
        """Return how long after its last slide a case is taken for whole, unless the LIS has named its
        slides.
        """
        if self.case_quiet_seconds is None:
            return _QUIET_PERIODS_FOR_CASE * self.quiet_seconds
        return self.case_quiet_seconds

    @model_validator(mode="before")
    @classmethod
    def _pacs_is_a_destination(cls, values: dict[str, Any]) -> dict[str, Any]:
        """Make the setting `pacs` the address of the destination of that name."""
        known = values.get("destinations", {})
        if values.get(PACS) and isinstance(known, dict) and isinstance(known.get(PACS, {}), dict):
            return values | {"destinations": known | {PACS: known.get(PACS, {}) | {"address": values[PACS]}}}
        return values

    @model_validator(mode="after")
    def _watches_a_pacs(self) -> Self:
        """Refuse a watch whose source cannot be searched in the way that it asks for."""
        if self.watch:
            named = self.destinations.get(self.watch.source.lower())
            try:
                address = named.address if named else parse_address(self.watch.source)
            except ValueError as error:
                raise ValueError(f"watch.source names no destination; for an address, {error}") from None
            if not isinstance(address, DimseAddress if self.watch.move else DimseAddress | WebAddress):
                raise ValueError("watch.source must be AET@HOST:PORT or, without move, a DICOMweb URL")
        return self

    @model_validator(mode="after")
    def _keeps_strangers_out(self) -> Self:
        """Refuse settings that would open a port unguarded, or that lack what they depend on."""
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
