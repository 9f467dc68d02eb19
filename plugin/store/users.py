"""Who may log in, and what each has seen and changed."""

import re
import threading
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import delete, func, select
from werkzeug.security import check_password_hash, generate_password_hash

from models.base.errors import GleasonError
from plugin.config.roles import Role
from plugin.store.database import Transactions
from plugin.store.schema import AuditRow, UserRow

_LEAST_PASSWORD_LENGTH = 12
_HASHING = threading.Lock()  # scrypt takes 32 MB at a time


def user_name(typed: str) -> str:
    return unicodedata.normalize("NFC", typed.strip().casefold())


@dataclass(frozen=True)
class Users:
    _do: Transactions

    def get(self, name: str) -> UserRow | None:
        with self._do.read() as session:
            return session.get(UserRow, user_name(name))

    def all(self) -> Sequence[UserRow]:
        with self._do.read() as session:
            return session.scalars(select(UserRow).order_by(UserRow.name)).all()

    def put(self, name: str, role: Role, password: str) -> None:
        if not re.fullmatch(r"\w[\w.@-]{0,63}", user_name(name)):
            raise GleasonError(f"a name has up to 64 letters, digits and . @ - _, unlike {name!r}")
        if len(password) < _LEAST_PASSWORD_LENGTH:
            raise GleasonError(f"a password needs {_LEAST_PASSWORD_LENGTH} characters or more")
        user = UserRow(
            name=user_name(name), role=role, password_hash=generate_password_hash(_normal(password))
        )
        with self._do.write() as session:
            session.merge(user)

    def remove(self, name: str) -> None:
        with self._do.write() as session:
            session.execute(delete(UserRow).filter_by(name=user_name(name)))

    def check(self, name: str, password: str) -> UserRow | None:
        user = self.get(name)
        with _HASHING:
            if user:
                return user if check_password_hash(user.password_hash, _normal(password)) else None
            generate_password_hash(password)  # so that the time does not tell which names exist
            return None


@dataclass(frozen=True)
class Audit:
    _do: Transactions

    def add(self, user: str, address: str, action: str, subject: str) -> None:
        with self._do.write() as session:
            session.add(AuditRow(user=user, address=address, action=action, subject=subject))

    def newest(self, words: str, limit: int, offset: int) -> Sequence[AuditRow]:
        text = func.printf("%s %s %s", AuditRow.user, AuditRow.action, AuditRow.subject)
        query = select(AuditRow).where(text.contains(words.strip(), autoescape=True))
        with self._do.read() as session:
            return session.scalars(query.order_by(AuditRow.id.desc()).limit(limit).offset(offset)).all()


def _normal(password: str) -> str:
    """A terminal and a browser may compose an accent differently."""
    return unicodedata.normalize("NFKC", password)
