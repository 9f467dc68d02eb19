"""Levels and what is no needle biopsy, from a slide's files to its JSON and its report."""

import json

import numpy as np
import pytest
from pydicom import dcmread

from conformance.phantom import draw_small_core, draw_tissue, lay_sections, on_background
from conformance.report_text import report_groups
from plugin.pipeline.assessment import SiteChoices
from tests.support import assess, small_slide


def outputs(paths, folder, choices=None):
    assess(paths, folder, choices)
    groups = {title: dict(items) for title, items in report_groups(dcmread(folder / "report.dcm")).items()}
    return json.loads((folder / "result.json").read_text("utf-8")), groups


@pytest.fixture(scope="module")
def two_cores_twice(tmp_path_factory):
    cores = draw_small_core((4,), seed=1, length_mm=2.9), draw_small_core(seed=2)
    return small_slide(tmp_path_factory.mktemp("levels"), pixels=lay_sections(cores, levels=2))


def test_each_core_counts_once_with_the_worst_of_its_sections(two_cores_twice, tmp_path):
    result, groups = outputs(two_cores_twice, tmp_path / "out")
    assert (result["status"], result["levels"]) == ("cancer", 2)
    assert [core["tissue_length_mm"] for core in result["cores"]] == pytest.approx([2.9, 2.4], abs=0.15)
    for name in ("tissue_length_mm", "cancer_length_mm"):
        greatest = [max(section[name] for section in core["sections"]) for core in result["cores"]]
        assert result[name] == pytest.approx(sum(greatest))
    assert [[section["level"] for section in core["sections"]] for core in result["cores"]] == [[1, 2]] * 2
    assert {(1, 1), (1, 2)} <= {(focus["core"], focus["level"]) for focus in result["foci"]}
    assert list(groups) == ["Slide", "Core 1", "Core 2"]
    assert groups["Slide"]["Number of serial sections"].startswith("2")


def test_the_setting_takes_all_pieces_for_sections_of_one_core(two_cores_twice, tmp_path):
    result, groups = outputs(two_cores_twice, tmp_path / "out", SiteChoices(serial_sections=True))
    assert result["tissue_length_mm"] == pytest.approx(2.9, abs=0.15)
    assert list(groups) == ["Slide", *(f"Section {number}" for number in (1, 2, 3, 4))]


def test_cancer_in_a_block_is_reported_without_a_length(tmp_path):
    tissue = np.tile(draw_tissue(4, 1100, 1100, np.random.default_rng(0)), (3, 3, 1))
    pixels = on_background(tissue, np.pad(np.ones((3100, 3100), bool), 100))
    result, groups = outputs(small_slide(tmp_path / "in", pixels=pixels), tmp_path / "out")
    (piece,) = result["cores"]
    assert (result["status"], result["cancer_length_mm"], result["tissue_length_mm"]) == (
        "cancer",
        None,
        None,
    )
    assert (piece["has_length"], piece["cancer_length_mm"], piece["involved_percent"]) == (False, None, None)
    assert piece["tissue_area_mm2"] == pytest.approx(2.79**2, rel=0.05)
    assert "not_a_needle_biopsy" in result["warning_codes"]
    assert not [name for group in groups.values() for name in group if "ength" in name or "linear mm" in name]
    assert list(groups) == ["Slide", "Tissue 1"]
