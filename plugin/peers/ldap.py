"""The hospital's directory, LDAP or Active Directory, is asked here who someone is and what they may do."""

import logging
import secrets
import ssl
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from datetime import datetime
from typing import Any, Literal
from urllib.parse import urlsplit

import ldap3
from ldap3.core import results
from ldap3.core.exceptions import LDAPException
from ldap3.protocol.formatters.formatters import format_time
from ldap3.utils.conv import escape_filter_chars

from plugin.config.accounts import Ldap, Role
from plugin.config.settings import Tls
from plugin.peers.directory import Account, DirectoryError, UnreliableDirectoryError

_logger = logging.getLogger(__name__)

_CONNECT_TIMEOUT_S, _ANSWER_TIMEOUT_S = 5, 10
# Active Directory's rule that follows groups within groups. No other server may get it: 389 Directory
# Server 3 takes it for always true, and version 2 refuses the whole search.
_IN_CHAIN = "1.2.840.113556.1.4.1941"
_ACTIVE_DIRECTORY_CAPABILITIES = {b"1.2.840.113556.1.4.800", b"1.2.840.113556.1.4.1851"}  # AD DS and AD LDS
_WINDOWS_EPOCH_S = -11_644_473_600  # 1601
_FAILED_PASSWORDS, _UNLOCK_TIME = "passwordRetryCount", "accountUnlockTime"
# For each attribute, whether a value of it bars the account.
_LOCKS: dict[str, Callable[[bytes], object]] = {
    # Active Directory
    "userAccountControl": lambda flags: int(flags) & 0x2,  # disabled
    "msDS-User-Account-Control-Computed": lambda flags: int(flags) & 0x10,  # locked out
    "msDS-UserAccountDisabled": lambda value: value.lower() == b"true",
    "accountExpires": lambda ticks: int(ticks) and _WINDOWS_EPOCH_S + int(ticks) / 1e7 <= time.time(),
    # 389 Directory Server and FreeIPA
    "nsAccountLock": lambda value: value.strip().lower() == b"true",
    _UNLOCK_TIME: lambda until: not 0 < _seconds(until) <= time.time(),  # 1970 stands for never
    "krbPrincipalExpiration": lambda end: _seconds(end) <= time.time(),
    # OpenLDAP's password policy, and Unix accounts
    "pwdAccountLockedTime": lambda _since: True,
    "pwdStartTime": lambda start: _seconds(start) > time.time(),
    "pwdEndTime": lambda end: _seconds(end) <= time.time(),
    "shadowExpire": lambda day: 0 < int(day) <= time.time() / 86400,
}
_NOT_NOW = results.RESULT_BUSY, results.RESULT_UNAVAILABLE


class _CheckedTls(ldap3.Tls):
    """This TLS setting has OpenSSL check the server's name.

    ldap3 would do so itself, with a function that Python has dropped.
    """

    def __init__(self, context: ssl.SSLContext) -> None:
        super().__init__(validate=ssl.CERT_REQUIRED)
        self._context = context

    def wrap_socket(self, connection: Any, do_handshake: bool = False) -> None:
        """Put the connection under TLS, checking the certificate against the server's host name."""
        connection.socket = self._context.wrap_socket(
            connection.socket, server_hostname=connection.server.host
        )


class LdapDirectory:
    """This `Directory` asks the servers of the `[ldap]` settings in turn, always over TLS."""

    def __init__(self, settings: Ldap, tls: Tls) -> None:
        self._settings = settings
        trust = Tls(authority=settings.authority or tls.authority)
        self._tls = _CheckedTls(trust.context(ssl.Purpose.SERVER_AUTH))

    def log_in(self, name: str, password: str) -> Account | None:
        """Return the account with this name and password, or None if either is wrong."""
        if not password:  # LDAP would take that for an anonymous login, and say yes
            return None

        def ask(url: str) -> Account | None:
            if not (account := self._account(url, name)):
                return None
            with self._connected(url, account.dn, password) as connection:
                if not (is_right := connection.bind()) and connection.result["result"] in _NOT_NOW:
                    raise DirectoryError(f"it is {connection.result['description']}")
            if not is_right:
                return None
            # A lock for wrong passwords stays in the entry after its time, until the right one clears it.
            return self._account(url, name) if account.is_locked else account

        return self._first_answer(ask)

    def look_up(self, name: str) -> Account | None:
        """Return the account with this name as it is now, or None unless there is exactly one."""
        return self._first_answer(lambda url: self._account(url, name))

    def _first_answer(self, ask: Callable[[str], Account | None]) -> Account | None:
        """Put a question to each server until one answers, or raise with every server's fault."""
        faults = []
        for url in self._settings.address:
            try:
                return ask(url)
            except UnreliableDirectoryError as error:
                raise UnreliableDirectoryError(f"{url}: {error}") from error
            except (LDAPException, OSError, DirectoryError) as error:
                faults.append(f"{url}: {error}")
        raise DirectoryError("; ".join(faults))

    def _account(self, url: str, name: str) -> Account | None:
        """Ask one server, as the service account, for an account and the role that its groups give."""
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
            rules = ["", f":{_IN_CHAIN}:"] if _is_active_directory(connection) else [""]
            is_admin, is_viewer, is_blind = (
                any(_is_member(connection, dn, name, group, rules) for group in groups)
                for groups in (settings.admin_groups, settings.viewer_groups, settings.blind_groups)
            )
        role = Role.ADMIN if is_admin else Role.VIEWER if is_viewer or is_blind else None
        is_locked = _is_locked(dn, values)
        return Account(
            name, dn, None if is_locked else role, is_blind if settings.blind_groups else None, is_locked
        )

    def _entry(self, connection: ldap3.Connection, name: str) -> dict[str, Any] | None:
        """Return the one entry under `user_base` that has this name, or None for none or several."""
        base, attributes = self._settings.user_base, self._settings.name_attributes
        if not name or "\0" in name:  # 389 Directory Server would read only what stands before it
            return None
        query = _any_of(dict.fromkeys(attributes, name))
        found = _search(connection, base, query, ldap3.SUBTREE, [*attributes, *_LOCKS, _FAILED_PASSWORDS])
        if found is None:
            raise DirectoryError("it has no user_base of that name, or bind_dn may not see it")
        if len(found) > 1:
            _logger.warning("%d accounts have one name, so none can log in: %s", len(found), found[0]["dn"])
        return found[0] if len(found) == 1 else None

    @contextmanager
    def _connected(self, url: str, dn: str, password: str) -> Iterator[ldap3.Connection]:
        """Open an encrypted connection that holds these credentials, and is not yet bound."""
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


