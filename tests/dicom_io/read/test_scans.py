"""Rescans, regions and focal planes in one series."""

import io
import json

import cv2
import highdicom as hd
import numpy as np
import pytest
from PIL import Image
from pydicom import dcmread, uid
from pydicom.encaps import encapsulate

from conformance.validators import dciodvfy_errors
from dicom_io.convert.deep_zoom import DeepZoom, heat_map_extent_mm, heat_map_png
from dicom_io.read.formats import open_scans
from dicom_io.read.instance import Instance
from dicom_io.read.pyramid import PARTIAL
from tests.slide_forms import (
    analyse_in_process,
    benign_field,
    cancer_field,
    edit,
    frames_of,
    pixels_of,
    placed,
    scanned,
)
from tests.support import assess, identity_with, small_drawing

DRAWING = small_drawing()
BLURRED = cv2.GaussianBlur(DRAWING, (0, 0), 4)
LATER = {"AcquisitionDateTime": "20260101130000"}


def layout(paths):
    with open_scans([Instance.read(path) for path in paths]) as series:
        return len(series.scans), series.warnings


def assert_shows(paths, pixels):
    assert layout(paths) == (1, ())
    assert np.abs(pixels_of(paths).astype(int) - pixels)[pixels.min(axis=-1) < 230].mean() < 4


@pytest.mark.parametrize("sharp", [0, 1, 2])
@pytest.mark.parametrize("told_by", ["height", "height and time", "nothing"])
def test_of_focal_planes_as_instances_the_sharpest_is_read(tmp_path, sharp, told_by):
    identity, paths = identity_with(), []
    for plane in range(3):
        paths += scanned(
            DRAWING if plane == sharp else BLURRED,
            tmp_path / str(plane),
            identity,
            z_um=0 if told_by == "nothing" else 2 * plane,
            AcquisitionDateTime=f"2026010112000{plane if told_by == 'height and time' else 0}",
        )
    assert_shows(paths, DRAWING)


def test_other_tissue_of_the_same_outline_is_no_focal_plane(tmp_path):
    identity = identity_with()
    other = scanned(small_drawing(4, 1), tmp_path / "other", identity, z_um=2, **LATER)
    assert layout([*scanned(DRAWING, tmp_path / "first", identity), *other]) == (2, ())


def test_a_fused_image_goes_before_the_planes(tmp_path):
    identity, softer = identity_with(), cv2.GaussianBlur(DRAWING, (0, 0), 2)
    plane = scanned(DRAWING, tmp_path / "plane", identity)
    assert_shows([*plane, *scanned(softer, tmp_path / "fused", identity, ExtendedDepthOfField="YES")], softer)


def test_focal_planes_by_each_frames_own_height(tmp_path):
    """The heights follow the glass, so that no two frames share one."""
    planes = [
        dcmread(
            placed(
                *scanned(pixels, tmp_path / name, identity_with(), downsamples=[1]), DRAWING, "TILED_SPARSE"
            )
        )
        for name, pixels in (("low", BLURRED), ("sharp", DRAWING))
    ]
    groups = [groups for plane in planes for groups in plane.PerFrameFunctionalGroupsSequence]
    for number, frame in enumerate(groups):
        frame.PlanePositionSlideSequence[0].ZOffsetInSlideCoordinateSystem = number / 4
    path = edit(
        tmp_path / "low/level-0.dcm",
        PerFrameFunctionalGroupsSequence=groups,
        NumberOfFrames=len(groups),
        PixelData=encapsulate([frame for plane in planes for frame in frames_of(plane)]),
    )
    assert_shows([path], DRAWING)


@pytest.mark.parametrize("overlap_px", [0, 40, 500])
def test_regions_are_joined_by_their_origins_and_an_overlap_shows_once(tmp_path, overlap_px):
    identity, left_px = identity_with(), 400
    right = scanned(DRAWING[:, left_px:], tmp_path / "right", identity, left_px, **LATER)
    assert_shows([*right, *scanned(DRAWING[:, : left_px + overlap_px], tmp_path / "left", identity)], DRAWING)


def test_a_regions_white_margin_hides_no_tissue_of_another(tmp_path):
    identity, padded = identity_with(), DRAWING[:, 400:].copy()
    padded[:, :200] = 255
    right = scanned(padded, tmp_path / "right", identity, 400, **LATER)
    assert_shows([*right, *scanned(DRAWING[:, :600], tmp_path / "left", identity)], DRAWING)


def test_regions_that_show_different_tissue_at_one_place_are_judged_apart(tmp_path):
    identity = identity_with()
    first = scanned(DRAWING, tmp_path / "first", identity)
    assert layout([*first, *scanned(small_drawing(3, 1), tmp_path / "other", identity, 200)]) == (2, ())


def test_regions_that_are_turned_differently_leave_the_lengths_unsure(tmp_path):
    identity = identity_with()
    turned = scanned(
        DRAWING[::-1], tmp_path / "turned", identity, 3000, ImageOrientationSlide=[1, 0, 0, 0, -1, 0]
    )
    scans, (warning,) = layout([*scanned(DRAWING, tmp_path / "first", identity), *turned])
    assert (scans, warning.code) == (2, "several_scans")
    assert "lengths are unsure" in warning.text


@pytest.mark.parametrize("elsewhere", [{"top_px": 2000}, LATER], ids=["region", "rescan"])
def test_a_coarse_level_without_its_fine_one_makes_the_slide_partial(tmp_path, elsewhere):
    identity = identity_with()
    _, coarse = scanned(DRAWING[::-1], tmp_path / "other", identity, **elsewhere)
    assert layout([*scanned(DRAWING, tmp_path / "first", identity), coarse]) == (1, (PARTIAL,))


