"""Marks, fills and lost tiles, through the whole method with the starter model."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from conformance.phantom import as_pyramid
from dicom_io.read.scanner_file import open_scanner_file
from models.analysis import Model, assess_scan
from models.base.errors import NotAssessableError
from models.bundle import STARTER_BUNDLE, Bundle
from models.grading.decision import Limits
from models.slide.levels import Box, tiles
from models.slide.reading import read_scaled
from tests.slide_forms import analyse_in_process
from tests.support import shared

TWINS = {
    "black_cancer": "plain_half",
    "violet_pen_cancer": "plain_half",
    "glass_dark_cancer": "plain_half",
    "black_benign_two": "plain_benign_two",
    "coverslip_benign": "plain_benign",
}
TILE_PX = 256


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    @cache
    def result_of(name):
        (result,) = analyse_in_process(
            shared(f"awkward/{name}"), tmp_path_factory.mktemp("out")
        ).results.values()
        return result

    return result_of


@pytest.mark.parametrize("name", TWINS)
def test_it_gives_the_result_of_its_plain_twin(analysed, name):
    found, plain = analysed(name), analysed(TWINS[name])
    assert found.status == plain.status == ("cancer" if "cancer" in name else "benign")
    assert (len(found.cores), found.warning_codes) == (len(plain.cores), plain.warning_codes)
    assert abs(found.isup - plain.isup) <= 1
    assert found.cancer_length_mm == pytest.approx(plain.cancer_length_mm, abs=0.2)
    assert found.tissue_length_mm == pytest.approx(plain.tissue_length_mm, abs=0.2)


def test_blank_tiles_in_the_graded_level_are_not_assessed(analysed):
    assert analysed("blank_tiles").reason_code == "too_little_judged"


def pixels_of(name):
    with open_scanner_file(shared(f"awkward/{name}/{name}.tif")) as (level, *_):
        scale = level.spacing.x_um / 0.9
        return read_scaled(level, Box(0, 0, int(level.width_px * scale), int(level.height_px * scale)), 0.9)


@pytest.fixture(scope="module")
def status_of():
    model = Model.load(Bundle.open(STARTER_BUNDLE))

    def status_of(slide):
        try:
            return assess_scan(slide, model)[0].status
        except NotAssessableError:
            return "not_assessed"

    return status_of


@pytest.fixture(scope="module")
def small_cancer():
    """Benign tissue beside four tiles of cancer, on real glass. Also all tiles, and those four."""
    benign, cancer = pixels_of("plain_benign"), pixels_of("plain_tiff")
    pixels = np.full((6 * TILE_PX, 12 * TILE_PX, 3), 255, np.uint8)
    rows, columns = np.nonzero(benign[..., 1] < 200)
    benign = benign[rows.min() : rows.max(), columns.min() : columns.max()][: 4 * TILE_PX, : 7 * TILE_PX]
    pixels[TILE_PX : TILE_PX + len(benign), TILE_PX : TILE_PX + benign.shape[1]] = benign
    focus = Box(9, 2, 2, 2).scaled(TILE_PX)
    top, left = (np.array(cancer.shape[:2]) // 2 - TILE_PX).tolist()
    pixels[focus.slices] = cancer[Box(left, top, focus.width, focus.height).slices]
    glass = np.random.default_rng(0).integers(238, 246, (*pixels.shape[:2], 1), np.uint8)
    pixels = np.minimum(pixels, glass)
    in_focus = [tile.moved(focus.left, focus.top) for tile in tiles(focus.width, focus.height, TILE_PX)]
    return pixels, tiles(pixels.shape[1], pixels.shape[0], TILE_PX), in_focus


def test_that_slide_is_cancer_and_benign_without_its_focus(small_cancer, status_of):
    pixels, every, in_focus = small_cancer
    without = pixels.copy()
    for tile in in_focus:
        without[tile.slices] = pixels[every[0].slices]
    assert (status_of(as_pyramid(pixels)), status_of(as_pyramid(without))) == ("cancer", "benign")


@pytest.mark.parametrize("seed", range(12))
def test_whatever_happens_to_the_graded_levels_tiles_cancer_is_not_benign(small_cancer, status_of, seed):
    pixels, every, in_focus = small_cancer
    rng, spoiled = np.random.default_rng(seed), pixels.copy()
    in_tissue = [tile for tile in every if pixels[tile.slices].mean() < 200 and tile not in in_focus]
    for tile in [*in_focus, *rng.choice(every, seed)]:
        other = rng.choice(in_tissue)
        match seed % 4:
            case 0:
                spoiled[tile.slices] = rng.choice([0, 128, 243, 255])
            case 1:
                spoiled[tile.slices] = pixels[tile.slices].mean(axis=(0, 1))
            case 2:
                spoiled[tile.slices] = pixels[other.slices]
            case 3:
                spoiled[tile.slices], spoiled[other.slices] = pixels[other.slices], pixels[tile.slices]
    assert status_of([as_pyramid(spoiled)[0], as_pyramid(pixels)[1]]) != "benign"


@pytest.mark.parametrize("grey", [0, 128, 255])
@pytest.mark.parametrize("downsamples", [(1,), (1, 4)])
def test_tissue_that_is_cut_off_by_blank_tiles_in_all_levels_is_not_benign(
    small_cancer, status_of, grey, downsamples
):
    spoiled = small_cancer[0].copy()
    spoiled[:, 6 * TILE_PX :] = grey
    assert status_of(as_pyramid(spoiled, downsamples=downsamples)) == "not_assessed"


def test_a_suspicious_slide_that_is_declined_for_blank_tiles_names_its_spot(small_cancer):
    model = Model.load(Bundle.open(STARTER_BUNDLE))
    never_sure = model.manifest.rule.model_copy(update={"fitted_limits": Limits(lower=0.2, upper=1)})
    model = replace(model, manifest=model.manifest.model_copy(update={"rule": never_sure}))
    pixels = small_cancer[0]
    assert assess_scan(as_pyramid(pixels), model)[0].status == "suspicious"
    spoiled = pixels.copy()
    spoiled[Box(3, 2, 2, 2).scaled(TILE_PX).slices] = 255
    with pytest.raises(
        NotAssessableError, match=r"blank .*suspicious spot lies at x 2\.[1-5] mm, y 0\.[5-9] mm"
    ):
        assess_scan([as_pyramid(spoiled)[0], as_pyramid(pixels)[1]], model)
