"""The three findings, and what nobody assessed, on the pages and in the exports."""

import csv
import io
import re

from models.base.reasons import ReasonCode
from models.case.identity.labelling import OrderLine
from models.grading.findings import not_assessed
from tests.models.case.cases import core
from tests.plugin.web.desk import found, suspicious, words

DECLINED = not_assessed(ReasonCode.NO_TISSUE.because("there is only dust"))


def cases(visitor, **query):
    return list(dict.fromkeys(row["accession"] for row in visitor.worklist(**query)))


def test_suspicious_cases_sort_after_cancer_by_probability_and_have_a_filter(desk):
    kinds = core(), suspicious(0.2), core("3+3", 1), suspicious(0.4)
    for number, kind in enumerate(kinds, 1):
        desk.slide(f"S-{number}-A1", found(kind))
    desk.slide("S-5-A1", DECLINED)
    ada = desk.reader()
    assert cases(ada) == ["S-3", "S-4", "S-2", "S-5", "S-1"]
    assert cases(ada, show="suspicious") == ["S-4", "S-2"]
    assert [desk.lab.store.worklist.case(number).benign_under for number in (1, 2)] == ["1", None]
    assert re.findall(r'class="badge suspicious">(\w+)', ada.get("/").text) == ["Suspicious"] * 2
    (row,) = ada.worklist(q="S-4")
    assert [row[name] for name in ("status", "case_status", "isup", "cancer_length_mm")] == [
        *["suspicious"] * 2,
        "",
        "",
    ]
    findings = re.search('id="findings".*?</section>', ada.get("/slides/4").text, re.DOTALL)[0]
    assert 'class="badge suspicious" data-focus="1"' in findings
    assert not re.search(r"group|Gleason|\bmm\b|not assessed", findings)


def test_the_case_page_has_each_cores_line_and_the_picture_of_its_focus(desk):
    gapped = core("3+4", 2).model_copy(update={"cancer_length_with_gaps_mm": 10})
    desk.slide("S-1-A1", found(gapped, suspicious(), core("4+4", 1, shares=(70, 30, 0))))
    ada, report = desk.reader(), desk.lab.store.cases.whole(1).report
    table = re.search('id="specimens".*?</table>', (page := ada.get("/cases/1")).text, re.DOTALL)[0]
    assert re.findall('colspan="6">(.*?)<', table) == report.core_lines(report.case.specimens["A"]) != []
    pictures = re.findall(r'src="([^"]*focus-(\d).jpg)"', page.text)
    assert [rank for _, rank in pictures] == ["3", "2", "1"]
    assert {ada.get(path).content for path, _ in pictures} == {b"picture"}
    slide = words(ada.get("/slides/1"))
    assert "2.0 of 10.0 mm (20%), discontinuous, 10.0 mm (100%) with benign gaps" in slide
    assert "Core 3 grade group 4 (Gleason 4+4=8) 1.0 of 10.0 mm" in slide  # its stored shares give 3+4
    assert slide.count("pattern 4: 30%") == 1


def test_a_specimen_that_nobody_assessed_keeps_the_badge_from_benign(desk):
    desk.slide("S-1-A1", found(core()))
    desk.slide("S-1-B1", found(core()))
    ada = desk.reader()
    ada.post("/slides/1/grade", grade="benign")
    ada.post("/slides/2/corrections", exclude="1", core="1", reason="a floater").raise_for_status()
    for path in ("/", "/cases/1"):
        assert "Not assessed Warning" in words(ada.get(path))
        assert "Pathologist: benign" not in words(ada.get(path))
    columns = "specimen", "counts", "status", "case_status", "reading"
    assert [[row[name] for name in columns] for row in ada.worklist()] == [
        ["A", "yes", "benign", "not_assessed", "reviewed"],
        ["B", "no", "benign", "not_assessed", "reviewed"],
    ]


def test_the_filters_find_a_cases_own_warning_its_unassessed_slide_and_its_wait(desk):
    for number in (1, 2, 3, 4):
        desk.slide(f"S-{number}-A1", found(core("3+3", 1)))
    desk.lab.store.orders.replace([OrderLine(container="S-1-A1", accession="S-1", specimen="A", cores=3)])
    desk.slide("S-2-B1", DECLINED)
    desk.lab.store.orders.replace(OrderLine(container=f"S-3-{name}1", accession="S-3") for name in "AB")
    ada = desk.reader()
    shown = [sorted(cases(ada, show=name)) for name in ("warning", "not_assessed", "under_way")]
    assert shown == [["S-1"], ["S-2", "S-3"], ["S-3"]]


def test_an_exact_accession_comes_first_however_it_is_typed(desk):
    desk.slide("S-1-A1", found(core()))
    desk.slide("S-12-A1", found(core("4+4", 1)))
    ada = desk.reader()
    assert (cases(ada, q="s-1"), cases(ada, q="S 001")) == (["S-1", "S-12"], ["S-1"])


def test_the_site_page_counts_every_reader_and_a_suspicious_slide_as_flagged(desk):
    desk.slide("S-1-A1", found(core("3+4", 1)))
    desk.slide("S-2-A1", found(suspicious()))
    for name, grade in (("ada", "4+4"), ("bo", "3+4"), ("cy", "benign")):
        (reader := desk.reader(name)).post("/slides/1/grade", grade=grade)
    reader.post("/slides/2/grade", grade="3+3")
    assert "Cancers flagged 3 of 3 Benign called benign 0 of 1" in words(reader.get("/site", model="1"))
    rows = csv.DictReader(io.StringIO(reader.get("/site/grades.csv", model="1").content.decode("utf-8-sig")))
    assert [[row[name] for name in ("status", "isup", "rater_ada", "rater_cy")] for row in rows] == [
        ["cancer", "2", "4", "0"],
        ["suspicious", "1", "", ""],
    ]


def test_a_reader_who_agreed_and_then_corrected_does_not_object_to_their_own_report(desk):
    desk.slide("S-1-A1", found(core("4+4", 1)))
    ada = desk.reader()
    ada.post("/slides/1/grade", grade="4+4")
    ada.post("/slides/1/corrections", new_grade="benign", reason="adenosis").raise_for_status()
    assert "Not in this report" not in ada.get("/cases/1/report.txt").text
    assert (cases(ada, show="cancer"), cases(ada, show="disagreement")) == ([], [])
    assert 'title="S-1-A1: benign"' in ada.get("/").text
    desk.reader("bo").post("/slides/1/grade", grade="3+3")
    assert re.findall(r"Not in this report: (\w+)", ada.get("/cases/1/report.txt").text) == ["bo"]
