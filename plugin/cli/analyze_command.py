"""`analyze` is the command that assesses slides on disk."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from models.networks.runtime import Precision
from plugin.cli.options import ConfigOption, ModelOption, UmPerPxOption, open_bundle

app = typer.Typer()


@app.command()
def analyze(
    inputs: Annotated[
        list[Path],
        Argument(exists=True, help="DICOM or scanners' files, pictures, ZIP archives, or folders of them."),
    ],
    out: Annotated[Path, Option(file_okay=False, metavar="DIR", help="Each slide gets a folder here.")],
    model: ModelOption = None,
    um_per_px: UmPerPxOption = None,
    serial_sections: Annotated[
        bool, Option("--serial-sections", help="The pieces on a slide are sections of one core.")
    ] = False,
    precision: Annotated[
        Precision | None, Option(help="auto uses 16 bits where the device has them.", show_default="auto")
    ] = None,
    config: ConfigOption = None,
    resume: Annotated[
        bool | None,
        Option(
            "--resume/--again",
            help="Skip the slides that have a result from the same files, model and settings, or assess all.",
            show_default="resume, unless this repeats a finished run",
        ),
    ] = None,
) -> None:
    """Analyse slides on disk. The exit status is 0 when every slide was assessed."""
    from plugin.cli.terminal import console, progress_bars, show_batch, show_refusal
    from plugin.config.settings_file import load_settings
    from plugin.pipeline.batch import analyse_files

    settings = load_settings(
        config, model=model, serial_sections=serial_sections or None, precision=precision
    )
    bundle = open_bundle(settings.model)
    with progress_bars() as progress:
        batch = analyse_files(inputs, out, bundle, settings, progress, show_refusal, um_per_px, resume)
    show_batch(batch, out)
    console.print(f"Tables: {', '.join(table.name for table in batch.tables)}", soft_wrap=True)
    if batch.kept:
        console.print(f"Kept from an earlier run: {batch.kept}. --again assesses them anew.")
    if not batch.is_all_assessed:
        raise typer.Exit(1)
