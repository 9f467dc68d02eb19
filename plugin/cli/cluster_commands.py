"""The commands that spread the work over several machines: scheduler and worker."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Option

from models.base.errors import GleasonError
from plugin.cli.options import ConfigOption, open_bundle

if TYPE_CHECKING:
    from plugin.config.settings import Settings

app = typer.Typer()


@app.command()
def scheduler(config: ConfigOption = None) -> None:
    """Run the Dask scheduler that the settings name. The first start makes the cluster's key."""
    from plugin.cluster.members import run_scheduler

    run_scheduler(_settings(config))


@app.command()
def worker(
    config: ConfigOption = None,
    model: Annotated[
        Path | None,
        Option(
            metavar="BUNDLE",
            help="A local copy, and the only model that it serves.",
            show_default="the node's",
        ),
    ] = None,
) -> None:
    """Join the scheduler that the settings name. Each GPU gets one worker, or else the processor does."""
    from plugin.cluster.members import run_workers

    run_workers(_settings(config), open_bundle(model).folder if model else None)


def _settings(config: Path | None) -> "Settings":
    from plugin.config.settings_file import load_settings

    if not (settings := load_settings(config)).scheduler:
        raise GleasonError("set scheduler and cluster_key in the settings, and give the file as --config")
    return settings
