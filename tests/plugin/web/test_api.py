"""The JSON API behind the node's own web server. Every answer is checked against its description."""

import json
from types import SimpleNamespace
from urllib.parse import quote

import jsonschema
import pytest
import requests
from openapi_spec_validator import validate

from conformance.node_process import free_ports
from plugin.store.database import read_only
from plugin.web.app import create_app
from plugin.web.server import serve_web
from tests.models.case.cases import by_hand
from tests.plugin.lab import BENIGN, TOKEN, started_lab
from tests.plugin.web.pages import parts_without_workers


@pytest.fixture
def lab(tmp_path):
    with (
        started_lab(tmp_path, api_token=TOKEN, web_port=free_ports(1)[0]) as lab,
        serve_web(
            create_app(parts_without_workers(lab.settings, lab.folder, lab.store)), lab.settings
        ) as url,
        requests.Session() as lab.session,
    ):
        lab.url, lab.session.trust_env = f"{url.rstrip('/')}/api/v1", False
        lab.session.headers["Connection"] = "close"
        lab.description = lab.session.get(f"{lab.url}/openapi.json").json()
        lab.session.headers["Authorization"] = f"Bearer {TOKEN}"
        yield lab


def call(lab, path, status=200, method="get", **options):
    response = lab.session.request(method, lab.url + path, **options)
    assert response.status_code == status, response.text
    _, room, *accession = path.split("/")
    operation = lab.description["paths"][f"/{room}" + "/{accession}" * bool(accession)][method]
    schema = operation["responses"][str(status)]["content"][response.headers["Content-Type"]]["schema"]
    jsonschema.validate(response.json(), schema | {"components": lab.description["components"]})
    return response.json()


def audited(lab):
    with read_only(lab.folder.job_store) as store:
        return store.execute("SELECT user, action, subject FROM audit ORDER BY id DESC").fetchall()


def test_the_description_is_valid_openapi(lab):
    validate(lab.description)
    assert lab.description["servers"] == [{"url": "/api/v1"}]


def test_a_case_is_its_summary_and_its_slides(lab):
    lab.slide("S-1-A1")
    lab.slide("S-1-B1", BENIGN)
    lab.summarise()
    (stored,) = (json.loads(path.read_text()) for path in lab.folder.root.glob("results/*/case-summary.json"))
    case = call(lab, "/cases/s-001")
    assert {key: case[key] for key in stored} == stored | {"files": []}
    assert [slide["result"]["gleason_score"] for slide in case["slide_results"]] == ["3+4", None]
    assert audited(lab) == [("(API)", "read", "case 1 (accession S-1)")]
    lab.slide("S-1-C1", None)
    case = call(lab, "/cases/S-1")
    assert (case["is_partial"], case["slide_results"][-1]["result"]) == (True, None)
    call(lab, "/cases/S-2", 404)


@pytest.mark.parametrize("accession", ["H/26/17", "H//1", "É 1%?#"])
def test_an_accession_is_text(lab, accession):
    lab.slide("WHITE", AccessionNumber=accession)
    for safe in ("/", ""):
        assert call(lab, f"/cases/{quote(accession, safe)}")["accession"] == accession


def test_one_accession_with_two_patients_is_no_guess(lab):
    lab.slide("S-1-A1", PatientID="P")
    lab.slide("S-1-B1", BENIGN, PatientID="Q", StudyInstanceUID="1.2")
    assert call(lab, "/cases/S-1", 409)["cases"] == [
        {"id": 1, "patient_id": "P"},
        {"id": 2, "patient_id": "Q"},
    ]
    assert call(lab, "/cases/S-1", params={"patient_id": "Q"})["status"] == "benign"
    call(lab, "/cases/S-1", 404, params={"patient_id": "R"})
    lab.slide("S-1-C1", PatientID="R")
    mixed = call(lab, "/cases/S-1", params={"id": 1})
    assert (mixed["has_conflict"], mixed["patient_id"], mixed["status"]) == (True, None, "not_assessed")


