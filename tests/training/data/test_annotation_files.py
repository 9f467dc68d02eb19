import json

import numpy as np
import pytest

from conformance.phantom import draw_tissue
from models.base.errors import DataError
from models.case.diagnoses import Grade
from tests.support import write_tiff
from training.data.annotations.label_maps import label_map
from training.data.labels import Label
from training.data.sample import Sample

UM_PER_PX = 14.4  # 16 pixels of the slide


@pytest.fixture(scope="module")
def label_at(tmp_path_factory):
    """Gives the labels at some points of a slide that is nearly all tissue."""
    folder = tmp_path_factory.mktemp("annotations")
    pixels = np.full((1600, 2400, 3), 243, np.uint8)
    pixels[100:-100, 100:-100] = draw_tissue(4, 2200, 1400, np.random.default_rng(0))
    slide = write_tiff(folder / "slide.tiff", pixels)

    def label_at(text, *points_px, suffix=".xml"):
        (annotation := folder / f"slide{suffix}").write_text(text)
        sample = Sample("", (slide,), "lab", "1", Label.CANCER, Grade(2), annotation=annotation)
        with sample.open() as opened:
            found = label_map(sample, opened, UM_PER_PX)
        assert found.doubt is None
        return [Label(found.labels[y // 16, x // 16]).name for x, y in points_px]

    return label_at


def box(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def region(corners, attributes=""):
    vertices = "".join(f'<Vertex X="{x}" Y="{y}" Z="0"/>' for x, y in corners)
    return f"<Region {attributes}><Attributes/><Vertices>{vertices}</Vertices></Region>"


def layer(name, *regions):
    return f'<Annotation Name="{name}"><Regions>{"".join(regions)}</Regions></Annotation>'


def test_image_scopes_layers_texts_holes_and_ellipses(label_at):
    tumour = layer(
        "Tumor",
        region(box(200, 200, 1200, 1400), 'Type="0" NegativeROA="0" Text="see levels"'),
        region(box(400, 400, 1000, 1000), 'Type="0" NegativeROA="1"'),
        region(box(620, 620, 780, 780), 'Type="1"'),
        region([(1400, 200), (2200, 1400)], 'Type="4"'),  # a ruler
    )
    unnamed = layer("", region([(1400, 200), (2200, 1000)], 'Type="2" Text="Benign"'))
    points = (300, 1200), (500, 500), (700, 700), (1800, 600), (1440, 240), (2100, 1300)
    found = label_at(f'<Annotations MicronsPerPixel="0.9">{tumour}{unnamed}</Annotations>', *points)
    assert found == ["CANCER", "UNKNOWN", "CANCER", "BENIGN", "UNKNOWN", "UNKNOWN"]


def asap(*annotations):
    def annotation(group, kind, corners):
        points = [f'<Coordinate Order="{n}" X="{x},5" Y="{y}"/>' for n, (x, y) in enumerate(corners)]
        return (
            f'<Annotation Name="Annotation 0" Type="{kind}" PartOfGroup="{group}">'
            f"<Coordinates>{''.join(points[::2] + points[1::2])}</Coordinates></Annotation>"
        )

    drawn = "".join(annotation(*parts) for parts in annotations)
    return f'<?xml version="1.0"?><ASAP_Annotations><Annotations>{drawn}</Annotations></ASAP_Annotations>'


def test_asaps_groups_in_the_order_of_their_points(label_at):
    text = asap(
        ("Gleason 4", "Polygon", box(200, 200, 1200, 1400)),
        ("Exclusion", "Rectangle", box(600, 600, 800, 800)),
        ("benign", "Spline", box(1400, 200, 2200, 800)),
        ("None", "PointSet", box(1400, 900, 2200, 1400)),
    )
    found = label_at(text, (260, 800), (700, 260), (700, 700), (1800, 500), (1800, 1200))
    assert found == ["PATTERN_4", "PATTERN_4", "UNKNOWN", "BENIGN", "UNKNOWN"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (asap(("None", "Polygon", box(200, 200, 900, 900))), "no class"),
        (asap(("Tumor", "Polygon", box(9000, 200, 9900, 900))), "outside the slide"),
        (f"<Annotations>{layer('Layer 1', region(box(200, 200, 900, 900)))}</Annotations>", "no class"),
        ("<svg/>", "starts with <svg>"),
        ("<Annotations>", "is not XML as ImageScope or ASAP"),
    ],
)
def test_xml_of_unknown_meaning_is_refused(label_at, text, message):
    with pytest.raises(DataError, match=message):
        label_at(text)


def test_qupaths_outlines_count_from_the_scanned_area(label_at, monkeypatch):
    monkeypatch.setattr("training.data.annotations.outlines.scanned_corner_px", lambda path: (1000, 500))
    geometry = {"type": "Polygon", "coordinates": [box(200, 200, 600, 600)]}
    text = json.dumps([{"geometry": geometry, "properties": {"classification": {"name": "Tumor"}}}])
    assert label_at(text, (400, 400), (1400, 900), suffix=".geojson") == ["UNKNOWN", "CANCER"]
