import pytest

from conformance.node_process import NodeProcess
from conformance.pacs import Pacs
from conformance.visitor import add_user
from tests.plugin.web.desk import started_desk


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    data = tmp_path_factory.mktemp("node") / "data"
    with (
        Pacs() as pacs,
        NodeProcess(
            data, "--pacs", pacs.address, "--quiet-seconds", "1", "--case-quiet-seconds", "0"
        ) as node,
    ):
        node.pacs, node.admin = pacs, node.visitor()
        node.password = add_user(data, "ada", "admin")
        yield node


@pytest.fixture
def desk(tmp_path):
    with started_desk(tmp_path) as desk:
        yield desk
