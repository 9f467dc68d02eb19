"""The peer for a destination."""

import ssl

from plugin.addresses import DimseAddress
from plugin.peers.dicomweb import WebPeer
from plugin.peers.dimse import DimsePeer
from plugin.settings import Destination, Settings


def peer_for(destination: Destination, settings: Settings) -> DimsePeer | WebPeer:
    if isinstance(destination.address, DimseAddress):
        tls = settings.tls.context(ssl.Purpose.SERVER_AUTH) if destination.tls else None
        return DimsePeer(destination.address, settings.ae_title, tls)
    return WebPeer(destination, settings.tls)
