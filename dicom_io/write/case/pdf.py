"""A case's report as a PDF of one page, which runs on only if its notes need more."""

import io
import threading
import time
from functools import cache
from typing import Any
from xml.sax.saxutils import escape

from highdicom.base import SOPClass
from pydicom import Dataset
from pydicom.uid import EncapsulatedPDFStorage
from reportlab.lib.colors import HexColor
from reportlab.lib.pagesizes import A4
from reportlab.lib.styles import ParagraphStyle
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.platypus import Flowable, Paragraph, SimpleDocTemplate, Spacer, Table

from dicom_io.write.case.diagram import prostate_diagram
from dicom_io.write.pictures.fonts import font_file
from dicom_io.write.provenance import PRODUCT, Provenance
from models.case.report import COLUMNS, CaseReport
from models.grading.findings import Status

_SERIES = 9011, "Prostate biopsy case report"
_FONT, _BOLD = "DejaVuSans", "DejaVuSans-Bold"
_MARGIN = 36  # in points, as all sizes here
_COLUMN_WIDTHS = 92, 100, 50, 66, 40, 54, 66, 54
_RULE, _POSITIVE = HexColor("#cbd2d9"), HexColor("#fdecea")
_BUILDING = threading.Lock()  # ReportLab keeps its fonts' state for the whole process


def case_pdf(report: CaseReport) -> bytes:
    written_at = time.strftime("%Y-%m-%d %H:%M")

    def footer(canvas: Any, document: SimpleDocTemplate) -> None:
        canvas.setFont(_FONT, 7)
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
        page.build(_story(report), onFirstPage=footer, onLaterPages=footer)
    return file.getvalue()


def encapsulated(pdf: bytes, report: CaseReport, provenance: Provenance, summary: Dataset) -> Dataset:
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


def _story(report: CaseReport) -> list[Flowable]:
    findings: list[Flowable] = [_text(f"{name}: {value}", 9) for name, value in report.overall]
    if diagram := prostate_diagram(report.case, _FONT):
        style = [("VALIGN", (0, 0), (-1, -1), "TOP"), ("LEFTPADDING", (0, 0), (-1, -1), 0)]
        findings = [Table([[findings, diagram]], [None, diagram.width + 6], style=style)]
    story = [_text(report.title, 15, _BOLD), _text(report.patient_line, 9.5), Spacer(0, 10)]
    story += [_text(report.diagnosis, 12, _BOLD), Spacer(0, 4), *findings]
    story += [Spacer(0, 6), _table(report)] if report.rows else []
    for heading, lines in report.notes.items():
        story += [Spacer(0, 5), _text(heading, 8, _BOLD), *(_text(line, 7) for line in lines)]
    return [*story, Spacer(0, 8), *(_text(line, 7) for line in report.closing)]


def _table(report: CaseReport) -> Table:
    cells = [
        [_text(cell, 7.5, _BOLD) for cell in COLUMNS],
        *([_text(cell, 7.5) for cell in row] for row in report.rows),
    ]
    style: list[Any] = [("LINEBELOW", (0, 0), (-1, -1), 0.4, _RULE), ("VALIGN", (0, 0), (-1, -1), "TOP")]
    style += [(f"{side}PADDING", (0, 0), (-1, -1), 2) for side in ("LEFT", "RIGHT", "TOP", "BOTTOM")]
    for row, (_, summary) in enumerate(report.summaries, 1):
        if summary.status == Status.CANCER:
            style.append(("BACKGROUND", (0, row), (-1, row), _POSITIVE))
    return Table(cells, _COLUMN_WIDTHS, repeatRows=1, style=style)


def _text(text: str, size: float, font: str = _FONT) -> Paragraph:
    return Paragraph(escape(text), ParagraphStyle("", fontName=font, fontSize=size, leading=1.3 * size))


@cache
def _register_fonts() -> None:
    registerFont(TTFont(_FONT, font_file()))
    registerFont(TTFont(_BOLD, font_file(is_bold=True)))
