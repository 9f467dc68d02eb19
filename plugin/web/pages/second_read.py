"""The Second read page shows where the model disagrees with a signed diagnosis, and closes each matter."""

from typing import NamedTuple

from flask import Blueprint, abort, flash, g, redirect, render_template, request, url_for
from flask.typing import ResponseReturnValue

from models.case.cores import CaseCore
from models.case.diagnoses import SignOut
from models.case.second_read import DiscrepancyKind
from plugin.store.schema import CaseRow, SlideRow
from plugin.store.second_read.tables import ClosureRow, DiscrepancyRow, Outcome
from plugin.web.audit_trail import note, note_look
from plugin.web.parts import case_or_404, node
from plugin.web.reading.blind import hides_case
from plugin.web.reading.pictures import close_up_url

routes = Blueprint("second_read", __name__)

_AROUND, _MOST_SPOTS, _MOST_CLOSED, _MOST_UNMATCHED = 12, 4, 10, 20
_KINDS = {
    DiscrepancyKind.POSSIBLE_MISSED_CANCER: "Possible missed cancer",
    DiscrepancyKind.GRADE: "Discrepancy of grade",
}
_OUTCOMES = {
    Outcome.STANDS: "The sign-out stands",
    Outcome.STAINS_ORDERED: "Stains ordered",
    Outcome.AMENDED: "Amended",
}


class _Spot(NamedTuple):
    """A place to look at: its core, its focus's rank on the slide, and the address of its picture."""

    core: CaseCore
    rank: int | None = None
    picture: str | None = None


@routes.get("/second-read")
def page() -> ResponseReturnValue:
    """Show one open discrepancy with its spots, beside those before and after it."""
    store, total = node().store, open_discrepancies()
    at = max(min(request.args.get("at", 0, int), total - 1), 0)
    if asked := request.args.get("case", type=int):
        cases = [case.id for _, case in store.discrepancies.open(g.user.is_blind)]
        return redirect(url_for(".page", at=cases.index(asked) if asked in cases else None))
    first = max(at - _AROUND // 2, 0)
    listed = store.discrepancies.open(g.user.is_blind, _AROUND, first)
    row, case = listed[at - first] if at - first < len(listed) else (None, None)
    closed = store.discrepancies.last_closed(_MOST_CLOSED, g.user.is_blind)
    note_look("saw the second read")
    if case:
        note_look("saw", case)
    return render_template(
        "second_read/page.html",
        total=total,
        at=at,
        listed=list(enumerate(listed, first)),
        row=row,
        case=case,
        spots=_spots(row) if row else [],
        closed=closed,
        own_last=next((closure for closure, _ in closed if closure.user == g.user.name), None),
        not_matched=[] if g.user.is_blind else store.diagnoses.not_matched(_MOST_UNMATCHED),
    )


@routes.post("/cases/<int:number>/second-read/close")
def close(number: int) -> ResponseReturnValue:
    """Close a discrepancy with its outcome, unless it has changed since the user's page was shown."""
    case = case_or_404(number)
    if (outcome := request.form.get("outcome")) not in _OUTCOMES:
        abort(400, f"The outcome must be one of {', '.join(Outcome)}.")
    seen = request.form.get("seen", "")
    if closure := node().store.discrepancies.close(case.id, seen, Outcome(outcome), g.user.name):
        note(f"closed the {_title(closure)} with “{_OUTCOMES[Outcome(outcome)]}” in", case)
        flash(f"{case.accession}, {closure.specimen or 'the case'}: {_OUTCOMES[Outcome(outcome)].lower()}.")
    else:
        flash(f"{case.accession} has changed or was closed meanwhile, and nothing was saved.", "problem")
    return _back()


@routes.post("/cases/<int:number>/second-read/<int(max=4611686018427387904):closure_id>/reopen")
def reopen(number: int, closure_id: int) -> ResponseReturnValue:
    """Take back the closing of a discrepancy."""
    case, discrepancies = case_or_404(number), node().store.discrepancies
    if not (closure := discrepancies.reopen(case.id, closure_id)):
        return _back()
    note(f"reopened the {_title(closure)} in", case)
    flash(f"{case.accession}, {closure.specimen or 'the case'}: the outcome is taken back.")
    listed = [(row.case_id, row.kind, row.specimen) for row, _ in discrepancies.open(g.user.is_blind)]
    matter = case.id, closure.kind, closure.specimen
    return redirect(url_for(".page", at=listed.index(matter) if matter in listed else None))


@routes.app_template_global()
def open_discrepancies() -> int:
    """Count the open discrepancies that the user may see."""
    return sum(node().store.discrepancies.counts(g.user.is_blind).values())


@routes.app_template_global()
def discrepancies_of(case: CaseRow, slide: SlideRow | None = None) -> list[DiscrepancyRow]:
    """Return the open discrepancies of a case that the user may see, or those that one slide raises."""
    rows = [] if hides_case(case) else node().store.discrepancies.of_case(case.id, g.user.is_blind)
    return [row for row in rows if not slide or any(core.slide_number == slide.id for core in row.cores)]


@routes.app_template_global()
def diagnosis_of(case: CaseRow) -> SignOut | None:
    """Return a case's signed diagnosis. A blind reader gets it only once it is complete."""
    return node().store.diagnoses.of_case(case) if case.is_signed_out or not g.user.is_blind else None


@routes.app_template_global()
def destinations_awaiting_diagnosis(case: CaseRow) -> list[str]:
    """Return the names of the destinations from which something of a case is held until it is signed out."""
    silent = node().settings.silent_destinations
    return (
        sorted(held.destination for held in node().store.outbox.held(len(silent), case.id)) if silent else []
    )


@routes.app_context_processor
def _words() -> dict[str, object]:
    """Give every template the words for the kinds of discrepancy and for their outcomes."""
    return {"discrepancy_kinds": _KINDS, "outcomes": _OUTCOMES}


def _spots(row: DiscrepancyRow) -> list[_Spot]:
    """Return the places that a discrepancy rests on: each core's top focus first, and then its others."""
    slides = {slide.id: slide for slide in case_or_404(row.case_id).slides}
    spots = [
        (place, _Spot(core, focus.rank, close_up_url(slide, focus)) if focus else _Spot(core))
        for core in row.cores
        if (slide := slides.get(core.slide_number or 0))
        for place, focus in enumerate(core.foci or [None])
    ]
    in_order = sorted(spots, key=lambda pair: pair[0])
    return [spot for place, spot in in_order if spot.picture or not place][:_MOST_SPOTS]


def _title(closure: ClosureRow) -> str:
    """Name a discrepancy for the audit trail."""
    kind = _KINDS[DiscrepancyKind(closure.kind)].lower()
    return f"{kind} of specimen {closure.specimen}" if closure.specimen else kind


def _back() -> ResponseReturnValue:
    """Go back to the place in the list that the form names, where the next discrepancy now stands."""
    return redirect(url_for(".page", at=request.form.get("at", 0, int) or None))
