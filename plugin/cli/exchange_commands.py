"""The commands that move slides and try other systems: convert, send, pull and check-pacs."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from models.base.errors import GleasonError
from plugin.cli.options import ConfigOption

if TYPE_CHECKING:
    from plugin.peers.dicomweb import WebPeer
    from plugin.peers.dimse import DimsePeer

app = typer.Typer()

_PEER_HELP = "AET@HOST:PORT, a DICOMweb URL, or a destination's name in the settings."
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
    um_per_px: Annotated[
        float | None, Option(min=0.05, max=100, help="If the file's scale is missing or wrong.")
    ] = None,
) -> None:
    """Turn a scanner's file into a DICOM slide."""
    from dicom_io.convert.to_dicom import Identity, convert

    if out.exists() and any(out.iterdir()):
        raise GleasonError(f"{out} is not empty; name a new folder")
    convert(file, Identity(patient_id, patient_name, accession, container, study_uid, um_per_px), out)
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
    from dicom_io.read.inputs import gather
    from plugin.peers.peer import PeerError

    peer, found = _peer(to, config, token), gather(inputs)
    problems = dict.fromkeys(found.scanner_files, "convert it to DICOM first")
    problems |= {path: str(error) for path, error in found.damaged.items()}
    problems |= {path: cause for path, cause in found.refused.items() if path in inputs}
    stored = 0
    for instances in found.slides.values():
        try:
            for path, problem in peer.store([one.path for one in instances]):
                problems |= {path: f"{to} {problem}"} if problem else {}
                stored += not problem
        except PeerError as error:
            raise GleasonError(f"{to} {error} ({stored} files were stored)") from error
    for path, problem in problems.items():
        typer.echo(f"Not stored: {path}: {problem}")
    typer.echo(f"Stored {stored} files of {len(found.slides)} slides.")
    if problems or not stored:
        raise typer.Exit(1)


@app.command()
def pull(
    accession: Annotated[str, Argument(help="The study's accession number.")],
    source: Annotated[
        str, Option("--from", metavar="PEER", help="A DICOMweb URL, or such a destination's name.")
    ],
    out: Annotated[Path, Option(file_okay=False, metavar="DIR", help="Each slide gets a folder here.")],
    config: ConfigOption = None,
    token: _Token = None,
) -> None:
    """Fetch a study's slides by QIDO-RS and WADO-RS. They are ready for analyze or send."""
    from plugin.peers.dicomweb import WebPeer
    from plugin.peers.peer import PeerError

    if not isinstance(peer := _peer(source, config, token), WebPeer):
        raise GleasonError("pull needs the PACS's DICOMweb URL")
    try:
        if not accession.strip() or not (instances := peer.slide_instances(accession.strip())):
            raise PeerError(f"has no slides with the accession number {accession!r}")
        for uids in instances:
            peer.retrieve(uids, out / uids[1] / f"{uids[2]}.dcm")
    except PeerError as error:
        raise GleasonError(f"{source} {error}") from error
    typer.echo(f"Fetched {len(instances)} files of {len({uids[1] for uids in instances})} slides into {out}")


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


def _peer(name: str, config: Path | None, token: str | None) -> "DimsePeer | WebPeer":
    from pydantic import SecretStr

    from plugin.config.addresses import WebAddress, parse_address
    from plugin.config.settings import Destination
    from plugin.config.settings_file import load_settings
    from plugin.peers.connect import peer_for

    settings = load_settings(config)
    if not (destination := settings.destinations.get(name.lower())):
        try:
            address = parse_address(name)
        except ValueError as error:
            raise GleasonError(f"there is no destination of that name; for an address, {error}") from error
        destination = Destination.model_construct(address=address)
    if token and isinstance(destination.address, WebAddress):
        destination = destination.model_copy(update={"token": SecretStr(token)})
    return peer_for(destination, settings)
