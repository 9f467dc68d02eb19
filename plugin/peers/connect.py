"""The peer for a destination."""

import ssl

from plugin.config.addresses import DimseAddress
from plugin.config.settings import Destination, Settings
from plugin.peers.dicomweb import WebPeer
from plugin.peers.dimse import DimsePeer


def peer_for(destination: Destination, settings: Settings) -> DimsePeer | WebPeer:
    if isinstance(destination.address, DimseAddress):
        tls = settings.tls.context(ssl.Purpose.SERVER_AUTH) if destination.tls else None
        return DimsePeer(destination.address, settings.ae_title, tls)
    return WebPeer(destination, settings.tls)
