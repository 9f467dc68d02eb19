"""A pathologist makes and undoes changes to a slide, and the pages show them."""

import pytest
from playwright.sync_api import expect

from plugin.store.schema import ReviewRow
from tests.models.case.cases import by_hand, core
from tests.plugin.web.desk import found
from tests.plugin.web.test_day import log_in, press
from tests.support import browser


def test_a_refused_finding_is_entered_after_a_grade_and_goes_with_its_withdrawal(desk):
    row = desk.slide("S-1-A1", found(core(), core(tissue_mm=2.2)))

    def report():
        return desk.lab.store.cases.whole(row.case_id).report

    def enter_invasion():
        page.keyboard.type("ep")
        press(page, "Enter")

    with browser(viewport={"width": 1400, "height": 1100}) as page:
        log_in(desk, page, "slides/1")
        enter_invasion()
        expect(page.get_by_role("alert")).to_contain_text("no cancer on this slide")
        page.on("dialog", lambda dialog: dialog.accept())
        page.goto(f"{desk.url}slides/1")
        page.keyboard.press("c")
        page.locator("#correct [name=core]").select_option("2")
        page.locator("#correct [name=new_grade]").select_option("3+4")
        page.locator("#correct [name=cancer_length_mm]").fill("2.4")
        page.locator("#correct [name=reason]").fill("missed")
        press(page, "Enter")
        expect(page.locator(".verdict")).to_contain_text("Corrected: 3+4")
        assert "core 2: grade group 2 (Gleason 3+4=7); 2.4 of 2.4 mm (100%)" in report().as_text()
        enter_invasion()
        expect(page.locator("#corrections")).to_contain_text("Perineural invasion: present (ada)")
        with page.expect_navigation():
            page.get_by_role("button", name="Withdraw").first.click()
        assert (report().case.status, report().entered) == ("benign", [])
        expect(page.locator("#corrections")).to_contain_text("no longer applies")


@pytest.mark.parametrize(
    ("change", "mark"),
    [
        ({"core": 2, "is_excluded": True}, "grade group 4 by a pathologist"),
        ({"core": 2, "grade": "3+3"}, "grade group 1"),
        ({"grade": "3+4"}, "grade group 2"),
    ],
)
def test_the_worklist_marks_a_slide_that_was_graded_and_then_corrected(desk, change, mark):
    row = desk.slide("S-1-A1", found(core(), core()))
    desk.lab.store.changes.review(row, "ada", ReviewRow(isup=4))
    desk.lab.store.changes.correct(row, by_hand(**change))
    reader = desk.reader()
    assert f'title="S-1-A1: {mark}"' in reader.get("/").text
    for path in ("/worklist.csv", "/worklist.xlsx", "/cases/1", "/slides/1", "/site"):
        assert reader.get(path).status_code == 200, path
