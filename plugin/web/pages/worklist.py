"""The worklist, its export, and a case's page."""

import csv
import io
from collections.abc import Iterator
from itertools import chain

from flask import Blueprint, Response, abort, render_template, request

from models.base.spreadsheets import as_cell
from plugin.store.schema import SETTLED, CaseRow, SlideRow
from plugin.store.worklist import FILTERS, LIKELY_BENIGN, Search
from plugin.web.audit_trail import note_look
from plugin.web.parts import case_or_404, node
from plugin.web.wording import delivery_state, local_time, page_number

routes = Blueprint("worklist", __name__)

_CASES_PER_PAGE = 50
_PERIODS = {0: "Any time", 1: "Last 24 hours", 7: "Last 7 days", 30: "Last 30 days"}
_FINDINGS = (
    "status",
    "isup",
    "gleason_score",
    "cancer_probability",
    "cancer_length_mm",
    "tissue_length_mm",
    "reason",
)
_COLUMNS = (
    "case",
    "accession",
    "patient_id",
    "patient_name",
    "number",
    "slide",
    "received",
    "state",
    "note",
    *_FINDINGS,
    "warnings",
    "model",
)


@routes.get("/")
def cases() -> str:
    page, counts = page_number(), node().store.jobs.counts()
    rows, total = node().store.worklist.page(_search(), _CASES_PER_PAGE, (page - 1) * _CASES_PER_PAGE)
    note_look("saw the worklist", _described())
    return render_template(
        "worklist.html",
        cases=rows,
        total=total,
        page=page,
        pages=-(-total // _CASES_PER_PAGE),
        filters=_filters(),
        periods=_PERIODS,
        is_empty=not any(counts.values()),
        under_way={state: count for state, count in counts.items() if count and state not in SETTLED},
        analysing=list(filter(None, map(node().store.jobs.slide, node().dispatcher.progress()))),
    )


@routes.get("/worklist.csv")
def export() -> Response:
    found = node().store.worklist.every(_search())
    note_look("exported the worklist", _described())

    def lines() -> Iterator[str]:
        yield "\ufeff"  # without it, Excel takes UTF-8 for a code page
        for row in chain([_COLUMNS], (_row(case, slide) for case in found for slide in case.slides)):
            csv.writer(line := io.StringIO()).writerow(map(as_cell, row))
            yield line.getvalue()

    return Response(
        lines(), mimetype="text/csv", headers={"Content-Disposition": "attachment; filename=worklist.csv"}
    )


@routes.get("/cases/<int:number>")
def case(number: int) -> str:
    row = case_or_404(number)
    note_look("saw", row)
    return render_template("case.html", case=row, summarised=row.current)


def _filters() -> dict[str, str]:
    is_calibrated = node().dispatcher.model.bundle.manifest.calibration
    titles = {name: title for name, (title, _) in FILTERS.items()}
    return {"": "All cases", **titles, **({LIKELY_BENIGN: "Likely benign"} if is_calibrated else {})}


def _search() -> Search:
    show, days = request.args.get("show", ""), request.args.get("days", 0, type=int)
    if show == LIKELY_BENIGN and show not in _filters():
        abort(409, "Likely benign needs a model that is calibrated to this site. The Site page says how.")
    if show not in _filters() or days not in _PERIODS:
        abort(400, "There is no such filter. Choose one on the worklist.")
    model_id = node().dispatcher.model.bundle.manifest.identity.id if show == LIKELY_BENIGN else None
    return Search(
        request.args.get("q", "")[:200], show, model_id, days, request.args.get("order") == "newest"
    )


def _described() -> str:
    return ", ".join(
        f"{name}: {value[:200]}"
        for name in ("q", "show", "days", "page")
        if (value := request.args.get(name))
    )


def _row(case: CaseRow, slide: SlideRow) -> list[object]:
    known = [
        case.id,
        slide.accession_number,
        slide.patient_id,
        slide.patient_name,
        slide.id,
        slide.container_id,
    ]
    known.append(local_time(slide.received_at, "%Y-%m-%dT%H:%M:%S%z"))
    if not (row := slide.current):
        return [*known, slide.state, slide.note, *[None] * (len(_FINDINGS) + 2)]
    errors, result = dict.fromkeys(one.error for one in row.deliveries if one.error), row.result
    findings = map(result.model_dump(mode="json").get, _FINDINGS)
    model = f"{result.model.name} {result.model.id}"
    return [
        *known,
        delivery_state(row.deliveries),
        "; ".join(errors),
        *findings,
        " ".join(map(str, result.warnings)),
        model,
    ]
