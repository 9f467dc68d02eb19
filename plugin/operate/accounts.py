"""Adds, changes and removes the pages' users from the command line, whether the node runs or not."""

import getpass
import os
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

from models.base.errors import GleasonError
from plugin.config.roles import Role
from plugin.store.agreement import require_agreement
from plugin.store.data_folder import DataFolder, claim_data_folder
from plugin.store.store import JobStore


@dataclass(frozen=True)
class Accounts:
    """Each change goes into the audit trail, and returns a sentence that says what was done."""

    folder: DataFolder
    store: JobStore

    def add(self, name: str, role: Role, ask_password: Callable[[], str]) -> str:
        if self.store.users.get(name):
            raise GleasonError(f"{name} exists already; see `gleason-node user password`")
        self.store.users.put(name, role, ask_password())
        return self._noted(f"added the {role}", name)

    def change_password(self, name: str, ask_password: Callable[[], str]) -> str:
        self.store.users.put(name, self._role_of(name), ask_password())
        return self._noted("changed the password of", name)

    def remove(self, name: str) -> str:
        role = self._role_of(name)
        self.store.users.remove(name)
        return self._noted(f"removed the {role}", name)

    def _role_of(self, name: str) -> Role:
        if not (user := self.store.users.get(name)):
            raise GleasonError(f"there is no user {name}; see `gleason-node user list`")
        return Role(user.role)

    def _noted(self, action: str, name: str) -> str:
        self.store.audit.add(os.environ.get("SUDO_USER") or getpass.getuser(), "command line", action, name)
        return f"{action.capitalize()} {name}."


@contextmanager
def open_accounts(data: Path, may_create: bool) -> Iterator[Accounts]:
    os.umask(0o077)
    folder = DataFolder(data.resolve())
    if may_create and not folder.job_store.exists() and not folder.names():
        with claim_data_folder(folder.root):
            JobStore(folder.job_store).close()
    folder.require_own()
    # A running node has made the check, and goes on writing to the store that it opened.
    if not (folder.is_claimed and folder.job_store.exists()):
        require_agreement(folder)
    with closing(JobStore(folder.job_store)) as store:
        yield Accounts(folder, store)
