"""Writes a case's report as a PDF: a page to sign out from, and then pictures of the top foci."""

import io
import threading
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any
from xml.sax.saxutils import escape

from highdicom.base import SOPClass
from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage
from reportlab import rl_config
from reportlab.lib.colors import HexColor, Whiter
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import (
    CondPageBreak,
    Flowable,
    Image,
    KeepTogether,
    Paragraph,
    SimpleDocTemplate,
    Spacer,
    Table,
)

from dicom_io.write.case.diagram import FILLS, prostate_diagram
from dicom_io.write.pictures.fonts import font_file
from dicom_io.write.provenance import PRODUCT, Provenance
from models.base.release import VERSION
from models.case.report import COLUMNS, CaseReport
from models.grading.findings import RESEARCH_USE_ONLY, Focus, Status
from models.grading.wording import focus_words, group_words

_SERIES = 9011, "Prostate biopsy case report"
_FONT, _BOLD = "DejaVuSans", "DejaVuSans-Bold"
_MARGIN = 36  # in points, as all sizes here
_COLUMN_WIDTHS = 48, 80, 70, 74, 48, 76, 115
_WIDTH = sum(_COLUMN_WIDTHS)
_WIDEST_BESIDE_TEXT, _PICTURE_ROOM = 290, 220
_PICTURES_PER_PAGE, _MOST_PICTURES = 4, 12
_RULE = HexColor("#cbd2d9")
CloseUps = Callable[[Focus], Path | None]  # finds a focus's stored picture
_BUILDING = threading.Lock()  # ReportLab keeps its fonts' state for the whole process

rl_config.useA85 = 0  # pictures stay binary; encoding them as text would take most of a PDF's time


def case_pdf(report: CaseReport, close_ups: CloseUps) -> bytes:
    """Return the PDF of a case."""
    written_at = time.strftime("%Y-%m-%d %H:%M")

    def footer(canvas: Any, document: SimpleDocTemplate) -> None:
        """Name the case and the patient on every page, and say that nothing is signed."""
        canvas.setFont(_FONT, 7)
        canvas.drawString(_MARGIN, _MARGIN / 2 + 9, f"{RESEARCH_USE_ONLY} Made by {PRODUCT} {VERSION}.")
        canvas.drawString(
            _MARGIN,
            _MARGIN / 2,
            f"{report.title}. {report.patient_line}. Written {written_at}. Page {document.page}",
        )

    with _BUILDING:
        _register_fonts()
        margins = dict.fromkeys(("leftMargin", "rightMargin", "topMargin", "bottomMargin"), _MARGIN)
        page = SimpleDocTemplate(
            file := io.BytesIO(), pagesize=A4, title=report.title, author=PRODUCT, **margins
        )
        page.build(_story(report, close_ups), onFirstPage=footer, onLaterPages=footer)
    return file.getvalue()


def encapsulated(pdf: bytes, report: CaseReport, provenance: Provenance, summary: Dataset) -> Dataset:
    """Wrap a case's PDF in a DICOM object that refers to the case's summary."""
    document = SOPClass(
        study_instance_uid=provenance.source.key.study_uid,
        sop_class_uid=EncapsulatedPDFStorage,
        modality="DOC",
        **provenance.new_series(*_SERIES),
    )
    provenance.add_identity(document)
    document.ConversionType, document.BurnedInAnnotation = "WSD", "YES"
    document.ContentDate, document.ContentTime = summary.ContentDate, summary.ContentTime
    document.AcquisitionDateTime, document.VerificationFlag = None, "UNVERIFIED"
    document.DocumentTitle, document.ConceptNameCodeSequence = provenance.writable(report.title), []
    source = Dataset()
    source.ReferencedSOPClassUID, source.ReferencedSOPInstanceUID = (
        summary.SOPClassUID,
        summary.SOPInstanceUID,
    )
    document.SourceInstanceSequence = [source]
    document.MIMETypeOfEncapsulatedDocument = "application/pdf"
    document.EncapsulatedDocument, document.EncapsulatedDocumentLength = pdf + bytes(len(pdf) % 2), len(pdf)
    return document


