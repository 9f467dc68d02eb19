"""Who gets in, and what they may do."""

import csv
import io
import re
from datetime import datetime, timedelta
from urllib.parse import parse_qs, urlsplit

import pytest

from conformance.pacs import CASE_SUMMARY
from conformance.visitor import Visitor, add_user
from plugin.store.database import read_only
from tests.plugin.web.pages import audit_lines, csrf_token
from tests.support import analysed, gleason_node, identity_with, small_slide

FOR_ALL = "/", "/worklist.csv", "/cases/1", "/slides/1", "/slides/1/results/1/cancer.png", "/site", "/node"
FOR_ADMINS = "/upload", "/upload/take-back?slide=1", "/audit", "/slides/1/delete"
ADMINS_CHANGES = (
    *(f"/slides/1/{action}" for action in ("analyse", "resend", "delete")),
    *("/cases/1/resend", "/cases/1/urgent", "/node/test", "/node/model", "/upload"),
    *("/node/send", "/upload/take-back"),
)
FORM = {"grade": "4+4", "is_urgent": "1", "choice": "starter", "destination": "pacs"}


@pytest.fixture(scope="module", autouse=True)
def slide(node, tmp_path_factory):
    identity = identity_with("FIRST", PatientName="Secret^Name")
    analysed(node, small_slide(tmp_path_factory.mktemp("slide"), identity))
    assert node.pacs.reports(identity.StudyInstanceUID, 1, 100, CASE_SUMMARY)


def stored(node):
    """All that a form can change."""
    tables = {
        "slides": "id, revision",
        "cases": "id, is_urgent",
        "deliveries": "id",
        "reviews": "*",
        "switches": "*",
    }
    with read_only(node.data / "jobs.sqlite") as store:
        return {
            table: store.execute(f"SELECT {columns} FROM {table}").fetchall()
            for table, columns in tables.items()
        }


def is_logged_in(visitor):
    page = visitor.get("/node")
    return page.ok and not page.history


def test_a_stranger_sees_only_the_login_and_changes_nothing(node):
    stranger = Visitor(node.url)
    for path in (
        *FOR_ALL,
        *FOR_ADMINS,
        "/site/grades.csv",
        "/site/grades.xlsx",
        "/slides/1/1/tiles/0/0/0.jpg",
    ):
        response = stranger.get(path)
        assert "/login" in response.url
        assert "Secret" not in response.text
    before = stored(node)
    for path in (*ADMINS_CHANGES, "/slides/1/grade"):
        assert stranger.post(path, **FORM).status_code == 401
    assert stored(node) == before
    node.admin.post("/cases/1/urgent", **FORM).raise_for_status()
    assert stored(node)["cases"] != before["cases"]


def test_a_viewer_looks_and_grades_but_does_not_administer(node):
    viewer = node.visitor("viewer")
    assert {(page.status_code, page.history == []) for page in map(viewer.get, FOR_ALL)} == {(200, True)}
    assert {viewer.get(path).status_code for path in FOR_ADMINS} == {403}
    before = stored(node)
    assert {viewer.post(path, **FORM).status_code for path in ADMINS_CHANGES} == {403}
    assert stored(node) == before
    refusals = audit_lines(node.admin, q="(forbidden)")
    assert len(refusals) == len(FOR_ADMINS) + len(ADMINS_CHANGES)
    assert [line for line in refusals if "POST /slides/1/delete" in line and "Secret, Name" in line]
    assert "Your grade is saved" in viewer.post("/slides/1/grade", grade="3+4").text


def test_a_new_role_holds_at_once_for_an_open_login(node):
    visitor = Visitor(node.url)
    visitor.log_in("cy", add_user(node.data, "cy", "viewer"))
    for role, status in (("admin", 200), ("admin", 200), ("viewer", 403)):
        gleason_node("user", "role", "Cy", role, "--data", node.data, check=True)
        assert visitor.get("/audit").status_code == status
    assert len(audit_lines(node.admin, q="gave the role")) == 2


def test_a_form_from_another_page_is_refused(node):
    strangers_token = csrf_token(Visitor(node.url))
    for token in ("", strangers_token):
        assert node.admin.post("/slides/1/delete", csrf_token=token).status_code == 400
    assert node.admin.get("/slides/1").ok


def test_passwords_are_stored_hashed_and_short_ones_refused(node):
    assert not [path for path in node.data.glob("*.sqlite*") if node.password.encode() in path.read_bytes()]
    assert list(node.data.glob("*.sqlite*"))
    run = gleason_node("user", "add", "bo", "--role", "viewer", "--data", node.data, input="short")
    assert (run.returncode, "12 characters" in run.stderr) == (2, True)


