"""What a blind reader gets must not depend on what the model or another reader has found."""

import io
import re

import openpyxl
import pytest

from models.base.reasons import ReasonCode, WarningCode
from models.grading.findings import not_assessed
from tests.models.case.cases import core
from tests.plugin.web.desk import found, started_desk, suspicious, words

DECLINED = not_assessed(ReasonCode.NO_TISSUE.because("the model saw only dust"))
BROWN = not_assessed(ReasonCode.OTHER_STAIN.because("the model saw brown"))
BLURRED = found(core("4+5", 3, 7.7), core()).with_warnings([WarningCode.BLUR.saying("Blur")])
WORLDS = [found(core()), BLURRED, found(suspicious()), DECLINED, BROWN]
ARGUMENTS = {"name": ["cancer", "cancer.dcm", "result.json"], "depth": [0], "column": [0], "row": [0]}
WITHOUT_LOGIN = "static", "monitoring.", "api.", "stow."
QUERIES = "", "?accession=S-1", "?show=ungraded", "?reading=reviewed", "?show=suspicious", "?slide=2"
VARYING = r'csrf_token" value=".+?"|[\d-]{10}[ T]?[\d:+]*|\d\d:\d\d(:\d\d)?'
VARYING += r"|:\d{4,5}|[\d.]+ (s|<small>GB)|\S*world\d"


def every_answer(desk, visitor):
    """Collect the answer of each route that answers GET, for case 1 and its slide 2."""
    answers, addresses = {}, desk.app.url_map.bind("")
    for rule in desk.app.url_map.iter_rules():
        if "GET" not in rule.methods or rule.endpoint.startswith(WITHOUT_LOGIN):
            continue
        for variant in range(3 if "name" in rule.arguments else 1):
            values = {
                name: ARGUMENTS.get(name, [1] * 3)[variant * (name == "name")] for name in rule.arguments
            }
            values |= {
                name: 2
                for name in ("number", "result_id")
                if rule.rule.startswith("/slides") and name in values
            }
            for query in ("",) if rule.arguments else QUERIES:
                response = visitor.get(path := addresses.build(rule.endpoint, values) + query)
                assert response.status_code < 500, path
                is_workbook = response.content.startswith(b"PK")
                sheet = is_workbook and openpyxl.load_workbook(io.BytesIO(response.content)).active
                text = "\n".join(" ".join(map(str, row)) for row in sheet.values) if sheet else response.text
                answers[path] = [response.status_code, *re.sub(VARYING, "", text).splitlines()]
    return answers


@pytest.mark.long
def test_every_route_and_export_is_the_same_whatever_a_hidden_slide_shows(tmp_path):
    seen = []
    for number, findings in enumerate(WORLDS):
        with started_desk(tmp_path / f"world{number}") as desk:
            desk.slide("S-1-A1", found(core()))
            desk.slide("S-1-A1-2", findings)  # another level of that block
            desk.slide("S-1-B1", found(core()))
            desk.reader("bo").post("/slides/2/grade", grade=("benign", "3+3", "5+5")[number % 3])
            blind = desk.reader(is_blind=True)
            blind.post("/slides/1/grade", grade="benign").raise_for_status()
            seen.append(every_answer(desk, blind))
    assert {
        seen[0][path][0] for path in ("/", "/worklist.xlsx", "/cases/1", "/slides/2", "/site", "/node")
    } == {200}
    assert {seen[0][path][0] for path in ("/cases/1/report.pdf", "/slides/2/results/2/focus-1.jpg")} == {403}
    for other in seen[1:]:
        for path, answer in other.items():
            assert answer == seen[0][path], path


@pytest.mark.parametrize("findings", [DECLINED, BROWN, found(suspicious())])
def test_excluding_a_slide_shows_no_verdict_and_no_other_readers_grade(desk, findings):
    desk.slide("S-1-A1", found(core()))
    desk.slide("S-1-A1-2", findings)
    desk.reader("bo").post("/slides/2/grade", grade="5+4")
    blind = desk.reader(is_blind=True)
    blind.post("/slides/1/grade", grade="benign")
    assert blind.get("/cases/1/report.txt").status_code == 403
    blind.post("/slides/2/corrections", exclude="1", reason="empty").raise_for_status()
    assert blind.get("/cases/1/report.txt").ok == (not findings.cores)
    for path in ("/", "/cases/1", "/slides/2", "/worklist.csv", "/site"):
        text = re.sub("<option.*?</option>|S for suspicious", "", blind.get(path).text)
        assert not re.search(r"model saw|by its colours|5\+4|group 5|badge suspicious|,suspicious", text), (
            path
        )


def test_a_length_is_not_held_against_the_hidden_measurement(desk):
    desk.slide("S-1-A1", BLURRED)
    assert "Your grade is saved" in words(
        desk.reader(is_blind=True).post("/slides/1/grade", grade="3+3", length_mm="19")
    )
