"""Uploads: whose slide each is, that it is analysed once, and where its image goes."""

from urllib.parse import quote

import pytest
from pydicom.uid import VLWholeSlideMicroscopyImageStorage

from conformance.node_process import NodeProcess
from conformance.pacs import Pacs
from plugin.store.folder.consistency import disagreement
from plugin.store.folder.data_folder import DataFolder
from tests.plugin.web.pages import audit_lines, csrf_token
from tests.support import identity_with, small_drawing, small_slide, wait_until, write_tiff

SETTINGS = """
quiet_seconds = 1
case_quiet_seconds = 0
[destinations.archive]
address = "{archive}"
objects = ["image", "report", "case_summary"]
[destinations.viewer]
address = "{viewer}"
"""


@pytest.fixture(scope="module")
def node(tmp_path_factory):
    folder = tmp_path_factory.mktemp("node")
    with Pacs() as archive, Pacs() as viewer:
        (folder / "node.toml").write_text(SETTINGS.format(archive=archive.address, viewer=viewer.address))
        with NodeProcess(folder / "data", "--config", folder / "node.toml") as node:
            node.archive, node.viewer, node.admin = archive, viewer, node.visitor()
            yield node


def upload(node, path, patient_id="", name="", accession="", file_name=None, scale=""):
    fields = {
        "Patient-Id": patient_id,
        "Patient-Name": name,
        "Accession": accession,
        "Scale": scale,
        "File-Name": file_name or path.name,
    }
    headers = {f"X-{field}": quote(value) for field, value in fields.items()}
    headers["X-CSRFToken"] = csrf_token(node.admin)
    return node.admin.session.post(node.url + "upload", path.read_bytes(), headers=headers)


def objects_of(pacs, accession):
    return [dataset for dataset in pacs.objects() if dataset.AccessionNumber == accession]


def is_image(dataset):
    return dataset.SOPClassUID == VLWholeSlideMicroscopyImageStorage


def is_summary(dataset):
    return "summary" in dataset.get("SeriesDescription", "")


def settled(node, accession, slides):
    def rows():
        found = node.admin.worklist(q=accession)
        return len(found) == slides and {row["state"] for row in found} == {"delivered"} and found

    return wait_until(rows, 300)


def test_a_case_stays_whole_and_a_file_is_analysed_once(node, tmp_path):
    first, second = (write_tiff(tmp_path / f"A{n}.ome.tif", small_drawing(seed=n)) for n in (1, 2))
    assert upload(node, first, "P-7", "Ström, Åke", "S26-001").text.startswith("Stored")
    assert upload(node, second, "p-7", "", "s26 1").text.startswith("Stored")
    rows = settled(node, "S26-001", 2)
    assert {(row["case"], row["patient_name"]) for row in rows} == {(rows[0]["case"], "Ström^Åke")}
    number = next(row["number"] for row in rows if row["slide"] == "A1")

    spooled, known = set(node.data.glob("spool/*")), f"The node has it already, as slide No. {number}."
    assert upload(node, first, "P-7", "Ström, Åke", "S26-001").text == known
    assert upload(node, first, " p-7", "STROM,AKE", "S26/01", "copy of it.tiff").text == known
    assert "has the name Ström, Åke" in upload(node, first, "P-7", "Berg", "S26-001").text
    assert set(node.data.glob("spool/*")) == spooled
    assert len(audit_lines(node.admin, accession="S26-1", q="uploaded a second copy")) == 3
    assert len({dataset.StudyInstanceUID for dataset in objects_of(node.archive, "S26-001")}) == 1


def test_another_patient_under_a_known_accession_is_kept_apart_and_pointed_out(node, tmp_path):
    tiff = write_tiff(tmp_path / "B1.tiff", small_drawing())
    assert "Check" not in upload(node, tiff, "P-8", "", "S26-200").text
    assert "Check the patient ID" in upload(node, tiff, "P-9", "", "S26-200").text
    assert len({row["case"] for row in settled(node, "S26-200", 2)}) == 2


def test_what_is_typed_beside_a_dicom_file_must_be_what_it_says(node, tmp_path):
    identity = identity_with("TYPED", PatientID="P-3", PatientName="Nowak^Anna", AccessionNumber="S26-300")
    path, late = small_slide(tmp_path, identity)
    for typed, stated in (
        ({"patient_id": "P-4"}, "the patient ID P-3"),
        ({"name": "Nowak, Jan"}, "the name Nowak, Anna"),
        ({"accession": "S26-301"}, "the accession number S26-300"),
    ):
        answer = upload(node, path, **typed)
        assert (answer.status_code, stated in answer.text) == (409, True)
    assert node.admin.worklist(q="S26-300") == []
    assert upload(node, path, "P-3", "nowak", "s26-300").text.startswith("Stored")
    assert upload(node, path).text.startswith("The node has it already")
    assert len(audit_lines(node.admin, accession="S26-300", q="uploaded")) == 2
    assert len(audit_lines(node.admin, patient="P-3", q="refused the upload")) == 2
    settled(node, "S26-300", 1)
    for pacs in (node.archive, node.viewer):
        first, *results = objects_of(pacs, "S26-300")
        assert (is_image(first), any(map(is_image, results))) == (True, False)
    assert upload(node, late).text.startswith("Stored")
    wait_until(lambda: sum(map(is_image, objects_of(node.viewer, "S26-300"))) == 2)


def test_results_wait_for_the_image_only_where_it_is_wanted(node, tmp_path):
    node.archive.answer = lambda dataset: 0xA700 if is_image(dataset) else 0
    upload(node, write_tiff(tmp_path / "C1.tiff", small_drawing()), "P-5", "", "S26-500").raise_for_status()
    wait_until(lambda: any(map(is_summary, objects_of(node.viewer, "S26-500"))))
    assert objects_of(node.archive, "S26-500") == []
    assert disagreement(DataFolder(node.data)) is None

    node.archive.answer = lambda dataset: 0
    wait_until(lambda: len(objects_of(node.archive, "S26-500")) == 4)
    finest, coarser, report, summary = objects_of(node.archive, "S26-500")
    assert list(map(is_image, (finest, coarser, report, summary))) == [True, True, False, False]
    referred_to = {
        element.value for element in report.iterall() if element.keyword == "ReferencedSOPInstanceUID"
    }
    assert referred_to & {finest.SOPInstanceUID, coarser.SOPInstanceUID}
    assert list(map(is_image, objects_of(node.viewer, "S26-500")[:3])) == [True, True, False]

    (row,) = settled(node, "S26-500", 1)
    node.admin.post(f"/slides/{row['number']}/analyse").raise_for_status()
    wait_until(lambda: len(objects_of(node.archive, "S26-500")) > 4)
    assert sum(map(is_image, objects_of(node.archive, "S26-500"))) == 2


def test_a_pacs_that_refuses_the_image_gets_the_reports_and_no_heat_maps_yet(node, tmp_path):
    def modalities():
        return {dataset.Modality for dataset in objects_of(node.viewer, "S26-600")}

    node.viewer.answer = lambda dataset: 0x0122 if is_image(dataset) else 0
    upload(node, write_tiff(tmp_path / "D1.tiff", small_drawing()), "P-6", "", "S26-600").raise_for_status()
    wait_until(lambda: any(map(is_summary, objects_of(node.viewer, "S26-600"))))
    assert modalities().isdisjoint({"SM", "SEG"})
    node.viewer.answer = lambda dataset: 0
    wait_until(lambda: modalities() >= {"SM", "SEG"})
