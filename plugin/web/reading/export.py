"""The worklist is exported here as a table, with a row for each slide."""

import csv
import io
from collections.abc import Iterator
from datetime import datetime
from itertools import chain

from flask import Response, request, send_file, stream_with_context

from dicom_io.tables.cells import as_cell
from dicom_io.tables.workbooks import XLSX_MIMETYPE, xlsx_file
from models.case.slides import Role
from plugin.store.case.grades import latest_reviews, status_of
from plugin.store.case.status import worst_grade
from plugin.store.schema import CaseRow, ReviewRow, SlideRow
from plugin.web.audit_trail import note
from plugin.web.parts import node
from plugin.web.reading.blind import hides_case, hides_slide, reading_of
from plugin.web.reading.search import described, search_of
from plugin.web.wording import delivery_state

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
_GAPS = "cancer_length_with_gaps_mm"
_READING = "reading", "pathologist_isup", "pathologists", "corrections"
_IN_THE_CASE = (
    "specimen",
    "counts",
    "role",
    "reported_status",
    "reported_isup",
    "case_status",
    "case_isup",
    "case_is_partial",
)
_COLUMNS = *_IDENTITY, "state", "note", *_FINDINGS, "warnings", "model", *_READING, _GAPS, *_IN_THE_CASE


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
    note("exported the worklist", described())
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
    values |= {"state": str(slide.state), "reading": reading_of(case).value, "specimen": slide.specimen}
    values["case_is_partial"] = _yes_or_no(case.is_partial)
    if not hides_case(case):
        values |= {"case_status": str(case.status), "case_isup": case.highest_isup}
    if hides_slide(slide):
        return values
    values |= {
        "note": slide.note,
        "counts": _yes_or_no(slide.role == Role.COUNTED) if slide.role else None,  # none until it is upgraded
        "role": str(slide.role),
        "reported_status": slide.reported_status,
        "reported_isup": slide.reported_isup,
        "pathologist_isup": worst_grade(latest_reviews(slide).values()),
        "pathologists": "; ".join(map(_grade_cell, slide.reviews)),
        "corrections": "; ".join(str(row.correction) for row in slide.standing_corrections),
    }
    if row := slide.current:
        values |= row.result.model_dump(mode="json", include={*_FINDINGS, _GAPS})
        values |= {
            "state": delivery_state(row.deliveries),
            "note": "; ".join(dict.fromkeys(delivery.error for delivery in row.deliveries if delivery.error)),
            "warnings": " ".join(map(str, row.result.warnings)),
            "model": f"{row.result.model.name} {row.result.model.id}",
        }
    return values


def _grade_cell(review: ReviewRow) -> str:
    """Write a reader's grade as programs read it, such as "ada: 3+4, ISUP 2 (blind)"."""
    grade = (
        ", ".join(filter(None, (review.gleason_score, f"ISUP {review.isup}")))
        if review.isup
        else status_of(review.isup)
    )
    return f"{review.user}: {grade}{' (blind)' * review.is_blind}"


def _yes_or_no(is_so: bool) -> str:
    """Write a truth as a cell."""
    return "yes" if is_so else "no"
