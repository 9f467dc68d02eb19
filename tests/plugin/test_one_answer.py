"""The node, `analyze` and `evaluate --slides` give one answer for every awkward slide and every odd case."""

import csv
import json
import shutil
from urllib.parse import quote

import pytest
from pydicom import dcmread
from pydicom.misc import is_dicom
from pydicom.uid import generate_uid

from conformance.node_process import NodeProcess
from conformance.pacs import Pacs
from dicom_io.tables.cells import from_cell
from tests.plugin.web.pages import csrf_token
from tests.support import gleason_node, results_in, send, shared, wait_until

pytestmark = pytest.mark.long

TOKEN = "one-answer-0123456789abcdef"
SETTINGS = rf"""
quiet_seconds = 2
case_quiet_seconds = 0
incomplete_seconds = 3
api_token = "{TOKEN}"
[containers]
pattern = '(?P<accession>S-\d+)-(?P<specimen>[A-Z])(?P<block>\d)'
"""
BENIGN, CANCER = "label_own_series_unnamed", "plain_dicom"
# Each slide's tissue, barcode, study, accession in the header, and patient; then each case's status.
CASES = {
    "a barcode that fits no pattern": (
        [(BENIGN, "S-1-A1", "1", "", ""), (CANCER, "S-1 B1 recut", "2", "", "")],
        {"S-1": "not_assessed"},
    ),
    "the same with its patient named": (
        [(BENIGN, "S-2-A1", "3", "", "P2"), (CANCER, "recut S-2/B1", "4", "", "P2")],
        {"S-2": "not_assessed"},
    ),
    "the same of another patient": (
        [(BENIGN, "S-3-A1", "5", "", "P3"), (CANCER, "S-3 B1 recut", "6", "", "other")],
        {"S-3": "benign"},
    ),
    "a nameless slide in a rack": (
        [(BENIGN, "S-4-A1", "7", "", ""), (BENIGN, "S-5-A1", "7", "", ""), (CANCER, "x", "7", "", "")],
        {"S-4": "not_assessed", "S-5": "not_assessed"},
    ),
    "a slide under another case's header": (
        [(BENIGN, "S-6-A1", "8", "S-6", "P6"), (BENIGN, "S-7-A1", "9", "S-7", "P7"),
         (CANCER, "S-6-B1", "9", "S-7", "P7")],
        {"S-6": "not_assessed", "S-7": "not_assessed"},
    ),
    "a slide in another case's study": (
        [(BENIGN, "S-8-A1", "10", "S-8", "P8"), (BENIGN, "S-9-A1", "11", "S-9", "P8"),
         (BENIGN, "S-9-B1", "11", "S-9", "P8"), (CANCER, "S-8-B1", "11", "S-8", "P8")],
        {"S-8": "not_assessed", "S-9": "not_assessed"},
    ),
}  # fmt: skip


@pytest.fixture(scope="module")
def config(tmp_path_factory):
    (path := tmp_path_factory.mktemp("settings") / "node.toml").write_text(SETTINGS)
    return path


@pytest.fixture
def node(tmp_path, config):
    with Pacs() as pacs, NodeProcess(tmp_path / "data", "--config", config, "--pacs", pacs.address) as node:
        node.admin = node.visitor()
        yield node


def relabelled(paths, folder, barcode, study, accession, patient):
    """Copies with an identity of their own, since the awkward slides share theirs."""
    folder.mkdir(parents=True)
    for dataset in map(dcmread, paths):
        dataset.ContainerIdentifier, dataset.AccessionNumber = barcode, accession
        dataset.PatientID = dataset.PatientName = patient
        dataset.StudyInstanceUID = generate_uid(entropy_srcs=[study])
        for keyword in ("SeriesInstanceUID", "SOPInstanceUID"):
            dataset[keyword].value = generate_uid(entropy_srcs=[barcode, dataset[keyword].value])
        dataset.file_meta.MediaStorageSOPInstanceUID = dataset.SOPInstanceUID
        dataset.save_as(folder / f"{dataset.SOPInstanceUID}.dcm")
    return folder


def dicom_files(name):
    paths = sorted(path for path in shared(f"awkward/{name}").rglob("*") if path.is_file())
    return [path for path in paths if is_dicom(path) and path.name != "DICOMDIR"]


def settled(node, slides):
    def rows():
        found = node.admin.worklist()
        return len(found) == slides and all(row["status"] for row in found) and found

    return wait_until(rows, 900)


