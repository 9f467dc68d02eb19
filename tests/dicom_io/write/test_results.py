"""The DICOM objects, as written from real files by the whole analysis."""

import re

import highdicom as hd
import numpy as np
import pytest
from pydicom import Dataset, dcmread
from scipy import ndimage

from conformance.phantom import as_pyramid, draw_tissue, on_background
from conformance.report_text import report_groups
from conformance.validators import dciodvfy_errors
from dicom_io.convert.slide_writer import write_slide
from dicom_io.read.instance import Instance
from dicom_io.write.pictures.picture import build_picture
from dicom_io.write.provenance import Provenance
from dicom_io.write.slide_report import build_report
from models.bundle import STARTER_BUNDLE, Bundle
from models.grading.findings import CoreFindings, slide_findings
from models.grading.gleason import GleasonScore
from models.slide.levels import Spacing
from plugin.pipeline.assessing import assess_and_write
from plugin.pipeline.assessment import Assessment
from tests.models.case.cases import core
from tests.support import identity_with, small_slide

BUNDLE = Bundle.open(STARTER_BUNDLE)


def assess(paths, folder):
    result = assess_and_write(Assessment([Instance.read(path) for path in paths], BUNDLE, folder))
    return result, {name: dcmread(folder / name) for name in result.files}


@pytest.mark.parametrize(
    ("character_set", "name", "container"),
    [
        ("ISO_IR 192", "Ström^Åke=山田^太郎", "Präp. 1/ä"),
        ("ISO_IR 100", "Müller^José", "Präp. 1"),
        ("ISO_IR 101", "Dvořák^Łukasz", "Řez 2"),
        (["", "ISO 2022 IR 87"], "Yamada^Tarou=山田^太郎", "前立腺"),
    ],
)
def test_results_are_valid_and_carry_the_identity_unchanged(tmp_path, character_set, name, container):
    identity = identity_with(container, SpecificCharacterSet=character_set, PatientName=name, PatientID="007")
    identity.IssuerOfPatientID, identity.PatientBirthDate, identity.PatientSex = "SITE", "19500102", "M"
    paths = small_slide(tmp_path / "in", identity)
    _, objects = assess(paths, tmp_path / "out")
    source = dcmread(paths[0])
    assert list(objects)[:5] == [
        "cancer.dcm",
        "pattern-3.dcm",
        "pattern-4.dcm",
        "pattern-5.dcm",
        "report.dcm",
    ]
    assert len({dataset.SeriesInstanceUID for dataset in (*objects.values(), source)}) == len(objects) + 1
    same = (
        "PatientID IssuerOfPatientID PatientBirthDate PatientSex StudyInstanceUID AccessionNumber StudyDate"
    )
    for file, dataset in objects.items():
        assert dciodvfy_errors(tmp_path / "out" / file) == []
        assert dataset.PatientName == name
        assert all(dataset[keyword] == source[keyword] for keyword in same.split())
        # The description has 64 bytes, in which the notice gives way to the slide's name and finding.
        named = re.escape(f", {container}: cancer GG")
        assert re.search(rf"{named}\d \(research( use only)?\)$", dataset.SeriesDescription)
        assert b"research use only" in (tmp_path / "out" / file).read_bytes().lower()
        assert BUNDLE.manifest.identity.id in dataset.SoftwareVersions[1]
    heat_map, report = objects["cancer.dcm"], objects["report.dcm"]
    assert (heat_map.ContainerIdentifier, heat_map.FrameOfReferenceUID) == (
        container,
        source.FrameOfReferenceUID,
    )
    assert heat_map.SpecimenDescriptionSequence == source.SpecimenDescriptionSequence
    assert (heat_map.SegmentationType, heat_map.DimensionOrganizationType) == ("FRACTIONAL", "TILED_FULL")
    assert (report.VerificationFlag, report.ContentTemplateSequence[0].TemplateIdentifier) == (
        "UNVERIFIED",
        "1500",
    )
    values = [item.get("TextValue") or item.get("UID") for item in report.ContentSequence]
    assert {container, source.SpecimenDescriptionSequence[0].SpecimenUID} <= set(values)


def middles(mask):
    """Of the box around each piece, as x and y."""
    boxes = ndimage.find_objects(ndimage.label(mask)[0])
    return np.array([[(axis.start + axis.stop) / 2 for axis in box[::-1]] for box in boxes])


def test_the_validator_rejects_a_broken_object(tmp_path):
    _, objects = assess(small_slide(tmp_path / "in"), tmp_path / "out")
    for name, keyword in (("cancer.dcm", "SegmentSequence"), ("report.dcm", "VerificationFlag")):
        del objects[name][keyword]
        objects[name].save_as(tmp_path / name)
        assert any(keyword in error for error in dciodvfy_errors(tmp_path / name))


