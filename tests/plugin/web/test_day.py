"""A day's reading in Chromium: sequences of keys, with made-up findings."""

import re

import pytest
from playwright.sync_api import expect

from tests.models.case.cases import core
from tests.plugin.lab import TOKEN
from tests.plugin.web.desk import found, started_desk
from tests.support import browser, wait_until

WAIT_MS = 60_000
BENIGN = found(core())
expect.set_options(timeout=WAIT_MS)


@pytest.fixture(scope="module")
def chromium():
    with browser(viewport={"width": 1400, "height": 900}) as page:
        page.set_default_timeout(WAIT_MS)
        page.context.grant_permissions(["clipboard-read", "clipboard-write"])
        yield page


@pytest.fixture
def page(chromium):
    yield chromium
    chromium.unroute_all(behavior="ignoreErrors")
    chromium.goto("about:blank")


def log_in(desk, page, path="", is_blind=False):
    desk.add_user("ada", is_blind)
    page.goto(desk.url + path)
    page.locator("[name=name]").fill("ada")
    page.locator("[name=password]").fill(TOKEN)
    press(page, "Enter")


def press(page, key, title=""):
    with page.expect_navigation():
        page.keyboard.press(key)
    expect(page.locator("h1")).to_contain_text(title)


def copied(page):
    page.keyboard.press("c")
    expect(page.locator("#copied")).to_have_text("Copied.")
    return page.evaluate("navigator.clipboard.readText()")


@pytest.mark.parametrize("is_blind", [False, True])
def test_a_case_that_waits_is_done_once_the_reader_says_that_all_slides_are_there(tmp_path, page, is_blind):
    with started_desk(tmp_path, case_quiet_seconds=1800) as desk:
        desk.slide("S-1-A1", BENIGN)
        log_in(desk, page, "slides/1", is_blind)
        page.keyboard.type("gb")
        press(page, "Control+Enter", "In progress")
        expect(page.locator("#wait")).to_contain_text(re.compile(r"waits for more until \d\d:\d\d"))
        assert "No conclusion yet" in copied(page)
        assert desk.reader("bo").post("/cases/1/complete", slides="2").status_code == 409
        press(page, "f", "Reviewed")
        assert "No adenocarcinoma found" in copied(page)
        press(page, "j", "Worklist")


def test_the_reason_for_an_exclusion_is_typed_at_once_and_the_last_core_ends_the_case(desk, page):
    desk.slide("S-1-A1", found(core(), core()))
    desk.slide("S-1-B1", BENIGN)
    log_in(desk, page, "slides/1")
    page.keyboard.type("xcrushed")
    press(page, "Control+Enter", "S-1-B1")
    page.keyboard.type("xa floater")
    page.locator("#exclude [name=core]").select_option("1")
    press(page, "Control+Enter", "Reviewed")
    assert re.findall(r"- (S-1-.1: .*excluded).*: (.*)\)", copied(page)) == [
        ("S-1-A1: excluded", "crushed"),
        ("S-1-B1: core 1 excluded", "a floater"),
    ]


def test_reading_keeps_to_the_list_that_was_searched_and_the_way_back_keeps_it(desk, page):
    desk.slide("S-1-A1", found(core("5+5", 1)))
    desk.slide("S-2-A1", BENIGN, PatientName="Lind^Bo")
    log_in(desk, page, "?q=lind&show=ungraded")
    page.evaluate("fetch('/').then((answer) => answer.text())")  # as another tab does
    press(page, "r", "S-2")
    page.get_by_role("link", name="Worklist").click()
    expect(page.locator("[name=q]")).to_have_value("lind")
    expect(page.locator("[name=show]")).to_have_value("ungraded")
    press(page, "r", "S-2")
    press(page, "j", "Worklist")
    expect(page.locator("[data-row]")).to_have_text(["S-2"])


def test_after_a_downgrade_the_unread_cancers_come_next_and_a_passed_one_last(desk, page):
    for number, score in enumerate(("5+5", "4+4", "3+4", "3+3", None, None), 1):
        desk.slide(f"S-{number}-A1", found(core(score, 1)))
    log_in(desk, page)
    press(page, "r", "S-1")
    press(page, "j", "S-2")
    press(page, "r", "S-2-A1")
    page.keyboard.press("c")
    page.locator("#correct [name=new_grade]").select_option("benign")
    page.locator("#correct [name=reason]").fill("adenosis")
    press(page, "Control+Enter", "Reviewed")
    for accession in ("S-3", "S-4", "S-6", "S-5", "S-1", "S-3"):
        press(page, "j", accession)


def test_a_readers_cancer_is_in_the_heading_and_the_copied_text(desk, page):
    desk.slide("S-1-A1", BENIGN)
    log_in(desk, page, "slides/1")
    page.keyboard.type("g4+3")
    page.locator(".stage").click()
    press(page, "Control+Enter", "Pathologist: cancer, grade group 3")
    expect(page.locator("h1")).not_to_contain_text("Benign")
    assert copied(page).startswith("Not in this report: ada read S-1-A1 as cancer, 4+3, grade group 3.")


def test_neither_the_refresh_nor_a_hasty_key_undoes_going_on(desk, page):
    rows = [desk.slide(f"S-1-{name}1", BENIGN) for name in "AB"]
    log_in(desk, page, "slides/1", is_blind=True)
    # The grade is saved, and its answer is held back until the page has seen that through its own refresh.
    held, posts = [], []
    page.route("**/grade", lambda route: (posts.append(route), held.append(route.fetch(max_redirects=0))))
    page.keyboard.type("g3+4")
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
        for key in ("Escape", "Control+Enter", "u"):
            page.keyboard.press(key)
        wait_until(lambda: page.wait_for_timeout(50) or held)
        for _ in range(2):
            page.wait_for_event("response", lambda response: "x-refresh" in response.request.headers)
        posts[0].fulfill(response=held[0])
    expect(page.locator("h1")).to_have_text("S-1-B1")
    assert len(posts) == 1
    assert [len(desk.lab.store.jobs.slide(row.id).reviews) for row in rows] == [1, 0]
