import csv
import json
import shutil

import cv2
import numpy as np
import pytest
from PIL import Image

from conformance.phantom import as_pyramid, draw_core
from dicom_io.convert.slide_writer import write_slide
from models.base.errors import DataError
from models.case.diagnoses import Grade
from models.grading.gleason import GleasonScore
from tests.support import gleason_node, identity_with, shared, whole_core, write_tiff
from training.data.annotations.label_maps import label_map
from training.data.cohort import read_cohort
from training.data.labels import CANCER_LABELS, Label
from training.data.sample import Sample

UM_PER_PX = 14.4


@pytest.fixture(scope="module")
def core():
    """4 mm long. The tests mark its pixels from 2000 to 3200, which is 125 to 200 in a label map."""
    return np.pad(draw_core(), ((0, 500), (0, 0), (0, 0)), "edge")


def labels_of(sample):
    with sample.open() as slide:
        return label_map(sample, slide, UM_PER_PX)


def labelled(files, annotation, um_per_px=None):
    return labels_of(
        Sample(
            "", tuple(files), "lab", "1", Label.PATTERN_4, Grade(4, GleasonScore(4, 4)), um_per_px, annotation
        )
    )


def assert_marks_the_stretch(found, slack_px):
    columns = np.flatnonzero((found.labels == Label.PATTERN_4).any(axis=0))
    assert (columns.min(), columns.max()) == pytest.approx((125, 200), abs=slack_px)
    inner = np.s_[:, 125 + slack_px : 200 - slack_px]
    assert (found.labels[inner][found.masks.tissue[inner]] == Label.PATTERN_4).all()
    assert not found.labels[~found.masks.tissue].any()
    assert found.doubt is None


@pytest.mark.parametrize("ink", [(30, 60, 170), (30, 130, 70), (20, 20, 25)])
def test_a_pen_line_labels_the_whole_width_beside_it(core, tmp_path, ink):
    marked = cv2.rectangle(core.copy(), (2000, 1400), (3200, 1540), ink, cv2.FILLED)
    found = labelled([write_tiff(tmp_path / "a.tiff", marked)], "pen")
    assert_marks_the_stretch(found, 16)
    assert Label.BENIGN not in found.labels


def test_a_pen_line_between_two_cores_labels_the_nearer(core, tmp_path):
    marked = cv2.rectangle(np.vstack([core, core]), (2000, 1200), (3200, 1340), (30, 60, 170), cv2.FILLED)
    upper, lower = np.array_split(labelled([write_tiff(tmp_path / "a.tiff", marked)], "pen").labels, 2)
    assert upper.any()
    assert not lower.any()


def feature(name, *rings):
    geometry = {
        "type": "Polygon",
        "coordinates": [[[a, b], [c, b], [c, d], [a, d], [a, b]] for a, b, c, d in rings],
    }
    return {
        "type": "Feature",
        "geometry": geometry,
        "properties": {"objectType": "annotation", "classification": name and {"name": name}},
    }


