"""H&E or not. The thresholds were chosen on these pictures."""

import cv2
import numpy as np
import pytest

from models.base.errors import NotAssessableError
from models.quality.checks import require_gradable
from models.quality.stain import Stain, classify_stain
from models.slide.tissue import segment
from tests.models.slide.overviews import (
    ANILINE_BLUE,
    AZURE,
    DAB,
    EOSIN,
    FAST_RED,
    HAEMATOXYLIN,
    UM_PER_PX,
    dye_amounts,
    listed,
    overview,
    overview_of,
    stained,
    stronger,
    with_stroke,
)


def stain_of(pixels, um_per_px=UM_PER_PX):
    return classify_stain(pixels, segment(pixels, um_per_px))


def reason_for(pixels):
    with pytest.raises(NotAssessableError) as raised:
        require_gradable(pixels, segment(pixels, UM_PER_PX))
    return raised.value.reason.code


@pytest.fixture(scope="module")
def prostate():
    return overview("overviews/prostate-e")


@pytest.mark.parametrize("table", ["foreign/pictures.csv", "overviews/pictures.csv", "prostate/fields.csv"])
def test_all_real_h_and_e_passes(table):
    rows = [row for row in listed(table) if row.get("stain", "H&E") == "H&E"]
    assert len(rows) >= 18
    assert [row["image"] for row in rows if stain_of(overview_of(row)) != Stain.H_AND_E] == []


@pytest.mark.parametrize("strength", [0.5, 1, 1.5])
@pytest.mark.parametrize("name", ["ihc-brown", "ihc-red-brown", "giemsa", "pas-diastase"])
def test_a_real_other_stain_is_declined_as_such(name, strength):
    assert reason_for(stronger(overview(f"foreign/{name}"), strength)) == "other_stain"


def test_restained_prostate_is_declined_as_such(prostate):
    nuclei, rest = dye_amounts(prostate)
    glands, basal = (nuclei > np.percentile(nuclei[nuclei > 0.1], percent) for percent in (70, 95))
    stains = {
        "brown": nuclei * HAEMATOXYLIN + rest * DAB,
        "sparse brown": nuclei * HAEMATOXYLIN + basal * 0.8 * DAB,
        "negative": nuclei * HAEMATOXYLIN,
        "PIN4": 0.6 * nuclei * HAEMATOXYLIN + glands * 0.9 * FAST_RED + basal * DAB,
        "trichrome": 0.7 * nuclei * (FAST_RED + HAEMATOXYLIN) + 1.5 * rest * ANILINE_BLUE,
        "Giemsa": 1.5 * (nuclei + rest) * AZURE,
        "PAS": 0.6 * nuclei * HAEMATOXYLIN + glands * 0.6 * EOSIN,
    }
    reasons = {name: reason_for(stained(density)) for name, density in stains.items()}
    assert reasons == dict.fromkeys(stains, "other_stain")


@pytest.mark.parametrize("name", ["prostate-b", "prostate-c", "prostate-f", "lung"])
@pytest.mark.parametrize(("counterstain", "brown"), [(1, 0.25), (1, 0.5), (1.5, 0.5)])
def test_weak_brown_on_a_strong_counterstain_is_declined(name, counterstain, brown):
    nuclei, rest = dye_amounts(overview(f"overviews/{name}"))
    assert reason_for(stained(counterstain * nuclei * HAEMATOXYLIN + brown * rest * DAB)) == "other_stain"


@pytest.mark.parametrize("cast", [0.5, (1.1, 1, 0.9), (0.9, 1, 1.1), (0.92, 1.08, 0.92)])
@pytest.mark.parametrize("rows", [np.s_[:], np.s_[:70], np.s_[70:140], np.s_[120:]])
def test_each_part_of_a_double_immunostain_is_declined_whatever_the_scanners_cast(cast, rows):
    assert reason_for(stronger(overview("foreign/ihc-red-brown")[rows], cast)) == "other_stain"


@pytest.mark.parametrize("name", ["prostate-e", "three-cores", "pancreas-c"])
@pytest.mark.parametrize("spot", [(0.25, 1.5, 1.1), (0.5, 1.1, 1.5)], ids=["blood", "pigment"])
def test_dark_spots_on_pale_h_and_e_are_no_immunostain(name, spot):
    pixels = overview(f"overviews/{name}")
    field = cv2.GaussianBlur(np.random.default_rng(0).standard_normal(pixels.shape[:2]), (0, 0), 4)
    spots = segment(pixels, UM_PER_PX).tissue & (field > np.percentile(field, 92))
    pixels[spots] = pixels[spots] * np.exp(-np.array(spot))
    assert stain_of(pixels) != Stain.OTHER


@pytest.mark.parametrize("factors", [0.4, 1.7, (0.65, 0.55, 0.7)], ids=["pale", "dark", "old"])
def test_pale_dark_and_old_h_and_e_passes(prostate, factors):
    assert stain_of(stronger(prostate, factors)) == Stain.H_AND_E


def test_pigment_in_h_and_e_passes(prostate):
    nuclei, _ = dye_amounts(prostate)
    pigment = (nuclei > np.percentile(nuclei[nuclei > 0.1], 93))[..., 0]
    pigmented = prostate.copy()
    pigmented[pigment] = prostate[pigment] * np.exp(-1.5 * DAB)
    assert stain_of(pigmented) == Stain.H_AND_E


def test_a_part_in_another_colour_is_doubted(prostate):
    nuclei, rest = dye_amounts(prostate)
    end = round(0.45 * prostate.shape[1])
    mixed = np.hstack([stained(0.5 * nuclei * HAEMATOXYLIN + rest * DAB)[:, :end], prostate[:, end:]])
    assert stain_of(mixed) == Stain.DOUBTFUL


@pytest.mark.parametrize("ink", [(30, 60, 170), (30, 130, 70), (120, 60, 170)])
def test_ink_is_no_stain(prostate, ink):
    glass = np.full_like(prostate, 243)
    marked = with_stroke(glass, (40, 150), (600, 170), 120, ink)
    assert stain_of(np.vstack([marked, prostate])) == Stain.H_AND_E
    assert reason_for(marked) == "no_tissue"


@pytest.mark.parametrize("um_per_px", [4, 30, 50])
def test_the_stain_is_told_at_other_scales(um_per_px):
    assert stain_of(overview("foreign/ihc-brown", um_per_px), um_per_px) == Stain.OTHER
    assert stain_of(overview("foreign/ihc-red-brown", um_per_px), um_per_px) == Stain.OTHER
    assert stain_of(overview("foreign/lymph-node", um_per_px), um_per_px) == Stain.H_AND_E
