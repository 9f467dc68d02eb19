"""These commands run a node: serve and demo."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from plugin.cli.options import ConfigOption, ModelOption
from plugin.config.process import keep_values_out_of_logs

app = typer.Typer()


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
    case_quiet_seconds: Annotated[
        float | None,
        Option(help="A case is whole after this long without a slide.", show_default="60 quiet periods"),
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
        case_quiet_seconds=case_quiet_seconds,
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
        Option(exists=True, help="A DICOM file or folder, or a scanner's file.", show_default="a drawn case"),
    ] = None,
    exit_at_once: Annotated[bool, Option("--exit", help="Do not leave the page open.")] = False,
) -> None:
    """Send a case or a slide through a node to a test PACS. Prints what comes back."""
    from plugin.operate.demo import run_demo

    run_demo(slide, keep_open=not exit_at_once, say=typer.echo)
