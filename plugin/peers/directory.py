"""What the node asks of the hospital's directory of users."""

from typing import NamedTuple, Protocol

from models.base.errors import GleasonError
from plugin.config.roles import Role


class DirectoryError(GleasonError):
    """The directory gave no answer that can be relied on."""


class Account(NamedTuple):
    name: str
    dn: str
    role: Role | None  # None without any of the groups, or if the account is disabled
    is_blind: bool | None  # None where the settings leave that to `user blind`


class Directory(Protocol):
    def log_in(self, name: str, password: str) -> Account | None:
        """None if the name or the password is wrong."""

    def look_up(self, name: str) -> Account | None: ...
