"""The node as a sender, against peers that are slow, stall or take only one syntax."""

import threading
import tracemalloc
from contextlib import contextmanager

import pytest
from pydicom import dcmread, examples, uid
from pynetdicom import AE, evt

from dicom_io.services import IMPLEMENTATION_CLASS_UID, pynetdicom_internals
from plugin.config.settings import Destination, Settings
from plugin.peers.connect import peer_for

MEGABYTES = 120
PLAIN = uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian


@contextmanager
def peer_with(handlers, syntax=uid.ExplicitVRLittleEndian, largest_pdu=2**20):
    entity = AE()
    entity.maximum_pdu_size = largest_pdu
    entity.add_supported_context(uid.CTImageStorage, syntax)
    server = entity.start_server(("127.0.0.1", 0), False, evt_handlers=handlers)
    try:
        yield peer_for(Destination(address=f"P@127.0.0.1:{server.server_address[1]}"), Settings())
    finally:
        entity.shutdown()


def problem(peer, path):
    return next(peer.store([path]))[1]


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    dataset, path = examples.ct, tmp_path_factory.mktemp("large") / "large.dcm"
    dataset.PixelData = bytes(MEGABYTES * 10**6)
    dataset.save_as(path)
    yield path
    path.unlink()


@pytest.fixture
def small(tmp_path):
    examples.ct.save_as(tmp_path / "small.dcm")
    return tmp_path / "small.dcm"


@pytest.mark.parametrize(("syntax", "largest_pdu"), [(PLAIN[0], 2**20), (PLAIN[0], 0), (PLAIN[1], 2**20)])
def test_a_file_is_sent_without_coming_into_memory(large, tmp_path, syntax, largest_pdu):
    sizes = []
    handlers = [
        (evt.EVT_CONN_OPEN, pynetdicom_internals.tune_connection),
        (evt.EVT_CONN_OPEN, pynetdicom_internals.receive_into, [None]),
        (evt.EVT_C_STORE, lambda event: sizes.append(event.dataset_path.stat().st_size) or 0),
    ]
    with peer_with(handlers, syntax, largest_pdu) as peer:
        tracemalloc.start()
        try:
            assert problem(peer, large) is None
            peak_mb = tracemalloc.get_traced_memory()[1] / 1e6
        finally:
            tracemalloc.stop()
    assert sizes[0] // 10**6 == MEGABYTES
    assert peak_mb < MEGABYTES / 3


@pytest.mark.parametrize(("stored", "taken"), [PLAIN, PLAIN[::-1]])
def test_a_peer_that_takes_only_the_other_plain_syntax_gets_the_same_values(small, stored, taken):
    dataset, received = dcmread(small), []
    dataset.remove_private_tags()
    dataset.file_meta.TransferSyntaxUID = stored
    dataset.save_as(small)
    with peer_with([(evt.EVT_C_STORE, lambda event: received.append(event.dataset) or 0)], taken) as peer:
        assert problem(peer, small) is None
    del dataset.DataSetTrailingPadding
    assert [element.value for element in received[0]] == [element.value for element in dataset]


def test_a_duplicate_counts_as_stored_and_the_node_names_itself(small):
    names = []

    def answer(event):
        names.append(
            (
                event.assoc.requestor.implementation_class_uid,
                event.assoc.requestor.implementation_version_name,
            )
        )
        return 0x0111

    with peer_with([(evt.EVT_C_STORE, answer)]) as peer:
        assert problem(peer, small) is None
    assert names[0][0] == IMPLEMENTATION_CLASS_UID
    assert names[0][1].startswith("GLEASON_")


@pytest.mark.timeout(60)
@pytest.mark.parametrize("when", ["reading", "answering"])
def test_a_peer_that_stalls_in_the_middle_of_a_pdu_is_given_up(large, small, monkeypatch, when):
    monkeypatch.setattr(pynetdicom_internals, "STALL_TIMEOUT_S", 1)
    given_up = threading.Event()

    def stall(event):
        if when == "answering":
            pynetdicom_internals.connection_of(event.assoc).sendall(b"\x04\0\0\0\0\x64half")
        if event.assoc.is_established:
            given_up.wait()
        return 0

    with peer_with([(evt.EVT_DATA_RECV if when == "reading" else evt.EVT_C_STORE, stall)]) as peer:
        try:
            assert problem(peer, large if when == "reading" else small) == "broke off without an answer"
        finally:
            given_up.set()
