"""The forms of slide that need more of the listener than a plain one does."""

import pytest
from pydicom import uid

from conformance.node_process import NodeProcess
from conformance.pacs import Pacs
from dicom_io.read.syntaxes import JPEG_XL_SYNTAXES
from tests.slide_forms import cancer_field, in_syntax
from tests.support import analysed, shared

pytestmark = pytest.mark.long


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    with (
        Pacs() as pacs,
        NodeProcess(
            tmp_path_factory.mktemp("node") / "data", "--pacs", pacs.address, "--quiet-seconds", "2"
        ) as node,
    ):
        node.admin = node.visitor()
        yield node


@pytest.mark.parametrize(
    "syntax", [*JPEG_XL_SYNTAXES, uid.HTJ2KLosslessRPCL, uid.RLELossless], ids=lambda syntax: syntax.keyword
)
def test_a_syntax_by_c_store(node, tmp_path, syntax):
    paths = in_syntax(cancer_field(), tmp_path, syntax, ContainerIdentifier=syntax.keyword)
    assert analysed(node, paths)["status"] == "cancer"


@pytest.mark.parametrize("name", ["fragments_no_table", "two_regions", "rescan_in_series", "pramana_planes"])
def test_an_awkward_series_by_c_store(node, name):
    assert analysed(node, sorted(shared(f"awkward/{name}").iterdir()))["status"] == "cancer"
