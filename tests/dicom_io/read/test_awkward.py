"""Slides as scanners and archives really write them, each against the right result in its README."""

import re
from functools import cache

import pytest

from tests.slide_forms import analyse_in_process, case_statuses
from tests.support import shared

SAME_AS = {
    "plain_half": "plain_tiff",
    "plain_dicom": "plain_tiff",
    "fragments_table": "plain_dicom",
    "fragments_no_table": "plain_dicom",
    "planes_as_instances": "plain_dicom",
    "pramana_planes": "plain_dicom",
    "idc_empty_frame": "plain_dicom",
    "jpeg_xl": "plain_dicom",
    "dicomdir": "plain_dicom",
    "dicomdir/DICOMDIR": "plain_dicom",
    "ome_scale_in_xml": "plain_tiff",
    "svs_motic": "plain_tiff",
    "bif_left": "plain_dicom",
    "tiff_strips": "plain_dicom",
    "ndpi_one_plane": "plain_dicom",
    "czi_zstd": "plain_dicom",
    "svs_planes": "plain_dicom",
    "ndpi_planes": "plain_dicom",
    "ome_least_xml": "plain_dicom",
    "scn_versa": "plain_dicom",
    "tiff_padded_levels": "plain_half",
    "j2k_ycc_as_ict": "plain_dicom",
    "svs_scale_in_tags": "plain_dicom",
    "dicom_empty_spacing": "plain_dicom",
    "dicom_spacing_million": "plain_dicom",
}
STATUSES = {
    "plain_tiff": ["cancer"],
    "plain_benign": ["benign"],
    "plain_benign_two": ["benign"],
    "ome_three_planes": ["cancer"],
    "two_regions": ["cancer"],
    "scn_two_objectives": ["cancer"],
    "rescan_in_series": ["cancer"],
    "label_own_series_unnamed": ["benign"],
    "zip_beside_benign": ["benign", "cancer"],
}
TRUE_UM_PER_PX = 0.97238
# Without their scale, these are not assessed for this reason.
NEED_A_SCALE = {"dicom_empty_spacing": "unknown_scale", "dicom_spacing_million": "implausible_scale"}
CASES = {"label_own_series_unnamed": "benign", "zip_beside_benign": "cancer", "rescan_in_series": "cancer"}
TESTED_WITH_THE_TISSUE_MASK = re.compile("black_.*|.*_pen_.*|glass_.*|coverslip_.*|blank_tiles")


@pytest.fixture(scope="module")
def analysed(tmp_path_factory):
    @cache
    def analyse(name, **settings):
        out = tmp_path_factory.mktemp("out")
        um_per_px = TRUE_UM_PER_PX if name in NEED_A_SCALE else None
        batch = analyse_in_process(shared(f"awkward/{name}"), out, um_per_px, **settings)
        assert batch.is_all_assessed, [result.reason for result in batch.results.values()]
        return list(batch.results.values()), out

    return analyse


def test_no_folder_is_left_out():
    folders = {path.name for path in shared("awkward").iterdir() if path.is_dir()}
    untested = folders - {*SAME_AS, *STATUSES, "vsi_preview"}
    assert [name for name in untested if not TESTED_WITH_THE_TISSUE_MASK.fullmatch(name)] == []


@pytest.mark.parametrize("name", SAME_AS)
def test_it_gives_the_result_of_its_plain_twin(analysed, name):
    ((found,), _), ((plain,), _) = analysed(name), analysed(SAME_AS[name])
    assert (found.status, len(found.cores), found.warnings) == ("cancer", len(plain.cores), ())
    assert abs(found.isup - plain.isup) <= 1
    if name == "tiff_padded_levels":  # its tissue is found on a level that its twin lacks
        assert found.cancer_length_mm == pytest.approx(plain.cancer_length_mm, abs=0.1)
    else:
        assert found.cancer_length_mm == pytest.approx(1.6, abs=0.1)
    assert found.tissue_length_mm == pytest.approx(plain.tissue_length_mm, abs=0.1)


@pytest.mark.parametrize("name", STATUSES)
def test_its_slides_and_its_case_have_the_right_status(analysed, name):
    results, out = analysed(name)
    assert sorted(result.status for result in results) == STATUSES[name]
    if name in CASES:
        assert case_statuses(out) == [CASES[name]]


@pytest.mark.parametrize("name", NEED_A_SCALE)
def test_without_a_given_scale_the_reason_is_the_scale(tmp_path, name):
    (result,) = analyse_in_process(shared(f"awkward/{name}"), tmp_path).results.values()
    assert (result.status, result.reason_code) == ("not_assessed", NEED_A_SCALE[name])


@pytest.mark.parametrize("um_per_px", [None, TRUE_UM_PER_PX])
@pytest.mark.parametrize("name", ["vsi_preview", "vsi_preview/vsi_preview.vsi"])
def test_the_preview_in_a_vsi_is_not_graded(tmp_path, name, um_per_px):
    (result,) = analyse_in_process(shared(f"awkward/{name}"), tmp_path, um_per_px).results.values()
    assert (result.status, result.reason_code) == ("not_assessed", "unsupported")
    assert "Olympus VSI" in str(result.reason)


@pytest.mark.parametrize("name", ["two_regions", "scn_two_objectives"])
def test_both_regions_are_measured(analysed, name):
    # In float32, whose lengths are the same on every processor.
    (both,), (cancer,), (benign,) = (
        analysed(slide, precision="float32")[0] for slide in (name, "plain_dicom", "plain_benign")
    )
    assert both.tissue_length_mm == pytest.approx(cancer.tissue_length_mm + benign.tissue_length_mm, abs=0.2)
    assert both.cancer_length_mm == pytest.approx(cancer.cancer_length_mm, abs=0.1)


def test_an_ome_tiff_is_named_without_either_suffix(analysed):
    assert analysed("ome_scale_in_xml")[0][0].container_id == "ome_scale_in_xml"