def test_qupath_outlines_count_the_pixels_of_a_dicom_slides_finest_level(core, tmp_path):
    (finest,) = as_pyramid(cv2.resize(core, None, fx=2, fy=2), downsamples=[1])
    levels = [type(finest)(finest.pixels, type(finest.spacing)(0.45, 0.45)), *as_pyramid(core)]
    files = write_slide(levels, identity_with(), tmp_path / "slide")
    features = [
        feature("Gleason 4", (4000, 0, 6400, 3000)),
        feature("Stroma", (0, 0, 8000, 3500), (0, 0, 2000, 3500)),
    ]
    (tmp_path / "a.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    found = labelled(files, tmp_path / "a.geojson")
    assert_marks_the_stretch(found, 2)
    assert found.masks.tissue[50, 40]  # in the hole of the stroma's outline
    assert found.labels[50, [40, 100, 220]].tolist() == [Label.UNKNOWN, Label.BENIGN, Label.BENIGN]


@pytest.mark.parametrize(("name", "message"), [("Tumor?", "the class 'Tumor\\?'"), (None, "no class")])
def test_an_outline_of_unknown_meaning_is_refused(core, tmp_path, name, message):
    (tmp_path / "a.geojson").write_text(json.dumps([feature(name, (0, 0, 900, 900))]))
    with pytest.raises(DataError, match=message):
        labelled([write_tiff(tmp_path / "a.tiff", core)], tmp_path / "a.geojson")


@pytest.mark.parametrize(("provider", "benign", "cancer"), [("karolinska", 1, 2), ("radboud", 2, 4)])
@pytest.mark.parametrize("most_whole_px", [0, 1e9])
def test_each_panda_centres_masks(core, tmp_path, monkeypatch, provider, benign, cancer, most_whole_px):
    monkeypatch.setattr("training.data.annotations.mask_files.MOST_WHOLE_PX", most_whole_px)
    mask = np.zeros_like(core)
    mask[..., 0], mask[:, 2000:3200, 0] = benign, cancer
    write_tiff(tmp_path / "train_images/x.tiff", core)
    write_tiff(tmp_path / "train_label_masks/x_mask.tiff", mask)
    (tmp_path / "train.csv").write_text(
        f"image_id,data_provider,isup_grade,gleason_score\nx,{provider},4,4+4\n"
    )
    found = labels_of(*read_cohort([tmp_path]))
    assert_marks_the_stretch(found, 2)
    assert found.labels[50, 100] == Label.BENIGN


@pytest.fixture
def radboud_core(tmp_path):
    """In PANDA's layout, with the score that a test gives it."""
    for folder, file in (("train_images", whole_core()), ("train_label_masks", whole_core(is_mask=True))):
        (tmp_path / folder).mkdir()
        shutil.copy(file, tmp_path / folder)

    def scored(score):
        (tmp_path / "train.csv").write_text(
            f"image_id,data_provider,gleason_score\n{whole_core().stem},radboud,{score}"
        )
        return tmp_path

    return scored


def test_a_real_mask_of_glands_becomes_regions_with_their_patterns(radboud_core):
    found = labels_of(*read_cohort([radboud_core("4+3")]))
    cancer = np.isin(found.labels, CANCER_LABELS)
    assert cancer.any(axis=1).sum() * UM_PER_PX / 1000 == pytest.approx(3.1, abs=0.3)
    assert cancer.sum() / found.masks.tissue.sum() > 0.6
    assert (found.labels == Label.PATTERN_4).sum() > (found.labels == Label.PATTERN_3).sum() > 0


def test_the_score_overrules_a_masks_pattern(radboud_core):
    found = labels_of(*read_cohort([radboud_core("4+5")]))
    assert set(np.unique(found.labels)) == {Label.UNKNOWN, Label.BENIGN, Label.CANCER, Label.PATTERN_4}


def test_the_preview_counts_the_real_cores_patches_and_refuses_what_train_would(radboud_core, tmp_path):
    folder = radboud_core("4+3")
    previewed = gleason_node("preview", folder, "--out", tmp_path / "out")
    with (tmp_path / "out/preview.csv").open(encoding="utf-8-sig") as file:
        (row,) = csv.DictReader(file)
    assert int(row["cancer_patches"]) > 3 * int(row["benign_patches"]) + 60
    trained = gleason_node("train", folder, "--out", tmp_path / "model")
    assert (previewed.returncode, trained.returncode) == (2, 2)
    assert previewed.stderr.splitlines()[-1] == trained.stderr.splitlines()[-1]


@pytest.mark.parametrize("strength", [1, 0.35])
def test_real_ink_labels_the_tissue_beside_it_and_pale_tissue_is_found(tmp_path, strength):
    """The picture's scale is not known; 1.25 µm per pixel is the coarsest that is graded."""
    pixels = np.asarray(Image.open(shared("prostate/pen/biopsy_with_ink.jpg")))
    is_ink = cv2.dilate((pixels[..., 2].astype(int) - pixels[..., 0] > 50).astype(np.uint8), np.ones((9, 9)))
    paler = 243 * (np.minimum(pixels, 243) / 243) ** strength
    Image.fromarray(np.where(is_ink[..., None], pixels, paler).astype(np.uint8)).save(tmp_path / "a.png")
    found = labelled([tmp_path / "a.png"], "pen", 1.25)
    assert found.masks.area_mm2(found.masks.tissue) == pytest.approx(2.5, abs=0.3)
    columns = np.flatnonzero(found.labels.any(axis=0)) * UM_PER_PX / 1.25
    assert 3500 < columns.min() < 3800 < columns.max() < 4200
    assert not (found.masks.pen & found.masks.tissue).any()


def test_the_preview_shows_labels_and_doubts_and_keeps_text_as_text(core, tmp_path):
    write_tiff(tmp_path / "<b>a.tiff", core)
    (tmp_path / "broken.svs").write_text("?")
    (tmp_path / "slides.csv").write_text("slide,patient,isup,annotation\n<b>a,1,1,pen\nbroken,2,0,")
    run = gleason_node("preview", tmp_path, "--out", tmp_path / "out")
    assert "the pen marks no cancer; the grade alone is used" in run.stdout
    assert run.returncode == 2
    assert "1 of 2 samples cannot be used" in run.stderr
    page = (tmp_path / "out/preview.html").read_text("utf-8")
    assert "&lt;b&gt;a" in page
    assert "neither a slide nor a picture" in page
    (picture,) = (np.asarray(Image.open(path)).astype(int) for path in (tmp_path / "out").glob("*.png"))
    slide, labels = np.array_split(picture, 2)
    assert (slide[..., 2] - labels[..., 2] > 50).mean() > 0.2  # yellow, for pattern 3