@pytest.mark.parametrize(
    ("spacing", "orientation"),
    [
        (Spacing(0.9, 0.9), [0, -1, 0, -1, 0, 0]),
        (Spacing(0.75, 0.75), [1, 0, 0, 0, -1, 0]),
        (Spacing(1.2, 0.8), [0, 1, 0, 1, 0, 0]),
    ],
)
def test_the_heat_map_lies_on_its_tissue_to_within_one_of_its_pixels(tmp_path, spacing, orientation):
    outline = np.zeros((1501, 2333), bool)
    outline[130:430, 710:2010] = outline[130:1100, 710:1010] = outline[1200:1440, 1900:2290] = True
    pixels = on_background(draw_tissue(5, 2333, 1501, np.random.default_rng(0)), outline)
    origin = Dataset()
    origin.XOffsetInSlideCoordinateSystem, origin.YOffsetInSlideCoordinateSystem = 17.25, 43.5
    identity = identity_with(ImageOrientationSlide=orientation, TotalPixelMatrixOriginSequence=[origin])
    paths = write_slide(as_pyramid(pixels, spacing), identity, tmp_path / "in")
    assess(paths, tmp_path / "out")

    heat_map = hd.seg.segread(tmp_path / "out/cancer.dcm")
    assert max(heat_map.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].PixelSpacing) <= 0.064
    judged = heat_map.get_total_pixel_matrix()[..., 0] > 0
    # From the heat map's pixels through the slide's millimetres to the image's, by the two headers alone.
    to_image = hd.spatial.ImageToImageTransformer.for_images(
        heat_map, dcmread(paths[0]), for_total_pixel_matrix_from=True, for_total_pixel_matrix_to=True
    )
    centres = np.indices(judged.shape)[::-1].reshape(2, -1).T + 0.5
    tissue = ndimage.map_coordinates(outline, to_image(centres).T[::-1] - 0.5, order=0).reshape(judged.shape)
    one_pixel = np.ones((3, 3))
    assert judged[ndimage.binary_erosion(tissue, one_pixel)].all()
    assert not judged[~ndimage.binary_dilation(tissue, one_pixel)].any()
    # Slide viewers lay the two top left corners on each other instead.
    pixel_px = np.diff(to_image(np.array([[0.0, 0], [1, 1]])), axis=0)[0]
    assert (np.abs(middles(judged) - middles(outline) / pixel_px) <= 0.75).all()


def test_the_report_says_what_was_found_of_the_slide_and_of_each_core(tmp_path):
    source = Instance.read(small_slide(tmp_path)[0])
    fields = [name for name, field in CoreFindings.model_fields.items() if field.is_required()]
    grades = (0.2,) * 5
    rows = (
        (0.01, grades, 0, (0,), None, None, 0, 9.5),
        (0.975, grades, 3, (2, 3, 4), "4+3", {3: 30, 4: 70, 5: 0}, 3.25, 11),
    )
    findings = slide_findings([CoreFindings(**dict(zip(fields, row, strict=True))) for row in rows], 1)
    report = build_report(findings, Provenance(source, BUNDLE.manifest.identity), [source])
    report.save_as(tmp_path / "report.dcm")
    assert dciodvfy_errors(tmp_path / "report.dcm") == []
    groups = {title: dict(items) for title, items in report_groups(dcmread(tmp_path / "report.dcm")).items()}
    assert groups["Slide"].items() >= {
        ("Finding", "Adenocarcinoma"),
        ("Probability of cancer", "97.5 %"),
        ("Gleason score", "4+3=7"),
        ("Uncertainty of the grade", "The grade group may be 2 to 4."),
        ("ISUP grade group", "Grade group 3 (Gleason score 4 + 3 = 7)"),
        ("Total linear mm of carcinoma", "3.25 mm"),
        ("Length of tissue core", "20.5 mm"),
    }
    assert groups["Core 1"]["Finding"] == "No adenocarcinoma found"
    assert groups["Core 2"]["Length of tissue core"] == "11 mm"


def test_a_slide_without_patient_or_frame_of_reference_gets_a_report_that_invents_neither(tmp_path):
    identity = identity_with()
    del (
        identity.PatientID,
        identity.PatientName,
        identity.FrameOfReferenceUID,
        identity.SpecimenDescriptionSequence,
    )
    result, objects = assess(small_slide(tmp_path / "in", identity), tmp_path / "out")
    assert result.status == "cancer"
    assert "no_heat_maps" in result.warning_codes
    assert list(objects) == ["report.dcm", "picture.dcm"]
    assert (objects["report.dcm"].PatientID, objects["report.dcm"].PatientName) == ("", "")
    assert dciodvfy_errors(tmp_path / "out/report.dcm") == []


def test_a_grade_group_that_the_areas_do_not_bear_out_has_no_score_and_says_what_they_give(tmp_path):
    source = Instance.read(small_slide(tmp_path, downsamples=[4])[0])
    doubted = {"isup": 5, "possible_isup": (4, 5), "gleason_score": None, "score_by_area": GleasonScore(4, 4)}
    findings = slide_findings([core("4+4", 2).model_copy(update=doubted)], 1)
    build_report(findings, Provenance(source, BUNDLE.manifest.identity), [source]).save_as(tmp_path / "r.dcm")
    assert dciodvfy_errors(tmp_path / "r.dcm") == []
    said = dict(report_groups(dcmread(tmp_path / "r.dcm"))["Core 1"])
    assert (said["ISUP grade group"], "Gleason score" in said) == ("Grade group 5", False)
    assert said["Uncertainty of the grade"].endswith("The pattern areas suggest Gleason 4+4 instead.")


def test_a_result_shares_no_element_with_the_slides_header(tmp_path):
    """A site's codes are put into each result in place."""
    source = Instance.read(small_slide(tmp_path, identity_with("A1", PatientID="007"))[0])
    provenance = Provenance(source, BUNDLE.manifest.identity)
    result = build_picture(slide_findings([core()], 1), None, provenance)
    assert result.SpecimenDescriptionSequence == source.header.SpecimenDescriptionSequence
    assert not set(map(id, result.iterall())) & set(map(id, source.header.iterall()))
