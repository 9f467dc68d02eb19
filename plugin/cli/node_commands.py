"""These commands run a node or a part of its cluster, and look after it."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from plugin.cli.options import ConfigOption, DataOption, ModelOption, open_bundle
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


@app.command()
def init(file: Annotated[Path, Argument(dir_okay=False)] = Path("gleason-node.toml")) -> None:
    """Write a settings file that explains every setting."""
    from plugin.config.settings_file import write_template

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


@app.command()
def scheduler(config: ConfigOption = None) -> None:
    """Run the Dask scheduler that the settings name. The first start makes the cluster's key."""
    from plugin.cluster.processes import run_scheduler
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
    from plugin.cluster.processes import run_workers
    from plugin.config.settings_file import load_settings

    run_workers(load_settings(config), open_bundle(model).folder if model else None)