def test_guessing_is_throttled_and_locks_out_no_one_else(node):
    password, guesser = add_user(node.data, "target", "viewer"), Visitor(node.url)
    assert [guesser.log_in("target", "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
    assert guesser.log_in("target", password).status_code == 429
    (other := Visitor(node.url)).log_in("ada", node.password)
    assert (is_logged_in(other), is_logged_in(guesser)) == (True, False)


def test_logging_out_and_a_new_password_end_a_visit(node):
    password, visitor = add_user(node.data, "leaver", "viewer"), Visitor(node.url)
    visitor.log_in("leaver", password)
    assert is_logged_in(visitor)
    cookies = visitor.session.cookies.copy()
    visitor.post("/logout")
    visitor.session.cookies = cookies
    assert "/login" in visitor.get().url
    assert "/login" not in visitor.log_in("leaver", password).url
    gleason_node("user", "password", "leaver", "--data", node.data, input="another password", check=True)
    assert "/login" in visitor.get().url


@pytest.mark.parametrize(
    ("wanted", "reached"), [("/site", "site"), ("//127.0.0.1:1/", ""), ("/%5C127.0.0.1:1/", "")]
)
def test_a_login_leads_on_only_within_the_node(node, wanted, reached):
    assert Visitor(node.url).log_in("ada", node.password, f"/login?next={wanted}").url == node.url + reached


def test_the_trail_says_who_saw_and_changed_what(node):
    visitor = Visitor(node.url)
    visitor.log_in("a password in the wrong field", "x")
    visitor.log_in("ada", node.password)
    visitor.get("/slides/1/results/1/result.json").raise_for_status()
    visitor.post("/slides/1/grade", grade="4+4")
    trail = "\n".join(audit_lines(node.admin))
    for action in ("saw", "downloaded result.json of", r"gave the grade 4\+4 to"):
        assert re.search(rf"ada +{action} +slide 1 \(FIRST", trail)
    assert "failed to log in" in trail
    assert "wrong field" not in trail


@pytest.mark.parametrize("accession", ["S26/1 #2&x=%41+?", "Ł\\ø\r\n"])
def test_a_stale_login_form_comes_again_and_still_leads_to_the_case(node, accession):
    visitor = Visitor(node.url)
    form = visitor.get("/cases", accession=accession)
    fields = {"name": "ada", "password": node.password, "csrf_token": csrf_token(visitor)}
    visitor.session.cookies.clear()  # a restart voids the cookie, too
    again = visitor.session.post(form.url, fields)
    assert (again.status_code, again.url, 'value="ada"' in again.text) == (200, form.url, True)
    assert not is_logged_in(visitor)
    fields["csrf_token"] = re.search('name="csrf_token" value="(.+?)"', again.text)[1]
    reached = urlsplit(visitor.session.post(again.url, fields).url)
    assert (reached.path, parse_qs(reached.query)) == ("/cases", {"accession": [accession]})


def test_logging_out_after_the_visit_has_ended_is_no_error(node):
    answer = Visitor(node.url).post("/logout")
    assert (answer.status_code, answer.url) == (200, node.url + "login")


def test_the_trail_is_searched_by_patient_and_day(node):
    node.admin.get("/slides/1").raise_for_status()
    today = datetime.now().astimezone().date()
    before, after = str(today - timedelta(2)), str(today + timedelta(1))
    lines = audit_lines(node.admin, patient="secret", since=before, until=str(today))
    assert lines
    assert all("slide 1 (" in line or "case 1 (" in line for line in lines)
    assert audit_lines(node.admin, since=after) == audit_lines(node.admin, until=before) == []
    for search, complaint in (
        ({"since": "31.3."}, "is no date"),
        ({"since": after, "until": before}, "after the last"),
    ):
        assert complaint in node.admin.get("/audit", **search).text


def test_a_blind_administrator_learns_nothing_of_the_model(node):
    node.admin.post("/slides/1/grade", grade="5+5").raise_for_status()
    blind, password = Visitor(node.url), "a blind password"
    gleason_node(
        "user", "add", "bea", "--role", "admin", "--blind", "--data", node.data, input=password, check=True
    )
    blind.log_in("bea", password)
    assert "5+5" not in blind.get("/audit").text
    assert audit_lines(blind, q="5+5") == []
    assert "Cancers found" not in blind.get("/site").text
    assert {blind.get(f"/site/grades.{suffix}").status_code for suffix in ("csv", "xlsx")} == {404}

    blind.post("/slides/1/grade", grade="3+3").raise_for_status()
    assert "Graded blind" in blind.get("/site").text
    (row,) = csv.DictReader(io.StringIO(node.admin.get("/site/grades.csv").content.decode("utf-8-sig")))
    assert (row["isup"], row["source"]) == ("1", "graded blind")
    assert "bea\tadmin\tblind\n" in gleason_node("user", "list", "--data", node.data).stdout
    gleason_node("user", "blind", "bea", "--off", "--data", node.data, check=True)
    assert audit_lines(blind, q="5+5")
