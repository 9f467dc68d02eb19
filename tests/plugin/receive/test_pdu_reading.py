"""However a sender cuts an instance into PDUs, the node keeps its bytes."""

import sqlite3
import struct
import zlib
from contextlib import closing

import pytest
from pynetdicom.dsutils import split_dataset
from pynetdicom.pdu_primitives import P_DATA

from conformance.node_process import NodeProcess
from conformance.pacs import half_sent
from plugin.store.data_folder import DataFolder
from tests.support import identity_with, small_slide, wait_until


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with NodeProcess(tmp_path_factory.mktemp("node") / "data", "--quiet-seconds", "600") as node:
        yield node


def data_set_of(path):
    return path.read_bytes()[split_dataset(path)[1] :]


def stored(node):
    with closing(sqlite3.connect(DataFolder(node.data).job_store)) as database:
        return database.execute("SELECT path, checksum FROM instances").fetchall()


def test_several_values_in_one_pdu_are_kept_byte_for_byte(node, tmp_path):
    sent = small_slide(tmp_path, identity_with("packed"))[0]
    with half_sent(sent, node.dicom_port) as (association, rest):
        assert len(rest) > 1
        packed = P_DATA()
        packed.presentation_data_value_list = [list(pdu.presentation_data_value_list[0]) for pdu in rest]
        association.dul.send_pdu(packed)
        wait_until(lambda: stored(node))
    ((path, checksum),), expected = stored(node), data_set_of(sent)
    assert data_set_of(node.data / path) == expected
    assert checksum == f"{len(expected)}-{zlib.crc32(expected):08x}"


def test_a_value_shorter_than_it_says_aborts_and_is_not_kept(node, tmp_path):
    before = stored(node)
    with half_sent(small_slide(tmp_path, identity_with("short"))[0], node.dicom_port) as (association, _):
        wait_until(association.dul.to_provider_queue.empty)
        last_value = struct.pack(">LBB", 1000, 1, 2) + bytes(10)
        association.dul.socket.send(struct.pack(">BxL", 4, len(last_value)) + last_value)
        wait_until(lambda: association.is_aborted)
    wait_until(lambda: not list((node.data / "incoming").iterdir()))
    assert stored(node) == before
