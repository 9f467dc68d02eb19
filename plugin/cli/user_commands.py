"""These commands say who may log in to the pages. They work while the node runs."""

import sys
from contextlib import AbstractContextManager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from plugin.cli.options import ConfigOption, DataOption
from plugin.config.accounts import Role

if TYPE_CHECKING:
    from plugin.operate.accounts import Accounts

app = typer.Typer(no_args_is_help=True, help="Say who may log in to the pages.")


@app.command()
def add(
    name: str,
    role: Annotated[
        Role, Option(help="A viewer looks and grades. An admin also runs the node.")
    ] = Role.VIEWER,
    blind: Annotated[
        bool, Option("--blind", help="They see nothing of the model on a slide until they have graded it.")
    ] = False,
    config: ConfigOption = None,
    data: DataOption = None,
) -> None:
    """Add a user. The password is asked for, or is the first line of standard input."""
    with _accounts(config, data, may_create=True) as accounts:
        typer.echo(accounts.add(name, role, _password, blind))
        typer.echo(f"The user belongs to the node with the data folder {accounts.folder.root}")


@app.command()
def password(name: str, config: ConfigOption = None, data: DataOption = None) -> None:
    """Give a user a new password, which logs them out."""
    with _accounts(config, data) as accounts:
        typer.echo(accounts.change_password(name, _password))


@app.command("role")
def set_role(name: str, role: Role, config: ConfigOption = None, data: DataOption = None) -> None:
    """Give a user another role. It holds at once, also where they are logged in."""
    with _accounts(config, data) as accounts:
        typer.echo(accounts.set_role(name, role))


@app.command()
def blind(
    name: str,
    off: Annotated[bool, Option("--off", help="Show them the model's findings again.")] = False,
    config: ConfigOption = None,
    data: DataOption = None,
) -> None:
    """Hide the model's findings on each slide from a user, until they have graded it."""
    from plugin.config.settings_file import load_settings

    ldap = load_settings(config, data=data).ldap
    with _accounts(config, data) as accounts:
        typer.echo(accounts.set_blind(name, not off, bool(ldap and ldap.blind_groups)))


@app.command()
def remove(name: str, config: ConfigOption = None, data: DataOption = None) -> None:
    """Remove a user. Their grades and their lines in the audit trail stay."""
    with _accounts(config, data) as accounts:
        typer.echo(accounts.remove(name))


@app.command("list")
def list_users(config: ConfigOption = None, data: DataOption = None) -> None:
    """List the users and their roles. A hospital account is listed once it has logged in."""
    with _accounts(config, data) as accounts:
        for line in accounts.lines():
            typer.echo(line)


def _accounts(
    config: Path | None, data: Path | None, may_create: bool = False
) -> AbstractContextManager["Accounts"]:
    """Open the accounts of the data folder that the options or the settings name."""
    from plugin.config.settings_file import load_settings
    from plugin.operate.accounts import open_accounts

    return open_accounts(load_settings(config, data=data).data, may_create)


def _password() -> str:
    """Ask for a password twice on a terminal, or else read it from standard input."""
    if sys.stdin.isatty():
        return str(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return sys.stdin.readline().rstrip("\r\n")
