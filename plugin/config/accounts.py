"""These are the users' roles, and the settings for logging in with a hospital account through LDAP."""

from enum import StrEnum
from typing import Annotated, Self
from urllib.parse import urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    SecretStr,
    StringConstraints,
    model_validator,
)

from plugin.config.fields import FilePath, Section, listed

_Attribute = Annotated[
    str, StringConstraints(strip_whitespace=True, pattern=r"^\s*[A-Za-z][A-Za-z0-9-]*\s*$")
]


class Role(StrEnum):
    """A viewer reads, grades and corrects cases. An admin also runs the node."""

    ADMIN = "admin"
    VIEWER = "viewer"


def _server_url(typed: str) -> str:
    """Return a typed server address as scheme://host[:port], or raise ValueError."""
    url = urlsplit(typed.strip())
    is_bare = url.path in ("", "/") and not (url.query or url.username is not None)
    if url.scheme not in ("ldaps", "ldap") or not url.hostname or url.port == 0 or not is_bare:
        raise ValueError("write it as ldaps://HOST, or as ldap://HOST for StartTLS, with :PORT if need be")
    return f"{url.scheme}://{url.netloc}"


def _distinguished_name(typed: str) -> str:
    """Return a typed distinguished name without outer spaces, or raise ValueError if it is none."""
    if "=" not in typed:
        raise ValueError(f"{typed!r} is no distinguished name, such as OU=Pathology,DC=example,DC=org")
    return typed.strip()


def _single_or_list(value: object) -> object:
    """Make a single text a list of one. It is not split, since a distinguished name has commas."""
    return [value] if isinstance(value, str) else value


_Name = Annotated[str, AfterValidator(_distinguished_name)]
_Groups = Annotated[tuple[_Name, ...], BeforeValidator(_single_or_list)]


class Ldap(Section):
    """The `[ldap]` section names the directory's servers, its service account, and the groups that may log
    in.
    """

    address: Annotated[
        tuple[Annotated[str, AfterValidator(_server_url)], ...], Field(min_length=1), BeforeValidator(listed)
    ]
    authority: FilePath | None = None
    bind_dn: Annotated[str, StringConstraints(strip_whitespace=True, min_length=1)]
    bind_password: Annotated[SecretStr, Field(min_length=1)]
    user_base: _Name
    name_attributes: Annotated[tuple[_Attribute, ...], Field(min_length=1), BeforeValidator(listed)] = (
        "sAMAccountName",
        "userPrincipalName",
        "uid",
    )
    admin_groups: _Groups = ()
    viewer_groups: _Groups = ()
    blind_groups: _Groups = ()

    @model_validator(mode="after")
    def _lets_someone_in(self) -> Self:
        """Refuse a section that names no group."""
        if not (self.admin_groups or self.viewer_groups or self.blind_groups):
            raise ValueError("name who may log in, in admin_groups, viewer_groups or blind_groups")
        return self
