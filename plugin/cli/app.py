"""This module assembles the command line.

Each command imports what it needs, so that `--help` stays quick.
"""

import sys
from typing import Annotated

import typer
from typer import Option

from models.base.errors import GleasonError
from models.base.release import VERSION
from plugin.cli import (
    analyze_command,
    exchange_commands,
    inspect_command,
    node_commands,
    study_commands,
    user_commands,
)
from plugin.config.process import set_up_process

# Plain help: loading rich would double the time that it takes.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _commands in (
    analyze_command,
    inspect_command,
    node_commands,
    exchange_commands,
    study_commands,
):
    app.add_typer(_commands.app)
app.add_typer(user_commands.app, name="user")


def _show_version(asked: bool) -> None:
    """Print the version and exit, if --version was given."""
    if asked:
        typer.echo(VERSION)
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find, measure and grade cancer in prostate biopsies. Research use only; not a medical device."""


def main() -> None:
    """Run the command line. An expected failure is printed as a message, with the exit status 2."""
    set_up_process()
    try:
        app(prog_name="gleason-node")
    except (GleasonError, OSError) as error:
        typer.echo(f"gleason-node: {error}", err=True)
        sys.exit(2)
    except ModuleNotFoundError as error:
        if (error.name or "").partition(".")[0] != "tensorflow":
            raise
        typer.echo(
            "gleason-node: this needs TensorFlow, which make demo leaves out; run make install", err=True
        )
        sys.exit(2)
