"""An administrator's day in Chromium, with mistakes that are made and undone."""

import json
import re

import pytest
from playwright.sync_api import expect
from pydicom.uid import VLWholeSlideMicroscopyImageStorage

from conformance.lis import Lis, filed
from conformance.node_process import NodeProcess
from conformance.pacs import Pacs
from conformance.visitor import add_user
from plugin.store.folder.consistency import disagreement
from plugin.store.folder.data_folder import DataFolder
from tests.plugin.deliver.test_rejecter import shown
from tests.plugin.web.pages import audit_lines, plain
from tests.plugin.web.test_upload import upload
from tests.support import (
    analysed,
    benign_tissue,
    browser,
    identity_with,
    long_drawing,
    small_drawing,
    small_slide,
    wait_until,
    write_tiff,
)

pytestmark = pytest.mark.long

WAIT_MS = 180_000
expect.set_options(timeout=WAIT_MS)
SETTINGS = r"""
quiet_seconds = 1
case_quiet_seconds = 0
[containers]
pattern = '(?P<accession>S26-\d+)-(?P<specimen>[A-Z])(?P<block>\d)'
[destinations.pacs]
address = "{pacs}"
reject_outdated = true
[destinations.lis]
address = "{lis}"
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    with Pacs() as pacs, Lis() as lis:
        (folder / "node.toml").write_text(SETTINGS.format(pacs=pacs.address, lis=lis.address))
        with NodeProcess(folder / "data", "--config", folder / "node.toml") as node:
            node.pacs, node.lis, node.admin = pacs, lis, node.visitor()
            yield node


@pytest.fixture(scope="module")
def page(node):
    password = add_user(node.data, "ada", "admin")
    with browser(viewport={"width": 1300, "height": 900}) as page:
        page.set_default_timeout(WAIT_MS)
        page.goto(node.url)
        page.locator("[name=name]").fill("ada")
        page.locator("[name=password]").fill(password)
        page.keyboard.press("Enter")
        expect(page.get_by_role("button", name="Log out")).to_be_visible()
        yield page


def upload_in(page, paths, **fields):
    """Fill in the form, send it, and return the last line of the answers."""
    page.locator("[name=files]").set_input_files(paths)
    for name, value in fields.items():
        page.locator(f"[name={name.replace('_', '-')}]").focus()
        page.keyboard.insert_text(value)
    page.get_by_role("button", name="Upload").click()
    expect(line := page.locator("#uploads li").last).to_contain_text(re.compile("tored|already"))
    expect(page.get_by_role("button", name="Upload")).to_be_enabled()
    return line.inner_text()


def in_pacs(node, accession):
    held = shown(node.pacs)
    return [it for it in node.pacs.objects() if it.SOPInstanceUID in held and it.AccessionNumber == accession]


def in_lis(node, accession):
    return [report for chart, report in filed(node.lis.messages()).items() if accession in chart.accession]


def report_of(node, row):
    return node.admin.get(f"/cases/{row['case']}/report.txt").text


def is_all_sent(node):
    return "Waiting to be sent" not in node.admin.get("/node").text


def test_a_refused_file_is_never_sent_and_leaves_no_patient_in_the_form(node, page, tmp_path):
    tiff, posted = write_tiff(tmp_path / "S26-1-A1.tiff", small_drawing()), []
    dicom = small_slide(tmp_path / "dicom", identity_with("S26-1-A1", AccessionNumber="S26-2"))
    page.goto(f"{node.url}upload")
    page.on("request", lambda request: request.method == "POST" and posted.append(request.url))
    for paths, fields, cause in (
        (tiff, {"Patient_Id": "P-1", "Accession": "S26-2"}, "belongs to accession S26-1, and not to S26-2"),
        (tiff, {"Patient_Id": "P-1", "Accession": "S26-0000000000001"}, "has 17 characters"),
        (tiff, {"Patient_Id": "P-1", "Accession": "S26-1", "Scale": "400x"}, "unlike “400x”"),
        (dicom, {}, "belongs to accession S26-1, and not to S26-2"),
    ):
        assert cause in upload_in(page, paths, **fields)
        assert {field.input_value() for field in page.locator("#upload label input").all()} == {""}
    assert set(posted) == {f"{node.url}upload?check"}
    assert upload(node, tiff, "P-1", "", "S26-2").status_code == upload(node, dicom[0]).status_code == 400
    assert (node.admin.worklist(q="S26-1"), audit_lines(node.admin, q="uploaded")) == ([], [])
    assert len(audit_lines(node.admin, accession="s26 2", q="refused the upload")) == 5


def test_a_wrong_slide_joins_a_study_and_is_taken_back_from_case_pacs_and_lis(node, page, tmp_path):
    of_study = {
        "PatientName": "Ström^Åke",
        "PatientBirthDate": "19500203",
        "PatientSex": "M",
        "IssuerOfPatientID": "Sjukhuset Örebro",
        "StudyDate": "20260102",
        "StudyID": "77",
        "ReferringPhysicianName": "Müller^Eva",
    }
    identity = identity_with(
        "S26-3-A1", SpecificCharacterSet="ISO_IR 100", PatientID="P-3", AccessionNumber="S26-3", **of_study
    )
    first = analysed(node, small_slide(tmp_path / "first", identity, benign_tissue()))
    before = report_of(node, first), wait_until(lambda: in_lis(node, "S26-3"))
    assert first["status"] == "benign"
    assert node.admin.post("/upload/take-back", slide=first["number"]).status_code == 409

    page.goto(f"{node.url}upload")
    tiff = write_tiff(tmp_path / "S26-3-B1.tiff", small_drawing(), um_per_px=0.5)
    assert "Stored" in upload_in(page, tiff, Patient_Id="p-3", Accession="s26-003", Scale="0,9 µm")
    wait_until(lambda: in_lis(node, "S26-3") != before[1] and is_all_sent(node), 300)
    images = [it for it in in_pacs(node, "S26-3") if it.SOPClassUID == VLWholeSlideMicroscopyImageStorage]
    measures = images[0].SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    assert float(measures.PixelSpacing[0]) == pytest.approx(0.0009)
    for it in in_pacs(node, "S26-3"):
        assert {keyword: str(it.get(keyword)) for keyword in of_study} == of_study
        assert (it.PatientID, it.StudyInstanceUID) == ("P-3", identity.StudyInstanceUID)

    page.get_by_role("checkbox").check()
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_role("heading")).to_have_text("Take back this upload?")
    page.get_by_role("button", name="Take back").click()
    expect(page.get_by_role("status")).to_have_text("Taken back: 1 slide.")
    assert report_of(node, first) == before[0]
    wait_until(lambda: in_lis(node, "S26-3") == before[1])
    wait_until(
        lambda: (
            "B1"
            not in str(
                [
                    (it.get("ContainerIdentifier"), it.get("SeriesDescription"))
                    for it in in_pacs(node, "S26-3")
                ]
            )
        )
    )
    lines = audit_lines(node.admin, accession="S26-3", q="S26-3-B1")
    assert [line for line in lines if "took back the upload of" in line and "Ström, Åke P-3" in line]

    # The PACS would refuse what it has rejected, and `shown` checks that nothing follows its note.
    assert "Stored" in upload_in(page, tiff, Patient_Id="P-3", Accession="S26-3", Scale="0.9")
    wait_until(lambda: any(it.get("ContainerIdentifier") == "S26-3-B1" for it in in_pacs(node, "S26-3")), 300)


def test_an_upload_that_is_taken_back_during_its_analysis_leaves_nothing(node, tmp_path):
    upload(node, write_tiff(tmp_path / "wrong.tiff", long_drawing()), "P-4", "", "S26-4").raise_for_status()
    (row,) = wait_until(
        lambda: [it for it in node.admin.worklist(q="S26-4") if it["state"] == "analysing"], 300
    )
    node.admin.post("/upload/take-back", slide=row["number"]).raise_for_status()
    assert node.admin.post("/upload/take-back", slide=row["number"]).status_code == 404
    right = analysed(
        node,
        small_slide(
            tmp_path, identity_with("S26-4-A1", PatientID="P-4", AccessionNumber="S26-4"), benign_tissue()
        ),
    )
    wait_until(lambda: in_lis(node, "S26-4") and is_all_sent(node))
    assert "No adenocarcinoma found" in report_of(node, right).splitlines()
    assert {it.get("ContainerIdentifier") for it in in_pacs(node, "S26-4")} <= {"S26-4-A1", None}
    assert len(audit_lines(node.admin, accession="S26-4", q="took back")) == 1
    assert (json.loads(node.get("/healthz")[1]), disagreement(DataFolder(node.data))) == (
        {"status": "ok"},
        None,
    )


def test_the_node_page_lists_what_waits_agrees_with_its_test_and_sends_it_now(node, page, tmp_path):
    def press(button):
        page.locator(".line", has_text=node.pacs.address).get_by_role("button", name=button).click()

    page.goto(f"{node.url}node")
    with node.pacs.down():
        press("Test")
        expect(page.get_by_role("status")).to_contain_text(node.pacs.address)
        assert "All is well" not in page.locator("#health").inner_text()
        upload(node, write_tiff(tmp_path / "S26-5-A1.tiff", small_drawing()), "P-5", "Berg, Bo", "S26-5")
        expect(page.locator("#waiting")).to_contain_text(re.compile(r"S26-5\s*Berg, Bo P-5\s*S26-5-A1"))
        press("Send now")
        expect(page.get_by_role("status")).to_contain_text("Nothing can be sent")
        node.pacs.answer = lambda dataset: 0xA771  # which parks it
    expect(page.locator("#waiting")).to_contain_text("0xA771")
    node.pacs.answer = lambda dataset: 0
    press("Send now")
    expect(page.locator("#waiting")).to_be_hidden()
    assert len(in_pacs(node, "S26-5")) > 2

    with node.pacs.down():
        press("Test")
        expect(page.locator("#health")).to_have_text("1 problem")
    assert "All is well" in plain(node.admin.post("/node/test", destination="pacs").text)
