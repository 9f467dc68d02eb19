"""Opens the associations that the node asks for."""

import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from pydicom.uid import UID
from pynetdicom import evt
from pynetdicom.association import Association

from dicom_io.services.entity import application_entity
from dicom_io.services.pynetdicom_internals import tune_connection
from plugin.config.addresses import DimseAddress
from plugin.config.settings import Destination, Settings
from plugin.peers.peer import PeerError
from plugin.peers.tls import require_handshake

Context = tuple[UID, UID]  # a SOP Class and a transfer syntax


@contextmanager
def associated(
    destination: Destination,
    settings: Settings,
    contexts: Sequence[Context],
    handlers: Sequence[Any] = (),
    roles: Sequence[Any] = (),
) -> Iterator[Association]:
    """Yield an association with a destination, and release it afterwards. Raise PeerError if none comes
    about.

    If the peer took none of the contexts, it is yielded without being established.
    """
    assert isinstance(destination.address, DimseAddress)
    title, host, port = destination.address
    entity = application_entity(settings.ae_title)
    entity.network_timeout = None  # it counts silence from the peer, which a long upload is full of
    for context in contexts:
        entity.add_requested_context(*context)
    try:
        association = entity.associate(
            host,
            port,
            ae_title=title,
            max_pdu=entity.maximum_pdu_size,
            ext_neg=list(roles),
            tls_args=(settings.tls.context(ssl.Purpose.SERVER_AUTH), host) if destination.tls else None,
            evt_handlers=[(evt.EVT_CONN_OPEN, tune_connection), *handlers],
        )
    except OSError as error:
        raise PeerError(f"cannot be found: {error.strerror}") from error
    if association.is_rejected:
        raise PeerError(
            f"rejected the association; check its AE title, and that it knows {settings.ae_title}"
        )
    if not association.is_established and not association.rejected_contexts:
        if destination.tls:  # pynetdicom keeps the cause to itself
            require_handshake(host, port, settings.tls.context(ssl.Purpose.SERVER_AUTH))
        what = "both sides' certificates" if destination.tls else "whether it wants TLS"
        raise PeerError(f"does not answer; check its host and port, the firewall, and {what}")
    try:
        yield association
    except (KeyboardInterrupt, SystemExit):  # a release would wait for the transfer that is under way
        association.abort()
        raise
    finally:
        association.release()
