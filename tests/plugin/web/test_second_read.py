"""Diagnoses through the API and the table, and what follows from them on the pages and at destinations."""

import csv
import html
import io
import re
import sqlite3
import time
from contextlib import closing

import pytest
from playwright.sync_api import expect

from conformance.lis import Lis
from conformance.pacs import Pacs
from conformance.visitor import Visitor
from models.base.reasons import ReasonCode
from models.case.diagnoses import SignedSpecimen, SignOut
from models.grading.findings import not_assessed
from plugin.config.accounts import Role
from plugin.config.second_read import SecondRead
from plugin.operate.backup import back_up
from plugin.pipeline.table_feeds import diagnosis_feed
from plugin.store.second_read.diagnoses import Sender
from tests.models.case.cases import by_hand, core
from tests.plugin.lab import TOKEN
from tests.plugin.web.desk import found, started_desk, suspicious, words
from tests.plugin.web.pages import audit_lines
from tests.support import browser
from training.evaluate.prediction_tables import read_predictions

GRADES = {"grade_probabilities": (0.1, 0.6, 0.1, 0.1, 0.1)}
BENIGN, CANCER, DOUBT = (
    found(one.model_copy(update=GRADES)) for one in (core(), core("3+4", 4), suspicious())
)
MISSED = "possible_missed_cancer"


@pytest.fixture
def desk(tmp_path):
    with started_desk(tmp_path / "data", api_token=TOKEN) as desk:
        yield desk


def api(desk, path, method="GET", status=200, **options):
    headers = {"Authorization": f"Bearer {TOKEN}"}
    response = Visitor(desk.url).session.request(
        method, f"{desk.url}api/v1/{path}", headers=headers, **options
    )
    assert response.status_code == status, response.text
    return response.json()


def sign(desk, accession, patient_id=None, status=200, **specimens):
    listed = [{"specimen": name, "diagnosis": text} for name, text in specimens.items()]
    return api(
        desk, f"diagnoses/{accession}", "PUT", status, json={"patient_id": patient_id, "specimens": listed}
    )


def listed(desk):
    rows = api(desk, "discrepancies")["discrepancies"]
    return [(row["accession"], row["specimen"], row["kind"]) for row in rows]


def closing_form(reader):
    page = reader.get("/second-read").text
    return re.search(r'action="(/cases/\d+/second-read/close)"', page)[1], re.search(
        '"seen" value="(.+?)"', page
    )[1]


def close_first(reader, outcome="stands"):
    path, seen = closing_form(reader)
    return reader.post(path, seen=seen, outcome=outcome)


def test_a_diagnosis_may_come_first_and_its_amendment_closes_the_discrepancy(desk):
    assert not sign(desk, "s1", A="benign")["is_matched"]
    desk.slide("S-1-A1", CANCER)
    assert listed(desk) == [("S-1", "A", MISSED)]
    assert "Second read 1 Lab" in words((reader := desk.reader()).get("/"))
    assert sign(desk, "S-1", A="Gleason 7 (3+4)") == {
        "specimens": [{"specimen": "A", "diagnosis": "3+4"}],
        "is_matched": True,
    }
    assert listed(desk) == []
    assert "Possible missed cancer Amended The LIS" in words(reader.get("/second-read"))
    assert any("amended the diagnosis “A: 3+4”" in line for line in audit_lines(reader, accession="S-1"))
    assert "row 2" in sign(desk, "S-1", status=400, A="benign", B="3+")["error"]
    assert listed(desk) == []
    sign(desk, "S-1", A="benign")
    assert listed(desk) == [("S-1", "A", MISSED)]
    api(desk, "diagnoses/S-1", "DELETE")
    assert listed(desk) == []


def test_a_diagnosis_is_never_another_patients(desk):
    desk.slide("S-1-A1", CANCER)
    assert not sign(desk, "S-1", "P2", A="benign")["is_matched"]
    assert listed(desk) == []
    assert "The diagnosis is for patient P2" in words(desk.reader().get("/second-read"))
    assert sign(desk, "S-1", A="benign")["is_matched"]
    sign(desk, "S-1", "P2", A="3+4")  # and it closes nothing of P1's
    assert listed(desk) == [("S-1", "A", MISSED)]
    desk.slide("S-1-A1", CANCER, PatientID="P3", StudyInstanceUID="1.9", SeriesInstanceUID="1.9.1")
    assert listed(desk) == []  # the one without a patient could now be either's
    sign(desk, "S-1", "p03", A="benign")
    assert [row["patient_id"] for row in api(desk, "discrepancies")["discrepancies"]] == ["P3"]


