"""Focal planes, padding, orientation, regions and previews, as scanners' files hold them."""

import io
import struct

import cv2
import imagecodecs
import numpy as np
import pytest
from PIL import Image, ImageOps

from dicom_io.convert.found_slides import find_slides
from dicom_io.convert.to_dicom import Identity, convert
from dicom_io.read.formats import open_file, open_scans
from dicom_io.read.instance import Instance
from models.base.errors import NotAssessableError
from models.slide.levels import Box
from models.slide.reading import read_scaled
from models.slide.resampling import BOX
from tests.dicom_io.read.test_files import BLURRED, DRAWING, LABEL, PER_CM, PLANES, TILED, ome, write
from tests.slide_forms import as_ybr, cut_into, pixels_of

BARE = {"metadata": None}
REDUCED = BARE | {"subfiletype": 1}
# Each of the first two is sharp in one half.
STACK = [
    np.hstack([DRAWING[:, :512], BLURRED[:, 512:]]),
    np.hstack([BLURRED[:, :512], DRAWING[:, 512:]]),
    BLURRED,
]


def smaller(pixels, factor):
    return np.asarray(Image.fromarray(pixels).reduce(factor))


def per_cm(um):
    return {"resolution": (1e4 / um,) * 2, "resolutionunit": "CENTIMETER"}


def assert_shows(path, pixels, spacings=None, um_per_px=None):
    """Every level shows these pixels of 0.9 µm at their place, the finest one sharply."""
    with open_file(path, um_per_px) as levels:
        found = [level.spacing.x_um for level in levels]
        assert found == pytest.approx(spacings or found, rel=1e-3)
        assert found[0] == pytest.approx(0.9, rel=1e-3)
        for level in levels:
            expected = smaller(pixels, round(level.spacing.x_um / 0.9))
            shown = level.read(Box(0, 0, *expected.shape[1::-1]))
            assert np.abs(shown.astype(int) - expected).mean() < (1.5 if level is levels[0] else 4)


def svs(path, planes, note="|MPP = 0.9", **options):
    first = TILED | BARE | {"description": f"Aperio Image Library v12\n1024x640{note}"} | options
    pages = [(planes[0], first), (smaller(DRAWING, 8), BARE), (smaller(planes[0], 4), TILED | BARE)]
    for plane in planes[1:]:
        pages += [(plane, first), (smaller(plane, 4), TILED | BARE)]
    return write(path, [*pages, (LABEL, REDUCED | {"description": "Aperio\nlabel 300x90"})])


def ndpi(path, pictures):
    """Each picture, given with its magnification, is one JPEG with a restart marker every 256 x 8 pixels."""
    data = bytearray(b"II*\0" + bytes(8))
    link = 4
    for pixels, magnification in pictures:
        Image.fromarray(pixels).save(
            stream := io.BytesIO(), "JPEG", quality=98, subsampling=0, restart_marker_blocks=32
        )
        jpeg, (height, width) = stream.getvalue(), pixels.shape[:2]
        scan = jpeg.index(b"\xff\xda") + 14
        starts = [
            scan,
            *(n + 2 for n in range(scan, len(jpeg) - 1) if jpeg[n] == 255 and 0xD0 <= jpeg[n + 1] <= 0xD7),
        ]
        resolution = struct.pack("<II", round(1e7 / 0.9 * width / 1024), 1000)
        values = [  # code, type, count and bytes
            (256, 4, 1, struct.pack("<I", width)), (257, 4, 1, struct.pack("<I", height)),
            (258, 3, 3, struct.pack("<3H", 8, 8, 8)), (259, 3, 1, b"\7\0"), (262, 3, 1, b"\6\0"),
            (271, 2, 10, b"Hamamatsu\0"), (273, 4, 1, struct.pack("<I", len(data))), (277, 3, 1, b"\3\0"),
            (278, 4, 1, struct.pack("<I", height)), (279, 4, 1, struct.pack("<I", len(jpeg))),
            (282, 5, 1, resolution), (283, 5, 1, resolution), (296, 3, 1, b"\3\0"),
            (65420, 4, 1, b"\1\0\0\0"), (65421, 11, 1, struct.pack("<f", magnification)),
            (65426, 4, len(starts), struct.pack(f"<{len(starts)}I", *starts)),
        ]  # fmt: skip
        data += jpeg
        entries = b""
        for code, kind, count, value in values:
            is_long = len(value) > 4
            entries += struct.pack(
                "<HHI4s", code, kind, count, struct.pack("<I", len(data)) if is_long else value
            )
            data += value if is_long else b""
        struct.pack_into("<Q", data, link, len(data))
        data += struct.pack("<H", len(values)) + entries
        link = len(data)
        data += bytes(8 + 4 * len(values))
    path.write_bytes(data)
    return path


