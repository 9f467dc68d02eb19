"""This is what the node asks of the hospital's directory of users."""

from typing import NamedTuple, Protocol

from models.base.errors import GleasonError
from plugin.config.accounts import Role


class DirectoryError(GleasonError):
    """The directory gave no answer, or refused the question."""


class UnreliableDirectoryError(DirectoryError):
    """The directory has confirmed a membership that cannot exist, so none of its answers counts."""


class Account(NamedTuple):
    """A hospital account, with the rights that its groups give it on the node."""

    name: str
    dn: str
    role: Role | None  # None without any of the groups, or if the account is locked
    is_blind: bool | None  # None where the settings leave that to `user blind`
    is_locked: bool  # or disabled, or expired


class Directory(Protocol):
    """A directory checks passwords and tells what an account may do."""

    def log_in(self, name: str, password: str) -> Account | None:
        """Return the account with this name and password, or None if either is wrong."""

    def look_up(self, name: str) -> Account | None:
        """Return the account with this name as it is now, or None unless there is exactly one."""
