"""These commands spread the work over several machines: scheduler and worker."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from plugin.cli.options import ConfigOption, open_bundle

app = typer.Typer()


@app.command()
def scheduler(config: ConfigOption = None) -> None:
    """Run the Dask scheduler that the settings name. The first start makes the cluster's key."""
    from plugin.cluster.members import run_scheduler
    from plugin.config.settings_file import load_settings

    run_scheduler(load_settings(config))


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
    from plugin.config.settings_file import load_settings

    run_workers(load_settings(config), open_bundle(model).folder if model else None)
