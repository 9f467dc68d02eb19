"""One real node with an LIS, the API, and a PACS that wants rejection notes."""

import pytest
from pydicom.uid import KeyObjectSelectionDocumentStorage, SegmentationStorage

from conformance.lis import Lis, acknowledgement
from conformance.node_process import NodeProcess
from conformance.pacs import CASE_SUMMARY, Pacs
from conformance.validators import DCIODVFY, dcentvfy_errors, dciodvfy_errors
from tests.plugin.lab import TOKEN
from tests.support import identity_with, require, send, small_slide, wait_until

SETTINGS = """
api_token = "{token}"
quiet_seconds = 1
[destinations.pacs]
address = "{pacs.address}"
reject_outdated = true
[destinations.lis]
address = "{lis.address}"
receiving_application = "LIS"
"""


def each_once(pacs):
    """Return the PACS's objects without the copies that sending again has brought."""
    return list({dataset.SOPInstanceUID: dataset for dataset in pacs.objects()}.values())


@pytest.mark.long
def test_from_an_order_to_a_correction_and_its_rejection_notes(tmp_path):
    require(DCIODVFY.exists(), "dciodvfy")
    identity = identity_with("S26-1-A1", AccessionNumber="S26-1", PatientName="Müller^Jörg")
    order = {"slides": [{"container": "S26-1-A1", "specimen": "A", "site": "Right base", "cores": 1}]}
    with Pacs() as pacs, Lis(lambda message: acknowledgement(message, "AE", "Müller is unknown")) as lis:
        (settings := tmp_path / "node.toml").write_text(SETTINGS.format(token=TOKEN, pacs=pacs, lis=lis))
        with NodeProcess(tmp_path / "data", "--config", settings) as node:
            admin, api, bearer = node.visitor(), f"{node.url}api/v1", {"Authorization": f"Bearer {TOKEN}"}
            admin.session.put(f"{api}/orders/S26-1", json=order, headers=bearer).raise_for_status()
            send(node, slide := small_slide(tmp_path / "slide", identity))
            wait_until(lambda: "Müller is unknown" in admin.get("/node").text)
            assert "Müller is unknown" in admin.get("/cases/1").text
            assert f"{lis.address} answers" in admin.post("/node/test", destination="lis").text
            assert "parked" in admin.get("/cases/1").text
            lis.answer = acknowledgement
            admin.post("/cases/1/resend")
            wait_until(lambda: lis.messages() and "pacs: delivered" in admin.get("/cases/1").text)
            wait_until(lambda: "pacs: delivered" in admin.get("/slides/1").text)
            first = each_once(pacs)
            assert pacs.reports(title=CASE_SUMMARY)
            admin.post("/slides/1/analyse")
            wait_until(lambda: len(each_once(pacs)) == 2 * len(first) + 2)
            wait_until(lambda: "lis: delivered" in admin.get("/cases/1").text)
            case = admin.session.get(f"{api}/cases/S26-1", headers=bearer).json()
    assert "Müller" not in node.log
    assert (case["status"], case["specimens"]["A"]["site"]) == ("cancer", "Right base")
    assert [message.split("\r")[2].split("|")[25] for message in lis.messages()] == [
        "P"
    ]  # nothing had changed
    assert all(f"|A|{case['positive_cores']}|" in message for message in lis.messages())
    notes = [
        dataset for dataset in pacs.objects() if dataset.SOPClassUID == KeyObjectSelectionDocumentStorage
    ]
    references = [item for note in notes for item in note.ContentSequence if "ReferencedSOPSequence" in item]
    assert {
        item.ReferencedSOPSequence[0].ReferencedSOPInstanceUID: item.ValueType for item in references
    } == {
        dataset.SOPInstanceUID: "IMAGE" if dataset.SOPClassUID == SegmentationStorage else "COMPOSITE"
        for dataset in first
    }
    files = {
        dataset.SOPInstanceUID: tmp_path / f"{dataset.SOPInstanceUID}.dcm" for dataset in (*first, *notes)
    }
    for dataset in (*first, *notes):
        dataset.save_as(files[dataset.SOPInstanceUID], enforce_file_format=True)
    assert dcentvfy_errors(*slide, *files.values()) == []
    for note in notes:
        assert note.ConceptNameCodeSequence[0].CodeValue == "113037"
        assert dciodvfy_errors(files[note.SOPInstanceUID]) == []
