"""From `analyze` on a small archive to `evaluate` on its results."""

import csv
import json
import os
import shutil

import cv2
import numpy as np
import pytest
import tifffile
from PIL import Image

from conformance.phantom import as_pyramid
from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.scanner_file import scanned_corner_px
from models.bundle import STARTER_BUNDLE, Bundle
from plugin.config.settings import Settings
from plugin.pipeline.batch import analyse_files
from plugin.pipeline.exports.sources import duration
from plugin.pipeline.study.predictions import Study
from tests.support import (
    benign_tissue,
    gleason_node,
    identity_with,
    shared,
    small_drawing,
    small_slide,
    write_tiff,
)

PATTERN = r"(?P<accession>S\d+)-(?P<specimen>[A-Z])-(?P<level>\d)(-(?P<stain>\w+))?"
SETTINGS = Settings(containers={"pattern": PATTERN})
TISSUE_PX = 150, 100, 900, 560  # of the small drawing, at 0.9 µm


class KilledError(BaseException):
    pass


def analyse(inputs, out, settings=SETTINGS, resume=None, killed_at=None):
    """Returns the batch, and the titles of the slides that were begun."""
    titles = []

    def progress(title, done):
        if title not in titles:
            titles.append(title)
        if len(titles) == killed_at:
            raise KilledError

    bundle = Bundle.open(STARTER_BUNDLE)
    return analyse_files([inputs], out, bundle, settings, progress, lambda *_: None, None, resume), titles


