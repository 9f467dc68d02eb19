"""Turns a destination of the settings into the peer or archive that speaks its protocol."""

from pkgutil import resolve_name

from pydantic import SecretStr

from models.base.errors import GleasonError
from plugin.config.addresses import PROTOCOLS, DimseAddress, WebAddress, parse_address
from plugin.config.settings import Destination, Settings
from plugin.peers.archive import Archive, Inbox
from plugin.peers.dicomweb.archive import WebArchive
from plugin.peers.dimse.archive import DimseArchive
from plugin.peers.peer import Peer


def peer_for(destination: Destination, settings: Settings) -> Peer:
    """Return the peer that stores at this destination. Nothing is connected yet."""
    kind: type[Peer] = resolve_name(PROTOCOLS[destination.address.scheme].peer)
    return kind(destination, settings)


def destination_named(name: str, settings: Settings, token: str | None = None) -> Destination:
    """Return the destination with this name in the settings, or else one for this address."""
    if not (destination := settings.destinations.get(name.strip().lower())):
        try:
            destination = Destination.model_construct(address=parse_address(name))
        except ValueError as error:
            raise GleasonError(f"there is no destination of that name; for an address, {error}") from error
    if token and isinstance(destination.address, WebAddress):
        return destination.model_copy(update={"token": SecretStr(token)})
    return destination


def archive_for(
    source: Destination, settings: Settings, inbox: Inbox | None = None, move: bool = False
) -> Archive:
    """Return the archive at this source. Without an inbox, it can only be searched."""
    if isinstance(source.address, DimseAddress):
        return DimseArchive(source, settings, inbox, move)
    if move or not isinstance(source.address, WebAddress):
        raise GleasonError("slides come from AET@HOST:PORT, or without C-MOVE from a DICOMweb URL")
    return WebArchive(source, settings, inbox)
