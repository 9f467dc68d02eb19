"""These routes are the worklist, and the ways to a case: by number, by accession, or as the next to read."""

from flask import Blueprint, abort, flash, redirect, render_template, request, session, url_for
from flask.typing import ResponseReturnValue

from plugin.store.case.worklist import Search
from plugin.store.schema import SETTLED
from plugin.web.audit_trail import note_look
from plugin.web.parts import case_or_404, node
from plugin.web.reading import case, export
from plugin.web.reading.search import CONTROLS, PERIODS, READINGS, described, filters, search_of
from plugin.web.wording import page_number

routes = Blueprint("worklist", __name__)
routes.add_url_rule("/worklist.csv", "export", export.as_csv)
routes.add_url_rule("/worklist.xlsx", "workbook", export.as_workbook)
routes.add_url_rule("/cases/<int:number>", "case", case.page)
routes.add_url_rule("/cases/<int:number>/report.txt", "report_text", case.text)
routes.add_url_rule("/cases/<int:number>/report.pdf", "report_pdf", case.pdf)
routes.add_url_rule("/cases/<int:number>/diagram.svg", "diagram", case.diagram)

_CASES_PER_PAGE = 50
_LONGEST_CONTROL = 100  # they are kept in a cookie


@routes.get("/")
def cases() -> str:
    """Show one page of the worklist, and remember its filters for "next case"."""
    store, page, search = node().store, page_number(), search_of(request.args)
    rows, total = store.worklist.page(search, _CASES_PER_PAGE, (page - 1) * _CASES_PER_PAGE)
    counts = store.jobs.counts()
    note_look("saw the worklist", described())
    if "X-Refresh" not in request.headers:
        session["worklist"] = {name: request.args.get(name, "")[:_LONGEST_CONTROL] for name in CONTROLS}
    readers = filter(None, (*store.worklist.readers(), search.reader))
    return render_template(
        "worklist.html",
        cases=rows,
        total=total,
        page=page,
        pages=-(-total // _CASES_PER_PAGE),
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
    """Open the next case that is still to read, by the filters and order that the worklist last had."""
    controls, after = session.get("worklist", {}), request.args.get("after", type=int)
    if controls.get("show", "") not in filters():  # the model or the reader's blindness has changed since
        controls = {}
    search = search_of(controls)
    if number := node().store.worklist.next_to_read(search, case_or_404(abs(after)) if after else None):
        return redirect(url_for(".case", number=number))
    flash(f"No {'other ' if after else ''}case is left to read with these filters.")
    return redirect(url_for(".cases", **{name: value for name, value in controls.items() if value}))
