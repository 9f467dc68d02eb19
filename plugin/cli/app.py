"""The command line. Each command imports what it needs, so that `--help` stays quick."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from models.base.errors import GleasonError
from models.networks.runtime import Precision
from plugin.cli import cluster_commands, exchange_commands, operating_commands, study_commands, user_commands
from plugin.cli.options import ConfigOption, ModelOption, open_bundle
from plugin.config.process import keep_values_out_of_logs, set_up_process

# Plain help: loading rich would double the time that it takes.
app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)
for _commands in (operating_commands, exchange_commands, study_commands, cluster_commands):
    app.add_typer(_commands.app)
app.add_typer(user_commands.app, name="user")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        typer.echo(version("gleason-node"))
        raise typer.Exit


@app.callback()
def _root(
    _version: Annotated[bool, Option("--version", callback=_show_version, help="Show the version.")] = False,
) -> None:
    """Find, measure and grade cancer in prostate biopsies. Research use only; not a medical device."""


@app.command()
def analyze(
    inputs: Annotated[
        list[Path],
        Argument(exists=True, help="DICOM or scanners' files, or folders with any number of slides."),
    ],
    out: Annotated[Path, Option(file_okay=False, metavar="DIR", help="Each slide gets a folder here.")],
    model: ModelOption = None,
    serial_sections: Annotated[
        bool, Option("--serial-sections", help="The pieces on a slide are sections of one core.")
    ] = False,
    precision: Annotated[
        Precision | None, Option(help="auto uses 16 bits where the device has them.", show_default="auto")
    ] = None,
    config: ConfigOption = None,
) -> None:
    """Analyse slides on disk. The exit status is 0 when every slide was judged."""
    from plugin.cli.terminal import progress_bars, show_batch, show_refusal
    from plugin.config.settings_file import load_settings
    from plugin.pipeline.batch import analyse_files

    settings = load_settings(
        config, model=model, serial_sections=serial_sections or None, precision=precision
    )
    with progress_bars() as progress:
        batch = analyse_files(inputs, out, open_bundle(settings.model), settings, progress, show_refusal)
    show_batch(batch, out)
    if not batch.is_all_judged:
        raise typer.Exit(1)


@app.command()
def serve(
    config: ConfigOption = None,
    data: Annotated[
        Path | None,
        Option(metavar="DIR", help="For slides, results and the job store.", show_default="gleason-data"),
    ] = None,
    dicom_port: Annotated[int | None, Option(help="Where slides arrive.", show_default="11112")] = None,
    web_port: Annotated[int | None, Option(help="Of the pages and STOW-RS.", show_default="8080")] = None,
    pacs: Annotated[
        str | None, Option(metavar="AET@HOST:PORT", help="Where results go. Or a DICOMweb URL.")
    ] = None,
    quiet_seconds: Annotated[
        float | None,
        Option(help="A slide is complete after this long without a transfer.", show_default="30"),
    ] = None,
    incomplete_seconds: Annotated[
        float | None,
        Option(help="How long to wait for a level that can be graded.", show_default="30 quiet periods"),
    ] = None,
    ae_title: Annotated[str | None, Option(help="The node's own.", show_default="GLEASON")] = None,
    host: Annotated[
        str | None,
        Option(help="The DICOM address. Any but loopback needs --allow.", show_default="127.0.0.1"),
    ] = None,
    allow: Annotated[
        list[str] | None, Option(metavar="AET@ADDRESS", help="A caller that may send. Repeat for more.")
    ] = None,
    model: ModelOption = None,
) -> None:
    """Run the node. It takes slides by C-STORE, and sends the results to the PACS."""
    from plugin.config.settings_file import load_settings

    settings = load_settings(
        config,
        data=data,
        dicom_port=dicom_port,
        web_port=web_port,
        pacs=pacs,
        quiet_seconds=quiet_seconds,
        incomplete_seconds=incomplete_seconds,
        ae_title=ae_title,
        host=host,
        allow=allow,
        model=model,
    )
    from plugin.node import run_node

    keep_values_out_of_logs()
    run_node(settings)


@app.command()
def demo(
    slide: Annotated[
        Path | None,
        Option(
            exists=True, help="A DICOM file or folder, or a scanner's file.", show_default="a drawn phantom"
        ),
    ] = None,
    exit_at_once: Annotated[bool, Option("--exit", help="Do not leave the page open.")] = False,
) -> None:
    """Send a slide through a node to a test PACS. Prints what comes back."""
    from plugin.operate.demo import run_demo

    run_demo(slide, keep_open=not exit_at_once, say=typer.echo)


def main() -> None:
    set_up_process()
    try:
        app(prog_name="gleason-node")
    except (GleasonError, OSError) as error:
        typer.echo(f"gleason-node: {error}", err=True)
        sys.exit(2)
