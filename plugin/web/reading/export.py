"""The worklist is exported here as a table, with a row for each slide."""

import csv
import io
from collections.abc import Iterator
from datetime import datetime
from itertools import chain

from flask import Response, request, send_file, stream_with_context

from dicom_io.tables.cells import as_cell
from dicom_io.tables.workbooks import XLSX_MIMETYPE, xlsx_file
from plugin.store.case.grades import latest_reviews
from plugin.store.schema import CaseRow, SlideRow
from plugin.web.audit_trail import note_look
from plugin.web.parts import node
from plugin.web.reading.blind import hides_slide, reading_of
from plugin.web.reading.search import described, search_of
from plugin.web.wording import delivery_state, grade_words

_IDENTITY = "case", "accession", "patient_id", "patient_name", "number", "slide", "received"
_FINDINGS = (
    "status",
    "isup",
    "gleason_score",
    "cancer_probability",
    "cancer_length_mm",
    "tissue_length_mm",
    "reason",
)
_READING = "reading", "pathologist_isup", "pathologists", "corrections"
_COLUMNS = *_IDENTITY, "state", "note", *_FINDINGS, "warnings", "model", *_READING


def as_csv() -> Response:
    """Stream the slides of the cases that match the request's search as CSV."""
    rows = _rows()

    def lines() -> Iterator[str]:
        yield "\ufeff"  # without it, Excel takes UTF-8 for a code page
        for row in chain([_COLUMNS], rows):
            csv.writer(line := io.StringIO()).writerow(map(_csv_cell, row))
            yield line.getvalue()

    headers = {"Content-Disposition": "attachment; filename=worklist.csv"}
    return Response(stream_with_context(lines()), mimetype="text/csv", headers=headers)


def as_workbook() -> Response:
    """Answer with the slides of the cases that match the request's search as a workbook."""
    workbook = xlsx_file("Worklist", _COLUMNS, _rows())
    return send_file(workbook, XLSX_MIMETYPE, as_attachment=True, download_name="worklist.xlsx")


def _csv_cell(value: object) -> object:
    """Return a value for CSV: a time in ISO 8601, and text so that a spreadsheet leaves it text."""
    return as_cell(f"{value:%Y-%m-%dT%H:%M:%S%z}" if isinstance(value, datetime) else value)


def _rows() -> Iterator[list[object]]:
    """Audit the export, and return its rows, which are read as they are needed."""
    cases = node().store.worklist.every(search_of(request.args))
    note_look("exported the worklist", described())
    slides = (_values(case, slide) for case in cases for slide in case.slides)
    return ([values.get(column) for column in _COLUMNS] for values in slides)


def _values(case: CaseRow, slide: SlideRow) -> dict[str, object]:
    """Return a slide's cells by their columns, without what is hidden from a blind reader."""
    identity = (
        case.id,
        slide.accession_number or case.accession,
        slide.patient_id,
        slide.patient_name,
        slide.id,
        slide.container_id,
        datetime.fromtimestamp(int(slide.received_at)).astimezone(),
    )
    values: dict[str, object] = dict(zip(_IDENTITY, identity, strict=True))
    values |= {"state": str(slide.state), "reading": reading_of(case).value}
    if hides_slide(slide):
        return values
    values |= {
        "note": slide.note,
        "pathologist_isup": max((review.isup for review in latest_reviews(slide).values()), default=None),
        "pathologists": "; ".join(
            f"{review.user}: {grade_words(review)}{' (blind)' * review.is_blind}" for review in slide.reviews
        ),
        "corrections": "; ".join(str(row.correction) for row in slide.standing_corrections),
    }
    if row := slide.current:
        values |= row.result.model_dump(mode="json", include=set(_FINDINGS))
        values |= {
            "state": delivery_state(row.deliveries),
            "note": "; ".join(dict.fromkeys(delivery.error for delivery in row.deliveries if delivery.error)),
            "warnings": " ".join(map(str, row.result.warnings)),
            "model": f"{row.result.model.name} {row.result.model.id}",
        }
    return values
