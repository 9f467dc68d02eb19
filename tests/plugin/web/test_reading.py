"""Reading, correcting and exporting a case, as the node answers it."""

import html
import io
import re
from datetime import datetime

import numpy as np
import openpyxl
import pytest

from conformance.visitor import Visitor, add_user
from tests.support import analysed, cut_from, gleason_node, identity_with, small_slide

CASE = {"StudyInstanceUID": "1.2.3", "AccessionNumber": "S26-001", "PatientID": "007", "PatientName": "=Sø^Ł"}
EMPTY_GLASS = np.full((600, 600, 3), 243, np.uint8)
OF_THE_MODEL = (
    r"(ISUP|group) \d(?!</option)|Gleason|robability|"
    r"Adenocarcinoma|class=\"(badge )?(cancer|benign)|cancer\.png"
)


@pytest.fixture(scope="module", autouse=True)
def slides(node, tmp_path_factory):
    """Slides 1 and 2 are levels of one block, and 3 is empty. Slide 4 is another patient's."""
    identities = [cut_from("A", "A1", name, **CASE) for name in ("A1-1", "A1-2")]
    identities += [cut_from("B", "B1", "B1-1", **CASE), identity_with("OTHER", AccessionNumber="S26-2")]
    for number, identity in enumerate(identities, 1):
        pixels = None if number < 3 else EMPTY_GLASS
        analysed(node, small_slide(tmp_path_factory.mktemp("slide"), identity, pixels))


@pytest.fixture(scope="module")
def reader(node):
    return node.visitor("viewer")


def words(response):
    return " ".join(html.unescape(re.sub(r"<.*?>", " ", response.text)).split())


def withdraw_all(visitor, number):
    for path in re.findall(r'action="(.*?/withdraw)"', visitor.get(f"/slides/{number}").text):
        assert visitor.post(path).ok


def test_the_page_the_text_and_the_pdf_are_one_report(reader):
    page, text = reader.get("/cases/1"), reader.get("/cases/1/report.txt").text
    assert html.unescape(re.search('id="report-text">(.*?)</pre>', page.text, re.DOTALL)[1]) == text
    assert "1 of 1 core positive" in text
    assert "B1-1: no tissue" in text
    assert re.findall(r"Specimen \w , block \w+", words(page)) == [
        "Specimen A , block A1",
        "Specimen B , block B1",
    ]
    assert reader.get("/cases/1/report.pdf").content.startswith(b"%PDF")
    assert {reader.get(f"/slides/{n}/thumbnail.jpg").headers["Content-Type"] for n in (1, 3)} == {
        "image/jpeg"
    }
    for path in ("/", "/cases/1", "/cases/2", "/slides/1", "/slides/3"):
        assert "None" not in reader.get(path).text


def test_corrections_change_the_report_are_audited_and_can_be_withdrawn(node, reader):
    before = reader.get("/cases/1/report.txt").text
    page = reader.post("/slides/1/corrections", new_grade="benign", reason="adenosis")
    assert "still counts the block's other levels: A1-2" in words(page)
    assert re.search(r"Corrected: benign The model: .*?group", words(page))
    assert "A *: adenocarcinoma" in reader.get("/cases/1/report.txt").text
    reader.post("/slides/2/corrections", exclude="1", reason="folded")
    reader.post("/slides/3/corrections", specimen="C", reason="mislabelled")
    judged = {"new_grade": "3+4", "total_cores": "2", "positive_cores": "1", "cancer_length_mm": "0,5 mm"}
    reader.post("/slides/3/corrections", reason="by eye", **judged)
    text = reader.get("/cases/1/report.txt").text
    assert "A *: benign; 1 core" in text
    assert "C *: adenocarcinoma, grade group 2 (Gleason 3+4=7); 1 of 2 cores" in text
    for number in (1, 2, 3):
        withdraw_all(reader, number)
    assert reader.get("/cases/1/report.txt").text == before
    assert words(node.admin.get("/audit")).count("adenosis") == 2


@pytest.mark.parametrize(
    ("path", "fields", "faulty"),
    [
        ("grade", {"grade": "3+4", "length_mm": "long"}, "length_mm"),
        ("grade", {"grade": "3+4", "length_mm": "nan"}, "length_mm"),
        ("grade", {"grade": "3+4", "length_mm": "30"}, "length_mm"),
        ("grade", {"grade": "benign", "length_mm": "0.1"}, "length_mm"),
        ("grade", {"grade": "2+2"}, "grade"),
        ("grade", {"grade": "", "length_mm": "0.1"}, "grade"),
        ("corrections", {"exclude": "1", "reason": " "}, "reason"),
        ("corrections", {"exclude": "1", "core": "9", "reason": "r"}, "core"),
        ("corrections", {"exclude": "1", "result": "999", "reason": "r"}, "reason"),
        ("corrections", {"specimen": "", "reason": "r"}, "specimen"),
        ("corrections", {"reason": "r"}, "new_grade"),
        ("corrections", {"total_cores": "-1", "reason": "r"}, "total_cores"),
        ("corrections", {"positive_cores": "2", "reason": "r"}, "positive_cores"),
    ],
)
def test_bad_input_is_refused_beside_its_field(reader, path, fields, faulty):
    before = reader.worklist()
    response = reader.post(f"/slides/1/{path}", **fields)
    assert response.status_code == 400
    assert re.findall(r'name="(\w+)"[^>]*aria-invalid', response.text) == [faulty]
    assert reader.worklist() == before


