"""All that ../shared/released/README.md lists of release f9f08d5 opens whole, though its node was killed."""

import json

import pytest
from pydicom import dcmread

from conformance.lis import Lis
from conformance.pacs import Pacs
from conformance.visitor import Visitor
from tests.released.stored import ADMIN, copy_of, node_on
from tests.support import shared, wait_until

TOKEN = "a-made-up-token-for-this-fixture-only"
NUMBERS = (
    "status",
    "highest_isup",
    "highest_gleason_score",
    "positive_cores",
    "total_cores",
    "cores_submitted",
    "cancer_length_mm",
    "tissue_length_mm",
    "site",
    "is_corrected",
)


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    """Once it has done all that was left to do."""
    stored = copy_of("v2", tmp_path_factory.mktemp("released"))
    with Pacs() as pacs, Lis() as lis:
        settings = stored / "node.toml"
        settings.write_text(settings.read_text().replace("mllp://127.0.0.1:12575", lis.address))
        with node_on(stored, pacs) as node:
            node.pacs, node.lis = pacs, lis
            wait_until(lambda: all(told(node, accession) for accession in ("S27-3", "S27-4")), 300)
            wait_until(lambda: {row["state"] for row in node.admin.worklist()} == {"delivered"})
            yield node


def told(node, accession):
    return [message for message in node.lis.messages() if f"|{accession}" in message]


def case(node, accession):
    status, body = node.get(f"/api/v1/cases/{accession}", Authorization=f"Bearer {TOKEN}")
    assert status == 200, body
    return json.loads(body)


def released(accession):
    return json.loads(shared("released/v2/cases.json").read_bytes())[accession]


def chosen(summary, keys=NUMBERS):
    return {key: summary[key] for key in keys}


@pytest.mark.parametrize("accession", ["S27-1", "S27-3"])
def test_the_api_says_of_a_case_what_the_release_said(node, accession):
    now, then = case(node, accession), released(accession)
    keys = *NUMBERS, "id", "patient_id", "patient_name", "other_stains"
    assert chosen(now, keys) == chosen(then, keys)
    for name, specimen in then["specimens"].items():
        assert chosen(now["specimens"][name]) == chosen(specimen), name
    assert [slide["part"] for slide in now["slide_list"]] == [slide["part"] for slide in then["slide_list"]]


@pytest.mark.parametrize("accession", ["S27-1", "S27-2", "S27-3"])
def test_the_models_findings_and_the_corrections_are_kept(node, accession):
    now, then = case(node, accession), released(accession)
    keys = "status", "isup", "gleason_score", "cancer_probability", "cancer_length_mm", "warning_codes"
    for slide, earlier in zip(now["slide_results"], then["slide_results"], strict=True):
        assert chosen(slide["result"], keys) == chosen(earlier["result"], keys)
        assert slide["result"]["model"]["id"] == "ed3d34c8cc40"
    assert now["corrections"] == then["corrections"]


def test_every_user_logs_in_and_the_blind_reader_still_reads_blind(node):
    visitors = {name: Visitor(node.url) for name in ("reader", "blind")}
    for name, visitor in visitors.items():
        visitor.log_in(name, ADMIN[1]).raise_for_status()
    seen = {
        name: {row["slide"]: row for row in visitor.worklist()}["S27-3-A1-1"]["status"]
        for name, visitor in visitors.items()
    }
    assert seen == {"reader": "cancer", "blind": ""}
    graded = {row["slide"]: row["pathologists"] for row in node.admin.worklist()}
    assert "blind: " in graded["S27-1-A1-1"]
    assert "4+4" in graded["S27-1-A1-1"]


def test_every_page_opens(node):
    rows = node.admin.worklist()
    assert len(rows) == 7
    paths = {"/", "/site", "/node", "/audit"}
    paths |= {path for row in rows for path in (f"/cases/{row['case']}", f"/slides/{row['number']}")}
    assert {path: node.admin.get(path).status_code for path in paths} == dict.fromkeys(paths, 200)
    assert "Traceback" not in node.log


def test_what_waited_is_delivered_and_the_received_slide_is_analysed(node):
    stored = map(dcmread, shared("released/v2/data/results").glob("*/cancer.dcm"))
    (waiting,) = (dataset for dataset in stored if dataset.AccessionNumber == "S27-3")
    heat_maps = [dataset for dataset in node.pacs.objects() if dataset.Modality == "SEG"]
    assert waiting in heat_maps
    assert {dataset.AccessionNumber for dataset in heat_maps} == {"S27-3", "S27-4"}
    assert case(node, "S27-4")["status"] == "benign"


def test_every_stored_file_is_still_there_unchanged(node):
    original = shared("released/v2/data")
    paths = [path for path in original.glob("*/**/*") if path.is_file()]
    assert len(paths) == 101
    for path in paths:
        assert (node.data / path.relative_to(original)).read_bytes() == path.read_bytes()