def _story(report: CaseReport, close_ups: CloseUps) -> list[Flowable]:
    """Lay out the report: findings, diagram, table and notes, and then the pictures."""
    story = [_text(report.title, 15, _BOLD), _text(report.patient_line, 9.5), Spacer(0, 10)]
    findings = [_text(report.diagnosis, 10.5, _BOLD), Spacer(0, 4)]
    findings += [_text(f"{name}: {value}", 9) for name, value in report.overall]
    diagram = prostate_diagram(report.case, _FONT)
    if diagram and diagram.width <= _WIDEST_BESIDE_TEXT:
        style = [("VALIGN", (0, 0), (-1, -1), "TOP"), ("LEFTPADDING", (0, 0), (-1, -1), 0)]
        story.append(Table([[findings, diagram]], [_WIDTH - diagram.width, diagram.width], style=style))
    elif diagram:
        diagram.renderScale = min(_WIDTH / diagram.width, 1)
        story += [*findings, Spacer(0, 6), diagram]
    else:
        story += findings
    story += [Spacer(0, 6), _table(report)] if report.rows else []
    for heading, lines in report.notes.items():
        story += [Spacer(0, 5), _text(heading, 8, _BOLD), *(_text(line, 7) for line in lines)]
    story += [Spacer(0, 8), *(_text(line, 7) for line in report.closing if line != RESEARCH_USE_ONLY)]
    return story + _pictures(report, close_ups)


def _table(report: CaseReport) -> Table:
    """Make a row for each specimen, and under it a line for each of its positive or suspicious cores."""
    cells: list[list[Any]] = [[_text(cell, 7.5, _BOLD) for cell in COLUMNS]]
    style: list[Any] = [("VALIGN", (0, 0), (-1, -1), "TOP"), ("LEADING", (0, 0), (-1, -1), 8)]
    style += [(f"{side}PADDING", (0, 0), (-1, -1), 2) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    for row, (_, summary) in zip(report.rows, report.summaries, strict=True):
        first = len(cells)
        name = _text(row.specimen, 7.5, _BOLD if summary.status.is_flagged else _FONT)
        cells.append([name, *(_text(cell, 7.5) for cell in row[1:])])
        for line in report.core_lines(summary):
            style.append(("SPAN", (1, len(cells)), (-1, len(cells))))
            cells.append(["", _text(line, 7)])
        style.append(("LINEABOVE", (0, first), (-1, first), 0.4, _RULE))
        if summary.status != Status.BENIGN:
            tint = Whiter(FILLS[summary.status], 0.45)
            style.append(("BACKGROUND", (0, first), (-1, len(cells) - 1), tint))
    return Table(cells, _COLUMN_WIDTHS, repeatRows=1, style=style)


def _pictures(report: CaseReport, close_ups: CloseUps) -> list[Flowable]:
    """Show the top focus of each flagged core, and more foci while the first page of pictures has room."""
    cores = report.cores_to_show
    found = [
        [(name, core, focus, path) for focus in core.foci if (path := close_ups(focus))]
        for name, core in cores
    ]
    shown = [foci[0] for foci in found if foci][:_MOST_PICTURES]
    pictured = len(shown)
    shown += [focus for foci in found for focus in foci[1:]][: max(_PICTURES_PER_PAGE - pictured, 0)]
    if not shown:
        return []
    story = [
        CondPageBreak(_PICTURE_ROOM),
        Spacer(0, 8),
        _text("The top foci at 10x, plain and outlined", 10, _BOLD),
    ]
    for name, core, focus, path in shown:
        finding = group_words(core.isup, core.gleason_score) if core.isup else core.status
        caption = (
            f"{name}: {finding}{', as corrected' * core.is_corrected}. {core.title}, at {focus_words(focus)}"
        )
        picture = Image(io.BytesIO(path.read_bytes()), _WIDTH, _WIDTH, kind="bound", hAlign="LEFT")
        story.append(KeepTogether([Spacer(0, 5), _text(caption, 7.5), picture]))
    if more := len(cores) - pictured:
        story += [Spacer(0, 5), _text(f"Flagged cores that have no picture here: {more}.", 7.5)]
    return story


def _text(text: str, size: float, font: str = _FONT) -> Paragraph:
    """Make a paragraph in which users' text stays text."""
    return Paragraph(escape(text), ParagraphStyle("", fontName=font, fontSize=size, leading=1.3 * size))


@cache
def _register_fonts() -> None:
    """Load the fonts into ReportLab, once for the process."""
    registerFont(TTFont(_FONT, font_file()))
    registerFont(TTFont(_BOLD, font_file(is_bold=True)))
