"""These commands look after a node: init, doctor, backup and recover."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from plugin.cli.options import ConfigOption, DataOption

app = typer.Typer()


@app.command()
def init(file: Annotated[Path, Argument(dir_okay=False)] = Path("gleason-node.toml")) -> None:
    """Write a settings file that explains every setting."""
    from plugin.config.template import write_template

    write_template(file)
    typer.echo(f"Edit {file}, then run: gleason-node doctor --config {file}")


@app.command()
def doctor(config: ConfigOption = None, data: DataOption = None) -> None:
    """Check the model, device, disk, ports and destinations."""
    from plugin.config.settings_file import load_settings
    from plugin.operate.doctor import examine

    is_well = True
    for subject, is_right, finding in examine(load_settings(config, data=data)):
        typer.echo(f"{'ok  ' if is_right else 'FAIL'} {subject}: {finding}")
        is_well &= is_right
    if not is_well:
        raise typer.Exit(1)


@app.command()
def backup(
    out: Annotated[Path, Option(file_okay=False, metavar="DIR", help="A new folder.")],
    config: ConfigOption = None,
    data: DataOption = None,
) -> None:
    """Copy the data folder, while the node runs or not. To restore, serve the copy as --data."""
    from plugin.config.settings_file import load_settings
    from plugin.operate.backup import back_up

    faults = back_up(load_settings(config, data=data).data, out)
    for fault in faults:
        typer.echo(fault)
    typer.echo(f"The backup is in {out}. It holds patient data.")
    if faults:
        raise typer.Exit(1)


@app.command()
def recover(
    config: ConfigOption = None,
    data: DataOption = None,
    backup: Annotated[
        Path | None,
        Option(
            exists=True, file_okay=False, metavar="DIR", help="Start from it, to get users and grades back."
        ),
    ] = None,
) -> None:
    """Rebuild a lost or damaged job store from the data folder's files. It deletes none of them."""
    from plugin.config.settings_file import load_settings
    from plugin.operate.recovery import rebuilding

    for line in rebuilding.recover(load_settings(config, data=data), backup):
        typer.echo(line)