def test_a_closed_discrepancy_opens_again_only_for_something_new(desk):
    row, reader = desk.slide("S-1-A1", DOUBT), desk.reader()
    sign(desk, "S-1", A="benign")
    path, seen = closing_form(reader)
    assert "Nothing is open" in words(close_first(reader, "stains_ordered"))
    desk.lab.store.changes.analyse_again(row)
    desk.lab.analyse(row.id, row.header, DOUBT)
    desk.slide("S-1-A2", BENIGN)
    sign(desk, "S-1", A="HGPIN", B="benign")
    assert listed(desk) == []
    desk.lab.analyse(row.id, row.header, CANCER)
    assert "nothing was saved" in words(reader.post(path, seen=seen, outcome="stands"))
    assert listed(desk) == [("S-1", "A", MISSED)]
    reopen = re.search(r'action="(\S+/reopen)"', close_first(reader).text)[1]
    assert listed(desk) == []
    reader.post(reopen).raise_for_status()
    assert listed(desk) == [("S-1", "A", MISSED)]


@pytest.mark.parametrize(
    ("closed", "amended", "is_open"),
    [(None, "benign", True), (None, "ASAP", True), ("ASAP", "benign", True), ("benign", "ASAP", False)],
)
def test_a_closing_does_not_answer_for_a_later_and_lesser_diagnosis(desk, closed, amended, is_open):
    desk.slide("S-1-A1", BENIGN)
    desk.slide("S-1-B1", CANCER)
    sign(desk, "S-1", A="benign", **({"B": closed} if closed else {}))
    close_first(desk.reader())
    assert listed(desk) == []
    sign(desk, "S-1", A="benign", B=amended)
    assert listed(desk) == [("S-1", "B", MISSED)] * is_open


def test_a_closed_missed_cancer_opens_again_for_a_higher_grade(desk):
    row = desk.slide("S-1-A1", CANCER)
    sign(desk, "S-1", A="benign")
    close_first(desk.reader())
    desk.lab.store.changes.analyse_again(row)
    desk.lab.analyse(row.id, row.header, found(core("4+5", 4)))
    assert listed(desk) == [("S-1", "A", MISSED)]


def test_a_faulty_row_keeps_its_specimen_from_being_signed_by_another(tmp_path):
    rows = "S-1,A,benign", "S-1,A,Adenocarcinoma Gleason 7", "S-1,B,benign", "S-1,B,"
    (table := tmp_path / "signed.csv").write_text("\n".join(("Accession,Part,Diagnosis", *rows)))
    (sign_out,), faults = SecondRead().read_table(table)
    assert (str(sign_out), len(faults)) == ("A: no diagnosis; B: benign", 1)


def test_a_viewer_can_use_every_link_and_form_that_the_pages_offer(desk):
    desk.slide("S-1-A1", CANCER)
    desk.slide("S-2-A1", DOUBT)
    sign(desk, "S-1", A="benign")
    viewer, seen, paths = desk.reader(role=Role.VIEWER), set(), {"/", "/site?model=1"}
    while paths:
        seen.add(path := paths.pop())
        page = viewer.get(path)
        assert page.status_code != 403, path
        paths |= set(map(html.unescape, re.findall(r'<a [^>]*href="(/[^"#]*)', page.text))) - seen
    assert {"/second-read", "/lab", "/lab.csv", "/site/signed.xlsx?model=1"} <= seen
    (task,) = api(desk, "lab-tasks")["tasks"]
    assert viewer.post("/lab/dismiss", entry=task["id"]).ok
    assert (close_first(viewer).ok, listed(desk), api(desk, "lab-tasks")["tasks"]) == (True, [], [])


