"""The `inspect` command shows how slides would be filed and counted."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from plugin.cli.options import ConfigOption, UmPerPxOption

app = typer.Typer()


@app.command()
def inspect(
    inputs: Annotated[
        list[Path], Argument(exists=True, help="Slides or pictures of up to 50 µm/px, or folders with them.")
    ],
    out: Annotated[Path, Option(file_okay=False, metavar="DIR", help="Each slide gets a folder here.")],
    um_per_px: UmPerPxOption = None,
    config: ConfigOption = None,
) -> None:
    """Show each slide's case, block, stain, cores and levels, in seconds and without grading it."""
    from plugin.cli.terminal import progress_bars, show_inspections, show_refusal
    from plugin.config.settings_file import load_settings
    from plugin.pipeline.inspection import inspect_files

    settings = load_settings(config)
    with progress_bars() as progress:
        found = inspect_files(inputs, out, um_per_px, settings, progress, show_refusal)
    show_inspections(found.slides.values(), out)
    if not found.is_all_read:
        raise typer.Exit(1)
