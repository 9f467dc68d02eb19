"""These routes are a case's page, and its report as text, PDF and diagram. They add nothing to the report."""

from functools import partial
from xml.etree import ElementTree

from flask import Response, abort, render_template
from reportlab.graphics import renderSVG

from dicom_io.write.case.diagram import prostate_diagram
from dicom_io.write.case.pdf import case_pdf
from models.case.report import COLUMNS, CaseReport
from models.case.sites import sector_of
from plugin.pipeline.case_summary import find_close_up
from plugin.web.audit_trail import note, note_look
from plugin.web.parts import case_or_404, emptied_case, node, whole_or_404
from plugin.web.reading.blind import hides_case, require_sight
from plugin.web.reading.layout import by_block, in_reading_order, next_to_grade


def page(number: int) -> str:
    """Show a case's report and slides or, of an emptied case, the summary that is held up."""
    if emptied := emptied_case(number):
        note_look("saw", emptied)
        return render_template("emptied_case.html", case=emptied)
    whole = whole_or_404(case := case_or_404(number))
    slides = in_reading_order(whole)
    note_look("saw", case)
    return render_template(
        "case.html",
        case=case,
        report=None if hides_case(case) else whole.report,
        edition=whole.key,
        columns=COLUMNS,
        has_diagram=any(sector_of(specimen.site) for specimen in whole.report.case.specimens.values()),
        slides=slides,
        blocks=by_block(slides),
        to_grade=next_to_grade(slides),
    )


def text(number: int) -> Response:
    """Answer with a case's report as plain text."""
    return Response(_report(number, "took the report's text of").as_text(), mimetype="text/plain")


def pdf(number: int) -> Response:
    """Answer with a case's report as a PDF."""
    report, rows = _report(number, "took the PDF of"), case_or_404(number).slide_results
    stored = [(row.result, node().folder.root / row.folder) for row in rows]
    return Response(
        case_pdf(report, partial(find_close_up, stored)),
        mimetype="application/pdf",
        headers={"Content-Disposition": f"inline; filename=case-{number}.pdf"},
    )


def diagram(number: int) -> Response:
    """Answer with the diagram of a case's specimens as SVG, or 404 if no site is known."""
    drawing = prostate_diagram(_report(number).case, "Helvetica") or abort(404, "No site is known.")
    picture = ElementTree.fromstring(renderSVG.drawToString(drawing))
    for element in picture.iter():  # the pages' security policy forbids styles
        for declaration in filter(str.strip, element.attrib.pop("style", "").split(";")):
            name, value = declaration.split(":")
            element.set(name.strip(), value.strip())
    return Response(ElementTree.tostring(picture), mimetype="image/svg+xml")


def _report(number: int, action: str | None = None) -> CaseReport:
    """Return a case's report if the user may see it, and audit that as `action`, or else as a look."""
    require_sight(case := case_or_404(number))
    if action:
        note(action, case)
    else:
        note_look("saw", case)
    return whole_or_404(case).report
