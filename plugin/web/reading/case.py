"""These routes are a case's page, its report as text, PDF and diagram, and the end of its wait."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from xml.etree import ElementTree

from flask import Response, abort, flash, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue
from reportlab.graphics import renderSVG

from dicom_io.write.case.diagram import prostate_diagram
from dicom_io.write.case.pdf import case_pdf
from models.case.report import COLUMNS, CaseReport
from models.case.sites import sector_of
from plugin.pipeline.case_summary import find_close_up
from plugin.store.schema import CaseRow
from plugin.web.audit_trail import note, note_look
from plugin.web.parts import case_or_404, emptied_case, node, whole_or_404
from plugin.web.reading.blind import hides_case
from plugin.web.reading.layout import PlacedSlide, by_block, in_reading_order, next_to_grade
from plugin.web.reading.pictures import close_up_url
from plugin.web.wording import grade_words


def page(number: int) -> str:
    """Show a case's report and slides or, of an emptied case, the summary that is held up."""
    if emptied := emptied_case(number):
        note_look("saw", emptied)
        return render_template("emptied_case.html", case=emptied)
    whole = whole_or_404(case := case_or_404(number))
    slides = in_reading_order(whole)
    note_look("saw", case)
    report = None if hides_case(case) else whole.report
    return render_template(
        "case.html",
        case=case,
        report=report,
        text=report and _text(report, slides),
        close_ups=_close_ups(report, case) if report else [],
        awaited=whole.report.case.awaited,
        edition=whole.key,
        columns=COLUMNS,
        has_diagram=any(sector_of(specimen.site) for specimen in whole.report.case.specimens.values()),
        slides=slides,
        blocks=by_block(slides),
        to_grade=next_to_grade(slides),
    )


def text(number: int) -> Response:
    """Answer with a case's report as plain text."""
    whole = whole_or_404(case := case_or_404(number))
    note("took the report's text of", case)
    return Response(_text(whole.report, in_reading_order(whole)), mimetype="text/plain")


def pdf(number: int) -> Response:
    """Answer with a case's report as a PDF."""
    whole = whole_or_404(case := case_or_404(number))
    stored = [(row.result, node().folder.root / row.folder) for row in case.slide_results]
    warnings = [*_objections(in_reading_order(whole)), *whole.report.case.warnings]
    report = replace(whole.report, case=whole.report.case.model_copy(update={"warnings": warnings}))
    document = case_pdf(report, partial(find_close_up, stored))
    note("took the PDF of", case)
    return Response(
        document,
        mimetype="application/pdf",
        headers={"Content-Disposition": f"inline; filename=case-{number}.pdf"},
    )


def diagram(number: int) -> Response:
    """Answer with the diagram of a case's specimens as SVG, or 404 if no site is known."""
    whole = whole_or_404(case := case_or_404(number))
    drawing = prostate_diagram(whole.report.case, "Helvetica") or abort(404, "No site is known.")
    note_look("saw", case)
    picture = ElementTree.fromstring(renderSVG.drawToString(drawing))
    for element in picture.iter():  # the pages' security policy forbids styles
        for declaration in filter(str.strip, element.attrib.pop("style", "").split(";")):
            name, value = declaration.split(":")
            element.set(name.strip(), value.strip())
    return Response(ElementTree.tostring(picture), mimetype="image/svg+xml")


def complete(number: int) -> ResponseReturnValue:
    """End a case's wait on a reader's word that all its slides are there, unless one has come meanwhile."""
    case = case_or_404(number)
    if request.form.get("slides", len(case.slides), int) != len(case.slides):
        abort(409, "The case's slides have changed meanwhile, and it still waits. Look at them again.")
    if case.closes_at:
        node().store.cases.close(case.id)
        note("said that all slides are there of", case)
        flash("The case no longer waits for further slides. A late one opens it again.")
    return redirect(url_for("worklist.case", number=number))


def _text(report: CaseReport, slides: Sequence[PlacedSlide]) -> str:
    """Return a report's text, under a line for each finding that a reader made and the report lacks."""
    return "".join(f"{line}\n\n" for line in _objections(slides)) + report.as_text()


def _objections(slides: Sequence[PlacedSlide]) -> list[str]:
    """Name each reader's grade that is worse than what the report counts for that slide."""
    return [
        f"Not in this report: {review.user} read {slide.row.name} as "
        f"{'cancer, ' * bool(review.isup)}{grade_words(review)}."
        for slide in slides
        for review in slide.differing
        if _weight(review.isup) > (_weight(slide.reported.isup) if slide.reported else 0)
    ]


def _weight(isup: int | None) -> float:
    """Return a grade group as a number in which suspicious lies between benign and cancer."""
    return 0.5 if isup is None else isup


def _close_ups(report: CaseReport, case: CaseRow) -> list[dict[str, object]]:
    """Return the top focus of each flagged core that has a picture, with its specimen, core and address."""
    slides = {slide.id: slide for slide in case.slides}
    return [
        {"specimen": specimen, "core": core, "focus": focus, "url": url}
        for specimen, core in report.cores_to_show
        for focus in core.foci[:1]
        if (slide := slides.get(core.slide_number or 0)) and (url := close_up_url(slide, focus))
    ]