def _is_active_directory(connection: ldap3.Connection) -> bool:
    """Tell whether the server says, in its root entry, that it is Active Directory."""
    connection.search("", "(objectClass=*)", ldap3.BASE, attributes=["supportedCapabilities"])
    return any(
        _ACTIVE_DIRECTORY_CAPABILITIES.intersection(root["raw_attributes"].get("supportedCapabilities") or ())
        for root in _entries(connection)
    )


def _is_member(connection: ldap3.Connection, dn: str, name: str, group: str, rules: Sequence[str]) -> bool:
    """Tell whether an account is in a group, by its own entry or by the group's, with any of these rules.

    Directories differ in which of the two they keep and show. A yes counts only if the same question gets a
    no for a group or a member that does not exist; otherwise this raises UnreliableDirectoryError.
    """

    def is_in(group: str) -> bool:
        return bool(_search(connection, dn, _any_of({f"memberOf{rule}": group for rule in rules})))

    def has_member(dn: str, name: str) -> bool:
        values = {f"member{rule}": dn for rule in rules} | {"uniqueMember": dn, "memberUid": name}
        if (found := _search(connection, group, _any_of(values))) is None:
            _logger.warning("The directory shows no group %s", group)
        return bool(found)

    made_up = secrets.token_hex(12)
    if is_in(group):
        is_unreliable = is_in(f"cn={made_up},{group}")
    elif has_member(dn, name):
        is_unreliable = has_member(f"cn={made_up},{group}", made_up)
    else:
        return False
    if is_unreliable:
        raise UnreliableDirectoryError("it confirms a group or a member that does not exist")
    return True


def _is_locked(dn: str, values: Mapping[str, Sequence[bytes] | None]) -> bool:
    """Tell whether an account is disabled, locked or expired. An unreadable value counts as a lock."""
    # 389 Directory Server lifts a lock by setting this count to zero, and leaves the lock's time.
    has_failed = any(count != b"0" for count in values.get(_FAILED_PASSWORDS) or ())
    try:
        return any(
            is_barred(value)
            for attribute, is_barred in _LOCKS.items()
            if has_failed or attribute != _UNLOCK_TIME
            for value in values.get(attribute) or ()
        )
    except ValueError as error:
        _logger.warning("%s counts as locked, since its state cannot be read: %s", dn, error)
        return True


def _seconds(generalized_time: bytes) -> float:
    """Return an LDAP time as seconds since 1970, or raise ValueError."""
    moment = format_time(generalized_time)  # type: ignore[no-untyped-call]
    if not isinstance(moment, datetime):
        raise ValueError(f"{generalized_time!r} is no time")
    return moment.timestamp()


def _any_of(values: dict[str, str]) -> str:
    """Return an LDAP filter that matches any of these attributes' values, which it escapes."""
    return "(|" + "".join(f"({name}={escape_filter_chars(value)})" for name, value in values.items()) + ")"


def _search(
    connection: ldap3.Connection,
    base: str,
    query: str,
    scope: Literal["BASE", "SUBTREE"] = ldap3.BASE,
    attributes: Sequence[str] = (),
) -> list[dict[str, Any]] | None:
    """Return the entries that match, or None if `base` does not exist."""
    connection.search(base, query, scope, attributes=attributes)
    if connection.result["result"] == results.RESULT_NO_SUCH_OBJECT:
        return None
    if connection.result["result"] != results.RESULT_SUCCESS:
        raise DirectoryError(f"a search in {base} failed: {connection.result['description']}")
    return _entries(connection)


def _entries(connection: ldap3.Connection) -> list[dict[str, Any]]:
    """Return what the last search found, without its referrals."""
    return [entry for entry in connection.response or () if entry["type"] == "searchResEntry"]