def answer(isup, probability, cancer_mm):
    """All are empty for a slide that was not assessed."""
    return tuple(None if value in (None, "") else float(value) for value in (isup, probability, cancer_mm))


def test_every_awkward_slide_has_one_answer(tmp_path, node, config):
    slides, inputs = tmp_path / "slides", {}
    slides.mkdir()
    for folder in sorted(path for path in shared("awkward").iterdir() if path.is_dir()):
        name = folder.name
        if paths := dicom_files(name):
            inputs[name] = relabelled(paths, slides / name, name, name, name[:16], name)
        for file in folder.iterdir():
            if file.is_file() and not is_dicom(file) and file.suffix != ".zip":
                inputs[name] = shutil.copyfile(file, slides / file.name)
    assert len(inputs) >= 40

    by_node = {}
    for name, path in inputs.items():
        if path.is_dir():
            send(node, sorted(path.iterdir()))
            continue
        headers = {
            "X-Patient-Id": name,
            "X-Accession": name[-16:],
            "X-File-Name": quote(path.name),
            "X-CSRFToken": csrf_token(node.admin),
        }
        if not node.admin.session.post(node.url + "upload", path.read_bytes(), headers=headers).ok:
            by_node[name] = answer(None, None, None)
    for row in settled(node, len(inputs) - len(by_node)):
        by_node[row["patient_id"]] = answer(row["isup"], row["cancer_probability"], row["cancer_length_mm"])

    run = gleason_node("analyze", slides, "--out", tmp_path / "out", "--config", config)
    assert run.returncode == 1, run.stderr
    by_analyze = {
        (result["container_id"] or result["source_file"]).partition(".")[0]: answer(
            result["isup"], result["cancer_probability"], result["cancer_length_mm"]
        )
        for result in results_in(tmp_path / "out").values()
    }

    rows = "".join(f"{path.name},{name},{number % 2}\n" for number, (name, path) in enumerate(inputs.items()))
    (table := tmp_path / "truth.csv").write_text("slide,patient,isup\n" + rows)
    run = gleason_node("evaluate", table, "--slides", slides, "--out", tmp_path / "study", "--config", config)
    assert run.returncode == 0, run.stderr
    with (tmp_path / "study/predictions.csv").open(encoding="utf-8-sig") as file:
        by_evaluate = {
            from_cell(row["patient"]): answer(
                row["predicted_isup"], row["cancer_probability"], row["predicted_length_mm"]
            )
            for row in csv.DictReader(file)
        }

    assert by_analyze["rescan_in_series"][1] > 0.9
    assert by_analyze["blank_tiles"] == (None, None, None)
    assert by_evaluate == by_analyze
    assert by_node.keys() == by_analyze.keys()
    for name, path in inputs.items():
        # An upload is compressed anew on its way to DICOM, so its pixels are not quite the file's.
        margins = (0, 0, 0) if path.is_dir() else (0, 0.02, 0.2)
        for found, expected, margin in zip(by_node[name], by_analyze[name], margins, strict=True):
            assert found == pytest.approx(expected, abs=margin), name


def test_cases_with_stray_and_nameless_slides_have_one_answer(tmp_path, node, config):
    slides = [slide for of_case, _ in CASES.values() for slide in of_case]
    expected = {accession: status for _, statuses in CASES.values() for accession, status in statuses.items()}
    for number, (tissue, *identity) in enumerate(slides):
        volumes = [path for path in dicom_files(tissue) if "label" not in path.name]
        send(node, sorted(relabelled(volumes, tmp_path / f"slides/{number}", *identity).iterdir()))
    settled(node, len(slides))
    gleason_node("analyze", tmp_path / "slides", "--out", tmp_path / "out", "--config", config)
    summaries = (json.loads(path.read_bytes()) for path in (tmp_path / "out").glob("*.case-summary.json"))
    by_analyze = {summary["accession"]: summary for summary in summaries}

    assert {accession: by_analyze[accession]["status"] for accession in expected} == expected
    for accession in expected:
        by_node = json.loads(node.get(f"/api/v1/cases/{accession}", Authorization=f"Bearer {TOKEN}")[1])
        for key in ("status", "total_cores", "positive_cores", "slides"):
            assert by_node[key] == by_analyze[accession][key], (accession, key)
        assert sorted(by_node["not_assessed"]) == sorted(by_analyze[accession]["not_assessed"]), accession
    withheld = {row["accession"] for row in node.admin.worklist(show="not_assessed")}
    assert withheld & expected.keys() == {name for name, status in expected.items() if status != "benign"}
