"""Asks the hospital's directory, LDAP or Active Directory, who someone is and what they may do."""

import logging
import ssl
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from typing import Any
from urllib.parse import urlsplit

import ldap3
from ldap3.core import results
from ldap3.core.exceptions import LDAPException
from ldap3.utils.conv import escape_filter_chars

from plugin.config.directory import Ldap
from plugin.config.roles import Role
from plugin.config.settings import Tls
from plugin.peers.directory import Account, DirectoryError

_logger = logging.getLogger(__name__)

_CONNECT_TIMEOUT_S, _ANSWER_TIMEOUT_S = 5, 10
# Active Directory's rule that follows groups within groups. Other servers match nothing with it.
_IN_CHAIN = "1.2.840.113556.1.4.1941"
_ACCOUNT_FLAGS, _IS_DISABLED = "userAccountControl", 2
_NOT_NOW = results.RESULT_BUSY, results.RESULT_UNAVAILABLE


class _CheckedTls(ldap3.Tls):
    """OpenSSL checks the server's name. ldap3 would do so itself, with a function that Python has dropped."""

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__(validate=ssl.CERT_REQUIRED)
        self._context = context

    def wrap_socket(self, connection: Any, do_handshake: bool = False) -> None:
        connection.socket = self._context.wrap_socket(
            connection.socket, server_hostname=connection.server.host
        )


class LdapDirectory:
    def __init__(self, settings: Ldap, tls: Tls) -> None:
        self._settings = settings
        trust = Tls(authority=settings.authority or tls.authority)
        self._tls = _CheckedTls(trust.context(ssl.Purpose.SERVER_AUTH))

    def log_in(self, name: str, password: str) -> Account | None:
        if not password:  # LDAP would take that for an anonymous login, and say yes
            return None

        def ask(url: str) -> Account | None:
            if not (account := self._account(url, name)):
                return None
            with self._connected(url, account.dn, password) as connection:
                if not (is_right := connection.bind()) and connection.result["result"] in _NOT_NOW:
                    raise DirectoryError(f"it is {connection.result['description']}")
            return account if is_right else None

        return self._first_answer(ask)

    def look_up(self, name: str) -> Account | None:
        return self._first_answer(lambda url: self._account(url, name))

    def _first_answer(self, ask: Callable[[str], Account | None]) -> Account | None:
        faults = []
        for url in self._settings.address:
            try:
                return ask(url)
            except (LDAPException, OSError, DirectoryError) as error:
                faults.append(f"{url}: {error}")
        raise DirectoryError("; ".join(faults))

    def _account(self, url: str, name: str) -> Account | None:
        settings = self._settings
        with self._connected(url, settings.bind_dn, settings.bind_password.get_secret_value()) as connection:
            if not connection.bind():
                raise DirectoryError(f"it refuses bind_dn: {connection.result['description']}")
            # Windows users may type DOMAIN\name.
            if not (entry := self._entry(connection, name.strip().rpartition("\\")[2])):
                return None
            dn, values = entry["dn"], entry["raw_attributes"]
            names = next(filter(None, map(values.get, settings.name_attributes)), None)
            if not names:
                raise DirectoryError("bind_dn may not read any of name_attributes")
            # Grades and the audit trail go by this name, so no one else may have it.
            if not self._entry(connection, name := min(names).decode()):
                return None
            is_admin, is_viewer, is_blind = (
                _is_member(connection, dn, name, groups)
                for groups in (settings.admin_groups, settings.viewer_groups, settings.blind_groups)
            )
        role = Role.ADMIN if is_admin else Role.VIEWER if is_viewer or is_blind else None
        is_disabled = any(int(flags) & _IS_DISABLED for flags in values.get(_ACCOUNT_FLAGS) or ())
        return Account(name, dn, None if is_disabled else role, is_blind if settings.blind_groups else None)

    def _entry(self, connection: ldap3.Connection, name: str) -> dict[str, Any] | None:
        base, attributes = self._settings.user_base, self._settings.name_attributes
        if not name:
            return None
        query = _any_of(dict.fromkeys(attributes, name))
        found = _search(connection, base, query, [*attributes, _ACCOUNT_FLAGS])
        if found is None:
            raise DirectoryError("it has no user_base of that name, or bind_dn may not see it")
        if len(found) > 1:
            _logger.warning("%d accounts have one name, so none can log in: %s", len(found), found[0]["dn"])
        return found[0] if len(found) == 1 else None

    @contextmanager
    def _connected(self, url: str, dn: str, password: str) -> Iterator[ldap3.Connection]:
        """Encrypted, and not yet bound."""
        address = urlsplit(url)
        server = ldap3.Server(
            str(address.hostname),
            address.port,
            use_ssl=address.scheme == "ldaps",
            tls=self._tls,
            get_info=ldap3.NONE,
            connect_timeout=_CONNECT_TIMEOUT_S,
        )
        connection = ldap3.Connection(
            server,
            dn,
            password.encode(),  # type: ignore[arg-type]  # ldap3 would normalise text
            auto_referrals=False,  # they would take the password to a server that the settings do not name
            check_names=False,
            read_only=True,
            receive_timeout=_ANSWER_TIMEOUT_S,
        )
        try:
            connection.open(read_server_info=False)
            if not server.ssl and not connection.start_tls(read_server_info=False):
                raise DirectoryError("it does not offer StartTLS")
            yield connection
        finally:
            with suppress(LDAPException, OSError):
                connection.unbind()


def _is_member(connection: ldap3.Connection, dn: str, name: str, groups: Sequence[str]) -> bool:
    """By the user's entry or by the group's, since directories differ in which they keep and show."""
    names_the_user = _any_of(
        {"member": dn, f"member:{_IN_CHAIN}:": dn, "uniqueMember": dn, "memberUid": name}
    )
    for group in groups:
        if _search(connection, dn, _any_of({"memberOf": group, f"memberOf:{_IN_CHAIN}:": group})):
            return True
        if found := _search(connection, group, names_the_user):
            return True
        if found is None:
            _logger.warning("The directory shows no group %s", group)
    return False


def _any_of(values: dict[str, str]) -> str:
    return "(|" + "".join(f"({name}={escape_filter_chars(value)})" for name, value in values.items()) + ")"


def _search(
    connection: ldap3.Connection, base: str, query: str, attributes: Sequence[str] = ()
) -> list[dict[str, Any]] | None:
    """Below `base` for attributes, and otherwise only whether `base` matches. None if it does not exist."""
    connection.search(base, query, ldap3.SUBTREE if attributes else ldap3.BASE, attributes=attributes)
    if connection.result["result"] == results.RESULT_NO_SUCH_OBJECT:
        return None
    if connection.result["result"] != results.RESULT_SUCCESS:
        raise DirectoryError(f"a search in {base} failed: {connection.result['description']}")
    return [entry for entry in connection.response or () if entry["type"] == "searchResEntry"]
