"""These commands move slides and try other systems: convert, send, pull and check-pacs."""

from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from models.base.errors import GleasonError
from plugin.cli.options import ConfigOption, UmPerPxOption

if TYPE_CHECKING:
    from plugin.peers.peer import Peer

app = typer.Typer()

_PEER_HELP = "AET@HOST:PORT, a DICOMweb URL, or a destination's name in the settings."
_DAY = ["%Y-%m-%d", "%Y%m%d"]
_Token = Annotated[str | None, Option(envvar="GLEASON_PEER_TOKEN", help="A bearer token, for a URL.")]


@app.command()
def convert(
    file: Annotated[
        Path, Argument(exists=True, dir_okay=False, help="A scanner's file: TIFF, SVS, NDPI and others.")
    ],
    out: Annotated[Path, Option(file_okay=False, metavar="DIR", help="A new folder for the slide's levels.")],
    patient_id: str = "",
    patient_name: Annotated[str, Option(help="As Family^Given.")] = "",
    accession: Annotated[
        str, Option(help="Slides with one accession number and patient make one study.")
    ] = "",
    container: Annotated[str, Option(help="The slide's identifier.", show_default="the file's name")] = "",
    study_uid: Annotated[str, Option(help="To join a study that the PACS has.")] = "",
    um_per_px: UmPerPxOption = None,
) -> None:
    """Turn a scanner's file into a DICOM slide."""
    from dicom_io.convert.to_dicom import Identity, convert

    if out.exists() and any(out.iterdir()):
        raise GleasonError(f"{out} is not empty; name a new folder")
    identity = Identity(patient_id, patient_name, accession, container, study_uid, um_per_px)
    if warning := convert(file, identity, out):
        typer.echo(warning.text, err=True)
    typer.echo(f"The slide is in {out}")


@app.command()
def send(
    inputs: Annotated[
        list[Path], Argument(exists=True, help="DICOM slides, or folders with any number of them.")
    ],
    to: Annotated[str, Option(metavar="PEER", help=_PEER_HELP)],
    config: ConfigOption = None,
    token: _Token = None,
) -> None:
    """Store slides on any node. The exit status is 0 when every file was stored."""
    from plugin.operate.send import send_slides

    if not send_slides(inputs, _peer(to, config, token), to, typer.echo):
        raise typer.Exit(1)


@app.command()
def pull(
    source: Annotated[str, Option("--from", metavar="PEER", help=_PEER_HELP)],
    out: Annotated[Path, Option(file_okay=False, metavar="DIR", help="Each slide gets a folder here.")],
    accession: Annotated[list[str] | None, Argument(help="The studies' accession numbers.")] = None,
    accessions: Annotated[
        Path | None,
        Option(exists=True, dir_okay=False, metavar="FILE", help="A list or table of accession numbers."),
    ] = None,
    since: Annotated[
        datetime | None, Option(formats=_DAY, metavar="YYYY-MM-DD", help="The first study date.")
    ] = None,
    until: Annotated[
        datetime | None, Option(formats=_DAY, metavar="YYYY-MM-DD", help="The last study date.")
    ] = None,
    skip_finer_levels: Annotated[
        bool, Option("--skip-finer-levels", help="Leave out the pyramid levels that grading does not read.")
    ] = False,
    move: Annotated[
        bool, Option("--move", help="Use C-MOVE, not C-GET. The PACS must know this machine.")
    ] = False,
    ae_title: Annotated[str | None, Option(help="This side's own.", show_default="GLEASON")] = None,
    dicom_port: Annotated[int | None, Option(help="Where C-MOVE sends to.", show_default="11112")] = None,
    config: ConfigOption = None,
    token: _Token = None,
) -> None:
    """Fetch slides from a PACS, ready for analyze or send. Run it again to fetch what is still missing."""
    from plugin.cli.terminal import progress_bars
    from plugin.config.settings_file import load_settings
    from plugin.operate.pull import Selection, pull_slides
    from plugin.peers.connect import destination_named

    settings = load_settings(config, ae_title=ae_title, dicom_port=dicom_port)
    selection = Selection.typed(accession or [], accessions, since, until, skip_finer_levels)
    pacs = destination_named(source, settings, token)
    with progress_bars() as progress:
        outcome = pull_slides(pacs, settings, selection, out, move, progress)
    typer.echo(outcome.text)
    if not outcome.is_whole:
        raise typer.Exit(1)


@app.command()
def check_pacs(
    pacs: Annotated[str, Argument(metavar="PEER", help=_PEER_HELP)],
    config: ConfigOption = None,
    token: _Token = None,
) -> None:
    """Show which kinds of result a PACS accepts. This stores one study there, of the patient Test^Slide."""
    from plugin.operate.pacs_check import check_pacs

    if not check_pacs(_peer(pacs, config, token), pacs, typer.echo):
        raise typer.Exit(1)


def _peer(name: str, config: Path | None, token: str | None) -> "Peer":
    """Return the peer at an address, or the destination of that name in the settings."""
    from plugin.config.settings_file import load_settings
    from plugin.peers.connect import destination_named, peer_for

    settings = load_settings(config)
    return peer_for(destination_named(name, settings, token), settings)