def test_the_list_misses_no_change_though_the_clock_stands_still(lab, monkeypatch):
    def changed():
        while True:
            page = call(lab, "/cases", params=query)
            query["since"] = page["next_since"]
            yield from ((case["accession"], case["is_deleted"]) for case in page["cases"])
            if not page["has_more"]:
                return

    monkeypatch.setattr("plugin.store.case.status.time", SimpleNamespace(time_ns=lambda: 10**18))
    query = {"limit": 2}
    rows = [lab.slide(f"S-{n}-A1", StudyInstanceUID=f"1.{n}", AccessionNumber=f"S-{n}") for n in (1, 2, 3)]
    assert list(changed()) == [("S-1", False), ("S-2", False), ("S-3", False)]
    lab.summarise()
    assert not list(changed())
    lab.delete(rows[2])
    lab.store.changes.correct(rows[0], by_hand(core=1, grade="4+4"))
    call(lab, "/orders/S-2", method="put", json={"slides": [{"container": "S-2-B1"}]})
    lab.summarise()
    assert list(changed()) == [("S-3", True), ("S-1", False), ("S-2", False)]
    assert audited(lab)[0][1] == "listed"
    call(lab, "/cases/S-3", 404)
    for since, count in (("2001-09-09T02:46:00 01:00", 3), ("2001-09-09T01:47:00Z", 0), ("2001-01-01", 3)):
        assert len(call(lab, "/cases", params={"since": since})["cases"]) == count


@pytest.mark.parametrize(
    "query",
    [{"since": "yesterday"}, {"since": "0001-01-01T00:00+01:00"}, {"limit": 0}, {"snice": "2020-01-01"}],
)
def test_a_faulty_query_is_named(lab, query):
    assert next(iter(query)) in call(lab, "/cases", 400, params=query)["error"]


def test_an_order_names_the_slides_to_wait_for_until_it_is_cancelled(lab):
    lab.slide("S-1-A1", BENIGN)
    slides = [
        {"container": "S-1-A1", "site": " Left apex ", "cores": 1},
        {"container": "S-1-B1.svs", "level": 2},
    ]
    assert call(lab, "/orders/S-1", method="put", json={"slides": slides})["slides"][1]["specimen"] == "B"
    assert audited(lab) == [("(API)", "ordered", "the slides of accession S-1")]
    case = call(lab, "/cases/S-1")
    assert (case["status"], case["is_partial"]) == ("not_assessed", True)
    assert case["specimens"]["A"]["site"] == "Left apex"
    assert [line.partition(":")[0] for line in case["not_assessed"]] == ["S-1-B1"]  # the case's time is up
    call(lab, "/orders/S-1", method="delete")
    assert call(lab, "/cases/S-1")["status"] == "benign"


def test_a_faulty_order_is_named_and_changes_nothing(lab):
    lab.slide("S-1-A1", BENIGN)
    good = {"container": "S-1-B1", "site": "Left"}
    for faulty, cause in (
        ({"site": "Left"}, "row 2: it needs a container"),
        ({"container": "X", "cores": -1}, "whole number"),
        ({"container": "X", "cores": True}, "slides.1.cores"),
        ({"specimen": "B", "site": "Right"}, "contradicts row 1"),
        ({"barcode": "X"}, "slides.1.barcode"),
    ):
        assert cause in call(lab, "/orders/S-1", 400, "put", json={"slides": [good, faulty]})["error"]
    for body in (b"", b"\xff", b"[]", b'{"slides": []}'):
        call(lab, "/orders/S-1", 400, "put", data=body)
    call(lab, "/orders/-", 400, "put", json={"slides": [good]})
    assert call(lab, "/cases/S-1")["status"] == "benign"


def test_nothing_is_given_or_taken_without_the_token(lab):
    lab.slide("S-1-A1")
    for header in (None, "Bearer", "Bearer é", f"Bearer {TOKEN}0", f"Token {TOKEN}"):
        for method, path in (
            ("get", "/cases"),
            ("get", "/cases/S-1"),
            ("put", "/orders/S-1"),
            ("delete", "/orders/S-1"),
        ):
            call(lab, path, 401, method, headers={"Authorization": header})
    assert "openapi.json" in lab.session.post(f"{lab.url}/cases/S-1").json()["error"]


def test_it_is_off_without_the_setting(tmp_path):
    with started_lab(tmp_path) as lab:
        lab.slide("S-1-A1")
        for path in ("cases/S-1", "openapi.json"):
            response = (
                create_app(parts_without_workers(lab.settings, lab.folder, lab.store))
                .test_client()
                .get(f"/api/v1/{path}", headers={"Authorization": "Bearer "})
            )
            assert (response.status_code, response.json) == (
                404,
                {"error": "The API is off until api_token is set."},
            )