@pytest.mark.parametrize(
    ("first", "second", "told_by"),
    [
        ("cancer", "benign", LATER),
        ("benign", "cancer", LATER | {"z_um": 3}),
        ("benign", "cancer", {}),
        ("cancer", "benign", {"PyramidUID": uid.generate_uid(), "FrameOfReferenceUID": uid.generate_uid()}),
    ],
)
def test_cancer_in_either_scan_is_reported_from_that_scan(tmp_path, first, second, told_by):
    identity, fields = identity_with(), {"cancer": cancer_field(), "benign": benign_field()}
    scans = {
        first: scanned(fields[first], tmp_path / first, identity),
        second: scanned(fields[second], tmp_path / second, identity, **told_by),
    }
    paths = [*scans[first], *scans[second]]
    found = assess(paths, tmp_path / "out")
    assert (found.status, len(found.cores)) == ("cancer", 1)
    assert "several_scans" in found.warning_codes
    source = dcmread(tmp_path / "out/cancer.dcm").ReferencedSeriesSequence[0].ReferencedInstanceSequence[0]
    assert source.ReferencedSOPInstanceUID == dcmread(scans["cancer"][0]).SOPInstanceUID
    zoom = DeepZoom([Instance.read(path) for path in paths], tmp_path / "out/overview.jpg")
    shown = np.asarray(Image.open(io.BytesIO(zoom.tile(0, 0, 0))))
    assert np.abs(shown.astype(int) - fields["cancer"][:512, :512]).mean() < 6


def test_a_benign_rescan_is_benign_and_counts_once(tmp_path):
    identity, field = identity_with(), benign_field()
    first = scanned(field, tmp_path / "first", identity)
    again = scanned(np.roll(field, 60, axis=1), tmp_path / "again", identity, **LATER)
    once, twice = assess(first, tmp_path / "a"), assess([*first, *again], tmp_path / "b")
    assert (twice.status, "several_scans" in twice.warning_codes) == ("benign", True)
    assert twice.tissue_length_mm == pytest.approx(once.tissue_length_mm, rel=0.1)


def test_heat_maps_and_outlines_of_a_second_region_lie_where_it_does(tmp_path):
    """The second region lies above and left of the first."""
    identity = identity_with()
    cancer = scanned(cancer_field(), tmp_path / "in/2", identity, -3000, -1000)
    scanned(benign_field(), tmp_path / "in/1", identity, **LATER)
    assess(cancer, tmp_path / "alone")
    (name,) = analyse_in_process(tmp_path / "in", tmp_path / "out").results

    def middles_mm(folder):
        heat = hd.seg.segread(folder / "cancer.dcm")
        rows, columns = np.nonzero(heat.get_total_pixel_matrix()[..., 0] > 0.7)
        to_glass = hd.spatial.PixelToReferenceTransformer.for_image(heat, for_total_pixel_matrix=True)
        regions = [e.value for e in dcmread(folder / "regions.dcm").iterall() if e.keyword == "GraphicData"]
        corners = np.reshape(regions[0], (-1, 3))
        return to_glass(np.column_stack([columns, rows])).mean(axis=0), (corners.min(0) + corners.max(0)) / 2

    folder = tmp_path / "out" / name
    assert np.array(middles_mm(folder)) == pytest.approx(np.array(middles_mm(tmp_path / "alone")), abs=0.06)
    outline = hd.ann.annread(folder / "outlines.dcm").get_annotation_group(1).get_graphic_data("3D")[0]
    assert (outline.min(0) + outline.max(0)) / 2 == pytest.approx(middles_mm(folder)[1], abs=0.02)
    for file in ("cancer.dcm", "cancer-region-2.dcm", "outlines.dcm"):
        assert dciodvfy_errors(folder / file) == []

    # Slim ignores a map's origin, so each must have that of the image that it refers to, and its extent.
    images = {image.sop_uid: image for image in map(Instance.read, (tmp_path / "in").rglob("level-0.dcm"))}
    maps = [Instance(path, dcmread(path), False) for path in folder.glob("*.dcm")]
    maps = [heat for heat in maps if heat.header.Modality == "SEG"]
    covered = []
    for heat in maps:
        (source,) = heat.header.ReferencedSeriesSequence[0].ReferencedInstanceSequence
        covered.append(image := images[source.ReferencedSOPInstanceUID])
        assert heat.origin_mm == pytest.approx(image.origin_mm, abs=1e-6)
        assert (heat.size_px, heat.spacing.x_um) == ((32, 32), pytest.approx(32 * image.spacing.x_um))
    assert [covered.count(image) for image in images.values()] == [4, 4]

    # The node's own viewer shows them as one map, which starts at the upper region's corner.
    shown = np.asarray(Image.open(io.BytesIO(heat_map_png(folder / "cancer.dcm"))))[..., 1]
    assert heat_map_extent_mm(folder / "cancer.dcm") == pytest.approx((4024 * 9e-4, 2024 * 9e-4), abs=0.03)
    for file, corner in (("cancer.dcm", shown[:32, :32]), ("cancer-region-2.dcm", shown[-32:, -32:])):
        stored = hd.seg.segread(folder / file).get_total_pixel_matrix(rescale_fractional=False)[..., 0]
        assert stored.any()
        assert np.array_equal(corner, stored)
    assert not shown[:, 33:-33].any()

    # QuPath's outlines are in the pixels of the first image, 3000 right of the cancer and 1000 below.
    features = json.loads((folder / "outlines.geojson").read_bytes())["features"]
    focus = next(feature for feature in features if feature["properties"]["name"] == "Focus 1")
    corners_px = np.array(focus["geometry"]["coordinates"][0])
    assert (corners_px.min(0) + corners_px.max(0)) / 2 == pytest.approx((-2488, -488), abs=150)
