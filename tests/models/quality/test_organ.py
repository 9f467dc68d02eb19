"""The starter learned from these other organs, so this tests the way to a result, and not its rates."""

import shutil
from dataclasses import replace

import cv2
import numpy as np
import pytest
from PIL import Image

from conformance.phantom import as_pyramid, draw_small_core
from dicom_io.read.scanner_file import open_scanner_file
from models.analysis import Model, assess_scan
from models.base.errors import NotAssessableError
from models.bundle import REFERENCE_FILE, STARTER_BUNDLE, Bundle
from models.networks.recipe import FAST, PAPER
from models.quality.evidence import PatchSample
from models.quality.organ import OrganTest
from models.quality.out_of_distribution import Reference
from models.slide.levels import Box
from models.slide.reading import read_scaled
from tests.support import shared, whole_core


@pytest.fixture(scope="module")
def model():
    return Model.load(Bundle.open(STARTER_BUNDLE))


@pytest.fixture(scope="module")
def cancer():
    with open_scanner_file(whole_core()) as slide:
        return read_scaled(slide[0], Box(0, 0, 1100, 2600), 0.9)


def picture(name, um_per_px, box):
    pixels = np.asarray(Image.open(shared(f"foreign/{name}.jpg")))[box.slices]
    return cv2.resize(pixels, None, fx=um_per_px / 0.9, fy=um_per_px / 0.9, interpolation=cv2.INTER_AREA)


def liver():
    return picture("liver", 1, Box(1000, 100, 1100, 750))


def on_one_slide(*pieces):
    width = max(piece.shape[1] for piece in pieces) + 200
    padded = [
        np.pad(piece, ((200, 200), (100, width - 100 - piece.shape[1]), (0, 0)), constant_values=250)
        for piece in pieces
    ]
    return as_pyramid(np.vstack(padded))


def with_reference(folder, **changes):
    shutil.copytree(STARTER_BUNDLE, folder)
    replace(Reference.load(folder / REFERENCE_FILE), **changes).save(folder / REFERENCE_FILE)
    return Model.load(replace(Bundle.open(STARTER_BUNDLE), folder=folder))


def test_another_organ_is_not_assessed(model):
    with pytest.raises(NotAssessableError, match="not prostate") as raised:
        assess_scan(on_one_slide(liver()), model)
    assert raised.value.code == "other_organ"


@pytest.mark.parametrize(
    ("name", "um_per_px", "box"),
    [
        ("colon", 1.052, Box(1200, 800, 450, 450)),
        ("lymph-node", 1, Box(1050, 1300, 450, 450)),
        ("fat", 1.011, Box(1200, 800, 450, 450)),
    ],
)
def test_ordinary_tissue_beside_a_core_is_no_cancer_and_makes_no_slide_foreign(
    model, cancer, name, um_per_px, box
):
    found, _ = assess_scan(on_one_slide(cancer, picture(name, um_per_px, box)), model)
    assert not {"unfamiliar_tissue", "foreign_focus"} & set(found.warning_codes)
    assert found.foci
    assert max(focus.y_mm for focus in found.foci) < (len(cancer) + 400) * 0.9 / 1000


def test_another_organs_carcinoma_beside_a_core_is_named(model, cancer):
    found, _ = assess_scan(
        on_one_slide(cancer, picture("bladder-BL-A13I", 0.8, Box(200, 200, 500, 500))), model
    )
    beside = [focus.y_mm > (len(cancer) + 400) * 0.9 / 1000 for focus in found.foci]
    assert [focus.looks_foreign for focus in found.foci] == beside
    (warning,) = (warning for warning in found.warnings if warning.code == "foreign_focus")
    assert warning.text.startswith(f"Unfamiliar tissue in focus {beside.index(True) + 1} ")
    assert "unfamiliar_tissue" not in found.warning_codes


@pytest.mark.parametrize(("pattern", "status"), [(0, "benign"), (3, "cancer"), (4, "cancer"), (5, "cancer")])
def test_a_drawing_keeps_its_numbers(model, pattern, status):
    assert assess_scan(on_one_slide(draw_small_core([pattern], length_mm=1.6)), model)[0].status == status


def test_a_model_that_was_shown_no_other_organs_borrows_the_test(tmp_path):
    with pytest.raises(NotAssessableError, match="not prostate"):
        assess_scan(on_one_slide(liver()), with_reference(tmp_path / "m", organ_classifier=None))


def test_a_bundle_of_an_earlier_release_declines_no_organ(tmp_path):
    earlier = with_reference(tmp_path / "m", organ_classifier=None, organ_scale=None)
    assert assess_scan(on_one_slide(liver()), earlier)[0].status != "not_assessed"


@pytest.mark.parametrize("recipe", [PAPER, FAST.model_copy(update={"um_per_px": 0.45, "window_px": 448})])
def test_the_borrowed_test_sees_the_same_tissue_in_any_recipes_patch(model, cancer, recipe):
    borrowed = OrganTest.borrowed(STARTER_BUNDLE / REFERENCE_FILE, model.ensembles.runtime)

    def score(pixels, recipe):
        half = round(recipe.window_px * recipe.um_per_px / 0.9 / 2)
        around = pixels[400 - half : 400 + half, 550 - half : 550 + half]
        patch = cv2.resize(around, (recipe.window_px,) * 2, interpolation=cv2.INTER_LANCZOS4)
        return borrowed(
            PatchSample(np.zeros(1), [patch], [np.ones((recipe.window_px // 16,) * 2)]), recipe
        ).median

    for pixels in (liver(), cancer[1000:]):
        assert score(pixels, recipe) == pytest.approx(score(pixels, FAST), rel=0.04)
