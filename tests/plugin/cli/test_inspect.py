import json
import os

import pytest
from PIL import Image
from typer.testing import CliRunner

from conformance.phantom import draw_small_core, lay_sections
from plugin.cli.app import app
from tests.support import gleason_node, identity_with, small_slide

PATTERN = r"(?P<accession>S\d+-\d+)-(?P<specimen>[A-Z])(?P<block>\d)-(?P<stain>\w+)"


@pytest.fixture(scope="module")
def glass():
    """Three levels of two cores."""
    return lay_sections([draw_small_core((0, 4), seed=1, length_mm=3), draw_small_core(seed=2)], levels=3)


def picture(glass, path, um_per_px=9):
    Image.fromarray(glass).reduce(round(um_per_px / 0.9)).save(path)
    return path


def inspected(out):
    found = (json.loads(path.read_text("utf-8")) for path in out.glob("*/inspect.json"))
    return {slide["container_id"]: slide for slide in found}


def inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *map(str, arguments)])


def test_it_counts_and_draws_without_loading_a_network(glass, tmp_path):
    path, out = picture(glass, tmp_path / "Glass 7.png"), tmp_path / "out"
    listing_imports = os.environ | {"PYTHONPROFILEIMPORTTIME": "1"}
    run = gleason_node("inspect", path, "--out", out, "--um-per-px", "9", env=listing_imports)
    assert run.returncode == 0, run.stderr
    slide = inspected(out)["Glass 7"]
    assert (slide["cores"], slide["levels"], slide["stain_by_pixels"]) == (2, 3, "h_and_e")
    assert slide["core_lengths_mm"] == pytest.approx([3, 2.4], abs=0.15)
    assert next(line for line in run.stdout.splitlines() if "Glass 7" in line).split()[-2:] == ["2", "3"]
    with Image.open(next(out.glob("*/inspect.png"))) as drawn:
        assert {(0, 114, 178), (213, 94, 0)} <= {colour for _, colour in drawn.getcolors(2**24)}
    imported = {line.rpartition("|")[2].strip() for line in run.stderr.splitlines()}
    assert imported & {"cv2", "keras", "tensorflow", "xgboost", "openvino"} == {"cv2"}


def test_the_coarsest_picture_is_enough(glass, tmp_path):
    inspect(picture(glass, tmp_path / "a.png", 49.5), "--out", tmp_path / "out", "--um-per-px", 50)
    slide = inspected(tmp_path / "out")["a"]
    assert (slide["cores"], slide["levels"]) == (2, 3)


def test_it_shows_how_the_settings_file_each_slide(glass, tmp_path):
    small_slide(tmp_path / "in/dicom", identity_with("S26-1-A1-HE", AccessionNumber="S26-2"))
    for name in ("S26-1-B2-p63", "stray"):
        picture(glass, tmp_path / f"in/{name}.jpg")
    config = tmp_path / "settings.toml"
    config.write_text(f"serial_sections = true\n[containers]\npattern = '{PATTERN}'\n")
    run = inspect(tmp_path / "in", "--out", tmp_path / "out", "--um-per-px", 9, "--config", config)
    slides = inspected(tmp_path / "out")
    stained = slides["S26-1-B2-p63"]
    assert [stained[key] for key in ("accession", "specimen", "block", "stain")] == ["S26-1", "B", "2", "p63"]
    assert (stained["cores"], stained["levels"]) == (1, 6)
    for note in ("S26-1-B2-p63: The stain is named as p63", "stray: Neither the pattern", "contradicts"):
        assert note in run.output


def test_a_slide_that_cannot_be_read_says_why_and_stops_no_other(glass, tmp_path):
    small_slide(tmp_path / "in/dicom")
    picture(glass, tmp_path / "in/unscaled.png")
    run = inspect(tmp_path / "in/dicom", tmp_path / "in/unscaled.png", "--out", tmp_path / "out")
    slides = inspected(tmp_path / "out")
    assert (run.exit_code, slides["SLIDE"]["cores"], slides["unscaled"]["cores"]) == (1, 1, None)
    assert slides["unscaled"]["reason_code"] == "unknown_scale"


def test_empty_glass_has_no_cores(tmp_path):
    Image.new("RGB", (300, 200), (243, 243, 243)).save(tmp_path / "empty.png")
    inspect(tmp_path / "empty.png", "--out", tmp_path / "out", "--um-per-px", 20)
    slide = inspected(tmp_path / "out")["empty"]
    assert (slide["cores"], slide["levels"], slide["reason_code"]) == (0, 0, "no_tissue")