@pytest.mark.parametrize("is_ordered", [False, True])
def test_a_case_is_not_signed_out_while_the_lis_owes_a_specimens_diagnosis(desk, is_ordered):
    if is_ordered:
        api(desk, "orders/S-1", "PUT", json={"slides": [{"container": f"S-1-{name}1"} for name in "AB"]})
    desk.slide("S-1-A1", BENIGN)
    row = desk.slide("S-1-B1", CANCER)
    sign(desk, "S-1", status=400, A=None)
    assert sign(desk, "S-1", A="benign", **({} if is_ordered else {"B": None}))["is_matched"]
    assert not desk.lab.store.jobs.slide(row.id).is_signed_out
    assert "A specimen has no diagnosis yet" in words(desk.reader().get("/second-read"))
    sign(desk, "S-1", A="benign", B="3+4")
    assert desk.lab.store.jobs.slide(row.id).is_signed_out


def test_a_site_can_be_alerted_to_cancer_alone(tmp_path):
    with started_desk(tmp_path, api_token=TOKEN, second_read={"cancer_only": True}) as desk:
        desk.slide("S-1-A1", DOUBT)
        desk.slide("S-1-B1", CANCER)
        sign(desk, "S-1", A="benign", B="benign")
        assert listed(desk) == [("S-1", "B", MISSED)]


def test_the_table_names_faulty_rows_and_never_undoes_the_api(tmp_path):
    (table := tmp_path / "signed.csv").write_text(
        "Accession;MRN;Part;Diagnosis\nS-1;P1;A;benign\nS-1;P1;B;3+\nS-2;P2;A;benign\nS-3;P3;A;\n;;A;benign\nTotal;;;5\n"
    )
    with started_desk(tmp_path / "data", api_token=TOKEN, second_read={"table": table}) as desk:
        rows = [desk.slide(barcode, CANCER) for barcode in ("S-1-A1", "S-1-B1", "S-2-A1", "S-3-A1")]

        def start():
            (feed := diagnosis_feed(desk.lab.settings.second_read, desk.lab.store.diagnoses)).step(0)
            return feed

        assert [re.search(r"row \d", fault)[0] for fault in start().faulty_rows] == ["row 3", "row 6"]
        assert listed(desk) == [("S-1", "A", MISSED), ("S-2", "A", MISSED)]
        assert [desk.lab.store.jobs.slide(row.id).is_signed_out for row in rows] == [
            False,
            False,
            True,
            False,
        ]
        sign(desk, "S-2", A="3+4")
        start()
        assert listed(desk) == [("S-1", "A", MISSED)]
        table.write_text("Accession,Diagnosis\nS-3,benign\n")
        assert not start().faulty_rows
        assert listed(desk) == [("S-1", "A", MISSED), ("S-3", "A", MISSED)]


def test_a_silent_destination_gets_nothing_of_a_case_before_its_diagnosis(tmp_path):
    with Pacs() as pacs, Lis() as lis, Pacs() as other:
        silent = {
            name: {"address": peer.address, "after_sign_out": True}
            for name, peer in (("pacs", pacs), ("lis", lis))
        }
        destinations = silent | {"other": {"address": other.address}}
        with started_desk(tmp_path, api_token=TOKEN, destinations=destinations) as desk:
            cancer = CANCER.model_copy(update={"foci": ()})
            rows = [desk.slide(f"S-{number}-A1", cancer) for number in (1, 2, 3)]
            desk.slide("S-9-A1", cancer, StudyInstanceUID="1.1", PatientID="P1")  # filed with S-1
            sign(desk, "S-2", "P7", A="benign")
            desk.lab.deliver()
            assert other.objects("1.3")
            assert "Waiting for a diagnosis" in words(desk.reader().get("/node"))
            assert "Results for lis, pacs are held" in words(desk.reader().get("/cases/2"))
            assert not desk.lab.store.outbox.backlogs()
            desk.lab.delete(rows[2])
            desk.lab.deliver()
            desk.lab.summarise()
            assert (pacs.objects(), lis.messages(), desk.lab.store.cases.whole(3)) == ([], [], None)
            sign(desk, "S-1", A="3+4")
            desk.lab.deliver()
            assert sorted(one.AccessionNumber for one in pacs.objects()) == ["S-1"] * 3
            assert len(lis.messages()) == 1
            desk.lab.delete(rows[0])
            assert {row.case.id for row in desk.lab.store.outbox.held(9)} == {1, 2}
            sign(desk, "S-2", "P2", A="3+4")
            assert "are held" not in words(desk.reader().get("/cases/2"))