def scn(path, *regions, macro=(26e3, 75e3, 0, 0)):
    """Each region is its focal planes, their µm per pixel, and its corner in µm."""
    pages, images = [], ""
    for planes, view_um in [([LABEL], macro)] + [
        (planes, (planes[0].shape[1] * um, planes[0].shape[0] * um, *corner))
        for planes, um, corner in regions
    ]:
        listed = ""
        for r, factor in enumerate((1, 4)):
            for z, plane in enumerate(planes):
                height, width = (pixels := smaller(plane, factor)).shape[:2]
                listed += f'<dimension sizeX="{width}" sizeY="{height}" r="{r}" z="{z}" ifd="{len(pages)}"/>'
                pages.append((pixels, TILED | BARE))
        view = " ".join(
            f'{name}="{round(um * 1000)}"'
            for name, um in zip(("sizeX", "sizeY", "offsetX", "offsetY"), view_um, strict=True)
        )
        height, width = planes[0].shape[:2]
        images += (
            f'<image><pixels sizeX="{width}" sizeY="{height}">{listed}</pixels><view {view}/><scanSettings>'
            f"<objectiveSettings><objective>{round(10 * width / view_um[0], 1)}</objective>"
            "</objectiveSettings><illuminationSettings><illuminationSource>brightfield</illuminationSource>"
            "</illuminationSettings></scanSettings></image>"
        )
    xml = (
        '<?xml version="1.0"?><scn xmlns="http://www.leica-microsystems.com/scn/2010/10/01">'
        f'<collection sizeX="26000000" sizeY="75000000">{images}</collection></scn>'
    )
    return write(path, [(pages[0][0], pages[0][1] | {"description": xml}), *pages[1:]])


def bif(path, layers):
    def page(description, xml):
        return BARE | {"description": description, "extratags": [(700, "B", len(xml), xml.encode())]}

    label = LABEL, page("Label Image", '<Metadata><iScan Magnification="10" ScanRes="0.9"/></Metadata>')
    return write(path, [label, (layers, LAYERED | page("level=0 mag=10", "<EncodeInfo/>"))])


LAYERED = {"tile": (1, 256, 256), "volumetric": True, "photometric": "rgb"}
WITH_PLANES = {
    "planes.svs": lambda path: svs(path, STACK),
    "scale in tags.svs": lambda path: svs(path, STACK[::-1], "", **PER_CM),
    "layers.svs": lambda path: write(
        path, [(np.stack(STACK), LAYERED | BARE | {"description": "Aperio Image Library\n|MPP = 0.9"})]
    ),
    "planes.ndpi": lambda path: ndpi(
        path,
        [*((plane, 10) for plane in STACK), *((smaller(plane, 4), 2.5) for plane in STACK), (DRAWING, -1)],
    ),
    "ndpi without its suffix": lambda path: ndpi(path, [(plane, 10) for plane in STACK]),
    "planes.scn": lambda path: scn(path, (STACK, 0.9, (5000, 9000))),
    "layers.bif": lambda path: bif(path, np.stack(STACK)),
    "strips.ome.tif": lambda path: write(path, [(np.stack(STACK), ome("ZYXS"))]),
}


