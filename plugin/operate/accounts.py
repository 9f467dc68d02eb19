"""The command line adds, changes and removes the pages' users here, whether the node runs or not."""

import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from models.base.errors import GleasonError
from plugin.config.accounts import Role
from plugin.store.folder.consistency import require_consistency
from plugin.store.folder.data_folder import DataFolder, claim_data_folder
from plugin.store.schema import UserRow
from plugin.store.store import JobStore


@dataclass(frozen=True)
class Accounts:
    """These are the commands on users. Each change is audited, and returns a sentence on what was done."""

    folder: DataFolder
    store: JobStore

    def add(self, name: str, role: Role, ask_password: Callable[[], str], is_blind: bool = False) -> str:
        """Add a local user. The password is asked for only once the name is known to be free."""
        if user := self.store.users.get(name):
            _require_local(user)
            raise GleasonError(f"{name} exists already; see `gleason-node user password`")
        self.store.users.put(name, role, ask_password(), is_blind)
        return self._noted(f"added the {'blind ' * is_blind}{role}", name)

    def change_password(self, name: str, ask_password: Callable[[], str]) -> str:
        """Give a local user a new password, which ends their logins."""
        _require_local(user := self._user(name))
        self.store.users.put(name, Role(user.role), ask_password(), user.is_blind)
        return self._noted("changed the password of", name)

    def set_role(self, name: str, role: Role) -> str:
        """Give a local user another role, which holds from their next request on."""
        if (user := self._user(name)).directory_dn:
            raise GleasonError(f"{name} is a hospital account, so its groups in the directory give its role")
        if user.role == role:
            return f"{name} has the role {role} already."
        self.store.users.set_role(name, role)
        has_admin = any(other.role == Role.ADMIN for other in self.store.users.all())
        return self._noted(f"gave the role {role} to", name) + (
            "" if has_admin else " No user is an admin now."
        )

    def set_blind(self, name: str, is_blind: bool, has_blind_groups: bool) -> str:
        """Turn blind reading on or off for a user, unless the directory's groups decide it."""
        if (user := self._user(name)).directory_dn and has_blind_groups:
            raise GleasonError(f"{name} is a hospital account, so blind_groups under [ldap] decides this")
        if user.is_blind == is_blind:
            return f"Blind reading is {'on' if is_blind else 'off'} for {name} already."
        self.store.users.set_blind(name, is_blind)
        return self._noted(f"turned blind reading {'on' if is_blind else 'off'} for", name)

    def remove(self, name: str) -> str:
        """Remove a user. Their grades and their lines in the audit trail stay."""
        user = self._user(name)
        self.store.users.remove(name)
        remark = (
            " While in one of the directory's groups, they can log in again." if user.directory_dn else ""
        )
        return self._noted(f"removed the {user.role}", name) + remark

    def lines(self) -> list[str]:
        """Return a line for each user, with their name, role, blindness and directory entry."""
        return [
            "\t".join(filter(None, (user.name, user.role, "blind" * user.is_blind, user.directory_dn)))
            for user in self.store.users.all()
        ]

    def _user(self, name: str) -> UserRow:
        """Return the user of that name, or raise an error that says there is none."""
        if not (user := self.store.users.get(name)):
            raise GleasonError(f"there is no user {name}; see `gleason-node user list`")
        return user

    def _noted(self, action: str, name: str) -> str:
        """Write an action into the audit trail under the system's user, and return it as a sentence."""
        self.store.audit.add(os.environ.get("SUDO_USER") or getpass.getuser(), "command line", action, name)
        return f"{action.capitalize()} {name}."


def _require_local(user: UserRow) -> None:
    """Raise if the user is a hospital account, whose password the node does not keep."""
    if user.directory_dn:
        raise GleasonError(f"{user.name} is a hospital account, whose password the directory keeps")


@contextmanager
def open_accounts(data: Path, may_create: bool) -> Iterator[Accounts]:
    """Open the users of a data folder. With `may_create`, an empty folder gets a new job store."""
    os.umask(0o077)
    folder = DataFolder(data.resolve())
    if may_create and not folder.job_store.exists() and not folder.names():
        with claim_data_folder(folder.root):
            JobStore(folder.job_store).close()
    folder.require_own()
    # A running node has made the check, and goes on writing to the store that it opened.
    if not (folder.is_claimed and folder.job_store.exists()):
        require_consistency(folder)
    with closing(JobStore(folder.job_store)) as store:
        yield Accounts(folder, store)