def test_an_image_that_is_forwarded_by_itself_waits_too(tmp_path):
    destinations = {"pacs": {"address": "PACS@127.0.0.1:104", "after_sign_out": True}}
    with started_desk(tmp_path, api_token=TOKEN, destinations=destinations) as desk:
        row, outbox = desk.slide("S-1-A1", BENIGN), desk.lab.store.outbox
        with closing(sqlite3.connect(desk.lab.folder.job_store)) as store, store:
            store.execute("UPDATE instances SET committed_checksum = checksum")
        desk.lab.store.inventory.forward_next("pacs")
        assert ([held.objects for held in outbox.held(9)], outbox.due("pacs", 9)) == ([3], [])
        sign(desk, "S-1", A="benign")
        assert row.instances[0].id in [delivery.instance_id for delivery in outbox.due("pacs", 9)]


def test_a_backup_holds_diagnoses_and_outcomes(desk, tmp_path):
    desk.slide("S-1-A1", CANCER)
    desk.slide("S-1-B1", DOUBT)
    sign(desk, "S-1", A="benign", B="benign")
    close_first(desk.reader())
    back_up(desk.lab.folder.root, tmp_path / "copy")
    with started_desk(tmp_path / "copy", api_token=TOKEN) as restored:
        restored.slide("S-1-B2", BENIGN)
        assert listed(restored) == [("S-1", "B", MISSED)]


def test_a_deleted_case_takes_its_discrepancies_along_and_keeps_its_diagnosis_for_a_new_scan(desk):
    row = desk.slide("S-1-A1", CANCER)
    sign(desk, "S-1", A="benign")
    close_first(desk.reader())
    desk.lab.delete(row)
    desk.lab.summarise()
    assert not desk.lab.store.discrepancies.last_closed(1)
    desk.slide("S-1-A1", CANCER)
    assert listed(desk) == [("S-1", "A", MISSED)]


def test_a_blind_reader_sees_a_case_once_it_is_signed_and_then_grades_in_sight(desk):
    row, blind = desk.slide("S-1-A1", CANCER), desk.reader(is_blind=True)
    assert blind.get("/cases/1/report.txt").status_code == 403
    sign(desk, "S-1", A="benign")
    assert blind.get("/cases/1/report.txt").ok
    assert all(
        "Possible missed cancer" in words(blind.get(path))
        for path in ("/second-read", "/slides/1", "/cases/1")
    )
    blind.post("/slides/1/grade", grade="3+4").raise_for_status()
    assert [review.is_blind for review in desk.lab.store.jobs.slide(row.id).reviews] == [False]


def test_a_blind_reader_waits_for_a_specimen_that_the_diagnosis_leaves_out(desk):
    desk.slide("S-1-A1", BENIGN)
    desk.slide("S-1-B1", CANCER)
    sign(desk, "S-1", A="benign")
    blind = desk.reader(is_blind=True)
    assert (blind.get("/cases/1/report.txt").status_code, listed(desk)) == (403, [("S-1", "B", MISSED)])
    assert not any(
        "grade group 2" in words(blind.get(path)).lower() for path in ("/", "/second-read", "/cases/1")
    )
    assert blind.get("/site/signed.csv", model="1").status_code == 404
    assert "1 of 1" not in words(blind.get("/site", model="1"))
    sign(desk, "S-1", A="benign", C="3+4")
    assert (blind.get("/cases/1/report.txt").status_code, listed(desk)) == (403, [("S-1", "B", MISSED)])
    sign(desk, "S-1", A="benign", B="3+4")
    assert blind.get("/cases/1/report.txt").ok
    assert "1 of 1" in words(blind.get("/site", model="1"))


def test_a_gap_is_never_filled_from_another_patients_diagnosis(desk):
    row = desk.slide("S-1-A1", CANCER)
    sign(desk, "S-1", "P2", A="3+4")
    desk.lab.store.diagnoses.put(SignOut("S-1", (SignedSpecimen("A", None),)), Sender("the table"))
    assert not desk.lab.store.jobs.slide(row.id).is_signed_out


def test_an_excluded_floater_is_no_false_alarm_on_the_site_page(desk):
    row = desk.slide("S-1-A1", found(core("4+4", 1), core()))
    desk.slide("S-1-B1", BENIGN)
    desk.lab.store.changes.correct(row, by_hand(core=1, is_excluded=True))
    sign(desk, "S-1", A="benign", B="benign")
    assert (listed(desk), [pair.specimen for pair, _ in desk.lab.store.discrepancies.pairs("1")]) == (
        [],
        ["B"],
    )


