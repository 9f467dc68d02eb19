"""The prostate from the front, with each specimen's finding at its site."""

from collections import defaultdict

from reportlab.graphics.shapes import Drawing, Path, Rect, String
from reportlab.lib.colors import HexColor

from models.case.findings import CaseFindings, Summary
from models.case.sites import Sector, Side, Zone, sector_of
from models.grading.findings import Status

_WIDTH, _HEIGHT = 230, 190  # in points
_BOX_WIDTH, _BOX_HEIGHT = 38, 30
_ROW_Y = {Zone.BASE: 134, Zone.MID: 96, Zone.APEX: 58}
_INK, _OUTLINE, _GLAND = HexColor("#1f2933"), HexColor("#9aa5b1"), HexColor("#f5f7fa")
_FILLS = {
    Status.BENIGN: HexColor("#d9f0e0"),
    Status.CANCER: HexColor("#f6b8b0"),
    Status.NOT_ASSESSED: HexColor("#fde8b0"),
}
_LONGEST_NAME = 8


def prostate_diagram(case: CaseFindings, font: str) -> Drawing | None:
    """None if no site is known. Specimens that share a sector show the worst of them."""
    sectors: dict[Sector, dict[str, Summary]] = defaultdict(dict)
    for name, specimen in case.specimens.items():
        if sector := sector_of(specimen.site):
            sectors[sector][name] = specimen
    if not sectors:
        return None
    drawing = Drawing(_WIDTH, _HEIGHT)
    drawing.add(_gland())

    def write(x: float, y: float, text: str, size: float) -> None:
        drawing.add(String(x, y, text, fontName=font, fontSize=size, fillColor=_INK, textAnchor="middle"))

    for left, bottom, text in ((115, 178, "Base"), (115, 14, "Apex"), (24, 178, "Right"), (206, 178, "Left")):
        write(left, bottom, text, 8)
    for sector, specimens in sectors.items():
        x = _WIDTH / 2 + (-1 if sector.side == Side.RIGHT else 1) * (64 if sector.is_lateral else 22)
        y, worst = _ROW_Y[sector.zone], max(specimens.values(), key=_concern)
        corner = x - _BOX_WIDTH / 2, y - _BOX_HEIGHT / 2
        drawing.add(
            Rect(*corner, _BOX_WIDTH, _BOX_HEIGHT, 4, 4, fillColor=_FILLS[worst.status], strokeColor=_OUTLINE)
        )
        names = ",".join(specimens)
        write(x, y + 3, names if len(names) <= _LONGEST_NAME else f"…{names[1 - _LONGEST_NAME :]}", 7)
        write(
            x,
            y - 8,
            {Status.BENIGN: "benign", Status.NOT_ASSESSED: "?"}.get(worst.status)
            or f"GG {worst.highest_isup}",
            8,
        )
    if undrawn := len(case.specimens) + len(case.without_specimen) - sum(map(len, sectors.values())):
        write(_WIDTH / 2, 2, f"Not drawn, for lack of a known site: {undrawn}", 7)
    return drawing


def _concern(specimen: Summary) -> tuple[int, bool]:
    return specimen.highest_isup or 0, specimen.status == Status.NOT_ASSESSED


def _gland() -> Path:
    outline = Path(fillColor=_GLAND, strokeColor=_OUTLINE)
    outline.moveTo(115, 164)
    outline.curveTo(160, 180, 222, 176, 220, 115)
    outline.curveTo(218, 50, 205, 26, 115, 26)
    outline.curveTo(25, 26, 12, 50, 10, 115)
    outline.curveTo(8, 176, 70, 180, 115, 164)
    outline.closePath()
    return outline
