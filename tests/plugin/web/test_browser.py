"""The pages in Chromium."""

import io
import re

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from tests.support import (
    analysed,
    browser,
    cut_from,
    identity_with,
    long_drawing,
    send,
    small_drawing,
    small_slide,
    wait_until,
    write_tiff,
)

MARKUP = "<img src=x onerror=y>'\""
WAIT_MS = 120_000
expect.set_options(timeout=WAIT_MS)


@pytest.fixture(scope="module")
def page(node):
    with browser(viewport={"width": 1400, "height": 900}) as page:
        page.set_default_timeout(WAIT_MS)
        asked, complaints = [], []
        page.on("request", lambda request: asked.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(node.url)
        expect(page.locator("[name=name]")).to_be_focused()
        type_fields(page, "ada", node.password)
        expect(page.get_by_text("No slides yet. Send one")).to_be_visible()
        yield page
        assert [url for url in asked if not url.removeprefix("blob:").startswith(node.url)] == []
        assert [text for text in complaints if "Content Security Policy" in text] == []


@pytest.fixture(scope="module")
def slide(node, page, tmp_path_factory):
    identity = identity_with(MARKUP, PatientName=f"{MARKUP}^Åke", PatientID=MARKUP, AccessionNumber="<i>=1")
    pixels = np.pad(small_drawing(), ((900, 0), (1500, 0), (0, 0)), constant_values=243)
    return analysed(node, small_slide(tmp_path_factory.mktemp("slide"), identity, pixels))


def type_fields(page, *texts):
    for number, text in enumerate(texts, 1):
        page.keyboard.type(text)
        page.keyboard.press("Tab" if number < len(texts) else "Enter")


def open_viewer(node, page, slide):
    page.goto(f"{node.url}slides/{slide['number']}")
    expect(page.locator("#viewer")).to_have_attribute("aria-busy", "false")
    expect(page.locator("#legend")).to_contain_text("Probability of cancer")


def shown(page):
    """Without the strip that holds the scale bar and the legend."""
    picture = Image.open(io.BytesIO(page.locator("#viewer").screenshot())).convert("RGB")
    return np.asarray(picture, int)[:-90]


def corners(mask):
    rows, columns = np.nonzero(mask)
    return np.array([columns.min(), rows.min(), columns.max(), rows.max()])


def test_the_heat_lies_on_the_tissue_and_the_scale_bar_is_true(node, page, slide):
    open_viewer(node, page, slide)
    for lines in ("#midline", "#outlines"):
        page.locator(lines).uncheck()
    page.locator("#opacity").fill("1")
    heated = shown(page)
    page.keyboard.press("h")
    expect(page.locator("#legend")).to_be_hidden()
    plain = shown(page)
    tissue, heat = plain[..., 0] - plain[..., 1] > 25, np.abs(heated - plain).sum(axis=-1) > 60

    number, unit = page.locator("#bar-length").inner_text().split()
    um_per_px = float(number) * {"mm": 1000, "µm": 1}[unit] / page.locator("#bar").bounding_box()["width"]
    left, top, right, bottom = corners(tissue) * um_per_px
    assert (right - left, bottom - top) == pytest.approx((750 * 0.9, 460 * 0.9), rel=0.03)
    heat_pixel_um = 28.8
    assert np.abs(corners(heat) - corners(tissue)).max() * um_per_px < 1.5 * heat_pixel_um
    assert (heat & tissue).sum() > 0.9 * tissue.sum()
    assert heat.sum() < 1.5 * tissue.sum()


def test_a_key_jumps_to_the_next_focus(node, page, slide):
    open_viewer(node, page, slide)
    before = page.locator("#bar-length").inner_text()
    page.keyboard.press("n")
    expect(page.locator("#focus")).to_contain_text("Focus 1 of")
    expect(page.locator("#bar-length")).not_to_have_text(before)
    page.locator("#heat").select_option("pattern-4")
    expect(page.locator("#legend")).to_contain_text("pattern 4")
    expect(page.locator("#failed")).to_be_hidden()


def test_text_from_dicom_stays_text_on_every_page(node, page, slide):
    number = slide["number"]
    for path in ("", f"cases/{slide['case']}", f"slides/{number}", f"slides/{number}/delete", "audit"):
        page.goto(node.url + path)
        expect(page.locator("main")).to_contain_text(MARKUP)
        assert page.locator("main img[src=x], bdi *").count() == 0


def test_a_slide_is_found_and_graded_by_keyboard_alone(node, page, slide):
    def tab_to(selector):
        for _ in range(40):
            page.keyboard.press("Tab")
            if page.locator(f"{selector}:focus").count():
                return
        pytest.fail(f"Tab never reaches {selector}")

    page.goto(node.url)
    tab_to("[name=q]")
    with page.expect_navigation():
        type_fields(page, "ake")
    for link in ("td a[href*=cases]", "article a[href*=slides]"):
        tab_to(link)
        with page.expect_navigation():
            page.keyboard.press("Enter")
    tab_to("[name=grade]")
    type_fields(page, "4+3", "0,6")
    expect(page.get_by_text("ada: 4+3")).to_be_visible()
    expect(page.locator("[name=length_mm]")).to_have_value("0.6")


def test_the_ruler_the_outlines_and_the_legend_are_true(node, page, slide):
    open_viewer(node, page, slide)
    page.locator("#midline").uncheck()
    legends = set()
    for opacity in ("1", "0"):
        page.locator("#opacity").fill(opacity)
        legends.add(page.locator("#legend i").screenshot())
    assert len(legends) == 2
    outlined = shown(page)
    page.keyboard.press("o")
    plain = shown(page)
    left, top, right, bottom = corners(plain[..., 0] - plain[..., 1] > 25).tolist()
    drawn = np.abs(outlined - plain).sum(axis=-1) > 60
    assert corners(drawn[top:])[[0, 2, 3]] == pytest.approx([left, right, bottom - top], abs=8)
    assert drawn[: top - 8].any()  # the core's number

    page.keyboard.press("m")
    frame = page.locator("#viewer").bounding_box()
    page.mouse.move(frame["x"] + left, frame["y"] + top)
    page.mouse.down()
    page.mouse.move(frame["x"] + right, frame["y"] + top, steps=3)
    page.mouse.up()
    lengths_um = [int(page.locator("#measured").inner_text().split()[1])]
    page.keyboard.press("Escape")
    for x, y in ((left, top), (left, bottom)):
        page.mouse.click(frame["x"] + x, frame["y"] + y)
    lengths_um.append(int(page.locator("#measured").inner_text().split()[1]))
    assert lengths_um == pytest.approx([750 * 0.9, 460 * 0.9], rel=0.03)


def test_a_measurement_outlasts_slips_and_goes_into_a_form(node, page, slide):
    def drag(start, end):
        page.mouse.move(*start)
        page.mouse.down()
        page.mouse.move(*end, steps=3)
        page.mouse.up()
        return page.locator("#measured").inner_text()

    open_viewer(node, page, slide)
    page.keyboard.press("m")
    for point in ((400, 400), (440, 400)):
        drag(point, point)
    bend = drag((440, 440), (452, 449))
    page.keyboard.press("Escape")
    assert drag((400, 400), (480, 400)) == bend
    assert drag((500, 500), (515, 500)) == drag((300, 300), (300, 300)) == bend
    assert drag((300, 300), (300, 450)) != bend
    page.keyboard.type("g")
    for key in ("Escape", "Backspace", "m"):
        page.keyboard.press(key)
    expect(page.locator("#measured")).to_have_text(bend)

    page.keyboard.type("g3+3")
    page.locator("#grade").get_by_role("button", name="Take the ruler").click()
    taken_mm = float(page.locator("[name=length_mm]").input_value())
    assert taken_mm == pytest.approx(int(bend.split()[1]) / 1000, abs=0.006)
    page.locator("#viewer").click()
    with page.expect_navigation():
        page.keyboard.press("Control+Enter")
    expect(page.locator("#blocks")).to_contain_text(f"ada: 3+3, grade group 1, {taken_mm:g} mm")


def test_a_picture_of_a_focus_leads_to_that_focus(node, page, slide):
    page.goto(f"{node.url}cases/{slide['case']}")
    (picture := page.locator("#foci img")).scroll_into_view_if_needed()
    expect(picture).not_to_have_js_property("naturalWidth", 0)
    picture.click()
    expect(page.locator("#focus")).to_contain_text("Focus 1 of")


def test_no_key_acts_while_a_list_has_the_focus(node, page, slide):
    open_viewer(node, page, slide)
    for name in ("#heat", "[name=grade]"):
        page.locator(name).focus()
        page.keyboard.type("mnoa")
    expect(page.locator("#ruler")).to_have_attribute("aria-pressed", "false")
    assert (page.locator("#focus").inner_text(), page.locator("#outlines").is_checked()) == ("", True)
    assert page.url.endswith(f"slides/{slide['number']}")


def test_a_grade_is_not_lost_and_the_view_stays(node, page, slide):
    page.emulate_media(reduced_motion="reduce")
    open_viewer(node, page, slide)
    page.locator("#opacity").fill("0")
    home = shown(page)
    page.keyboard.type("++")
    page.locator("#viewer [tabindex]").press("ArrowLeft")
    expect(page.locator("#viewer")).to_have_attribute("aria-busy", "false")
    page.keyboard.press("g")
    page.keyboard.type("5+5")
    page.once("dialog", lambda dialog: dialog.dismiss())
    with page.expect_event("dialog"):
        page.get_by_role("link", name="Worklist").click(no_wait_after=True)
    before = shown(page)
    assert np.abs(home - before).mean() > 10
    for length, message in (("99", "more than the 0.7 mm of tissue"), ("0.5", "Your grade is saved")):
        page.locator("[name=length_mm]").fill(length)
        with page.expect_navigation():
            page.keyboard.press("Enter")
        expect(page.locator(".length_mm .error, .flash")).to_contain_text(message)
        expect(page.locator("#viewer")).to_have_attribute("aria-busy", "false")
        expect(page.locator("[name=grade]")).to_have_value("5+5")
        expect(page.locator("[name=length_mm]")).to_have_value(length)
        assert page.url == f"{node.url}slides/{slide['number']}"
        assert np.abs(shown(page) - before)[100:].mean() < 1  # below the message


def test_back_gives_the_controls_of_the_rows_that_it_shows(node, page, slide):
    page.goto(node.url)
    page.locator("[name=q]").fill("nobody")
    page.locator("[name=show]").select_option("skipped")
    page.get_by_role("button", name="Show").click()
    expect(page.get_by_text("No case matches")).to_be_visible()
    page.go_back()
    expect(page.locator(f"#case-{slide['case']}")).to_be_visible()
    for name in ("q", "show"):
        expect(page.locator(f"[name={name}]")).to_have_value("")


def test_a_case_is_read_and_its_report_copied_by_keyboard(node, page, tmp_path):
    def press(key, title):
        with page.expect_navigation():
            page.keyboard.press(key)
        expect(page.locator("h1")).to_contain_text(title)

    empty_glass = np.full((600, 600, 3), 243, np.uint8)
    analysed(node, small_slide(tmp_path, identity_with("LAST", AccessionNumber="NEXT"), empty_glass))
    for name in "CAB":
        identity = cut_from(name, f"{name}1", f"{name}1-1", StudyInstanceUID="1.2.3", AccessionNumber="KEYS")
        analysed(node, small_slide(tmp_path / name, identity, None if name == "A" else empty_glass))
    page.goto(f"{node.url}?order=newest")
    press("r", "KEYS")
    press("r", "A1-1")
    press("a", "B1-1")
    expect(page.locator("#viewer")).to_have_attribute("aria-busy", "false")  # though it was not assessed
    page.keyboard.type("c")
    for text in ("3+3", "", "", "1", "2", "seen by eye"):
        page.keyboard.press("Tab")
        page.keyboard.type(text)
    press("Control+Enter", "C1-1")
    page.keyboard.type("xno tissue")
    press("Control+Enter", "Reviewed")
    page.context.grant_permissions(["clipboard-read", "clipboard-write"])
    page.keyboard.press("c")
    expect(page.locator("#copied")).to_have_text("Copied.")
    text = page.evaluate("navigator.clipboard.readText()")
    assert text == node.admin.get(f"/cases/{page.url.rpartition('/')[2]}/report.txt").text
    assert "Positive cores: 2 of 3" in text
    assert "C1-1: excluded (ada: no tissue)" in text
    press("j", "NEXT")


def test_the_worklist_follows_an_analysis_and_keeps_selected_text(node, page, slide, tmp_path):
    page.goto(f"{node.url}?order=newest")
    page.locator(f"#case-{slide['case']} [data-row]").select_text()
    identity = identity_with("LIVE", AccessionNumber="LIVE-1")
    send(node, small_slide(tmp_path, identity, long_drawing()))
    expect(page.locator("#now progress")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="LIVE-1")).to_contain_text("grade group")
    assert page.evaluate("getSelection().toString()") == "<i>=1"