@pytest.mark.parametrize("name", WITH_PLANES)
def test_each_place_is_read_from_its_sharpest_plane(tmp_path, name):
    assert_shows(WITH_PLANES[name](tmp_path / name), DRAWING)


def test_the_planes_are_chosen_before_a_conversion_too(tmp_path):
    convert(svs(tmp_path / "a.svs", STACK), Identity(), tmp_path / "dicom")
    errors = [
        np.abs(pixels_of([tmp_path / "dicom"]).astype(int) - other).mean() for other in (DRAWING, *STACK)
    ]
    assert np.argmin(errors) == 0


def test_an_svs_in_aperios_ycbcr_jpeg_2000_has_its_colours(tmp_path):
    def page(pixels):
        frames = (
            imagecodecs.jpeg2k_encode(as_ybr(tile), codecformat="j2k", mct=False) for tile in cut_into(pixels)
        )
        options = {"shape": pixels.shape, "dtype": np.uint8, "compression": 33003, "photometric": "rgb"}
        return frames, TILED | BARE | options | {"description": "Aperio Image Library\n|MPP = 0.9"}

    assert_shows(write(tmp_path / "a.svs", [page(STACK[0]), (LABEL, BARE), page(STACK[1])]), DRAWING)


@pytest.mark.parametrize("tags", [PER_CM, {"resolution": (25400 / 0.9,) * 2, "resolutionunit": "INCH"}])
@pytest.mark.parametrize("note", ["", "|MPP = 0"])
def test_an_svs_without_a_scale_in_its_description_has_that_of_its_tags(tmp_path, note, tags):
    assert_shows(svs(tmp_path / "a.svs", [DRAWING], note, **tags), DRAWING, [0.9, 3.6])


def least_xml(*sizes):
    images = "".join(
        f'<Image ID="Image:{n}"><Pixels DimensionOrder="XYCZT" Type="uint8" SizeX="1024" SizeY="640" '
        f'SizeT="1" SizeC="{c}" SizeZ="{z}" PhysicalSizeX="0.9" PhysicalSizeY="0.9"/></Image>'
        for n, (c, z) in enumerate(sizes)
    )
    xml = (
        f'<?xml version="1.0"?><OME xmlns="http://www.openmicroscopy.org/Schemas/OME/2016-06">{images}</OME>'
    )
    return TILED | BARE | {"description": xml}


WITHOUT_TIFF_DATA = {
    "colours together": [
        (DRAWING, least_xml((3, 1)) | {"subifds": 1}),
        (smaller(DRAWING, 4), TILED | REDUCED),
    ],
    "colours as one channel": [(DRAWING, least_xml((1, 1)))],
    "channels": [(plane, least_xml((3, 1))) for plane in PLANES],
    "planes": [(plane, least_xml((3, 3))) for plane in STACK],
    "channels and planes": [(plane[..., c], least_xml((3, 3))) for plane in STACK for c in range(3)],
}


@pytest.mark.parametrize("name", WITHOUT_TIFF_DATA)
def test_an_ome_tiff_need_not_say_which_pages_hold_its_image(tmp_path, name):
    assert_shows(write(tmp_path / "a.tif", WITHOUT_TIFF_DATA[name]), DRAWING)


def test_such_a_file_is_read_whole_or_not_at_all(tmp_path):
    two = write(tmp_path / "two.tif", [(pixels, least_xml((3, 1), (3, 1))) for pixels in (BLURRED, DRAWING)])
    assert np.array_equal(pixels_of([two])[:, -1024:], DRAWING)
    with pytest.raises(NotAssessableError, match="several scans"):
        pixels_of(
            [write(tmp_path / "more.tif", [(pixels, least_xml((3, 1))) for pixels in (BLURRED, DRAWING)])]
        )
    with pytest.raises(NotAssessableError, match="unreadable"):
        pixels_of([write(tmp_path / "less.tif", [(plane, least_xml((3, 1))) for plane in PLANES[:2]])])


