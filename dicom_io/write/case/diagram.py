"""Draws the prostate with each specimen's finding at its site. Targets and unknown sites stand beside it."""

from collections import defaultdict
from collections.abc import Mapping

from reportlab.graphics.shapes import Drawing, Group, Path, Rect, String
from reportlab.lib.colors import HexColor
from reportlab.pdfbase.pdfmetrics import stringWidth

from models.case.findings import CaseFindings, Summary
from models.case.sites import Sector, Side, Zone, sector_of
from models.grading.findings import Status

FILLS = {
    Status.CANCER: HexColor("#f6b8b0"),
    Status.SUSPICIOUS: HexColor("#fdd98a"),
    Status.NOT_ASSESSED: HexColor("#dde1e6"),
    Status.BENIGN: HexColor("#d9f0e0"),
}
_GLAND_WIDTH, _HEIGHT = 196, 142  # in points
_BOX_WIDTH, _BOX_HEIGHT, _STEP = 40, 26, 30
_BESIDE_WIDTH, _BESIDE_ROWS = 74, 4
_ROW_Y = dict(zip(Zone, (101, 71, 41) * 2, strict=True))
_INK, _OUTLINE, _GLAND = HexColor("#1f2933"), HexColor("#9aa5b1"), HexColor("#f5f7fa")
_Specimens = Mapping[str, Summary]


def prostate_diagram(case: CaseFindings, font: str) -> Drawing | None:
    """Draw every specimen of a case, or return None if none has a known site.

    Sites from base to apex are shown from the front, and anterior or posterior ones in a cross-section.
    Specimens that share a sector show the worst of them.
    """
    sectors: dict[Sector | None, dict[str, Summary]] = defaultdict(dict)
    for name, specimen in (*case.specimens.items(), *case.without_specimen.items()):
        sectors[sector_of(specimen.site)][name] = specimen
    placed = {sector: specimens for sector, specimens in sectors.items() if sector}
    if not placed:
        return None
    drawing, left = Drawing(0, _HEIGHT), 0
    for is_depth in sorted({sector.zone.is_depth for sector in placed}):
        of_view = {sector: found for sector, found in placed.items() if sector.zone.is_depth == is_depth}
        drawing.add(Group(_gland(of_view, is_depth, font), transform=(1, 0, 0, 1, left, 0)))
        left += _GLAND_WIDTH
    if beside := sectors[None]:
        drawing.add(Group(_beside(beside, font), transform=(1, 0, 0, 1, left, 0)))
        left += -(-len(beside) // _BESIDE_ROWS) * (_BESIDE_WIDTH + 4) + 4
    drawing.width = left
    return drawing


def _gland(sectors: Mapping[Sector, _Specimens], is_depth: bool, font: str) -> Group:
    """Draw one view of the gland. The patient's right is on the left, as in radiology."""
    middle, outline = _GLAND_WIDTH / 2, Path(fillColor=_GLAND, strokeColor=_OUTLINE)
    outline.moveTo(middle, 122)
    outline.curveTo(135, 132, 194, 134, 193, 85)
    outline.curveTo(192, 30, 190, 16, middle, 16)
    outline.curveTo(6, 16, 4, 30, 3, 85)
    outline.curveTo(2, 134, 61, 132, middle, 122)
    outline.closePath()
    view = Group(outline)
    top, bottom = ("Anterior", "Posterior") if is_depth else ("Base", "Apex")
    for x, y, text in ((middle, 132, top), (middle, 5, bottom), (22, 132, "Right"), (174, 132, "Left")):
        view.add(_text(x, y, text, font, 7.5))
    for sector, specimens in sectors.items():
        x = middle + (-1 if sector.side == Side.RIGHT else 1) * (65 if sector.is_lateral else 22)
        view.add(_box(x, _ROW_Y[sector.zone], _BOX_WIDTH, ",".join(specimens), specimens, font))
    return view


def _beside(specimens: _Specimens, font: str) -> Group:
    """Draw the targets, and the specimens whose site is not known, in columns."""
    column = Group(_text(4 + _BESIDE_WIDTH / 2, 132, "Targets and other", font, 7.5))
    for place, (name, specimen) in enumerate(specimens.items()):
        across, down = divmod(place, _BESIDE_ROWS)
        x, title = 4 + (across + 0.5) * _BESIDE_WIDTH + 4 * across, f"{name} {specimen.site or ''}".strip()
        column.add(_box(x, 112 - down * _STEP, _BESIDE_WIDTH, title, {name: specimen}, font))
    return column


def _box(x: float, y: float, width: float, title: str, specimens: _Specimens, font: str) -> Group:
    """Draw a box around this centre, in the colour and with the finding of the worst of the specimens."""
    worst = max(specimens.values(), key=lambda found: (found.status.severity, found.overall_isup or 0))
    finding = {Status.CANCER: f"GG {worst.overall_isup}", Status.NOT_ASSESSED: "?"}.get(worst.status)
    while len(title) > 2 and stringWidth(title, "Helvetica", 7.6) > width - 3:
        title = f"{title[:-2]}…"
    corner = x - width / 2, y - _BOX_HEIGHT / 2
    return Group(
        Rect(*corner, width, _BOX_HEIGHT, 4, 4, fillColor=FILLS[worst.status], strokeColor=_OUTLINE),
        _text(x, y + 3, title, font, 6.5),
        _text(
            x, y - 7, finding or worst.status.value, font, 6.5 if worst.status == Status.SUSPICIOUS else 7.5
        ),
    )


def _text(x: float, y: float, text: str, font: str, size: float) -> String:
    return String(x, y, text, fontName=font, fontSize=size, fillColor=_INK, textAnchor="middle")
