"""These routes are the worklist, and the ways to a case: by number, by accession, or as the next to read."""

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from plugin.store.case.worklist import Search
from plugin.store.schema import SETTLED
from plugin.web.audit_trail import note_look
from plugin.web.parts import case_or_404, node
from plugin.web.reading import case, export
from plugin.web.reading.search import PERIODS, READINGS, controls, described, filters, search_of
from plugin.web.wording import page_number, page_url, worklist_url

routes = Blueprint("worklist", __name__)
routes.add_url_rule("/worklist.csv", "export", export.as_csv)
routes.add_url_rule("/worklist.xlsx", "workbook", export.as_workbook)
routes.add_url_rule("/cases/<int:number>", "case", case.page)
routes.add_url_rule("/cases/<int:number>/report.txt", "report_text", case.text)
routes.add_url_rule("/cases/<int:number>/report.pdf", "report_pdf", case.pdf)
routes.add_url_rule("/cases/<int:number>/diagram.svg", "diagram", case.diagram)
routes.add_url_rule("/cases/<int:number>/complete", "complete", case.complete, methods=["POST"])

_CASES_PER_PAGE = 50


@routes.get("/")
def cases() -> ResponseReturnValue:
    """Show one page of the worklist, and remember its controls for "next case" and for the way back."""
    store, page, search = node().store, page_number(), search_of(request.args)
    rows, total = store.worklist.page(search, _CASES_PER_PAGE, (page - 1) * _CASES_PER_PAGE)
    if total and not rows:  # reading has shortened the list
        return redirect(page_url(".cases"))
    counts = store.jobs.counts()
    note_look("saw the worklist", described())
    if "X-Refresh" not in request.headers:
        _remember_controls()
    readers = filter(None, (*store.worklist.readers(), search.reader))
    return render_template(
        "worklist.html",
        cases=rows,
        total=total,
        page=page,
        pages=-(-total // _CASES_PER_PAGE),
        controls=controls(),
        filters=filters(),
        periods=PERIODS,
        readings=READINGS,
        readers={"": "Any reader"} | {reader: reader for reader in readers},
        is_empty=not any(counts.values()),
        under_way={state: count for state, count in counts.items() if count and state not in SETTLED},
        analysing=list(filter(None, map(store.jobs.slide, node().dispatcher.progress()))),
    )


@routes.get("/cases")
def by_accession() -> ResponseReturnValue:
    """Open the case with the accession in a link from the LIS or PACS, or list all that have it."""
    if not (accession := request.args.get("accession", "").strip()):
        abort(400, "This link names no accession number. Its form is /cases?accession=S26-1234.")
    search = Search(accession=accession, newest_first=True)
    rows, total = node().store.worklist.page(search, _CASES_PER_PAGE, 0)
    if total == 1:
        return redirect(url_for(".case", number=rows[0].id))
    note_look("looked for", described())
    return render_template(
        "accession.html", accession=accession, cases=rows, total=total
    ), 200 if rows else 404


@routes.get("/cases/next")
def next_case() -> ResponseReturnValue:
    """Open the next case that is still to read, by the search, filters and order of the worklist."""
    visit, after = g.visit, request.args.get("after", type=int)
    if "list" in request.args:  # another tab may have shown another list since
        _remember_controls()
    if visit.worklist.get("show", "") not in filters():  # the model or the reader's blindness has changed
        visit.worklist = {}
    left = case_or_404(abs(after)) if after else None
    visit.passed_cases |= {left.id} if left else set()
    if number := node().store.worklist.next_to_read(search_of(visit.worklist), left, visit.passed_cases):
        return redirect(url_for(".case", number=number))
    flash(f"No {'other ' if after else ''}case of this list is left to read.")
    return redirect(worklist_url())


def _remember_controls() -> None:
    """Keep this request's controls as the login's worklist, and begin a new round through its cases."""
    g.visit.worklist, g.visit.passed_cases = controls(), set()