def padded(pixels):
    return np.pad(pixels, [(0, -side % 128) for side in pixels.shape[:2]] + [(0, 0)], constant_values=255)


@pytest.mark.parametrize(
    "first", [{}, {"description": "Aperio Image Library\n|MPP = 0.9"}], ids=["tiff", "svs"]
)
@pytest.mark.parametrize("pixels", [DRAWING[:600, :900], DRAWING[:600, :600]], ids=["wide", "square"])
@pytest.mark.parametrize("tags", ["true", "those of the finest"])
def test_levels_padded_to_whole_tiles_lie_over_the_finest(tmp_path, first, pixels, tags):
    factors = 1, 2, 4, 8, 16
    pages = [
        (
            padded(smaller(pixels, n)),
            {"tile": (128, 128)}
            | per_cm(0.9 * n if tags == "true" else 0.9)
            | (REDUCED if n > 1 else BARE | first),
        )
        for n in factors
    ]
    # Without true tags a level is left out if two factors fit its size.
    known = 5 if tags == "true" else 2 if pixels.shape[1] == 600 else 3
    assert_shows(write(tmp_path / "a.tif", pages), pixels, [0.9 * n for n in factors[:known]])
    convert(tmp_path / "a.tif", Identity(), tmp_path / "dicom")
    with open_scans([Instance.read(path) for path in (tmp_path / "dicom").iterdir()]) as series:
        assert (len(series.scans[0].levels), series.warnings) == (known, ())


