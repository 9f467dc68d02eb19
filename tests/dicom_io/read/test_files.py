"""One picture in each form of TIFF and of plain picture."""

import cv2
import numpy as np
import pytest
import tifffile
from PIL import ExifTags, Image

from dicom_io.read.formats import open_any_slide
from models.base.errors import NotAssessableError
from models.slide.levels import Box
from tests.slide_forms import pixels_of
from tests.support import small_drawing

DRAWING = small_drawing()[:640, :1024]
BLURRED = cv2.GaussianBlur(DRAWING, (0, 0), 3)
PLANES = np.moveaxis(DRAWING, -1, 0)
PER_CM = {"resolution": (1e4 / 0.9,) * 2, "resolutionunit": "CENTIMETER"}
TILED = {"tile": (256, 256)}
LABEL = np.zeros((90, 300, 3), np.uint8)


def ome(axes, size=0.9, unit="µm", **more):
    scale = {
        f"PhysicalSize{axis}{key}": value for axis in "XY" for key, value in (("", size), ("Unit", unit))
    }
    return {"metadata": {"axes": axes, **scale, **more}}


def with_alpha(pixels):
    """Black where it is transparent."""
    opaque = np.ones(pixels.shape[:2], np.uint8)
    opaque[600:] = 0
    return np.dstack([pixels, np.full_like(opaque, 255)]) * opaque[..., None]


MOTIC = "Motic V1.0.0 1024x640 [0,0 1024x640] [256x256] JPEG/RGB Q = 90|AppMag = 10|MPP = 0.9"
TIFFS = {
    "strips.tif": [(DRAWING, PER_CM | {"rowsperstrip": 48, "compression": "lzw"})],
    "one strip.tif": [(DRAWING, {"resolution": (25400 / 0.9,) * 2, "bigtiff": True, "byteorder": ">"})],
    "jpeg strips.tif": [(DRAWING, PER_CM | {"rowsperstrip": 48, "compression": "jpeg"})],
    "strips and a thumbnail.tif": [(DRAWING, PER_CM), (DRAWING[::8, ::8], {"subfiletype": 1})],
    "planar.tif": [(PLANES, PER_CM | {"photometric": "rgb", "planarconfig": "separate", "rowsperstrip": 50})],
    "16 bits.tif": [(DRAWING.astype(np.uint16) * 257, PER_CM | TILED)],
    "12 of 16 bits.tif": [(DRAWING.astype(np.uint16) * 16, PER_CM)],
    "alpha.tif": [(with_alpha(DRAWING), PER_CM | {"extrasamples": ["unassalpha"]})],
    "jpeg 2000.tif": [(DRAWING, PER_CM | TILED | {"compression": "jpeg2000"})],
    "imagej.tif": [(DRAWING, {"imagej": True, "resolution": (1 / 0.9,) * 2, "metadata": {"unit": "micron"}})],
    "motic.svs": [
        (DRAWING, TILED | {"description": MOTIC, "compression": "jpeg", "metadata": None}),
        (DRAWING[::8, ::8], {"metadata": None}),
        (DRAWING[::4, ::4], TILED | {"metadata": None}),
        (LABEL, {"metadata": None}),
    ],
    "nanometres.ome.tif": [(DRAWING, TILED | ome("YXS", 900, "nm") | {"compression": "jpeg2000"})],
    "strips.ome.tiff": [(DRAWING, ome("YXS", 0.0009, "mm"))],
    "planar.ome.tif": [(PLANES, TILED | ome("SYX") | {"photometric": "rgb", "planarconfig": "separate"})],
    "channels and levels.ome.tif": [
        (PLANES, TILED | ome("CYX") | {"photometric": "minisblack", "subifds": 1, "compression": "jpeg"}),
        (PLANES[:, ::4, ::4], TILED | {"photometric": "minisblack", "subfiletype": 1, "compression": "jpeg"}),
    ],
    "blue first.ome.tif": [
        (PLANES[::-1], ome("CYX", Channel={"Name": ["Blue", "Green", "Red"]}) | {"photometric": "minisblack"})
    ],
    "focal planes.ome.tif": [(np.stack([BLURRED, BLURRED, DRAWING]), TILED | ome("ZYXS"))],
    "channels and planes.ome.tif": [
        (
            np.moveaxis(np.stack([BLURRED, DRAWING]), -1, 0),
            TILED | ome("CZYX") | {"photometric": "minisblack"},
        )
    ],
    "label first.ome.tif": [(LABEL, {"metadata": {"Name": "label"}}), (DRAWING, TILED | ome("YXS"))],
}


def write(path, pages):
    options = {key: pages[0][1][key] for key in ("bigtiff", "byteorder", "imagej") if key in pages[0][1]}
    with tifffile.TiffWriter(path, **options) as file:
        for pixels, page in pages:
            file.write(pixels, **{key: value for key, value in page.items() if key not in options})
    return path


