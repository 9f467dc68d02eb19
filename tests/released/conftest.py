import pytest

from conformance.pacs import Pacs
from tests.released.stored import analysed_spool, copy_of_v1, node_on


@pytest.fixture(scope="session")
def v1(tmp_path_factory):
    return copy_of_v1(tmp_path_factory.mktemp("released"))


@pytest.fixture(scope="package")
def pacs():
    with Pacs() as pacs:
        yield pacs


@pytest.fixture(scope="package")
def node(v1, pacs):
    with node_on(v1, pacs) as node:
        yield node


@pytest.fixture(scope="session")
def analysed(tmp_path_factory):
    return analysed_spool(tmp_path_factory.mktemp("analysed"))