def test_uploads_are_analysed_and_a_scanners_file_needs_a_patient(node, page, tmp_path):
    identity, tiff = identity_with("UPLOADED"), write_tiff(tmp_path / "kärna 1.tiff", small_drawing())
    page.goto(f"{node.url}upload")
    page.locator("[name=files]").set_input_files([*small_slide(tmp_path, identity), tiff])
    page.get_by_role("button", name="Upload").click()
    lines = page.locator("#uploads li")
    expect(lines).to_have_text([re.compile(text) for text in ("Stored", "Stored", "fill in the patient ID")])
    assert node.pacs.reports(identity.StudyInstanceUID, 1, 200)

    page.locator("[name=files]").set_input_files(tiff)
    for name, value in {"Patient-Id": "007", "Patient-Name": "Ström, Åke", "Accession": "UP-2"}.items():
        page.locator(f"[name={name}]").fill(value)
    page.get_by_role("button", name="Upload").click()
    expect(lines.nth(3)).to_contain_text("Stored")
    (report,) = wait_until(lambda: [sr for sr in node.pacs.reports() if sr.AccessionNumber == "UP-2"])
    assert (report.PatientID, report.PatientName) == ("007", "Ström^Åke")


def test_a_slide_is_resent_analysed_again_and_deleted(node, page, tmp_path):
    identity = identity_with("ACTIONS")
    slide, before = analysed(node, small_slide(tmp_path, identity)), set((node.data / "spool").rglob("*.dcm"))
    page.goto(f"{node.url}slides/{slide['number']}")
    for button, count in (("Resend", 2), ("Re-analyse", 3)):
        page.get_by_role("button", name=button).click()
        first, again, *later = node.pacs.reports(identity.StudyInstanceUID, count, 200)
    assert first.SOPInstanceUID == again.SOPInstanceUID != later[0].SOPInstanceUID

    page.goto(f"{node.url}slides/{slide['number']}")
    page.get_by_role("link", name="Delete").click()
    page.get_by_role("button", name="Delete").click()
    expect(page.get_by_text("is deleted from this node")).to_be_visible()
    assert len(before - set((node.data / "spool").rglob("*.dcm"))) == 2
    assert "may have been deleted" in node.admin.get(f"/slides/{slide['number']}").text


def test_a_destination_is_tested(node, page):
    page.goto(f"{node.url}node")
    expect(page.locator("#state")).to_contain_text("OpenVINO")
    page.get_by_role("button", name="Test").click()
    expect(page.get_by_role("status")).to_have_text(f"{node.pacs.address} answers.")
    with node.pacs.down():
        page.get_by_role("button", name="Test").click()
        expect(page.locator(".problem[role=status]")).to_contain_text(node.pacs.address)
