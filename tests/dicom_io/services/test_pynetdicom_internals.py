"""The private parts of pynetdicom that the product leans on are as they were when they were last read."""

import ast
import hashlib
import inspect
import re
import textwrap

import pytest
from pynetdicom import AE
from pynetdicom.association import Association
from pynetdicom.dimse import DIMSEServiceProvider
from pynetdicom.dimse_messages import DIMSEMessage
from pynetdicom.dul import DULServiceProvider
from pynetdicom.transport import AssociationServer, AssociationSocket

from tests.support import ROOT

READ = {
    AE.start_server: "b3c06f65",
    AssociationServer.shutdown: "cc419d81",
    AssociationSocket.connect: "2b23d028",
    AssociationSocket.recv: "326c8ce7",
    AssociationSocket.send: "b24669ff",
    DULServiceProvider._read_pdu_data: "9695fad2",
    DULServiceProvider.send_pdu: "d66734a3",
    DIMSEServiceProvider.get_msg: "b63e55e5",
    DIMSEServiceProvider.receive_primitive: "126a640b",
    DIMSEServiceProvider.send_msg: "2017776b",
    DIMSEServiceProvider.maximum_pdu_size.fget: "cc6e85b3",
    DIMSEMessage.decode_msg: "cd94205a",
    DIMSEMessage.encode_msg: "72d22bd9",
    Association._run_reactor: "cb0bb0d9",
    Association._c_store_scp: "22fbdb22",
}


def digest(function):
    """Of its code, without the docstring."""
    source = textwrap.dedent(inspect.getsource(function))
    definition = ast.parse(source).body[0]
    first = definition.body[bool(ast.get_docstring(definition))]
    return hashlib.sha256("".join(source.splitlines()[first.lineno - 1 :]).encode()).hexdigest()[:8]


@pytest.mark.parametrize("function", READ, ids=lambda function: function.__qualname__)
def test_the_library_has_not_changed_under_it(function):
    assert digest(function) == READ[function], (
        "check pynetdicom_internals.py against it, then note the digest"
    )


def test_no_other_module_reaches_into_the_library():
    private = re.compile(
        r"\.dul\b|\.dimse\.(get|send)_|\b_config\.|\._servers|\._dataset_path|dimse_messages"
    )
    sources = [path for name in ("plugin", "conformance", "dicom_io") for path in (ROOT / name).rglob("*.py")]
    assert [path.name for path in sources if private.search(path.read_text())] == ["pynetdicom_internals.py"]