def assert_is_the_drawing(path, um_per_px=None):
    with open_any_slide([path], um_per_px) as slide:
        assert slide.extent_um == pytest.approx((1024 * 0.9, 640 * 0.9), rel=1e-4)
        for level in slide.levels:
            step = round(level.spacing.x_um / 0.9)
            pixels = level.read(Box(0, 0, level.width_px, level.height_px))
            assert np.abs(pixels.astype(int) - DRAWING[::step, ::step]).mean() < 2.5
    assert pixels_of([path], um_per_px)[600:].min() > 220


@pytest.mark.parametrize("name", TIFFS)
def test_every_form_of_tiff_gives_the_same_pixels_and_scale(tmp_path, name):
    assert_is_the_drawing(write(tmp_path / name, TIFFS[name]))


@pytest.mark.parametrize("name", TIFFS)
def test_a_tiff_cut_short_is_not_read(tmp_path, name):
    path = write(tmp_path / name, TIFFS[name])
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 3])
    with pytest.raises(NotAssessableError, match="unreadable"):
        pixels_of([path])


@pytest.mark.parametrize("layout", [{}, TILED])
@pytest.mark.parametrize("dpi", [1, 72, 300, 600])
def test_a_printers_resolution_is_no_scale(tmp_path, dpi, layout):
    path = write(tmp_path / "a.tif", [(DRAWING, layout | {"resolution": (dpi, dpi)})])
    with pytest.raises(NotAssessableError, match=r"unknown scale.*--um-per-px"):
        pixels_of([path])
    assert_is_the_drawing(path, 0.9)


@pytest.mark.parametrize("layout", [{}, TILED])
@pytest.mark.parametrize("second", [DRAWING[::-1], DRAWING[:400, :400]])
def test_a_tiff_of_several_pictures_is_not_read_in_part(tmp_path, layout, second):
    options = PER_CM | layout | {"metadata": None}
    with pytest.raises(NotAssessableError, match="several scans"):
        pixels_of([write(tmp_path / "a.tif", [(DRAWING, options), (second, options)])])


def test_the_scenes_of_an_ome_tiff_lie_side_by_side(tmp_path):
    scenes = [(DRAWING, TILED | ome("YXS")), (DRAWING[:320, :512], TILED | ome("YXS"))]
    pixels = pixels_of([write(tmp_path / "a.ome.tif", scenes)])
    assert np.array_equal(pixels[:, :1024], DRAWING)
    assert np.array_equal(pixels[:320, -512:], DRAWING[:320, :512])


def test_the_overlapping_tiles_of_a_dp_200_are_stitched(tmp_path):
    lefts = [0, 236, 472, 708]
    stored = np.hstack([DRAWING[:512, left : left + 256] for left in lefts])
    joints = "".join(
        f'<TileJointInfo FlagJoined="1" Direction="LEFT" Tile1="{a}" Tile2="{b}" OverlapX="20" OverlapY="0"/>'
        for a, b in ((1, 2), (2, 3), (3, 4), (8, 7), (7, 6), (6, 5))
    )
    area = f'<ImageInfo AOIScanned="1" Width="256" Height="256" NumRows="2" NumCols="4">{joints}</ImageInfo>'
    notes = f'<SlideStitchInfo>{area}</SlideStitchInfo><AoiOrigin><AOI0 OriginX="0" OriginY="0"/></AoiOrigin>'

    def page(description, xml):
        return {
            "description": description,
            "metadata": None,
            "extratags": [(700, "B", len(xml), xml.encode())],
        }

    label = LABEL, page("Label Image", '<Metadata><iScan Magnification="10" ScanRes="0.9"/></Metadata>')
    full = stored, TILED | page("level=0 mag=10 quality=90", f"<EncodeInfo>{notes}</EncodeInfo>")
    assert np.array_equal(pixels_of([write(tmp_path / "a.bif", [label, full])]), DRAWING[:512, :964])


def turned(path):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    Image.fromarray(np.rot90(DRAWING)).save(path, exif=exif, quality=95)


PICTURES = {
    "turned.JPG": turned,
    "alpha.png": lambda path: Image.fromarray(with_alpha(DRAWING)).save(path),
    "16 bits.png": lambda path: cv2.imwrite(str(path), DRAWING[..., ::-1].astype(np.uint16) * 257),
    "12 of 16 bits.png": lambda path: cv2.imwrite(str(path), DRAWING[..., ::-1].astype(np.uint16) * 16),
    "palette.png": lambda path: Image.fromarray(DRAWING).quantize().save(path),
    "cmyk.jpg": lambda path: Image.fromarray(DRAWING).convert("CMYK").save(path, quality=95),
    "plain.bmp": lambda path: Image.fromarray(DRAWING).save(path),
    "plain.webp": lambda path: Image.fromarray(DRAWING).save(path, lossless=True, method=0),
    "no suffix": lambda path: Image.fromarray(DRAWING).save(path, "PNG"),
}


@pytest.mark.parametrize("name", PICTURES)
def test_every_form_of_picture_gives_the_same_pixels(tmp_path, name):
    PICTURES[name](path := tmp_path / name)
    assert_is_the_drawing(path, 0.9)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(NotAssessableError, match="unreadable"):
        pixels_of([path], 0.9)
