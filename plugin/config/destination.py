"""The settings for one destination."""

from typing import Annotated, Any, Self

from pydantic import AfterValidator, BeforeValidator, Field, PlainValidator, SecretStr, model_validator

from dicom_io.write.kinds import DEFAULT_KINDS, Kind
from plugin.config.addresses import PROTOCOLS, Address, parse_address, parse_token_url
from plugin.config.fields import Section, listed, word

TypedAddress = Annotated[Address, PlainValidator(parse_address)]
_CREDENTIALS = "username", "password", "token", "token_url", "client_id", "client_secret", "scope"
_HL7_NAMES = "sending_application", "sending_facility", "receiving_application", "receiving_facility"
_Hl7Name = Annotated[str, AfterValidator(str.strip)]


class Destination(Section):
    """A PACS, DICOMweb service or LIS, with what it is sent and how the node logs in there."""

    address: TypedAddress
    objects: Annotated[
        frozenset[Annotated[Kind, BeforeValidator(word)]], Field(min_length=1), BeforeValidator(listed)
    ] = DEFAULT_KINDS
    cancer_map_only: bool = False
    positive_maps_only: bool = False
    after_sign_out: bool = False
    tls: bool = False
    storage_commitment: bool = False
    username: str | None = None
    password: SecretStr | None = None
    token: SecretStr | None = None
    token_url: Annotated[str, AfterValidator(parse_token_url)] | None = None
    client_id: str | None = None
    client_secret: SecretStr | None = None
    scope: str | None = None
    reject_outdated: bool = False
    sending_application: _Hl7Name = ""
    sending_facility: _Hl7Name = ""
    receiving_application: _Hl7Name = ""
    receiving_facility: _Hl7Name = ""

    @property
    def takes_images(self) -> bool:
        """Tell whether it is sent the images that no PACS is known to have. Its heat maps refer to them."""
        return not self.objects.isdisjoint((Kind.IMAGE, Kind.HEAT_MAPS))

    @model_validator(mode="before")
    @classmethod
    def _wants_what_it_can_take(cls, values: Any) -> Any:
        """Default `objects` to all that the protocol carries, if that is only some kinds."""
        try:
            only = PROTOCOLS[parse_address(values["address"]).scheme].objects
        except (ValueError, KeyError, TypeError):  # the field's own check says what is wrong
            return values
        return {"objects": only} | values if only else values

    @model_validator(mode="after")
    def _fits_its_protocol(self) -> Self:
        """Refuse the settings that mean nothing for this kind of address."""
        scheme, only = self.address.scheme, PROTOCOLS[self.address.scheme].objects
        if only and not self.objects <= set(only):
            raise ValueError(f"a destination at {scheme}:// takes no objects but {', '.join(only)}")
        if scheme != "dicomweb" and any(getattr(self, name) for name in _CREDENTIALS):
            raise ValueError(
                "username, password and token are for a URL, not for AET@HOST:PORT; so is OAuth2, "
                "and the URL must be DICOMweb's"
            )
        if scheme != "mllp" and any(getattr(self, name) for name in _HL7_NAMES):
            raise ValueError("applications and facilities are for an LIS, at mllp://HOST:PORT")
        if scheme == "mllp" and self.reject_outdated:
            raise ValueError("reject_outdated is for a PACS; an LIS is sent a correction")
        is_plain_http = str(self.address).lower().startswith("http:")
        if (self.storage_commitment and scheme != "dimse") or (self.tls and is_plain_http):
            raise ValueError(
                "tls and storage_commitment are for AET@HOST:PORT; a URL asks for TLS with https"
            )
        oauth = self.token_url, self.client_id, self.client_secret
        if (any(oauth) or self.scope) and (not all(oauth) or self.token or self.username):
            raise ValueError("OAuth2 needs token_url, client_id and client_secret, and no token or username")
        return self
