"""Who gets in, and what they may do."""

import re

import pytest

from conformance.visitor import Visitor, add_user
from tests.support import analysed, gleason_node, identity_with, small_slide

FOR_ALL = "/", "/worklist.csv", "/cases/1", "/slides/1", "/slides/1/results/1/cancer.png", "/site", "/node"
FOR_ADMINS = "/upload", "/audit", "/slides/1/delete"
ADMINS_CHANGES = (
    *(f"/slides/1/{action}" for action in ("analyse", "resend", "delete")),
    *("/cases/1/resend", "/cases/1/urgent", "/node/test", "/node/model", "/upload"),
)


@pytest.fixture(scope="module", autouse=True)
def slide(node, tmp_path_factory):
    identity = identity_with("FIRST", PatientName="Secret^Name")
    return analysed(node, small_slide(tmp_path_factory.mktemp("slide"), identity))


def test_a_stranger_sees_only_the_login_and_changes_nothing(node):
    stranger = Visitor(node.url)
    for path in (*FOR_ALL, *FOR_ADMINS, "/site/grades.csv", "/slides/1/1/tiles/0/0/0.jpg"):
        response = stranger.get(path)
        assert "/login" in response.url
        assert "Secret" not in response.text
    assert {stranger.post(path).status_code for path in (*ADMINS_CHANGES, "/slides/1/grade")} == {401}


def test_a_viewer_looks_and_grades_but_does_not_administer(node):
    viewer = node.visitor("viewer")
    assert {(one.status_code, one.history == []) for one in map(viewer.get, FOR_ALL)} == {(200, True)}
    assert {viewer.get(path).status_code for path in FOR_ADMINS} == {403}
    assert {viewer.post(path).status_code for path in ADMINS_CHANGES} == {403}
    assert "Your grade is saved" in viewer.post("/slides/1/grade", grade="3+4").text


def test_a_form_from_another_page_is_refused(node):
    strangers_token = re.search('name="csrf_token" value="(.+?)"', Visitor(node.url).get("/login").text)[1]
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
    assert Visitor(node.url).log_in("ada", node.password).ok


def test_logging_out_and_a_new_password_end_a_visit(node):
    password, visitor = add_user(node.data, "leaver", "viewer"), Visitor(node.url)
    visitor.log_in("leaver", password)
    cookies = visitor.session.cookies.copy()
    visitor.post("/logout")
    visitor.session.cookies = cookies
    assert "/login" in visitor.get().url
    assert "/login" not in visitor.log_in("leaver", password).url
    gleason_node("user", "password", "leaver", "--data", node.data, input="another password", check=True)
    assert "/login" in visitor.get().url


@pytest.mark.parametrize(("wanted", "reached"), [("/site", "site"), ("//127.0.0.1:1/", "")])
def test_a_login_leads_on_only_within_the_node(node, wanted, reached):
    assert Visitor(node.url).log_in("ada", node.password, f"/login?next={wanted}").url == node.url + reached


def test_the_trail_says_who_saw_and_changed_what(node):
    visitor = Visitor(node.url)
    visitor.log_in("a password in the wrong field", "x")
    visitor.log_in("ada", node.password)
    visitor.get("/slides/1/results/1/result.json").raise_for_status()
    visitor.post("/slides/1/grade", grade="4+4")
    trail = re.sub(r"<.+?>", " ", node.admin.get("/audit").text)
    for action in ("saw", "downloaded result.json of", r"gave the grade 4\+4 to"):
        assert re.search(rf"ada +{action} +slide 1 \(FIRST", trail)
    assert "failed to log in" in trail
    assert "wrong field" not in trail
