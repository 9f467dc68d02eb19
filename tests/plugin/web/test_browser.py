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
    page.locator("#midline").uncheck()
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
    for link in ("cases", "slides"):
        tab_to(f"td a[href*={link}]")
        with page.expect_navigation():
            page.keyboard.press("Enter")
    tab_to("[name=grade]")
    type_fields(page, "4+3", "0,6")
    expect(page.get_by_text("ada: 4+3")).to_be_visible()
    expect(page.locator("[name=length_mm]")).to_have_value("0.6")


def test_the_worklist_follows_an_analysis_by_itself(node, page, tmp_path):
    page.goto(node.url)
    identity = identity_with("LIVE", AccessionNumber="LIVE-1")
    send(node, small_slide(tmp_path, identity, long_drawing()))
    expect(page.locator("#now progress")).to_be_visible()
    expect(page.get_by_role("row").filter(has_text="LIVE-1")).to_contain_text("ISUP")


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
    (report,) = wait_until(lambda: [one for one in node.pacs.reports() if one.AccessionNumber == "UP-2"])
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