@pytest.mark.parametrize(
    "layout", [TILED, {"rowsperstrip": 70}, TILED | ome("YXS")], ids=["tiles", "strips", "ome"]
)
@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_tiff_is_turned_as_its_orientation_tag_says(tmp_path, orientation, layout):
    stored = DRAWING[:600, :904]
    tagged = PER_CM | BARE | layout | {"extratags": [(274, "H", 1, orientation)]}
    pages = [
        (stored, tagged | ({"subifds": 1} if "metadata" in layout else {})),
        (smaller(stored, 4), tagged | REDUCED),
    ]
    (picture := Image.fromarray(stored)).getexif()[274] = orientation
    expected = np.asarray(ImageOps.exif_transpose(picture))
    path = write(tmp_path / ("a.ome.tif" if "metadata" in layout else "a.tif"), pages)
    assert_shows(path, expected, [0.9, 3.6])
    assert np.array_equal(pixels_of([path]), expected)
    with open_file(path) as (full, _):
        shrunk = read_scaled(full, Box(0, 0, full.width_px // 8, full.height_px // 8), 7.2, BOX)
    assert np.abs(shrunk.astype(int) - smaller(expected, 8)).mean() < 2


@pytest.mark.parametrize("macro", [(26e3, 75e3, 0, 0), (20e3, 40e3, 1000, 2000)], ids=["whole", "partial"])
def test_the_regions_of_an_scn_lie_at_their_places_whatever_their_objectives(tmp_path, macro):
    finer = cv2.resize(DRAWING, None, fx=2, fy=2, interpolation=cv2.INTER_CUBIC)
    path = scn(
        tmp_path / "a.scn", ([DRAWING[::-1]], 0.9, (6800, 9000)), ([finer], 0.45, (5000, 9900)), macro=macro
    )
    pixels = pixels_of([path]).astype(int)
    assert pixels.shape == (1640, 3024, 3)
    assert np.array_equal(pixels[:640, 2000:], DRAWING[::-1])
    assert np.abs(pixels[1000:, :1024] - DRAWING).mean() < 2


def olympus(path):
    """Its own header follows that of the TIFF."""
    data = bytearray(write(path, [(DRAWING, BARE)]).read_bytes())
    count = struct.unpack_from("<H", data, 8)[0]
    directory = data[8 : 14 + 12 * count]
    data[4:12] = struct.pack("<I", len(data)) + b"\x18\0IS"
    path.write_bytes(data + directory)


def plain_picture(path):
    Image.fromarray(DRAWING).save(path, "JPEG")


PREVIEWS = {
    "a.VSI": lambda path: write(path, [(DRAWING, TILED | PER_CM)]),
    "a vsi renamed.tif": olympus,
    "a_thumbnail.jpg": plain_picture,
    "a Macro (2).jpg": plain_picture,
    "label.jpg": plain_picture,
    "a.mrxs": plain_picture,
    "a.kfb": plain_picture,
    "a.isyntax": lambda path: write(path, [(DRAWING, BARE)]),
    "a_overview.tif": lambda path: write(path, [(DRAWING, TILED | per_cm(16))]),
    "marked as reduced.tif": lambda path: write(path, [(DRAWING, TILED | REDUCED)]),
    "described.tif": lambda path: write(path, [(DRAWING, BARE | {"description": "Aperio\nmacro 1024x640"})]),
    "a.ome.tif": lambda path: write(path, [(DRAWING, TILED | ome("YXS", 20, Name="macro image"))]),
    "a.ndpi": lambda path: ndpi(path, [(DRAWING, -1)]),
    "a.scn": lambda path: scn(path, macro=(20e3, 40e3, 1000, 2000)),
}


@pytest.mark.parametrize("um_per_px", [None, 0.9])
@pytest.mark.parametrize("name", PREVIEWS)
def test_a_preview_is_no_slide_with_or_without_a_given_scale(tmp_path, name, um_per_px):
    PREVIEWS[name](path := tmp_path / name)
    with find_slides([path], tmp_path / "out", um_per_px) as found:
        if found.slides:  # only by a scale of its own, at which it is too coarse to grade
            ((instance,),) = found.slides.values()
            assert (um_per_px, instance.spacing.x_um) in [
                (None, pytest.approx(16)),
                (None, pytest.approx(20)),
            ]
        else:
            assert found.damaged[path].code in ("label_only", "unsupported")
    uploaded = path.rename(tmp_path / "upload")
    with pytest.raises(NotAssessableError, match="preview"):
        convert(uploaded, Identity(um_per_px=0.9), tmp_path / "dicom", name)


def test_the_picture_beside_an_unread_slide_does_not_stand_in_for_it(tmp_path):
    (folder := tmp_path / "in").mkdir()
    (folder / "a.isyntax").write_bytes(bytes(999))
    plain_picture(folder / "a.jpg")
    with find_slides([folder], tmp_path / "out", 0.9) as found:
        assert (dict(found.slides), list(found.damaged)) == ({}, [folder / "a.isyntax"])


def test_a_scan_is_read_whatever_its_name_and_beside_a_larger_preview(tmp_path):
    assert_shows(write(tmp_path / "preview.tif", [(DRAWING, TILED | PER_CM)]), DRAWING)
    pages = [(np.tile(LABEL, (9, 4, 1)), ome("YXS", 20, Name="overview")), (DRAWING, TILED | ome("YXS"))]
    assert_shows(write(tmp_path / "a.ome.tif", pages), DRAWING, um_per_px=0.9)


def test_a_pyramid_whose_every_level_is_marked_as_reduced_is_no_preview(tmp_path):
    pages = [(smaller(DRAWING, factor), TILED | REDUCED) for factor in (1, 2)]
    assert_shows(write(tmp_path / "a.tif", pages), DRAWING, [0.9, 1.8], 0.9)


def test_a_preview_may_be_opened_at_a_scale_that_is_never_graded(tmp_path):
    plain_picture(tmp_path / "overview.jpg")
    with open_file(tmp_path / "overview.jpg", 16) as (level,):
        assert level.spacing.x_um == 16
