"""Each kind of peer says whose certificate is at fault, and why."""

import ssl
import threading
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from werkzeug import Response
from werkzeug.serving import make_server

from conformance.lis import Lis
from conformance.pacs import Pacs
from plugin.config.settings import Settings
from plugin.peers.connect import peer_for
from plugin.peers.peer import PeerError

AUTHORITY, STRANGER = trustme.CA(), trustme.CA()
CERTIFICATES = {
    "good": AUTHORITY.issue_cert("127.0.0.1"),
    "expired": AUTHORITY.issue_cert("127.0.0.1", not_after=datetime.now(UTC) - timedelta(days=1)),
    "misnamed": AUTHORITY.issue_cert("other.example.org"),
    "foreign": STRANGER.issue_cert("127.0.0.1"),
}


@contextmanager
def dimse(context):
    with Pacs(tls=context) as pacs:
        yield {"address": pacs.address, "tls": True}


@contextmanager
def dicomweb(context):
    server = make_server("127.0.0.1", 0, Response(status=204), threaded=True, ssl_context=context)
    threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
    try:
        yield {"address": f"https://127.0.0.1:{server.port}/dicom-web"}
    finally:
        server.shutdown()


@contextmanager
def mllp(context):
    with Lis(tls=context) as lis:
        yield {"address": lis.address, "tls": True}


def ping(folder, peer, theirs, ours):
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.verify_mode = ssl.CERT_REQUIRED
    AUTHORITY.configure_trust(context)
    CERTIFICATES[theirs].configure_cert(context)
    AUTHORITY.cert_pem.write_to_path(folder / "ca.pem")
    CERTIFICATES[ours].private_key_and_cert_chain_pem.write_to_path(folder / "node.pem")
    tls = {"authority": folder / "ca.pem", "certificate": folder / "node.pem"}
    with peer(context) as destination:
        settings = Settings(destinations={"peer": destination}, tls=tls)
        peer_for(settings.destinations["peer"], settings).ping()


@pytest.mark.parametrize("peer", [dimse, dicomweb, mllp])
def test_a_peer_says_whose_certificate_is_at_fault(tmp_path, peer):
    ping(tmp_path, peer, "good", "good")
    for theirs, ours, cause in (
        ("expired", "good", "shows a certificate that has expired"),
        ("misnamed", "good", "shows a certificate for another name"),
        ("foreign", "good", "shows a certificate that is not trusted"),
        # A peer that hangs up while a request is being sent may leave no word of why.
        ("good", "expired", "node's certificate|both sides' certificates"),
        ("good", "foreign", "node's certificate|both sides' certificates"),
    ):
        with pytest.raises(PeerError, match=cause):
            ping(tmp_path, peer, theirs, ours)