def test_the_site_page_sets_the_model_against_the_diagnoses_and_exports_them(desk, tmp_path):
    signed = [("3+4", CANCER), ("4+4", BENIGN), ("benign", DOUBT), ("benign", BENIGN), ("ASAP", DOUBT)]
    for number, (diagnosis, findings) in enumerate([*signed, ("benign", CANCER)], 1):
        desk.slide(f"S-{number}-A1", findings)
        sign(desk, f"S-{number}", A=diagnosis)
    sign(desk, "S-6", A="cancer, cannot be graded")
    page = words((reader := desk.reader()).get("/site", model="1"))
    figures = "6 1 of 3 33% (0 to 100%) 1 of 2 50% (0 to 100%) 1 of 1 100% (3 to 100%) 1 of 1"
    assert f"All {figures}" in page
    assert f"{time.strftime('%Y-%m')} {figures}" in page
    assert "1 of 1 100% (3 to 100%) open: 1" in page
    (table := tmp_path / "signed.xlsx").write_bytes(reader.get("/site/signed.xlsx", model="1").content)
    read = read_predictions(table)
    assert [(row.has_cancer, row.status) for row in read.judged] == [
        (True, "cancer"),
        (True, "benign"),
        (False, "suspicious"),
        (False, "benign"),
        (True, "cancer"),
    ]
    assert (read.unit, read.model_id, len(read.asap)) == ("specimen", "1", 1)


def test_an_entry_leaves_the_labs_list_when_its_slide_comes_or_it_is_dismissed(tmp_path):
    def tasks():
        return [(task["kind"], task["subject"]) for task in api(desk, "lab-tasks")["tasks"]]

    with started_desk(tmp_path, api_token=TOKEN, second_read={"overdue_hours": 0}) as desk:
        api(desk, "orders/S-1", "PUT", json={"slides": [{"container": f"S-1-{name}1"} for name in "ABCDE"]})
        api(desk, "orders/S-2", "PUT", json={"slides": [{"container": "S-2-A1"}]})
        desk.slide("S-1-A1", not_assessed(ReasonCode.OUT_OF_FOCUS.because("most of it")))
        for name, findings in (("B", DOUBT), ("C", found(core("3+3", 0.4))), ("D", CANCER)):
            desk.slide(f"S-1-{name}1", findings)
        blocks = [("stain_or_levels", f"block 1 of specimen {name}") for name in "BC"]
        assert sorted(tasks()) == [
            ("missing_slide", "S-1-E1"),
            ("missing_slide", "S-2-A1"),
            ("rescan", "S-1-A1"),
            *blocks,
        ]
        reader = desk.reader()
        assert "Out of focus: most of it." in words(reader.get("/lab"))
        rows = list(csv.DictReader(io.StringIO(reader.get("/lab.csv").content.decode("utf-8-sig"))))
        ids = {row["subject"]: row["id"] for row in rows}
        reader.post("/lab/dismiss", entry=ids["S-2-A1"]).raise_for_status()
        api(desk, f"lab-tasks/{ids[blocks[1][1]]}", "DELETE")
        desk.slide("S-1-A1", BENIGN, SeriesInstanceUID="1.1.9")
        desk.slide("S-1-E1", BENIGN)
        assert tasks() == blocks[:1]
        desk.slide("S-1-B1-deeper", DOUBT)
        assert tasks() == []


def test_keys_close_one_matter_after_another_and_take_one_back(desk):
    for number in (1, 2, 3):
        desk.slide(f"S-{number}-A1", DOUBT)
        sign(desk, f"S-{number}", A="benign")
    desk.add_user("ada")
    with browser() as page:
        page.goto(f"{desk.url}second-read")
        page.locator("[name=name]").fill("ada")
        page.locator("[name=password]").fill(TOKEN)
        steps = ("Enter", "S-1"), ("j", "S-2"), ("o", None), ("2", "S-3"), ("1", "S-1"), ("z", "S-3")
        for key, accession in steps:
            with page.expect_navigation():
                page.keyboard.press(key)
            if accession:
                expect(page.locator("#matter h2")).to_contain_text(accession)
            else:
                expect(page.locator("aside h1")).to_have_text("S-2-A1")
        expect(page.locator("#closed")).to_contain_text("Stains ordered")
    assert [accession for accession, *_ in listed(desk)] == ["S-1", "S-3"]
