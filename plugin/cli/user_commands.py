"""The commands that say who may log in to the pages. They work while the node runs."""

import getpass
import os
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from models.base.errors import GleasonError
from plugin.cli.options import ConfigOption, DataOption
from plugin.config.roles import Role

if TYPE_CHECKING:
    from plugin.store.store import JobStore

app = typer.Typer(no_args_is_help=True, help="Say who may log in to the pages.")


@app.command()
def add(
    name: str,
    role: Annotated[
        Role, Option(help="A viewer looks and grades. An admin also runs the node.")
    ] = Role.VIEWER,
    config: ConfigOption = None,
    data: DataOption = None,
) -> None:
    """Add a user. The password is asked for, or is the first line of standard input."""
    with _store(config, data, is_made=True) as store:
        if store.users.get(name):
            raise GleasonError(f"{name} exists already; see `gleason-node user password`")
        store.users.put(name, role, _password())
        _note(store, f"added the {role}", name)


@app.command()
def password(name: str, config: ConfigOption = None, data: DataOption = None) -> None:
    """Give a user a new password, which logs them out."""
    with _store(config, data) as store:
        store.users.put(name, _role_of(store, name), _password())
        _note(store, "changed the password of", name)


@app.command()
def remove(name: str, config: ConfigOption = None, data: DataOption = None) -> None:
    """Remove a user. Their grades and their lines in the audit trail stay."""
    with _store(config, data) as store:
        role = _role_of(store, name)
        store.users.remove(name)
        _note(store, f"removed the {role}", name)


@app.command("list")
def list_users(config: ConfigOption = None, data: DataOption = None) -> None:
    """List the users and their roles."""
    with _store(config, data) as store:
        for user in store.users.all():
            typer.echo(f"{user.name}\t{user.role}")


@contextmanager
def _store(config: Path | None, data: Path | None, is_made: bool = False) -> Iterator["JobStore"]:
    from plugin.config.settings_file import load_settings
    from plugin.store.data_folder import DataFolder, claim_data_folder
    from plugin.store.store import JobStore

    os.umask(0o077)
    folder = DataFolder(load_settings(config, data=data).data.resolve())
    if is_made and not folder.job_store.exists():
        with claim_data_folder(folder.root):
            JobStore(folder.job_store).close()
    folder.require_own()
    with closing(JobStore(folder.job_store)) as store:
        yield store
    if is_made:
        typer.echo(f"The user belongs to the node with the data folder {folder.root}")


def _role_of(store: "JobStore", name: str) -> Role:
    if not (user := store.users.get(name)):
        raise GleasonError(f"there is no user {name}; see `gleason-node user list`")
    return Role(user.role)


def _password() -> str:
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")


def _note(store: "JobStore", action: str, name: str) -> None:
    store.audit.add(os.environ.get("SUDO_USER") or getpass.getuser(), "command line", action, name)
    typer.echo(f"{action.capitalize()} {name}.")
