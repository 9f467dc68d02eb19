"""`--um-per-px` is the size of the finest pixels, whatever the command and the format."""

import json

import pytest
from pydicom import dcmread
from typer.testing import CliRunner

from conformance.validators import dciodvfy_errors
from dicom_io.convert.found_slides import find_slides
from dicom_io.read.formats import open_scans
from models.base.errors import NotAssessableError
from plugin.cli.app import app
from tests.dicom_io.read.test_files import DRAWING, TILED, write
from tests.slide_forms import analyse_in_process, cancer_field, plain, scanned
from tests.support import identity_with


def stating(paths, *spacings_um):
    for path, um in zip(paths, spacings_um, strict=True):
        dataset = dcmread(path)
        measures = dataset.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
        measures.PixelSpacing = um and [f"{um / 1000:.9g}"] * 2
        dataset.save_as(path)
    return paths


def opened(paths, out, um_per_px=None):
    """The spacings of the first scan's levels, and the codes of the warnings."""
    with find_slides(paths, out, um_per_px) as found, open_scans(*found.slides.values()) as series:
        spacings = [round(level.spacing.x_um, 3) for level in series.scans[0].levels]
        return spacings, [warning.code for warning in series.warnings]


def tiff_stating(um, path):
    return write(path, [(DRAWING, TILED | {"resolution": (1e4 / um,) * 2, "resolutionunit": "CENTIMETER"})])


@pytest.mark.parametrize(
    ("stated", "warnings"),
    [
        ((None, None), []),
        ((None, 3.6), []),
        ((0.9, None), []),
        ((0.9, 3.6), []),
        ((9e5, 36e5), []),
        ((900, 3.6), []),
        ((9e-4, 36e-4), []),
        ((0.45, 1.8), ["overruled_scale"]),
        ((5, 5), ["overruled_scale"]),
    ],
)
def test_it_overrules_every_level_of_dicom_and_says_so_if_the_header_was_plausible(
    tmp_path, stated, warnings
):
    paths = stating(plain(DRAWING, tmp_path / "in"), *stated)
    before = [path.read_bytes() for path in paths]
    assert opened(paths, tmp_path / "out", 0.9) == ([0.9, 3.6], warnings)
    assert [path.read_bytes() for path in paths] == before


@pytest.mark.parametrize("um", [900, 9e5, 9e-4])
def test_without_it_a_spacing_in_the_wrong_unit_is_implausible(tmp_path, um):
    with pytest.raises(NotAssessableError, match="implausible scale"):
        opened(stating(plain(DRAWING, tmp_path / "in"), um, 4 * um), tmp_path / "out")


def test_every_region_without_a_spacing_gets_it(tmp_path):
    identity = identity_with()
    paths = scanned(DRAWING, tmp_path / "a", identity) + scanned(
        DRAWING[:300], tmp_path / "b", identity, 2000
    )
    with find_slides(stating(paths, *[None] * 4), tmp_path / "out", 0.9) as found:
        (instances,) = found.slides.values()
    assert [instance.spacing.x_um for instance in instances] == pytest.approx([0.9, 3.6] * 2)


def test_a_coarse_level_of_another_region_is_not_taken_for_a_fine_one(tmp_path):
    identity = identity_with()
    paths = scanned(DRAWING, tmp_path / "a", identity) + scanned(DRAWING, tmp_path / "b", identity, 2000)[1:]
    assert opened(stating(paths, *[None] * 3), tmp_path / "out", 0.9) == ([0.9, 3.6], ["partial_level"])


@pytest.mark.parametrize(("stated", "warnings"), [(0.9, []), (0.001, []), (0.45, ["overruled_scale"])])
def test_a_scanners_file_is_read_as_its_conversion_is(tmp_path, stated, warnings):
    path, converted = tiff_stating(stated, tmp_path / "a.tif"), tmp_path / "converted"
    run = CliRunner().invoke(app, ["convert", str(path), "--out", str(converted), "--um-per-px", "0.9"])
    assert (run.exit_code, "Scale overruled" in run.stderr) == (0, bool(warnings))
    assert opened([path], tmp_path / "out", 0.9) == opened([converted], tmp_path / "out") == ([0.9], warnings)
    assert dciodvfy_errors(converted / "level-0.dcm") == []


def test_inspect_says_so_too(tmp_path):
    path = tiff_stating(0.45, tmp_path / "a.tif")
    CliRunner().invoke(app, ["inspect", str(path), "--out", str(tmp_path / "out"), "--um-per-px", "0.9"])
    found = json.loads(next(tmp_path.glob("out/*/inspect.json")).read_bytes())
    assert found["warning_codes"][0] == "overruled_scale"
    assert "0.9 in place of the file's 0.45" in found["warnings"][0]


def test_another_scale_makes_a_new_result_that_names_both(tmp_path):
    (path,) = plain(cancer_field(), tmp_path / "in", downsamples=[1])
    stating([path], 5)
    (first,) = analyse_in_process(path, tmp_path / "out").results.values()
    (second,) = analyse_in_process(path, tmp_path / "out", 0.9).results.values()
    assert (first.reason_code, second.status) == ("too_coarse", "cancer")
    assert "overruled_scale" in second.warning_codes
