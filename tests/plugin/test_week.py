"""A week of a lab that runs silently: slides by C-STORE, diagnoses by the API and a table, and a restart."""

import pytest
from pydicom import dcmread

from conformance.drawn_case import BARCODE_PATTERN, DrawnCase, DrawnSpecimen
from conformance.lis import Lis
from conformance.node_process import NodeProcess
from conformance.pacs import Pacs
from conformance.phantom import BENIGN
from models.bundle import Bundle
from tests.plugin.lab import TOKEN
from tests.plugin.web.desk import words
from tests.plugin.web.test_second_read import close_first
from tests.support import gleason_node, send, wait_until

MISSED = "possible_missed_cancer"
# What specimen B holds; A is always benign.
WEEK = {"S-1": BENIGN, "S-2": 4, "S-3": 4, "S-4": 4, "S-5": 4, "S-6": 4, "S-7": 4}


def drawn(accession, folder):
    specimens = [
        DrawnSpecimen(name, "", [[pattern]], sections=1)
        for name, pattern in (("A", BENIGN), ("B", WEEK[accession]))
    ]
    case = DrawnCase(accession, specimens, folder)
    files = [path for barcode in case.slides for path in case.scan(barcode)]
    for path in files:
        dataset = dcmread(path)
        dataset.PatientID = f"patient of {accession}"
        dataset.save_as(path)
    return files


def sign(node, accession, diagnosis, **more):
    specimens = [{"specimen": "A", "diagnosis": "benign"}, {"specimen": "B", "diagnosis": diagnosis}]
    node.api(TOKEN, f"diagnoses/{accession}", {"specimens": specimens, **more})


def listed(node):
    found = node.api(TOKEN, "discrepancies")["discrepancies"]
    return [(one["accession"], one["specimen"], one["kind"]) for one in found]


def analysed(node, folder, *accessions):
    for accession in accessions:
        send(node, drawn(accession, folder))
    for accession in accessions:
        wait_until(lambda accession=accession: not node.api(TOKEN, f"cases/{accession}")["is_partial"])


@pytest.mark.long
def test_a_week_of_cases(tmp_path):
    def reported():
        at_the_pacs = {one.AccessionNumber for one in pacs.objects()}
        summaries = {one.AccessionNumber for one in pacs.objects() if "summary" in one.SeriesDescription}
        return at_the_pacs, summaries, {name for name in WEEK if any(name in text for text in lis.messages())}

    (table := tmp_path / "signed.csv").write_text("Accession,Part,Diagnosis\n")
    with Pacs() as pacs, Lis() as lis:
        (settings := tmp_path / "node.toml").write_text(
            f"api_token = '{TOKEN}'\nquiet_seconds = 1\ncase_quiet_seconds = 0\n"
            f"[containers]\npattern = '{BARCODE_PATTERN}'\n[second_read]\ntable = 'signed.csv'\n"
            f"[destinations.pacs]\naddress = '{pacs.address}'\nafter_sign_out = true\n"
            f"[destinations.lis]\naddress = '{lis.address}'\nafter_sign_out = true\n"
        )
        with NodeProcess(tmp_path / "data", "--config", settings) as node:
            sign(node, "S-2", "benign")  # before its slides
            analysed(node, tmp_path, "S-1", "S-2", "S-3")
            sign(node, "S-1", "HGPIN")
            sign(node, "S-3", "benign", patient_id="someone else")
            sign(node, "S-4", "Gleason 6 (3+3)")
            wait_until(lambda: reported() == ({"S-1", "S-2"},) * 3)
            assert listed(node) == [("S-2", "B", MISSED)]

        with NodeProcess(tmp_path / "data", "--config", settings) as node:
            reader = node.visitor()
            analysed(node, tmp_path, "S-4", "S-5")
            assert listed(node) == [("S-2", "B", MISSED), ("S-4", "B", "grade")]
            assert f'gleason_open_discrepancies{{kind="{MISSED}"}} 1' in node.get("/metrics")[1]
            wait_until(lambda: reported() == ({"S-1", "S-2", "S-4"},) * 3)
            assert all(accession in words(reader.get("/node")) for accession in ("S-3", "S-5"))

            close_first(reader, "stains_ordered")
            table.write_text("Accession,Part,Diagnosis\nS-3,,4+4\nS-4,A,benign\nS-4,B,4+4\nS-5,,see report\n")
            wait_until(lambda: reported() == ({"S-1", "S-2", "S-3", "S-4"},) * 3 and not listed(node))
            wait_until(lambda: "row 5: diagnosis is 'see report'" in words(reader.get("/node")))
            sign(node, "S-2", "Gleason 8 (4+4)")
            analysed(node, tmp_path, "S-6", "S-7")
            for accession in ("S-6", "S-7"):
                sign(node, accession, "4+4")
            wait_until(lambda: reported() == (set(WEEK) - {"S-5"},) * 3)
            assert "All 11 0 of 5" in words(reader.get("/site"))
            (export := tmp_path / "signed.xlsx").write_bytes(reader.get("/site/signed.xlsx").content)

    calibration = gleason_node("calibrate", export, "--out", tmp_path / "site-model")
    assert calibration.returncode == 0, calibration.stderr
    assert Bundle.open(tmp_path / "site-model").manifest.calibration