def rows_of(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """S1 has cancer in A, with a rescan and an immunostain, and none in B. S2 has cancer, as a TIFF."""
    folder, study = tmp_path_factory.mktemp("archive"), identity_with().StudyInstanceUID
    scans = folder / "scans"

    def of_s1(container):
        return identity_with(container, StudyInstanceUID=study, AccessionNumber="S1", PatientID="0017")

    (finest,) = as_pyramid(cv2.resize(small_drawing(), None, fx=2, fy=2), downsamples=[1])
    levels = [type(finest)(finest.pixels, type(finest.spacing)(0.45, 0.45)), *as_pyramid(small_drawing())]
    write_slide(levels, of_s1("S1-A-1"), scans / "first")
    small_slide(scans / "rescan", of_s1("S1-A-1"))
    small_slide(scans / "stain", of_s1("S1-A-2-PIN4"))
    small_slide(scans / "benign", of_s1("S1-B-1"), benign_tissue())
    write_tiff(scans / "S2-A-1.tiff", small_drawing())
    small_slide(
        scans / "coarse", identity_with("S3-A-1", AccessionNumber="S3", PatientID="19"), downsamples=[4]
    )
    analyse(scans, folder / "results")
    return folder / "results"


def evaluated(results, tmp_path, text, truth_for=None):
    (tmp_path / "lab.csv").write_text(text)
    found = Study(tmp_path / "lab.csv", results, None, None, truth_for, None, None).to_evaluate(
        tmp_path, print
    )
    return found.predictions, {entry.row or entry.name for entry in found.joined.unmatched}


def test_the_tables_say_what_the_results_and_the_case_summaries_do(results):
    slides = rows_of(results / "slides.csv")
    assert sorted((row["slide"], row["status"], row["reason_code"]) for row in slides) == [
        ("S1-A-1", "cancer", ""),
        ("S1-A-1", "cancer", ""),
        ("S1-A-2-PIN4", "not_assessed", "other_stain"),
        ("S1-B-1", "benign", ""),
        ("S2-A-1", "cancer", ""),
        ("S3-A-1", "not_assessed", "too_coarse"),
    ]
    cores = rows_of(results / "cores.csv")
    for row in slides:
        result = json.loads((results / row["folder"] / "result.json").read_text("utf-8"))
        assert row["cancer_probability"] == str(result["cancer_probability"]).replace("None", "")
        found = [int(core["isup"]) for core in cores if core["folder"] == row["folder"]]
        assert found == [core["isup"] for core in result["cores"]]
    summaries = [json.loads(path.read_text("utf-8")) for path in results.glob("*.case-summary.json")]
    keys = "accession", "status", "positive_cores", "total_cores"
    cases = sorted([row[key] for key in keys] for row in rows_of(results / "cases.csv"))
    assert cases == sorted([str(summary[key]) for key in keys] for summary in summaries)
    assert cases[0][:3] == ["S1", "cancer", "1"]


def outlined_box(folder, kind):
    features = json.loads((folder / "outlines.geojson").read_text("utf-8"))["features"]
    (feature,) = (feature for feature in features if feature["properties"]["classification"]["name"] == kind)
    (ring,) = feature["geometry"]["coordinates"]
    assert ring[0] == ring[-1]
    return np.array([*np.min(ring, axis=0), *np.max(ring, axis=0)])


def test_outlines_lie_on_the_tissue_in_pixels_of_the_full_resolution(results):
    folder_of = {
        row["file"].split("/scans/")[1][:5]: results / row["folder"]
        for row in rows_of(results / "slides.csv")
    }
    for name, finer in (("first", 2), ("resca", 1), ("S2-A-", 1)):
        for kind in ("Core", "Tumor"):
            assert outlined_box(folder_of[name], kind) / finer == pytest.approx(TISSUE_PX, abs=35), name


def test_outlines_count_from_the_scanned_area_as_qupath_does(tmp_path):
    """A Leica file places its picture on the whole glass."""
    pixels, (left, top) = small_drawing(), (2000, 1000)
    description = f"""<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">
        <collection sizeX="{900 * 4000}" sizeY="{900 * 2400}"><image><creationDate>2026</creationDate>
        <pixels sizeX="1100" sizeY="700"><dimension sizeX="1100" sizeY="700" r="0" ifd="0"/></pixels>
        <view sizeX="{900 * 1100}" sizeY="{900 * 700}" offsetX="{900 * left}" offsetY="{900 * top}"/>
        <scanSettings><objectiveSettings><objective>10</objective></objectiveSettings><illuminationSettings>
        <illuminationSource>brightfield</illuminationSource></illuminationSettings></scanSettings>
        </image></collection></scn>"""
    scale = {"resolution": (1e4 / 0.9,) * 2, "resolutionunit": "CENTIMETER"}
    tifffile.imwrite(
        tmp_path / "a.scn", pixels, tile=(256, 256), description=description, metadata=None, **scale
    )
    assert scanned_corner_px(tmp_path / "a.scn") == (left, top)
    (name,) = analyse(tmp_path / "a.scn", tmp_path / "out")[0].results
    assert outlined_box(tmp_path / "out" / name, "Core") == pytest.approx(TISSUE_PX, abs=35)


def test_slides_are_joined_with_rescans_once_and_without_immunostains(results, tmp_path):
    (tmp_path / "lab.csv").write_text(
        "Slide ID,MRN,Grade Group,Tumour length (mm)\nS1-A-1,17,HGPIN,\nS1-A-2-PIN4,17,3+3,\n"
        "s1_b_1,17,3+3=6 (GG1),<1\nS3-A-1,19,4+4,2 mm\nS4-A-1,20,benign,\n"
    )
    run = gleason_node("evaluate", tmp_path / "lab.csv", "--results", results, "--out", tmp_path)
    assert "2 slides of 1 patients; 1 not assessed; 1 not H&E" in run.stdout, run.stderr
    assert [(row["side"], row["name"]) for row in rows_of(tmp_path / "unmatched.csv")] == [
        ("table", "S4-A-1"),
        ("results", "S2-A-1"),
    ]
    assert [(row["slide"], row["disagreement"]) for row in rows_of(tmp_path / "discordant.csv")] == [
        ("s1_b_1", "missed cancer"),
        ("S1-A-1", "benign flagged"),
    ]
    assert "gallery-pictures/missed_cancer-1-1.jpg" in (tmp_path / "gallery.html").read_text("utf-8")
    assert "benign_flagged-1-1-focus-1.jpg" in (tmp_path / "gallery.html").read_text("utf-8")
    stored = {path.read_bytes() for path in results.glob("S1-A-1*/focus-1.jpg")}
    assert (tmp_path / "gallery-pictures/benign_flagged-1-1-focus-1.jpg").read_bytes() in stored
    picture = np.asarray(Image.open(tmp_path / "gallery-pictures/benign_flagged-1-1.jpg")).astype(int)
    plain, heated = np.array_split(picture, 2, axis=int(picture.shape[1] > 1.6 * picture.shape[0]))
    is_tissue, is_blue = plain[..., 1] < 215, heated[..., 2] - heated[..., 0] > 60
    assert (is_tissue & is_blue).sum() / (is_tissue | is_blue).sum() > 0.75


def test_specimens_and_cases_are_compared_as_the_product_reports_them(results, tmp_path):
    table = "Accession,Part,Diagnosis\nS1,A,4+4\nS1,B,ASAP\nS2,A,benign\nS3,A,benign\nS3,B,benign"
    found, unmatched = evaluated(results, tmp_path, table)
    (specimen,) = (
        row
        for row in rows_of(results / "specimens.csv")
        if (row["accession"], row["specimen"]) == ("S1", "A")
    )
    first, second = found.judged
    assert (first.slide, first.patient, first.isup, second.slide) == ("S1 A", "17", 4, "S2 A")
    assert first.predicted_isup == int(specimen["highest_isup"]) > 0
    assert first.predicted_length_mm == float(specimen["cancer_length_mm"])
    assert ([row.slide for row in (*found.asap, *found.declined)], unmatched) == (["S1 B", "S3 A"], {6})

    cases, unmatched = evaluated(results, tmp_path, table, "case")
    assert [(row.slide, row.isup) for row in cases.judged] == [("S1", 4), ("S2", 0)]
    assert (len(cases.judged[0].shown), unmatched) == (3, set())


def test_a_slide_that_the_model_learned_from_is_known_under_any_name(tmp_path):
    by_size = sorted(shared("prostate/panda/train_images").iterdir(), key=lambda path: path.stat().st_size)
    (tmp_path / "scans").mkdir()
    shutil.copy(by_size[20], tmp_path / "scans/renamed.tiff")  # the smallest have too little tissue
    write_tiff(tmp_path / "scans/new.tiff", small_drawing())
    analyse(tmp_path / "scans", tmp_path / "results")
    found, _ = evaluated(tmp_path / "results", tmp_path, "slide,isup\nrenamed,0\nnew,4")
    assert {row.slide: row.is_learned for row in found.judged} == {"renamed": True, "new": False}


def test_a_killed_run_goes_on_and_skips_only_what_is_unchanged(tmp_path):
    scans, out = tmp_path / "scans", tmp_path / "out"
    files = [small_slide(scans / name, identity_with(name), downsamples=[4])[0] for name in "abc"]
    with pytest.raises(KilledError):
        analyse(scans, out, killed_at=2)
    first = next(out.glob("a-*/report.dcm")).read_bytes()
    batch, titles = analyse(scans, out)
    assert (batch.kept, len(batch.results), len(rows_of(out / "slides.csv"))) == (1, 3, 3)
    assert titles[0] == "Slide 2 of 3"
    assert titles[1].startswith("Slide 3 of 3, about ")
    assert next(out.glob("a-*/report.dcm")).read_bytes() == first

    assert analyse(scans, out)[0].kept == 0  # a finished run is repeated whole
    assert next(out.glob("a-*/report.dcm")).read_bytes() != first
    assert analyse(scans, out, resume=True)[0].kept == 3
    os.utime(files[0], (1, 1))
    assert analyse(scans, out, resume=True)[0].kept == 2
    os.utime(files[1], (1, 1))
    assert analyse(scans, out, resume=False)[0].kept == 0
    assert analyse(scans, out, SETTINGS.model_copy(update={"serial_sections": True}), True)[0].kept == 0


def test_another_model_judges_anew(tmp_path):
    small_slide(tmp_path / "scans", downsamples=[4])
    analyse(tmp_path / "scans", tmp_path / "out")
    bundle = Bundle.open(STARTER_BUNDLE)
    rule = bundle.manifest.rule.model_copy(update={"cancer_threshold": 0.123})
    other = Bundle(bundle.folder, bundle.manifest.model_copy(update={"rule": rule}))
    quiet = [lambda *_: None] * 2
    assert (
        analyse_files([tmp_path / "scans"], tmp_path / "out", other, SETTINGS, *quiet, None, True).kept == 0
    )


def test_a_labs_own_table_is_not_overwritten(tmp_path):
    small_slide(tmp_path / "scan", downsamples=[4])
    (tmp_path / "slides.csv").write_text("slide,isup\n")
    assert analyse(tmp_path, tmp_path)[0].tables[0].name == "slides.results.csv"
    assert (tmp_path / "slides.csv").read_text() == "slide,isup\n"


def test_the_time_left_in_words():
    assert [duration(seconds) for seconds in (0.2, 89, 600, 7190)] == ["1 s", "89 s", "10 min", "2 h 0 min"]