def test_nobody_agrees_with_a_grade_that_they_did_not_see(reader):
    assert reader.post("/slides/1/agree", seen="benign").status_code == 409


def test_two_readers_who_disagree_both_show(node, reader):
    reader.post("/slides/4/grade", grade="4+3")
    node.admin.post("/slides/4/grade", grade="benign")
    listed = words(reader.get("/", show="disagreement"))
    assert "Pathologist: cancer, grade group 3 Not assessed in full Readers disagree" in listed
    assert "S26-001" not in listed
    for path in ("/cases/2", "/slides/4"):
        assert re.search(r"viewer-\w+: 4\+3, grade group 3 admin-\w+: benign", words(reader.get(path)))


def test_the_workbook_has_typed_cells_and_no_apostrophes(reader):
    sheet = openpyxl.load_workbook(io.BytesIO(reader.get("/worklist.xlsx", q="so l a1-1").content)).active
    headings, first, *others = sheet.rows
    cells = {heading.value: cell for heading, cell in zip(headings, first, strict=True)}
    assert len(others) == 2
    assert [
        (cells[name].value, cells[name].data_type) for name in ("patient_id", "patient_name", "case")
    ] == [
        ("007", "s"),
        ("=Sø^Ł", "s"),
        (1, "n"),
    ]
    day = cells["received"].value
    assert isinstance(day, datetime)
    assert reader.worklist(q="a1-1", **{"from": f"{day:%F}", "until": f"{day:%F}"})
    assert not reader.worklist(until="2020-01-01")
    assert reader.get("/", until="soon").status_code == 400


def test_a_blind_reader_sees_nothing_of_the_model_before_grading(node, reader):
    blind = Visitor(node.url)
    blind.log_in("blind", add_user(node.data, "blind", "viewer"))
    gleason_node("user", "blind", "blind", "--data", node.data, check=True)
    pages = "/", "/cases/1", "/slides/1", "/worklist.csv"
    files = re.findall(r'(/slides/1/results/[^"]+)"', reader.get("/slides/1").text)
    closed = *files, "/cases/1/report.txt", "/cases/1/report.pdf", "/cases/1/diagram.svg", "/?show=cancer"
    assert len(files) > 5
    assert all(re.search(OF_THE_MODEL, reader.get(path).text) for path in pages)
    for path in pages[:-1]:
        assert re.findall(OF_THE_MODEL, blind.get(path).text) == []
    assert {
        row[name] for row in blind.worklist() for name in ("status", "isup", "pathologists", "reason")
    } == {""}
    assert [row["case"] for row in blind.worklist()] == ["2", "1", "1", "1"]
    assert {blind.get(path).status_code for path in closed} == {403}
    assert blind.post("/slides/1/agree", seen="benign").status_code == 403
    assert blind.post("/slides/1/corrections", cancer_length_mm="0", reason="r").status_code == 403

    assert "Probability of cancer" in blind.post("/slides/1/grade", grade="3+3").text
    assert all(blind.get(path).ok for path in files)
    assert not re.search(OF_THE_MODEL, blind.get("/slides/2").text)
    assert blind.post("/slides/1/grade", grade="").status_code == 400
    blind.post("/slides/1/grade", grade="4+4")
    assert blind.worklist(q="a1")[0]["pathologists"] == "blind: 3+3, ISUP 1 (blind); blind: 4+4, ISUP 4"
    blind.post("/slides/3/corrections", exclude="1", reason="empty")
    assert blind.get("/cases/1/report.txt").status_code == 403
    assert "Adenocarcinoma" in blind.post("/slides/2/grade", grade="3+3", go_on="1").text
    withdraw_all(blind, 3)


def test_a_link_by_accession_opens_its_case_through_the_login_and_never_guesses(node, reader, tmp_path):
    stranger = Visitor(node.url)
    login = stranger.get("/cases", accession=" s26-1").url.removeprefix(node.url[:-1])
    assert stranger.log_in("ada", node.password, login).url == f"{node.url}cases/1"
    assert [reader.get("/cases", accession=text).status_code for text in ("S26", "%", "")] == [404, 404, 400]
    namesake = identity_with("THIRD", AccessionNumber="S26-001", PatientID="8")
    analysed(node, small_slide(tmp_path, namesake, EMPTY_GLASS))
    assert re.findall(r'href="/cases/(\d+)"', reader.get("/cases", accession="S26-001").text) == ["3", "1"]
