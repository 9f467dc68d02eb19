"""The commands that look after a node: init, doctor and backup."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from models.base.errors import GleasonError
from plugin.cli.options import ConfigOption, DataOption

app = typer.Typer()


@app.command()
def init(file: Annotated[Path, Argument(dir_okay=False)] = Path("gleason-node.toml")) -> None:
    """Write a settings file that explains every setting."""
    try:
        file.touch(mode=0o600, exist_ok=False)  # it may come to hold passwords
    except FileExistsError:
        raise GleasonError(f"{file} exists already, and is not overwritten") from None
    file.write_bytes((Path(__file__).parents[1] / "config/settings_template.toml").read_bytes())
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

    missing = back_up(load_settings(config, data=data).data, out)
    for path in missing:
        typer.echo(f"Missing from the data folder: {path}")
    typer.echo(f"The backup is in {out}. It holds patient data.")
    if missing:
        raise typer.Exit(1)
