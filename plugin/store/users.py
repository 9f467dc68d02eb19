"""The users who may log in are kept here, with the hashes of their passwords."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, select, update
from werkzeug.security import check_password_hash, generate_password_hash

from models.base.errors import GleasonError
from plugin.config.accounts import Role
from plugin.store.database import Transactions
from plugin.store.schema import UserRow

_LEAST_PASSWORD_LENGTH = 12
_HASHING = threading.Lock()  # scrypt takes 32 MB at a time


def user_name(typed: str) -> str:
    """Return a typed name as it is stored: trimmed, in lower case, and with composed accents."""
    return unicodedata.normalize("NFC", typed.strip().casefold())


@dataclass(frozen=True)
class Users:
    """This part of the job store keeps local users and the hospital accounts that have logged in."""

    _do: Transactions

    def get(self, name: str) -> UserRow | None:
        """Return the user of that name, however it is capitalised, or None."""
        with self._do.read() as session:
            return session.get(UserRow, user_name(name))

    def all(self) -> Sequence[UserRow]:
        """Return every user, in the order of their names."""
        with self._do.read() as session:
            return session.scalars(select(UserRow).order_by(UserRow.name)).all()

    def put(self, name: str, role: Role, password: str, is_blind: bool = False) -> None:
        """Add or replace a local user. Raises for a name that is not allowed, or a short password."""
        if not re.fullmatch(r"\w[\w.@-]{0,63}", user_name(name)):
            raise GleasonError(f"a name has up to 64 letters, digits and . @ - _, unlike {name!r}")
        if len(password) < _LEAST_PASSWORD_LENGTH:
            raise GleasonError(f"a password needs {_LEAST_PASSWORD_LENGTH} characters or more")
        password_hash = generate_password_hash(_normal(password))
        user = UserRow(name=user_name(name), role=role, password_hash=password_hash, is_blind=is_blind)
        with self._do.write() as session:
            session.merge(user)

    def put_from_directory(self, name: str, dn: str, role: Role, is_blind: bool | None) -> UserRow | None:
        """Add or update the user of a hospital account, without a password, and return it.

        A local user of that name stays as they are, and then it returns None.
        """
        with self._do.write() as session:
            known = session.get(UserRow, user_name(name))
            if known and not known.directory_dn:
                return None
            user = known or UserRow(name=user_name(name), password_hash="", is_blind=False)
            user.directory_dn, user.role = dn, role
            if is_blind is not None:
                user.is_blind = is_blind
            session.add(user)
            return user

    def set_role(self, name: str, role: Role) -> None:
        """Give a user another role."""
        with self._do.write() as session:
            session.execute(update(UserRow).filter_by(name=user_name(name)).values(role=role))

    def set_blind(self, name: str, is_blind: bool) -> None:
        """Turn blind reading on or off for a user."""
        with self._do.write() as session:
            session.execute(update(UserRow).filter_by(name=user_name(name)).values(is_blind=is_blind))

    def remove(self, name: str) -> None:
        """Delete a user, which ends their logins."""
        with self._do.write() as session:
            session.execute(delete(UserRow).filter_by(name=user_name(name)))

    def check(self, name: str, password: str) -> UserRow | None:
        """Return the local user with this name and password, or None."""
        user = self.get(name)
        with _HASHING:
            if user and not user.directory_dn:
                return user if check_password_hash(user.password_hash, _normal(password)) else None
            generate_password_hash(password)  # so that the time does not tell which names exist
            return None


def _normal(password: str) -> str:
    """Return a password in one Unicode form, since terminals and browsers compose accents differently."""
    return unicodedata.normalize("NFKC", password)
